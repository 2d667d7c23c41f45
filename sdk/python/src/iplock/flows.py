"""What to ask the daemon and what to make of its answer, for the sync and the async client alike.

A flow is a generator that does no I/O. It yields a call; the client sends that and resumes the
flow with the answer, or raises the call's error at the `yield`.
"""

import logging
import secrets
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeVar

from iplock import metrics
from iplock.limiter import Window
from iplock.link import Link
from iplock.refusal import Refused
from iplock.visit import Visit
from iplock.wire import BEGIN, CHECK, RESET, SETTLE, Answer, Call, Rejected, Unanswered, Unavailable

T = TypeVar("T")
Flow = Generator[Call, Answer, T]
Outcome = Literal["success", "failure", "partial", "cancel"]

log = logging.getLogger("iplock")


@dataclass(slots=True, repr=False)
class Attempt:
    """A guess that has been counted, and is not settled yet."""

    visit: Visit
    begun_at: float
    token: str = ""
    """From the daemon, if it decided."""
    local_windows: list[Window] = field(default_factory=list)
    """From the local limiter, if that decided."""
    lost_call: Call | None = None
    """The daemon may have counted this call, though its answer did not arrive."""


def check(visit: Visit, limit: dict[str, Any]) -> Flow[None]:
    """Judge a request by one limit or, if that is empty, by the whole policy."""
    try:
        answer = yield Call.of(CHECK, {**visit.describe(), **limit})
    except Unavailable:
        return
    except Rejected as error:
        _refuse_as_bad(visit, error)
    _refuse_unless_allowed(visit, answer)
    visit.response_headers.update(answer.get("headers", {}))
    if answer.get("observe"):
        visit.is_observed = True


def begin(link: Link, visit: Visit, scene: str, account: str, fingerprint: str) -> Flow[Attempt]:
    attempt = Attempt(visit, begun_at=link.clock())
    guess = {"scene": scene, "account": account, "password_fingerprint": fingerprint}
    try:
        call = Call.of(BEGIN, {**visit.describe(), **guess, "id": secrets.token_hex(16)})
        answer = yield call
    except Unavailable as error:
        if isinstance(error, Unanswered):
            attempt.lost_call = call
        return _begin_locally(link, attempt, account)
    except Rejected as error:
        _refuse_as_bad(visit, error, is_login=True)
    except GeneratorExit:  # the caller was cancelled while it waited
        link.retries.repeat_and_settle(call, attempt.begun_at, "cancel")
        raise
    _refuse_unless_allowed(visit, answer, is_login=True)
    attempt.token = answer.get("attempt", "")
    visit.flags = answer.get("flags", [])
    return attempt


def _begin_locally(link: Link, attempt: Attempt, account: str) -> Attempt:
    try:
        attempt.local_windows = link.limiter.take(account, attempt.visit.address or attempt.visit.peer)
    except Refused as refusal:
        metrics.count("local_refused")
        _settle_lost_call(link, attempt, "cancel")
        _refuse(attempt.visit, refusal, is_login=True)
    metrics.count("local_allowed")
    return attempt


def settle(link: Link, attempt: Attempt, outcome: Outcome) -> Flow[None]:
    visit = attempt.visit
    if outcome == "failure":
        visit.is_observed = False  # it has been counted as a guess
    else:
        link.limiter.take_back(attempt.local_windows)
    _settle_lost_call(link, attempt, outcome)
    if attempt.token:
        fields = {"attempt": attempt.token, "outcome": outcome, **visit.describe_browser()}
        answer = yield from _insist(link, SETTLE, fields)
        visit.set_cookie = answer.get("set_cookie", visit.set_cookie)
        visit.flags = list(dict.fromkeys(visit.flags + answer.get("flags", [])))


def _settle_lost_call(link: Link, attempt: Attempt, outcome: Outcome) -> None:
    if attempt.lost_call:
        link.retries.repeat_and_settle(attempt.lost_call, attempt.begun_at, outcome)


def reset(link: Link, visit: Visit | None, scene: str, account: str) -> Flow[None]:
    owner = visit.describe() if visit else {}
    yield from _insist(link, RESET, {**owner, "scene": scene, "account": account})


def _insist(link: Link, path: str, fields: dict[str, Any]) -> Flow[Answer]:
    """Report what has happened already, and go on in the background if that fails."""
    try:
        call = Call.of(path, fields)
        return (yield call)
    except Rejected as error:
        _note_rejection(error)
    except Unavailable:
        link.retries.repeat(call)
    except GeneratorExit:  # the caller was cancelled while it waited
        link.retries.repeat(call)
        raise
    return {}


def _refuse_unless_allowed(visit: Visit, answer: Answer, *, is_login: bool = False) -> None:
    if response := answer.get("response"):
        _refuse(visit, Refused(response["status"], response["headers"], response["body"]), is_login=is_login)
    if answer.get("verdict") != "allow":
        _refuse(visit, Refused.too_many(answer.get("retry_after", 0)), is_login=is_login)


def _refuse_as_bad(visit: Visit, error: Rejected, *, is_login: bool = False) -> NoReturn:
    """Odd input must not buy an uncounted guess."""
    _note_rejection(error)
    _refuse(visit, Refused.bad_request(), is_login=is_login)


def _refuse(visit: Visit, refusal: Refused, *, is_login: bool) -> NoReturn:
    visit.refusal = refusal
    if is_login:
        visit.is_observed = False
    raise refusal


def _note_rejection(error: Rejected) -> None:
    metrics.count("rejected")
    log.warning("iplock rejected a call: %s", error)
