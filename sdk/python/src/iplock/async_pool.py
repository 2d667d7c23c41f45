"""The async half of the transport."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp

from iplock.wire import Call, Unanswered, Unavailable


class AsyncPool:
    """Keeps a session for each event loop, since a connection belongs to one."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._url = url
        self._headers = headers
        self._sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, object]] = {}

    async def post(self, call: Call) -> tuple[int, bytes]:
        session = await self._session()
        timeout = aiohttp.ClientTimeout(total=call.timeout)
        url = self._url + call.path
        try:
            async with session.post(url, data=call.body, timeout=timeout, allow_redirects=False) as response:
                return response.status, await response.read()
        except aiohttp.ClientConnectorError as error:
            raise Unavailable(f"no connection to {self._url}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unanswered(f"{call.path}: {type(error).__name__}") from error

    async def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            keeper = self._keep_session(loop)
            self._sessions[loop] = (await anext(keeper), keeper)
        session, _ = self._sessions[loop]
        return session

    async def _keep_session(self, loop: asyncio.AbstractEventLoop) -> AsyncIterator[aiohttp.ClientSession]:
        """A loop that ends closes its async generators, so the application has nothing to close."""
        connector = aiohttp.TCPConnector(limit=0)  # waiting for a connection would look like an outage
        session = aiohttp.ClientSession(
            connector=connector, headers=self._headers, cookie_jar=aiohttp.DummyCookieJar()
        )
        try:
            yield session
        finally:
            del self._sessions[loop]
            await session.close()
