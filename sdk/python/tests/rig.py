"""A fake daemon behind a faulty wire, with a clock that the test moves."""

import asyncio
import json

from iplock import AsyncClient, Client
from iplock.link import Link
from iplock.testing import FakeDaemon


class Rig:
    def __init__(self):
        self.now = 0.0
        self.daemon = FakeDaemon()
        self.faults = {}
        """By path: an exception to raise, or a status and a body to answer."""
        self.calls = []
        self.link = Link(self, clock=lambda: self.now, wake=lambda queue: None)

    def post(self, call):
        self.calls.append(call)
        fault = self.faults.get(call.path)
        if isinstance(fault, BaseException):
            raise fault
        return fault or self.daemon.post(call)

    async def post_async(self, call):
        return self.post(call)

    def sent(self, path):
        return [json.loads(call.body) for call in self.calls if call.path == path]

    def outcomes(self):
        return [attempt.outcome for attempt in self.daemon.attempts]

    def pass_time(self, seconds):
        """Move the clock, and do what the background threads would."""
        for _ in range(seconds * 4):
            self.now += 0.25
            self.link.retries.send_due()


class BlockingAsyncClient(AsyncClient):
    """Lets one test run against both clients."""

    def admit(self, *args):
        return asyncio.run(super().admit(*args))

    def limit(self, *args):
        return asyncio.run(super().limit(*args))

    def login(self, *args, **options):
        return asyncio.run(super().login(*args, **options))

    def reset(self, *args):
        return asyncio.run(super().reset(*args))


CLIENTS = [Client, BlockingAsyncClient]
