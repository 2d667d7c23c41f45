"""HTTP to the daemon, over connections that are kept alive."""

from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import urllib3

from iplock.wire import Call, Unanswered, Unavailable

if TYPE_CHECKING:
    from iplock.async_pool import AsyncPool

_IDLE_CONNECTIONS = 64


class Transport(Protocol):
    """Each method returns a status and a body, or raises Unavailable."""

    def post(self, call: Call) -> tuple[int, bytes]: ...

    async def post_async(self, call: Call) -> tuple[int, bytes]: ...


class HttpTransport:
    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._prefix = urllib3.util.parse_url(self._url).path or ""
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._pool = urllib3.connection_from_url(url, maxsize=_IDLE_CONNECTIONS, retries=False)

    def post(self, call: Call) -> tuple[int, bytes]:
        path = self._prefix + call.path
        try:
            response = self._pool.urlopen(
                "POST", path, call.body, self._headers, timeout=call.timeout, redirect=False
            )
        except urllib3.exceptions.ConnectTimeoutError as error:  # a refused connection too
            raise Unavailable(f"no connection to {self._url}") from error
        except urllib3.exceptions.HTTPError as error:
            raise Unanswered(f"{call.path}: {type(error).__name__}") from error
        return response.status, response.data

    async def post_async(self, call: Call) -> tuple[int, bytes]:
        return await self._async_pool.post(call)

    @cached_property
    def _async_pool(self) -> "AsyncPool":
        from iplock.async_pool import AsyncPool  # aiohttp is optional

        return AsyncPool(self._url, self._headers)
