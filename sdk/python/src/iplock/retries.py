"""Sends calls again in the background, so that a right password is not left counted as a guess."""

import heapq
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from iplock import metrics
from iplock.pump import Wake
from iplock.wire import BEGIN, SETTLE, Answer, Call, Rejected, Unavailable

_MAX_JOBS = 1000
_GIVE_UP_AFTER = 25.0  # the daemon knows an attempt's id for 30 s
# Seconds before each try. The daemon gives an attempt out again only a few times.
_BEGIN_PAUSES = (0.0, 2.0, 5.0, 8.0)
_OTHER_PAUSES = (0.2, 0.5, 1.0, 2.0, 3.0, 4.0, 4.0, 5.0, 5.0)

log = logging.getLogger("iplock")


@dataclass(order=True)
class _Job:
    due: float
    deadline: float = field(compare=False)
    pauses: list[float] = field(compare=False)
    call: Call = field(compare=False)
    outcome: str = field(compare=False)


class Retries:
    def __init__(self, send: Callable[[Call], Answer], clock: Callable[[], float], wake: Wake) -> None:
        self._send = send
        self._clock = clock
        self._wake = wake
        self._lock = threading.Lock()
        self._jobs: list[_Job] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def repeat(self, call: Call) -> None:
        """Send a call until it is answered."""
        now = self._clock()
        self._schedule(_Job(now, now + _GIVE_UP_AFTER, list(_OTHER_PAUSES), call, outcome=""))

    def repeat_and_settle(self, begin: Call, begun_at: float, outcome: str) -> None:
        """Fetch the attempt whose answer was lost, and settle it."""
        self._schedule(_Job(begun_at, begun_at + _GIVE_UP_AFTER, list(_BEGIN_PAUSES), begin, outcome))

    def send_due(self) -> None:
        while job := self._next_due():
            if self._clock() > job.deadline:
                metrics.count("retry_dropped")
            else:
                self._try(job)

    def _try(self, job: _Job) -> None:
        try:
            answer = self._send(job.call)
        except Unavailable:
            self._schedule(job)
        except Rejected as error:
            log.warning("iplock rejected a repeat of %s: %s", job.call.path, error)
        else:
            if job.call.path == BEGIN and answer.get("attempt"):
                self.repeat(Call.of(SETTLE, {"attempt": answer["attempt"], "outcome": job.outcome}))

    def _schedule(self, job: _Job) -> None:
        with self._lock:
            if not job.pauses or len(self._jobs) >= _MAX_JOBS:
                metrics.count("retry_dropped")
                return
            job.due = self._clock() + job.pauses.pop(0)
            heapq.heappush(self._jobs, job)
        self._wake(self)

    def _next_due(self) -> _Job | None:
        with self._lock:
            if self._jobs and self._jobs[0].due <= self._clock():
                return heapq.heappop(self._jobs)
            return None
