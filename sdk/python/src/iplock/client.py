"""The client for code that blocks."""

import inspect
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar, cast

from iplock import flows
from iplock.base import BaseClient, Errors, outcome_of
from iplock.flows import Flow, Outcome
from iplock.limit import Limit
from iplock.visit import Visit
from iplock.wire import Rejected, Unavailable

T = TypeVar("T")


class Client(BaseClient):
    """Safe to share between threads, and to make before a fork. A refusal is raised as `Refused`."""

    def admit(self, visit: Visit) -> None:
        """Judge a whole request by the daemon's policy."""
        self._run(flows.check(visit, {}))

    def limit(self, visit: Visit, scene: str, limit: Limit, key: str | None = None) -> None:
        """Count a request by `key`, or else by its address."""
        self._run(flows.check(visit, limit.describe(scene, key)))

    def login(
        self,
        visit: Visit,
        account: str,
        password: str | None,
        check: Callable[[], T],
        *,
        second_factor: Callable[[T], bool] | None = None,
        wrong: Errors = (),
        scene: str = "login",
    ) -> T:
        """Run `check` if this guess is allowed, and return its result.

        A false result is a failure, and so is an exception in `wrong`. Any other exception counts
        nothing. `second_factor` says of a true result whether a code is still to come.
        """
        attempt = self._run(self._begin(visit, scene, account, password))
        outcome: Outcome = "cancel"
        try:
            result = check()
            if inspect.isawaitable(result):  # it is true, whatever the password
                raise TypeError("an async check needs iplock.AsyncClient")
            outcome = outcome_of(result, second_factor)
            return result
        except wrong:
            outcome = "failure"
            raise
        finally:
            self._run(flows.settle(self.link, attempt, outcome))

    def verify_code(self, visit: Visit, account: str, check: Callable[[], T], *, wrong: Errors = ()) -> T:
        """Guard a second factor, as `login` guards a password."""
        return self.login(visit, account, None, check, wrong=wrong, scene="code")

    def reset(self, account: str, visit: Visit | None = None, *, scene: str = "login") -> None:
        """Unlock an account whose password was reset. Give the visit only if it is the owner's."""
        self._run(flows.reset(self.link, visit, scene, account))

    def _run(self, flow: Flow[T]) -> T:
        with closing(flow):
            try:
                call = next(flow)
                while True:
                    try:
                        answer = self.link.ask(call)
                    except (Unavailable, Rejected) as error:
                        call = flow.throw(error)
                    else:
                        call = flow.send(answer)
            except StopIteration as end:
                return cast(T, end.value)
