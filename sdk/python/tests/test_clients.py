"""What the sync and the async client both do."""

import asyncio
from unittest.mock import Mock

import pytest

from iplock import AsyncClient, Client, Limit, Refused, Visit, metrics
from iplock.wire import BEGIN, CHECK, RESET, SETTLE, Unanswered, Unavailable
from tests.rig import CLIENTS


@pytest.fixture(params=CLIENTS)
def client(request, rig):
    return request.param(secret="the application's")


@pytest.fixture
def visit():
    return Visit("192.0.2.1")


def log_in(client, *, is_right):
    return client.login(Visit("192.0.2.1"), "ann", "hunter2", lambda: is_right)


@pytest.mark.parametrize(
    ("user", "outcome", "has_cookie"),
    [("ann", "success", True), (None, "failure", False), ("careful", "partial", False)],
)
def test_the_result_decides_the_outcome(client, rig, visit, user, outcome, has_cookie):
    result = client.login(visit, "ann", "hunter2", lambda: user, second_factor=lambda user: user == "careful")
    assert result == user
    assert rig.outcomes() == [outcome]
    assert bool(visit.set_cookie) == has_cookie


@pytest.mark.parametrize(("error", "outcome"), [(OSError, "cancel"), (KeyError, "failure")])
def test_an_exception_cancels_unless_it_means_wrong(client, rig, visit, error, outcome):
    with pytest.raises(error):
        client.login(visit, "ann", "hunter2", Mock(side_effect=error), wrong=(KeyError,))
    assert rig.outcomes() == [outcome]


def test_a_refused_password_is_not_checked(client, rig, visit):
    rig.daemon.locked_accounts.add("ann")
    check = Mock()
    with pytest.raises(Refused) as refused:
        client.login(visit, "ann", "hunter2", check)
    assert (refused.value.status, refused.value.body) == (429, "Refused by the fake\n")
    check.assert_not_called()


def test_any_verdict_but_allow_refuses(client, rig):
    rig.faults[BEGIN] = (200, b'{"verdict": "challenge"}')
    with pytest.raises(Refused):
        log_in(client, is_right=True)


def test_no_password_is_sent(client, rig):
    visit = Visit("192.0.2.1", {"authorization": ["Bearer key", " bAsic YW5uOmh1bnRlcjI="]})
    client.login(visit, "ann", "hunter2", lambda: True)
    assert rig.sent(BEGIN)[0]["headers"] == {"authorization": ["Bearer key", "Basic"]}
    assert all(b"hunter2" not in call.body for call in rig.calls)


def test_a_settle_has_only_the_headers_for_the_cookie(client, rig):
    needed = {"cookie": ["a=b"], "x-forwarded-proto": ["https"]}
    client.login(Visit("192.0.2.1", {**needed, "accept": ["*/*"]}), "ann", "hunter2", lambda: True)
    assert rig.sent(SETTLE)[0]["headers"] == needed


def test_flags_of_both_calls_are_kept(client, rig, visit):
    rig.faults[BEGIN] = (200, b'{"verdict": "allow", "attempt": "a", "flags": ["surge"]}')
    rig.faults[SETTLE] = (200, b'{"flags": ["surge", "new_client"]}')
    client.login(visit, "ann", "hunter2", lambda: True)
    assert visit.flags == ["surge", "new_client"]


@pytest.mark.parametrize("status", [400, 413, 422])
def test_odd_input_buys_no_guess(client, rig, caplog, status):
    rig.faults[BEGIN] = (status, b'{"detail": "account: it is odd"}')
    for _ in range(4):
        with pytest.raises(Refused, match="400"):
            log_in(client, is_right=True)
    assert "account: it is odd" in caplog.text
    assert not client.is_degraded


def test_a_huge_account_is_refused_without_a_call(client, rig, visit):
    with pytest.raises(Refused, match="400"):
        client.login(visit, "a" * 200_000, "hunter2", lambda: True)
    assert rig.calls == []


@pytest.mark.parametrize("fault", [Unavailable(), (401, b""), (404, b""), (503, b""), (200, b"<html>")])
def test_without_a_daemon_requests_pass_and_guesses_are_capped(client, rig, visit, fault):
    rig.faults = {CHECK: fault, BEGIN: fault}
    client.admit(visit)
    client.limit(visit, "orders", Limit(1, "1m"))
    for is_right in [True] * 25 + [False] * 10:
        log_in(client, is_right=is_right)
    with pytest.raises(Refused, match="429"):
        log_in(client, is_right=True)
    assert (metrics.counts["local_allowed"], metrics.counts["local_refused"]) == (35, 1)
    assert len(rig.link.retries) == 0


