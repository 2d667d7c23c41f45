import pytest

from iplock import metrics
from iplock.base import BaseClient
from iplock.testing import fake_daemon
from tests.rig import Rig


@pytest.fixture(autouse=True)
def _clean_slate(monkeypatch):
    for name in ("IPLOCK_URL", "IPLOCK_API_TOKEN", "IPLOCK_SECRET"):
        monkeypatch.delenv(name, raising=False)
    metrics.counts.clear()


@pytest.fixture
def daemon():
    with fake_daemon() as daemon:
        yield daemon


@pytest.fixture
def rig(monkeypatch):
    rig = Rig()
    monkeypatch.setattr(BaseClient, "link", rig.link)
    return rig
