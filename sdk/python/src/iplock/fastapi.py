"""Logins and route limits for FastAPI. They need `app.add_middleware(IplockMiddleware)`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from iplock.asgi import IplockMiddleware, guard_of
from iplock.async_client import Check
from iplock.base import Errors
from iplock.limit import Limit, scene_of_route, scene_without_key
from iplock.refusal import Refused

__all__ = ["IplockMiddleware", "login", "rate_limit", "reset", "verify_code"]

T = TypeVar("T")


async def login(
    request: Request,
    account: str,
    password: str,
    check: Check[T],
    *,
    second_factor: Callable[[T], bool] | None = None,
    wrong: Errors = (),
    scene: str = "login",
) -> T:
    """Run `check` if this guess is allowed, and return its result.

    A false result is a failure, and so is an HTTPException or an exception in `wrong`. Any other
    exception counts nothing. `second_factor` says of a true result whether a code is still to come.
    """
    client, visit = guard_of(request.scope)
    wrong = (HTTPException, *wrong)
    with _ending_route():
        return await client.login(
            visit, account, password, check, second_factor=second_factor, wrong=wrong, scene=scene
        )


async def verify_code(request: Request, account: str, check: Check[T], *, wrong: Errors = ()) -> T:
    """Guard a second factor, as `login` guards a password."""
    client, visit = guard_of(request.scope)
    with _ending_route():
        return await client.verify_code(visit, account, check, wrong=(HTTPException, *wrong))


async def reset(request: Request, account: str, *, scene: str = "login") -> None:
    """Let in the owner, who has reset the account's password with this request."""
    client, visit = guard_of(request.scope)
    await client.reset(account, visit, scene=scene)


def rate_limit(
    requests: int,
    window: str | float,
    *,
    by: Callable[..., object] | None = None,
    scene: str | None = None,
    cost: int | None = None,
) -> Callable[..., Awaitable[None]]:
    """Return a dependency that limits a route, as in `Depends(rate_limit(100, "1m"))`.

    `by` is a dependency that returns what to count by, such as a user's id. Without it, or where
    it returns None, the address counts. Routes that name the same `scene` share one limit.
    """
    limit = Limit(requests, window, cost)

    async def count(request: Request, key: Annotated[object, Depends(by or _no_key)]) -> None:
        client, visit = guard_of(request.scope)
        visit.limits_checked += 1
        name = scene or scene_of_route(visit.method, _template_of(request), visit.limits_checked)
        text = "" if key is None else str(key)
        if by and not text:
            name = scene_without_key(name)
        with _ending_route():
            await client.limit(visit, name, limit, text)

    return count


async def _no_key() -> None:
    return None


def _template_of(request: Request) -> str:
    # Newer versions of FastAPI keep the prefix of an included router apart from its routes.
    included = request.scope.get("fastapi", {}).get("effective_route_context")
    route = included or request.scope["route"]
    return str(route.path_format)


@contextmanager
def _ending_route() -> Iterator[None]:
    """End the route in the way that error reporters ignore. The middleware sends the real refusal."""
    try:
        yield
    except Refused as refusal:
        raise HTTPException(refusal.status) from refusal
