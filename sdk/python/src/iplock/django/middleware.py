"""Asks the daemon about each request, and sends refusals, quota headers and the device cookie."""

from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.http import HttpRequest, HttpResponseBase

from iplock.django.conf import get_client
from iplock.django.visits import current_request, response_of, visit_of
from iplock.refusal import Refused
from iplock.visit import Visit


class IplockMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self._get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> HttpResponseBase | Awaitable[HttpResponseBase]:
        if self._is_async:
            return self._call_async(request)
        visit = visit_of(request)
        token = current_request.set(request)
        try:
            get_client().admit(visit)
            return _finish(visit, self._get_response(request))
        except Refused as refusal:
            return response_of(refusal)
        finally:
            current_request.reset(token)

    async def _call_async(self, request: HttpRequest) -> HttpResponseBase:
        visit = visit_of(request)
        token = current_request.set(request)
        try:
            await sync_to_async(get_client().admit)(visit)
            return _finish(visit, await self._get_response(request))
        except Refused as refusal:
            return response_of(refusal)
        finally:
            current_request.reset(token)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponseBase | None:
        return response_of(exception) if isinstance(exception, Refused) else None


def _finish(visit: Visit, response: HttpResponseBase) -> HttpResponseBase:
    if visit.refusal:  # the view has taken a refused login for a wrong password
        response = response_of(visit.refusal)
    else:
        for name, value in visit.response_headers.items():
            response.setdefault(name, value)
        response.cookies.load(visit.set_cookie)
    get_client().observe(visit, response.status_code)
    return response
