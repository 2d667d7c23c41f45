"""A stand-in for the daemon, for an application's own tests."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from iplock import wire
from iplock.base import BaseClient
from iplock.link import Link


@dataclass
class Attempt:
    account: str
    outcome: str
    """success, failure, partial, cancel or refused; pending while it is checked."""
    scene: str = "login"


class FakeDaemon:
    """Allows everything until it is told otherwise, and records what it was asked."""

    def __init__(self) -> None:
        self.locked_accounts: set[str] = set()
        """Their logins are refused, until a reset."""
        self.banned_addresses: set[str] = set()
        """All their requests are refused."""
        self.is_over_limits = False
        """Every route with a limit refuses."""
        self.is_down = False

        self.attempts: list[Attempt] = []
        self.resets: list[str] = []
        self.calls: list[tuple[str, dict[str, Any]]] = []
        """The path and the body of each."""

    def post(self, call: wire.Call) -> tuple[int, bytes]:
        if self.is_down:
            raise wire.Unavailable("the fake daemon is down")
        body = json.loads(call.body)
        self.calls.append((call.path, body))
        routes = {
            wire.CHECK: self._check,
            wire.BEGIN: self._begin,
            wire.SETTLE: self._settle,
            wire.RESET: self._reset,
            wire.RESPONSES: self._count_responses,
        }
        answer = routes[call.path](body)
        return 200, json.dumps(answer).encode()

    async def post_async(self, call: wire.Call) -> tuple[int, bytes]:
        return self.post(call)

    def _check(self, body: dict[str, Any]) -> wire.Answer:
        if body["peer"] in self.banned_addresses:
            return _refusal()
        if "limit" not in body:
            return {"verdict": "allow", "observe": True}
        if self.is_over_limits:
            return _refusal()
        return {"verdict": "allow", "headers": {"X-RateLimit-Limit": str(body["limit"])}}

    def _begin(self, body: dict[str, Any]) -> wire.Answer:
        attempt = Attempt(body["account"], "pending", body["scene"])
        self.attempts.append(attempt)
        if attempt.account in self.locked_accounts or body["peer"] in self.banned_addresses:
            attempt.outcome = "refused"
            return _refusal()
        return {"verdict": "allow", "attempt": str(len(self.attempts) - 1)}

    def _settle(self, body: dict[str, Any]) -> wire.Answer:
        self.attempts[int(body["attempt"])].outcome = body["outcome"]
        if body["outcome"] != "success":
            return {"verdict": "allow"}
        return {"verdict": "allow", "set_cookie": "iplock_device=fake; Path=/; HttpOnly; SameSite=Lax"}

    def _reset(self, body: dict[str, Any]) -> wire.Answer:
        self.resets.append(body["account"])
        self.locked_accounts.discard(body["account"])
        return {"reset": True}

    def _count_responses(self, body: dict[str, Any]) -> wire.Answer:
        return {"counted": len(body["responses"])}


@contextmanager
def fake_daemon() -> Iterator[FakeDaemon]:
    """Point every client in this process at a new fake. It opens no socket and starts no thread."""
    daemon = FakeDaemon()
    link = Link(daemon, wake=lambda queue: queue.send_due())
    with mock.patch.object(BaseClient, "link", link):
        yield daemon


def _refusal() -> wire.Answer:
    headers = {"Content-Type": "text/plain", "Retry-After": "60"}
    return {
        "verdict": "deny",
        "response": {"status": 429, "headers": headers, "body": "Refused by the fake\n"},
    }
