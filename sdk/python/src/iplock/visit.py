"""One request: what the daemon is told of it, and what its response needs."""

from dataclasses import dataclass, field
from typing import Any

from iplock.refusal import Refused

UNIX_SOCKET = "@"


@dataclass(slots=True, repr=False)  # a repr would put cookies in logs
class Visit:
    """A request. The middleware makes one; without middleware, `peer` is enough."""

    peer: str
    """The socket's address. The daemon finds the client behind a trusted proxy."""
    headers: dict[str, list[str]] = field(default_factory=dict)
    """The lines of each, by its lowercase name."""
    method: str = ""
    path: str = ""
    """As it was sent, with its query."""
    secure: bool = False
    address: str = ""
    """Whom the application takes for the client, if not `peer`. Only the local limiter uses it."""

    response_headers: dict[str, str] = field(default_factory=dict, init=False)
    """To add to the response."""
    set_cookie: str = field(default="", init=False)
    """The Set-Cookie header that makes this a known device."""
    flags: list[str] = field(default_factory=list, init=False)
    """What the daemon noticed of a login, such as `new_client`."""
    refusal: Refused | None = field(default=None, init=False)
    """Kept for the middleware, which sends it whatever the application answers."""
    is_observed: bool = field(default=False, init=False)
    """The daemon wants the response's status."""
    limits_checked: int = field(default=0, init=False)

    def describe(self) -> dict[str, Any]:
        """Return the fields that every call about this request has."""
        return {
            "peer": self.peer,
            "headers": _without_passwords(self.headers),
            "method": self.method,
            "path": self.path,
            "host": self.headers.get("host", [""])[0],
            "secure": self.secure,
        }

    def describe_browser(self) -> dict[str, Any]:
        """Return the fields that the daemon needs to write the device cookie."""
        names = self.headers.keys() & {"cookie", "x-forwarded-proto"}
        return {"headers": {name: self.headers[name] for name in names}, "secure": self.secure}


def _without_passwords(headers: dict[str, list[str]]) -> dict[str, list[str]]:
    for name in headers.keys() & {"authorization", "proxy-authorization"}:
        lines = ["Basic" if line.lstrip().lower().startswith("basic") else line for line in headers[name]]
        headers = {**headers, name: lines}
    return headers
