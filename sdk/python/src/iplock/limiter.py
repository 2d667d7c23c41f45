"""Caps guesses in this process while the daemon cannot."""

import hashlib
import ipaddress
import math
import secrets
import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from iplock.refusal import Refused

_PER_ACCOUNT = 10
_PER_ADDRESS = 20
_WINDOW = 15 * 60.0
_SLOTS = 1 << 16


@dataclass(slots=True)
class Window:
    end: float
    guesses: int = 0


class _Table:
    """Subjects that share a slot share a count, so that junk evicts nothing."""

    def __init__(self, limit: int, slots: int) -> None:
        self.limit = limit
        self._windows: list[Window | None] = [None] * slots
        self._salt = secrets.token_bytes(16)  # so that nobody can aim at another's slot

    def window_of(self, subject: str, now: float) -> Window:
        digest = hashlib.blake2b(subject.encode(errors="replace"), key=self._salt, digest_size=8).digest()
        slot = int.from_bytes(digest) % len(self._windows)
        window = self._windows[slot]
        if window is None or window.end <= now or window.guesses == 0:
            window = Window(end=now + _WINDOW)
            self._windows[slot] = window
        return window


class LocalLimiter:
    def __init__(self, clock: Callable[[], float], slots: int = _SLOTS) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._accounts = _Table(_PER_ACCOUNT, slots)
        self._addresses = _Table(_PER_ADDRESS, slots)

    def take(self, account: str, address: str) -> list[Window]:
        """Count a guess before it is checked, or raise Refused. The result is for `take_back`."""
        subjects = [(self._addresses, _network_of(address))]
        if account:
            subjects.append((self._accounts, _folded(account)))
        with self._lock:
            now = self._clock()
            windows = {table: table.window_of(subject, now) for table, subject in subjects}
            waits = [window.end - now for table, window in windows.items() if window.guesses >= table.limit]
            if waits:
                raise Refused.too_many(retry_after=math.ceil(max(waits)))
            for window in windows.values():
                window.guesses += 1
        return list(windows.values())

    def take_back(self, windows: list[Window]) -> None:
        with self._lock:
            for window in windows:
                window.guesses -= 1


def _folded(account: str) -> str:
    return unicodedata.normalize("NFKC", account).strip().casefold()


def _network_of(peer: str) -> str:
    try:
        address = ipaddress.IPv6Address(peer)
    except ValueError:
        return peer
    if address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return address.packed[:8].hex()  # its /64
