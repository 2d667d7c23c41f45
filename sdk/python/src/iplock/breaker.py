"""Spares requests the wait for a daemon that does not answer."""

import logging
import threading
from collections.abc import Callable

from iplock import metrics

_FAILURES_TO_OPEN = 3
_PROBE_EVERY = 5.0

log = logging.getLogger("iplock")


class Breaker:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._next_probe = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= _FAILURES_TO_OPEN

    def allows_call(self) -> bool:
        with self._lock:
            if not self.is_open:
                return True
            if self._clock() < self._next_probe:
                return False
            self._next_probe = self._clock() + _PROBE_EVERY
            return True

    def note_answer(self) -> None:
        with self._lock:
            was_open = self.is_open
            self._failures = 0
        if was_open:
            log.warning("iplock answers again")

    def note_failure(self, cause: Exception) -> None:
        with self._lock:
            self._failures += 1
            if self._failures != _FAILURES_TO_OPEN:
                return
            self._next_probe = self._clock() + _PROBE_EVERY
        metrics.count("breaker_opened")
        log.error("iplock is unavailable (%s): requests pass, and a local limiter guards logins", cause)
