"""The client for asyncio."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeVar, cast

from iplock import flows
from iplock.base import BaseClient, Errors, outcome_of
from iplock.flows import Flow, Outcome
from iplock.limit import Limit
from iplock.visit import Visit
from iplock.wire import Rejected, Unavailable

T = TypeVar("T")
Check = Callable[[], Awaitable[T]] | Callable[[], T]


class AsyncClient(BaseClient):
    """Has the methods of `Client`, and needs the extra `iplock[async]`."""

    async def admit(self, visit: Visit) -> None:
        """Judge a whole request by the daemon's policy."""
        await self._run(flows.check(visit, {}))

    async def limit(self, visit: Visit, scene: str, limit: Limit, key: str | None = None) -> None:
        """Count a request by `key`, or else by its address."""
        await self._run(flows.check(visit, limit.describe(scene, key)))

    async def login(
        self,
        visit: Visit,
        account: str,
        password: str | None,
        check: Check[T],
        *,
        second_factor: Callable[[T], bool] | None = None,
        wrong: Errors = (),
        scene: str = "login",
    ) -> T:
        """As `Client.login`. A check that is not async runs in a thread, since hashing is slow."""
        attempt = await self._run(self._begin(visit, scene, account, password))
        outcome: Outcome = "cancel"
        try:
            result = await _result_of(check)
            outcome = outcome_of(result, second_factor)
            return result
        except wrong:
            outcome = "failure"
            raise
        finally:
            await self._run(flows.settle(self.link, attempt, outcome))

    async def verify_code(self, visit: Visit, account: str, check: Check[T], *, wrong: Errors = ()) -> T:
        """Guard a second factor, as `login` guards a password."""
        return await self.login(visit, account, None, check, wrong=wrong, scene="code")

    async def reset(self, account: str, visit: Visit | None = None, *, scene: str = "login") -> None:
        """Unlock an account whose password was reset. Give the visit only if it is the owner's."""
        await self._run(flows.reset(self.link, visit, scene, account))

    async def _run(self, flow: Flow[T]) -> T:
        with closing(flow):
            try:
                call = next(flow)
                while True:
                    try:
                        answer = await self.link.ask_async(call)
                    except (Unavailable, Rejected) as error:
                        call = flow.throw(error)
                    else:
                        call = flow.send(answer)
            except StopIteration as end:
                return cast(T, end.value)


async def _result_of(check: Check[T]) -> T:
    if inspect.iscoroutinefunction(check):
        return cast(T, await check())
    result: object = await asyncio.to_thread(check)
    if inspect.isawaitable(result):  # from a lambda around an async function
        result = await result
    return cast(T, result)
