"""Turns Django's request into a visit."""

from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

from iplock.refusal import Refused
from iplock.visit import UNIX_SOCKET, Visit

current_request: ContextVar[HttpRequest | None] = ContextVar("iplock_request", default=None)
"""Set by the middleware, for code that Django gives no request."""

_KEY = "iplock.visit"


def visit_of(request: HttpRequest) -> Visit:
    """Return the request's visit. That is kept in META, which REST framework's request shares."""
    if _KEY not in request.META:
        request.META[_KEY] = Visit(
            peer=_peer_of(request),
            headers=_headers_of(request),
            method=request.method or "",
            path=_target_of(request),
            secure=request.is_secure(),
        )
    visit: Visit = request.META[_KEY]
    visit.address = request.META.get("REMOTE_ADDR", "")  # later middleware may have resolved it
    return visit


def response_of(refusal: Refused) -> HttpResponse:
    return HttpResponse(refusal.body, status=refusal.status, headers=refusal.headers)


def _peer_of(request: HttpRequest) -> str:
    address: str = request.META.get("REMOTE_ADDR") or ""
    # On a unix socket, gunicorn gives the first and waitress the second.
    return UNIX_SOCKET if address in ("", "localhost") else address


def _headers_of(request: HttpRequest) -> dict[str, list[str]]:
    # Reading request.headers would freeze it, and hide what later middleware changes in META.
    return {
        name.removeprefix("HTTP_").replace("_", "-").lower(): [str(value)]
        for name, value in request.META.items()
        if name.startswith("HTTP_") or name in ("CONTENT_TYPE", "CONTENT_LENGTH")
    }


def _target_of(request: HttpRequest) -> str:
    raw_path: bytes | None = getattr(request, "scope", {}).get("raw_path")
    if raw_path:
        path = raw_path.decode("latin-1")
        query = request.META["QUERY_STRING"]
        return f"{path}?{query}" if query else path
    # WSGI has no name for it. The first is gunicorn's, and the second most other servers'.
    return request.META.get("RAW_URI") or request.META.get("REQUEST_URI") or request.get_full_path()
