"""A limit that is given where it is used, and not in the daemon's policy."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_MAX_SCENE = 64
_METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


@dataclass(frozen=True, slots=True)
class Limit:
    """`requests` in each `window`, which is a duration such as "1m" or a number of seconds."""

    requests: int
    window: str | float
    cost: int | None = None

    def describe(self, scene: str, key: str | None) -> dict[str, Any]:
        """Return the fields of a call that counts by `key`, or else by address."""
        fields: dict[str, Any] = {"scene": scene, "limit": self.requests, "window": self.window, "by": ["ip"]}
        if key:
            fields["by"] = ["key"]
            fields["attrs"] = {"key": key}
        if self.cost is not None:
            fields["cost"] = self.cost
        return fields


def scene_of_route(method: str, template: str, position: int = 1) -> str:
    """Name a route's scene, as in GET_orders_id. `position` tells its several limits apart."""
    if method == "HEAD":  # it runs the same view
        method = "GET"
    if method not in _METHODS:  # or each invented method would get a limit of its own
        method = "OTHER"
    suffix = f" {position}" if position > 1 else ""
    return _scene_name(f"{method} {template}{suffix}")


def scene_without_key(scene: str) -> str:
    """Name the scene of callers who have no key: one scene cannot count in two ways."""
    return _scene_name(f"{scene} anonymous")


@lru_cache(maxsize=1024)
def _scene_name(text: str) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9_-]+", text))
    if text.isascii() and len(name) <= _MAX_SCENE:
        return name
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]  # stands for what is left out
    return f"{name[: _MAX_SCENE - len(digest) - 1]}_{digest}"
