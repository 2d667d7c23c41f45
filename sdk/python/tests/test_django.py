import base64
from unittest.mock import Mock

import pytest
from asgiref.sync import async_to_sync
from django.contrib import auth
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core import checks
from django.core.exceptions import PermissionDenied
from django.utils.http import urlsafe_base64_encode

from iplock.django import rate_limit, visit_of
from iplock.django.conf import BACKEND, MIDDLEWARE
from iplock.testing import Attempt
from iplock.wire import BEGIN, CHECK, RESET, RESPONSES

MODEL_BACKEND = "django.contrib.auth.backends.ModelBackend"
RIGHT = {"username": "ann", "password": "correct horse"}
WRONG = {"username": "ann", "password": "guess"}
NEW_PASSWORD = {"new_password1": "battery staple", "new_password2": "battery staple"}


@pytest.fixture(autouse=True)
def ann(db, daemon):
    return User.objects.create_superuser(**RIGHT)


@pytest.fixture(params=["wsgi", "asgi"])
def send(request, client, async_client):
    if request.param == "wsgi":
        return lambda method, *args, **options: getattr(client, method)(*args, **options)

    async def send(method, *args, **options):
        return await getattr(async_client, method)(*args, **options)

    return async_to_sync(send)


def sent(daemon, path):
    return [body for called, body in daemon.calls if called == path]


def limits(daemon):
    return [body for body in sent(daemon, CHECK) if "scene" in body]


def basic(username, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()}


@pytest.mark.parametrize(
    ("path", "if_wrong", "if_right"),
    [
        ("/admin/login/", 200, 302),
        ("/api/token", 400, 200),
        ("/async-login", 401, 200),
        ("/login-without-request", 401, 200),
    ],
)
def test_logins_are_guarded(send, daemon, path, if_wrong, if_right):
    assert send("post", path, WRONG).status_code == if_wrong
    welcome = send("post", path, RIGHT)
    assert welcome.status_code == if_right
    assert welcome.cookies["iplock_device"]["httponly"]

    daemon.locked_accounts.add("ann")
    refusal = send("post", path, RIGHT)
    assert (refusal.status_code, refusal["Retry-After"]) == (429, "60")
    assert [attempt.outcome for attempt in daemon.attempts] == ["failure", "success", "refused"]
    assert [body["responses"][0]["status"] for body in sent(daemon, RESPONSES)] == [if_right]


def test_basic_logins_are_guarded(client, daemon, ann):
    assert client.get("/api/profile", headers=basic(**WRONG)).status_code == 401
    assert client.get("/api/profile", headers=basic(**RIGHT)).json() == "ann"
    daemon.locked_accounts.add("ann")
    assert client.get("/api/profile", headers=basic(**RIGHT)).status_code == 429
    assert [attempt.outcome for attempt in daemon.attempts] == ["failure", "success", "refused"]
    assert sent(daemon, BEGIN)[0]["headers"]["authorization"] == ["Basic"]
    assert [(limit["scene"], limit["attrs"]) for limit in limits(daemon)] == [
        ("profile", {"key": str(ann.pk)})
    ]


def test_the_session_names_the_real_backend(client):
    client.post("/admin/login/", RIGHT)
    assert client.session[auth.BACKEND_SESSION_KEY] == MODEL_BACKEND
    assert client.get("/admin/auth/user/").status_code == 200


def test_the_test_clients_own_logins_work(client, daemon, ann):
    assert client.login(**RIGHT)
    client.logout()
    client.force_login(ann)
    assert client.get("/admin/").status_code == 200
    assert daemon.attempts == []


def test_a_wrong_password_is_checked_and_signalled_once(client, monkeypatch):
    check = Mock(return_value=None)
    monkeypatch.setattr(ModelBackend, "authenticate", check)
    failures = []

    def note_failure(**_):
        failures.append("failure")

    auth.user_login_failed.connect(note_failure)
    client.post("/admin/login/", WRONG)
    assert (check.call_count, len(failures)) == (1, 1)


@pytest.mark.parametrize(
    ("error", "status", "outcome"), [(OSError, 500, "cancel"), (PermissionDenied, 200, "failure")]
)
def test_a_backend_that_throws(client, daemon, monkeypatch, error, status, outcome):
    monkeypatch.setattr(ModelBackend, "authenticate", Mock(side_effect=error))
    client.raise_request_exception = False
    assert client.post("/admin/login/", WRONG).status_code == status
    assert daemon.attempts == [Attempt("ann", outcome)]


def test_the_fingerprint_is_keyed_by_the_secret_key(client, daemon, settings):
    for secret in ("one", "one", "two"):
        settings.SECRET_KEY = secret
        client.post("/api/token", WRONG)
    first, second, third = (body["password_fingerprint"] for body in sent(daemon, BEGIN))
    assert first == second != third


def test_the_fingerprint_covers_a_code_but_not_the_account(client, daemon):
    for account, code in (("ann", "000001"), ("bob", "000001"), ("ann", "000002")):
        client.post("/login-without-request", {**RIGHT, "username": account, "code": code})
    first, second, third = (body["password_fingerprint"] for body in sent(daemon, BEGIN))
    assert first == second != third


def test_a_second_factor(send, daemon, settings):
    settings.IPLOCK_SECOND_FACTOR = "builtins.bool"  # true of every user
    assert "iplock_device" not in send("post", "/api/token", RIGHT).cookies
    assert send("post", "/code", {"code": "000000"}).status_code == 401
    assert "iplock_device" in send("post", "/code", {"code": "123456"}).cookies
    daemon.locked_accounts.add("ann")
    assert send("post", "/code", {"code": "123456"}).status_code == 429
    assert daemon.attempts[:2] == [Attempt("ann", "partial"), Attempt("ann", "failure", "code")]


