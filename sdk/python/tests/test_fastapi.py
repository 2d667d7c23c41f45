from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response, WebSocket
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from iplock.fastapi import IplockMiddleware, login, rate_limit, reset, verify_code
from iplock.testing import Attempt
from iplock.wire import CHECK, RESPONSES

router = APIRouter()


@router.post("/login")
async def log_in(request: Request, response: Response, password: str):
    def check():
        if password == "broken":
            raise OSError
        if password != "right":
            raise HTTPException(401)
        return "ann"

    response.set_cookie("session", "own")
    return await login(request, "ann", password, check)


@router.post("/code")
async def enter_code(request: Request):
    return await verify_code(request, "ann", lambda: True)


@router.post("/reset")
async def reset_password(request: Request):
    await reset(request, "ann")


def api_key(x_key: Annotated[str | None, Header()] = None):
    return x_key


@router.get("/orders/{id:int}", dependencies=[Depends(rate_limit(5, "1m", by=api_key))])
def order(id: int):
    return id


@router.websocket("/chat")
async def chat(socket: WebSocket):
    await socket.accept()
    await socket.send_text("hello")


@pytest.fixture
def client(daemon):
    app = FastAPI()
    app.include_router(router)
    app.include_router(router, prefix="/v2")
    app.add_middleware(IplockMiddleware)
    with TestClient(app, raise_server_exceptions=False, client=("192.0.2.1", 4000)) as client:
        yield client


def statuses(daemon):
    return [body["responses"][0]["status"] for path, body in daemon.calls if path == RESPONSES]


@pytest.mark.parametrize(
    ("password", "status", "outcome", "observed"),
    [("right", 200, "success", [200]), ("guess", 401, "failure", []), ("broken", 500, "cancel", [500])],
)
def test_a_login_is_settled(client, daemon, password, status, outcome, observed):
    assert client.post("/login", params={"password": password}).status_code == status
    assert daemon.attempts == [Attempt("ann", outcome)]
    assert statuses(daemon) == observed


def test_the_device_cookie_joins_the_applications(client):
    assert dict(client.post("/login?password=right").cookies) == {"session": "own", "iplock_device": "fake"}


def test_a_locked_account_gets_the_daemons_response_until_a_reset(client, daemon):
    daemon.locked_accounts.add("ann")
    refusal = client.post("/login?password=right")
    assert (refusal.status_code, refusal.text) == (429, "Refused by the fake\n")
    assert refusal.headers["Retry-After"] == "60"
    assert statuses(daemon) == []
    client.post("/reset")
    assert client.post("/login?password=right").status_code == 200


def test_a_code_has_its_own_scene(client, daemon):
    client.post("/code")
    assert daemon.attempts == [Attempt("ann", "success", "code")]


def test_a_route_is_limited_by_its_whole_template(client, daemon):
    assert client.get("/orders/1", headers={"X-Key": "k"}).headers["X-RateLimit-Limit"] == "5"
    daemon.is_over_limits = True
    assert client.get("/v2/orders/2").status_code == 429
    limits = [(body["scene"], body.get("attrs")) for _, body in daemon.calls if "limit" in body]
    assert limits == [("GET_orders_id", {"key": "k"}), ("GET_v2_orders_id_anonymous", None)]


def test_the_request_is_described_as_it_was_sent(client, daemon):
    client.get("/%2Eenv?a=b", headers=[("X-Forwarded-For", "192.0.2.7"), ("X-Forwarded-For", "192.0.2.8")])
    _, check = daemon.calls[0]
    assert check["headers"]["x-forwarded-for"] == ["192.0.2.7", "192.0.2.8"]
    assert (check["peer"], check["host"], check["path"]) == ("192.0.2.1", "testserver", "/%2Eenv?a=b")
    assert statuses(daemon) == [404]


def test_a_banned_address_reaches_no_route(client, daemon):
    daemon.banned_addresses.add("192.0.2.1")
    assert client.post("/login?password=right").status_code == 429
    assert [path for path, _ in daemon.calls] == [CHECK]


def test_a_banned_address_opens_no_websocket(client, daemon):
    with client.websocket_connect("/chat") as socket:
        assert socket.receive_text() == "hello"
    daemon.banned_addresses.add("192.0.2.1")
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/chat"):
        pass


def test_the_fake_can_be_down(client, daemon):
    daemon.is_down = True
    answers = [client.post("/login?password=guess").status_code for _ in range(11)]
    assert answers == [401] * 10 + [429]


def test_in_an_outage_a_proxys_clients_are_counted_apart(daemon):
    app = FastAPI()
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts="10.0.0.1")
    app.add_middleware(IplockMiddleware)

    @app.post("/login/{account}")
    async def refuse_all(request: Request, account: str):
        await login(request, account, "guess", lambda: False)

    def guess(account, address):
        client = TestClient(app, client=("10.0.0.1", 4000))
        return client.post(f"/login/{account}", headers={"X-Forwarded-For": address}).status_code

    guess("ann", "192.0.2.1")
    assert {body["peer"] for _, body in daemon.calls if "peer" in body} == {"10.0.0.1"}
    daemon.is_down = True
    assert [guess(f"user{i}", "192.0.2.1") for i in range(21)] == [200] * 20 + [429]
    assert 200 in (guess("ann", "192.0.2.2"), guess("bob", "192.0.2.3"))  # one may share a slot


def test_missing_middleware_is_named():
    app = FastAPI()
    app.include_router(router)
    with pytest.raises(RuntimeError, match="add_middleware"):
        TestClient(app).get("/orders/1")
