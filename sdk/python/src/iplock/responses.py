"""Tells the daemon of the application's statuses, in batches, so that it finds scanners."""

import math
import threading
from collections import deque
from collections.abc import Callable

from iplock import metrics
from iplock.pump import Wake
from iplock.visit import Visit
from iplock.wire import RESPONSES, Answer, Call, Rejected, Unavailable, encode

_MAX_QUEUED = 5000
_MAX_BATCH = 500
# A visitor chooses the size of his headers, so bytes are bounded too.
_MAX_QUEUED_BYTES = 32 << 20
_FULL_BATCH_BYTES = 4 << 20


class Responses:
    def __init__(self, send: Callable[[Call], Answer], wake: Wake) -> None:
        self._send = send
        self._wake = wake
        self._lock = threading.Lock()
        self._entries: deque[bytes] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, visit: Visit, status: int) -> None:
        try:
            entry = encode({**visit.describe(), "status": status})
        except Rejected:
            metrics.count("response_dropped")
            return
        with self._lock:
            if len(self._entries) >= _MAX_QUEUED or self._bytes >= _MAX_QUEUED_BYTES:
                metrics.count("response_dropped")
                return
            self._entries.append(entry)
            self._bytes += len(entry)
        self._wake(self)

    def send_due(self) -> None:
        batches = math.ceil(len(self) / _MAX_BATCH)  # what arrives meanwhile gathers for the next round
        for _ in range(batches):
            batch = self._take_batch()
            try:
                self._send(Call(RESPONSES, b'{"responses":[%b]}' % b",".join(batch)))
            except (Unavailable, Rejected):
                metrics.count("response_dropped", len(batch))  # a repeat could count twice

    def _take_batch(self) -> list[bytes]:
        batch: list[bytes] = []
        size = 0
        with self._lock:
            while self._entries and len(batch) < _MAX_BATCH and size < _FULL_BATCH_BYTES:
                batch.append(self._entries.popleft())
                size += len(batch[-1])
            self._bytes -= size
        return batch
