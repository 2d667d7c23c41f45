"""Counts of what went wrong in this process.

With prometheus_client installed they are also `iplock_client_events_total{event}`.
"""

import collections
from importlib.util import find_spec
from typing import Literal, get_args

Event = Literal[
    "unavailable",  # a call got no decision, or the breaker held it back
    "breaker_opened",
    "rejected",  # the daemon took a call for a mistake
    "local_allowed",  # the local limiter decided a login
    "local_refused",
    "retry_dropped",
    "response_dropped",
]

counts: collections.Counter[Event] = collections.Counter()

_exported = {}
if find_spec("prometheus_client"):
    import prometheus_client

    _counter = prometheus_client.Counter("iplock_client_events", "Trouble with the iplock daemon.", ["event"])
    _exported = {event: _counter.labels(event) for event in get_args(Event)}


def count(event: Event, times: int = 1) -> None:
    counts[event] += times
    if _exported:
        _exported[event].inc(times)
