import pytest

from iplock import Refused
from iplock.limiter import LocalLimiter


@pytest.fixture
def limiter(rig, monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", bytes)  # the same slots in every run
    return LocalLimiter(rig.link.clock)


def allowed(limiter, guesses):
    count = 0
    for account, peer in guesses:
        try:
            limiter.take(account, peer)
        except Refused:
            continue
        count += 1
    return count


def test_an_account_gets_ten_in_any_case(limiter):
    assert allowed(limiter, [(name, f"192.0.2.{n}") for n in range(9) for name in ("ann", "ANN ")]) == 10


@pytest.mark.parametrize(
    ("peer", "expected"),
    [("192.0.2.1", 20), ("2001:db8::{}", 20), ("2001:db8:0:{}::1", 30), ("::ffff:192.0.2.{}", 30), ("@", 20)],
)
def test_a_network_gets_twenty(limiter, peer, expected):
    assert allowed(limiter, [(f"user{n}", peer.format(n)) for n in range(30)]) == expected


def test_a_refusal_costs_the_address_nothing(limiter):
    allowed(limiter, [("ann", "192.0.2.1")] * 50)
    assert allowed(limiter, [("bob", "192.0.2.1")] * 50) == 10


def test_the_window_ends(limiter, rig):
    allowed(limiter, [("ann", "192.0.2.1")] * 10)
    rig.now = 840
    with pytest.raises(Refused) as refused:
        limiter.take("ann", "192.0.2.1")
    assert refused.value.headers["Retry-After"] == "60"
    rig.now = 900
    assert allowed(limiter, [("ann", "192.0.2.1")] * 11) == 10


def test_a_guess_from_an_old_window_frees_nothing_in_the_new(limiter, rig):
    old = limiter.take("ann", "192.0.2.1")
    rig.now = 900
    allowed(limiter, [("ann", "192.0.2.1")] * 10)
    limiter.take_back(old)
    assert allowed(limiter, [("ann", "192.0.2.1")]) == 0


def test_junk_evicts_nothing(rig):
    limiter = LocalLimiter(rig.link.clock, slots=64)
    allowed(limiter, [("ann", "192.0.2.1")] * 10)
    allowed(limiter, [(f"junk{n}", f"2001:db8:{n}::1") for n in range(200)])
    assert allowed(limiter, [("ann", f"198.51.100.{n}") for n in range(10)]) == 0
