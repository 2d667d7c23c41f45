"""One process's link to the daemon: its connections, its queues, and what stands in for it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from iplock import metrics
from iplock.breaker import Breaker
from iplock.limiter import LocalLimiter
from iplock.pump import Pump, Wake
from iplock.responses import Responses
from iplock.retries import Retries
from iplock.transport import Transport
from iplock.wire import Answer, Call, Misconfigured, Rejected, Unavailable, read_answer

log = logging.getLogger("iplock")


class Link:
    def __init__(
        self, transport: Transport, clock: Callable[[], float] = time.monotonic, wake: Wake | None = None
    ) -> None:
        """Tests pass a `clock`, and a `wake` that starts no threads."""
        self._transport = transport
        self._logged_mistakes: set[str] = set()
        self.clock = clock
        self.breaker = Breaker(clock)
        self.limiter = LocalLimiter(clock)
        self.retries = Retries(self._ask_past_breaker, clock, wake or Pump(threads=4).wake)
        self.responses = Responses(self.ask, wake or Pump(threads=1).wake)  # one keeps their order

    def ask(self, call: Call) -> Answer:
        with self._through_breaker():
            return self._ask_past_breaker(call)

    async def ask_async(self, call: Call) -> Answer:
        with self._through_breaker():
            status, body = await self._transport.post_async(call)
            return read_answer(call, status, body)

    def _ask_past_breaker(self, call: Call) -> Answer:
        status, body = self._transport.post(call)
        return read_answer(call, status, body)

    @contextmanager
    def _through_breaker(self) -> Iterator[None]:
        if not self.breaker.allows_call():
            metrics.count("unavailable")
            raise Unavailable("the breaker is open")
        try:
            yield
        except Unavailable as error:
            metrics.count("unavailable")
            self._log_mistake_once(error)
            self.breaker.note_failure(error)
            raise
        except Rejected:
            self.breaker.note_answer()
            raise
        self.breaker.note_answer()

    def _log_mistake_once(self, error: Unavailable) -> None:
        """The breaker stays silent about a mistake that fails only some of the calls."""
        if isinstance(error, Misconfigured) and str(error) not in self._logged_mistakes:
            self._logged_mistakes.add(str(error))
            log.error("iplock: %s; check IPLOCK_URL and IPLOCK_API_TOKEN", error)