def test_a_code_has_no_fingerprint(client, daemon):
    client.post("/code", {"code": "000000"})
    assert not sent(daemon, BEGIN)[0].get("password_fingerprint")


def resolve_address(get_response):
    def middleware(request):
        request.META["REMOTE_ADDR"] = request.headers["X-Real-Ip"]
        return get_response(request)

    return middleware


def test_in_an_outage_a_proxys_clients_are_counted_apart(send, daemon, settings):
    def guess(account, address):
        form = {**WRONG, "username": account}
        return send("post", "/api/token", form, headers={"X-Real-Ip": address}).status_code

    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.resolve_address"]
    guess("ann", "192.0.2.1")
    assert sent(daemon, BEGIN)[0]["peer"] == "127.0.0.1"
    daemon.is_down = True
    assert [guess(f"user{i}", "192.0.2.1") for i in range(21)] == [400] * 20 + [429]
    assert 400 in (guess("ann", "192.0.2.2"), guess("bob", "192.0.2.3"))  # one may share a slot


def test_a_password_reset_lets_the_owner_in(client, daemon, ann, django_capture_on_commit_callbacks):
    daemon.locked_accounts.add("ann")
    user_id = urlsafe_base64_encode(str(ann.pk).encode())
    with django_capture_on_commit_callbacks(execute=True):
        client.post(f"/accounts/reset/{user_id}/set-password/", NEW_PASSWORD)  # without the link
    assert daemon.resets == []

    form = client.get(f"/accounts/reset/{user_id}/{default_token_generator.make_token(ann)}/").url
    with django_capture_on_commit_callbacks(execute=True):
        client.post(form, NEW_PASSWORD, REMOTE_ADDR="192.0.2.1")
    assert [(body["account"], body["peer"]) for body in sent(daemon, RESET)] == [("ann", "192.0.2.1")]
    assert client.post("/api/token", {"username": "ann", "password": "battery staple"}).status_code == 200


def test_a_change_of_password_is_no_reset(client, daemon, ann, django_capture_on_commit_callbacks):
    client.force_login(ann)
    with django_capture_on_commit_callbacks(execute=True):
        changed = client.post("/accounts/password_change/", {"old_password": "correct horse", **NEW_PASSWORD})
    assert changed.status_code == 302
    assert daemon.resets == []


def test_a_banned_address_reaches_no_view(send, daemon):
    daemon.banned_addresses.add("127.0.0.1")
    assert send("post", "/api/token", RIGHT).status_code == 429
    assert [path for path, _ in daemon.calls] == [CHECK]


def test_the_request_is_described_as_it_was_sent(client, daemon):
    headers = {"Host": "testserver", "X-Forwarded-For": "192.0.2.1"}
    client.get("/missing", headers=headers, secure=True, RAW_URI="/%6dissing?a=b", REMOTE_ADDR="")
    check = sent(daemon, CHECK)[0]
    assert sent(daemon, RESPONSES) == [{"responses": [{**check, "status": 404}]}]
    assert check.pop("headers")["x-forwarded-for"] == ["192.0.2.1"]
    assert check == {
        "peer": "@",
        "method": "GET",
        "path": "/%6dissing?a=b",
        "host": "testserver",
        "secure": True,
    }


def test_waitresss_unix_socket_is_sent_as_one(rf):
    assert visit_of(rf.get("/", REMOTE_ADDR="localhost")).peer == "@"


def test_under_asgi_the_path_is_as_it_was_sent(async_rf):
    request = async_rf.get("/.env?a=b")
    request.scope["raw_path"] = b"/%2Eenv"
    assert visit_of(request).path == "/%2Eenv?a=b"


@pytest.mark.parametrize(("path", "limit"), [("/orders/1", "100"), ("/async-orders/1", "5")])
def test_a_view_is_limited(send, daemon, path, limit):
    allowed = send("get", path)
    assert (allowed.content, allowed["X-RateLimit-Limit"]) == (b"order", limit)
    daemon.is_over_limits = True
    assert send("get", path).status_code == 429


def test_each_limit_of_a_view_has_its_own_scene(client, daemon):
    client.get("/orders/1", headers={"X-Key": "k"})
    client.get("/orders/2")
    assert [
        (limit["scene"], limit["window"], limit["by"], limit.get("cost")) for limit in limits(daemon)
    ] == [
        ("GET_orders_id", "1s", ["ip"], None),
        ("GET_orders_id_2", "1h", ["key"], 2),
        ("GET_orders_id", "1s", ["ip"], None),
        ("GET_orders_id_2_anonymous", "1h", ["ip"], 2),
    ]


def test_an_unknown_by_fails_at_the_start():
    with pytest.raises(ValueError, match="'account'"):
        rate_limit(1, "1m", by="account")


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        ("MIDDLEWARE", ["django.middleware.security.SecurityMiddleware", MIDDLEWARE], []),
        ("MIDDLEWARE", [], ["iplock.E001"]),
        ("MIDDLEWARE", ["shop.RealAddressMiddleware", MIDDLEWARE], ["iplock.W001"]),
        ("AUTHENTICATION_BACKENDS", [MODEL_BACKEND], ["iplock.W002"]),
        ("AUTHENTICATION_BACKENDS", [MODEL_BACKEND, BACKEND], ["iplock.E002"]),
        ("AUTHENTICATION_BACKENDS", [BACKEND], ["iplock.E003"]),
        ("IPLOCK_URL", "localhost:8470", ["iplock.E004"]),
        ("IPLOCK_SECOND_FACTOR", "tests.missing", ["iplock.E005"]),
    ],
)
def test_system_checks(settings, setting, value, expected):
    setattr(settings, setting, value)
    assert [message.id for message in checks.run_checks(tags=["security"])] == expected
