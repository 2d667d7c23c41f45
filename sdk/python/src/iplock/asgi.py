"""Middleware for any ASGI application."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any
from urllib.parse import quote

from iplock.async_client import AsyncClient
from iplock.refusal import Refused
from iplock.visit import UNIX_SOCKET, Visit

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]


class IplockMiddleware:
    """Asks the daemon about each request, and sends refusals, quota headers and the device cookie."""

    def __init__(self, app: App, client: AsyncClient | None = None) -> None:
        self._app = app
        self._client = client or AsyncClient()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            await self._app(scope, receive, send)
            return
        visit = _new_visit(scope)
        scope["iplock"] = (self._client, visit)
        reply = _Reply(visit, send, is_websocket=scope["type"] == "websocket")
        try:
            await self._client.admit(visit)
            await self._app(scope, receive, reply.send)
        except Refused as refusal:
            await reply.refuse(refusal)
        finally:
            if scope["type"] == "http":
                self._client.observe(visit, reply.status)


def guard_of(scope: Scope) -> tuple[AsyncClient, Visit]:
    """Return the middleware's client, and the visit of this request."""
    if "iplock" not in scope:
        raise RuntimeError("iplock needs its middleware: app.add_middleware(IplockMiddleware)")
    client, visit = scope["iplock"]
    visit.address = _address_of(scope)  # later middleware may have resolved it
    return client, visit


def _target_of(scope: Scope) -> str:
    """Return the path and the query as they were sent."""
    raw_path: bytes | None = scope.get("raw_path")
    path = raw_path.decode("latin-1") if raw_path else quote(scope["path"])
    query: str = scope.get("query_string", b"").decode("latin-1")
    return f"{path}?{query}" if query else path


class _Reply:
    """Stands between the application and the server for one response."""

    def __init__(self, visit: Visit, send: Send, *, is_websocket: bool) -> None:
        self._visit = visit
        self._send = send
        self._is_websocket = is_websocket
        self._has_refused = False
        self.status = 500  # what the server answers if the application does not

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            await self._start(message)
        elif not self._has_refused:
            await self._send(message)

    async def refuse(self, refusal: Refused) -> None:
        if self._has_refused:
            return
        self._has_refused = True
        self.status = refusal.status
        if self._is_websocket:
            await self._send({"type": "websocket.close", "code": 1008})
            return
        body = refusal.body.encode()
        headers = _encoded({**refusal.headers, "Content-Length": str(len(body))})
        await self._send({"type": "http.response.start", "status": refusal.status, "headers": headers})
        await self._send({"type": "http.response.body", "body": body})

    async def _start(self, message: Message) -> None:
        if self._visit.refusal:
            await self.refuse(self._visit.refusal)
            return
        self.status = message["status"]
        headers = list(message.get("headers", ()))
        names = {name.lower() for name, _ in headers}
        headers += [header for header in _encoded(self._visit.response_headers) if header[0] not in names]
        if self._visit.set_cookie:
            headers += _encoded({"Set-Cookie": self._visit.set_cookie})
        await self._send({**message, "headers": headers})


def _address_of(scope: Scope) -> str:
    client = scope.get("client")
    return client[0] if client and client[0] else UNIX_SOCKET


def _new_visit(scope: Scope) -> Visit:
    return Visit(
        peer=_address_of(scope),
        headers=_decoded(scope["headers"]),
        method=scope.get("method", "GET"),
        path=_target_of(scope),
        secure=scope.get("scheme") in ("https", "wss"),
    )


def _decoded(lines: list[tuple[bytes, bytes]]) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    for name, value in lines:
        headers.setdefault(name.decode("latin-1").lower(), []).append(value.decode("latin-1"))
    return headers


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
