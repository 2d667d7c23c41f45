"""Fingerprints, scenes' names and metrics."""

import re

import pytest
from prometheus_client import REGISTRY

from iplock import metrics
from iplock.fingerprint import Fingerprints
from iplock.limit import scene_of_route


def test_a_fingerprint_depends_on_the_password_and_the_secret():
    fingerprint = Fingerprints("one").of("hunter2")
    assert Fingerprints(b"one").of("hunter2") == fingerprint
    assert Fingerprints("two").of("hunter2") != fingerprint
    assert Fingerprints("one").of("hunter2\ud800") != fingerprint


def test_a_missing_secret_is_random_and_said_once(caplog):
    fingerprints = Fingerprints("")
    fingerprint = fingerprints.of("hunter2")
    assert fingerprints.of("hunter2") == fingerprint
    assert caplog.text.count("IPLOCK_SECRET") == 1
    assert Fingerprints("").of("hunter2") != fingerprint


@pytest.mark.parametrize(
    ("method", "scene"), [("GET", "GET_orders_id"), ("HEAD", "GET_orders_id"), ("BREW", "OTHER_orders_id")]
)
def test_a_scene_is_named_after_its_route(method, scene):
    assert scene_of_route(method, "/orders/{id}") == scene


@pytest.mark.parametrize("templates", [("a" * 80 + "1", "a" * 80 + "2"), ("/заказы", "/счета")])
def test_routes_that_do_not_fit_a_name_stay_apart(templates):
    first, second = (scene_of_route("GET", template) for template in templates)
    assert first != second
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", first)


def test_prometheus_has_the_counts():
    sample = ("iplock_client_events_total", {"event": "unavailable"})
    before = REGISTRY.get_sample_value(*sample)
    metrics.count("unavailable", 2)
    assert REGISTRY.get_sample_value(*sample) == before + 2
