"""The settings and the state that both clients have."""

import os
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from iplock import flows
from iplock.fingerprint import Fingerprints
from iplock.flows import Attempt, Flow, Outcome
from iplock.link import Link
from iplock.transport import HttpTransport
from iplock.visit import Visit

T = TypeVar("T")
Errors = tuple[type[Exception], ...]

_DEFAULT_URL = "http://127.0.0.1:8470"


class BaseClient:
    def __init__(self, url: str = "", *, token: str = "", secret: str | bytes = "") -> None:
        """The defaults are $IPLOCK_URL, $IPLOCK_API_TOKEN and $IPLOCK_SECRET.

        `secret` keys the passwords' fingerprints. Give every process the same one.
        """
        self._url = url or os.environ.get("IPLOCK_URL") or _DEFAULT_URL
        self._token = (token or os.environ.get("IPLOCK_API_TOKEN", "")).strip()
        self._fingerprints = Fingerprints(secret or os.environ.get("IPLOCK_SECRET", ""))
        self._links: dict[int, Link] = {}
        if not _is_http_url(self._url):
            raise ValueError(f"IPLOCK_URL must look like {_DEFAULT_URL}")

    @property
    def link(self) -> Link:
        """Each process has its own: a fork must share no socket, lock or queued call with its parent."""
        process = os.getpid()
        if process not in self._links:
            self._links.setdefault(process, Link(HttpTransport(self._url, self._token)))
        return self._links[process]

    @property
    def is_degraded(self) -> bool:
        """Whether the daemon has stopped answering, for a health check."""
        return self.link.breaker.is_open

    def observe(self, visit: Visit, status: int) -> None:
        """Queue a response's status, if the daemon has asked for it."""
        if visit.is_observed:
            self.link.responses.add(visit, status)

    def _begin(self, visit: Visit, scene: str, account: str, password: str | None) -> Flow[Attempt]:
        fingerprint = "" if password is None else self._fingerprints.of(password)
        return flows.begin(self.link, visit, scene, account, fingerprint)


def outcome_of(result: T | None, second_factor: Callable[[T], bool] | None) -> Outcome:
    if not result:
        return "failure"
    if second_factor and second_factor(result):
        return "partial"
    return "success"


def _is_http_url(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.username is None
