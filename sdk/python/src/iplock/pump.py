"""Background threads that run only while there is work."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

_PAUSE = 0.05

log = logging.getLogger("iplock")


class Queue(Protocol):
    def __len__(self) -> int: ...

    def send_due(self) -> None: ...


Wake = Callable[[Queue], None]


class Pump:
    """Empties one queue. The threads start late, since a fork would not copy them."""

    def __init__(self, threads: int) -> None:
        self._lock = threading.Lock()
        self._spare_threads = threads

    def wake(self, queue: Queue) -> None:
        with self._lock:
            if self._spare_threads == 0:
                return
            threading.Thread(target=self._run, args=[queue], name="iplock", daemon=True).start()
            self._spare_threads -= 1

    def _run(self, queue: Queue) -> None:
        while not self._retires(queue):
            time.sleep(_PAUSE)  # lets a batch gather, or a retry come due
            try:
                queue.send_due()
            except Exception:
                log.exception("iplock failed in the background")

    def _retires(self, queue: Queue) -> bool:
        with self._lock:
            if len(queue) > 0:
                return False
            self._spare_threads += 1
            return True