def test_the_breaker_opens_probes_and_closes(client, rig, visit, caplog):
    rig.faults[CHECK] = Unavailable()
    for now, calls in [(0, 3), (4.9, 3), (5, 4), (9.9, 4), (10, 5)]:
        rig.now = now
        for _ in range(10):
            client.admit(visit)
        assert len(rig.calls) == calls
    assert client.is_degraded

    rig.faults.clear()
    rig.now = 15
    client.admit(visit)
    assert not client.is_degraded
    opened, closed = caplog.messages
    assert "unavailable" in opened
    assert "answers again" in closed
    assert metrics.counts["breaker_opened"] == 1


def test_a_mistake_that_opens_no_breaker_is_logged_once(client, rig, visit, caplog):
    rig.faults[BEGIN] = (403, b"")
    for _ in range(5):
        client.admit(visit)
        log_in(client, is_right=True)
    assert not client.is_degraded
    assert caplog.text.count("IPLOCK_API_TOKEN") == 1


@pytest.mark.parametrize(("is_right", "outcome"), [(True, "success"), (False, "failure")])
def test_a_lost_attempt_is_fetched_and_settled_past_the_breaker(client, rig, is_right, outcome):
    rig.faults[BEGIN] = Unanswered()
    for _ in range(3):
        log_in(client, is_right=is_right)
    rig.faults.clear()
    rig.pass_time(1)
    assert client.is_degraded
    assert rig.outcomes() == [outcome] * 3
    ids = [body["id"] for body in rig.sent(BEGIN)]
    assert len(set(ids)) == 3
    assert sorted(ids[:3]) == sorted(ids[3:])


def test_a_lost_attempt_that_was_refused_here_is_cancelled(client, rig):
    for _ in range(10):
        rig.link.limiter.take("ann", "192.0.2.1")
    rig.faults[BEGIN] = Unanswered()
    with pytest.raises(Refused):
        log_in(client, is_right=True)
    rig.faults.clear()
    rig.pass_time(1)
    assert rig.outcomes() == ["cancel"]


def test_a_lost_attempt_is_sent_again_four_times(client, rig):
    rig.faults[BEGIN] = Unanswered()
    log_in(client, is_right=True)
    rig.pass_time(60)
    assert len(rig.sent(BEGIN)) == 1 + 4
    assert metrics.counts["retry_dropped"] == 1


def test_a_lost_attempt_is_not_sent_once_the_daemon_forgets_it(client, rig):
    rig.faults[BEGIN] = Unanswered()
    log_in(client, is_right=True)
    rig.now = 26
    rig.pass_time(1)
    assert len(rig.sent(BEGIN)) == 1


def test_a_settle_is_sent_until_it_is_answered(client, rig):
    rig.faults[SETTLE] = Unavailable()
    assert log_in(client, is_right=True)
    rig.pass_time(18)
    assert rig.outcomes() == ["pending"]
    rig.faults.clear()
    rig.pass_time(7)
    assert rig.outcomes() == ["success"]
    assert len(rig.link.retries) == 0


def test_a_rejected_settle_is_logged_and_the_login_stands(client, rig, caplog):
    rig.faults[SETTLE] = (422, b'{"detail": "attempt: unknown"}')
    assert log_in(client, is_right=True)
    assert "attempt: unknown" in caplog.text
    assert len(rig.link.retries) == 0


def test_a_reset_outlasts_a_short_outage(client, rig):
    rig.faults[RESET] = Unavailable()
    client.reset("ann")
    rig.faults.clear()
    rig.pass_time(1)
    assert rig.daemon.calls == [(RESET, {"scene": "login", "account": "ann"})]


@pytest.mark.parametrize(("path", "outcome"), [(BEGIN, "cancel"), (SETTLE, "success")])
def test_a_cancelled_caller_leaves_no_attempt_open(client, rig, path, outcome):
    rig.faults[path] = asyncio.CancelledError()
    with pytest.raises(asyncio.CancelledError):
        log_in(client, is_right=True)
    rig.faults.clear()
    rig.pass_time(1)
    assert rig.outcomes() == [outcome]


async def wrong_password():
    return None


@pytest.mark.parametrize("check", [wrong_password, lambda: wrong_password()])
def test_the_async_client_awaits_a_check(rig, visit, check):
    asyncio.run(AsyncClient().login(visit, "ann", "hunter2", check))
    assert rig.outcomes() == ["failure"]


def test_the_sync_client_takes_no_coroutine_for_a_success(rig, visit):
    coroutine = wrong_password()
    with pytest.raises(TypeError, match="AsyncClient"):
        Client().login(visit, "ann", "hunter2", lambda: coroutine)
    coroutine.close()
    assert rig.outcomes() == ["cancel"]


@pytest.mark.parametrize("url", ["localhost:8470", "unix:/run/iplock", "http://ann:hunter2@localhost"])
def test_a_wrong_url_fails_at_the_start(url):
    with pytest.raises(ValueError, match="IPLOCK_URL"):
        Client(url)
