"""A call to the daemon, and the ways in which it can fail."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

Answer = dict[str, Any]

CHECK = "/v1/check"
BEGIN = "/v1/attempts"
SETTLE = "/v1/attempts/settle"
RESET = "/v1/reset"
RESPONSES = "/v1/responses"

_MAX_BODY = 128 << 10
_to_json = json.JSONEncoder(separators=(",", ":")).encode


class Rejected(Exception):
    """The call itself is wrong, so sending it again will not help."""


class Unavailable(Exception):
    """The daemon gave no decision."""


class Unanswered(Unavailable):
    """The daemon may have got the call, but its answer did not arrive."""


class Misconfigured(Unavailable):
    """The URL or the token is wrong."""


@dataclass(frozen=True, slots=True)
class Call:
    path: str
    body: bytes = field(repr=False)

    @classmethod
    def of(cls, path: str, fields: dict[str, Any]) -> Self:
        return cls(path, encode(fields))

    @property
    def timeout(self) -> float:
        # The daemon holds an attempt for up to 2 s while the same account's others are checked.
        return 3.0 if self.path == BEGIN else 1.0


def encode(fields: dict[str, Any]) -> bytes:
    body = _to_json(fields).encode()
    if len(body) > _MAX_BODY:  # the daemon would hang up, which looks like an outage
        raise Rejected(f"the call is over {_MAX_BODY} bytes")
    return body


def read_answer(call: Call, status: int, body: bytes) -> Answer:
    if status in (400, 413, 422):
        problem = _object_in(body) or {}
        raise Rejected(problem.get("detail", f"status {status}"))
    if status in (401, 403, 404):
        raise Misconfigured(f"{call.path} answered {status}")
    if status != 200:
        raise Unavailable(f"{call.path} answered {status}")
    answer = _object_in(body)
    if answer is None:
        raise Misconfigured(f"{call.path} answered without JSON")
    return answer


def _object_in(body: bytes) -> Answer | None:
    try:
        parsed = json.loads(body)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None
