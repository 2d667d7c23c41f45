"""Real sockets, to a server of the test's own on loopback."""

import asyncio
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from iplock import AsyncClient, Client, Visit
from iplock.transport import HttpTransport
from iplock.wire import CHECK, Call, Unanswered, Unavailable


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.client_address, self.path, self.headers["Authorization"]))
        if self.server.hangs_up:
            self.close_connection = True
            return
        body = b'{"verdict": "allow"}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    monkeypatch.setattr(Call, "timeout", 60)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls = []
        server.hangs_up = False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["sync", "async"])
def post(request):
    def post(url):
        transport = HttpTransport(url, token="")
        call = Call(CHECK, b"{}")
        return transport.post(call) if request.param == "sync" else asyncio.run(transport.post_async(call))

    return post


def test_calls_have_the_token_and_share_a_connection(server, monkeypatch):
    monkeypatch.setenv("IPLOCK_URL", server.url + "/prefix/")
    monkeypatch.setenv("IPLOCK_API_TOKEN", "token")
    client = Client()
    client.admit(Visit("192.0.2.1"))
    client.admit(Visit("192.0.2.1"))
    first, second = server.calls
    assert first == second
    assert first[1:] == ("/prefix/v1/check", "Bearer token")


def test_each_event_loop_keeps_a_connection_of_its_own(server):
    client = AsyncClient(server.url, token="token")

    async def ask_twice():
        await client.admit(Visit("192.0.2.1"))
        await client.admit(Visit("192.0.2.1"))

    asyncio.run(ask_twice())
    asyncio.run(ask_twice())
    first, second, third, fourth = server.calls
    assert first == second != third == fourth
    assert first[1:] == ("/v1/check", "Bearer token")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_leaves_its_parents_connection_alone(server):
    client = Client(server.url)
    client.admit(Visit("192.0.2.1"))
    child = os.fork()
    if child == 0:
        try:
            client.admit(Visit("192.0.2.1"))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    client.admit(Visit("192.0.2.1"))
    before, forked, after = server.calls
    assert before == after != forked


def test_a_broken_connection_may_have_been_heard(server, post):
    server.hangs_up = True
    with pytest.raises(Unanswered):
        post(server.url)
    assert len(server.calls) == 1


def test_a_refused_connection_was_not_heard(post):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="no connection"):
            post(f"http://127.0.0.1:{closed.getsockname()[1]}")
