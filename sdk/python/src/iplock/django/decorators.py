"""A limit on a view."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.http import HttpRequest, HttpResponse

from iplock.django.conf import get_client
from iplock.django.visits import response_of, visit_of
from iplock.limit import Limit, scene_of_route, scene_without_key
from iplock.refusal import Refused

View = TypeVar("View", bound=Callable[..., Any])
By = Literal["ip", "user"] | Callable[[HttpRequest], object]

_CONVERTER = re.compile(r"(?<=<)\w+:")  # the int: of <int:id>


def rate_limit(
    requests: int, window: str | float, *, by: By = "ip", scene: str | None = None, cost: int | None = None
) -> Callable[[View], View]:
    """Limit a sync or async view, as in `@rate_limit(100, "1m")`.

    `by` is "ip", "user", or a function of the request. For an anonymous user, or where the function
    returns None, the address counts. Views that name the same `scene` share one limit.
    """
    if by not in ("ip", "user") and not callable(by):
        raise ValueError(f'by must be "ip", "user" or a function of the request, not {by!r}')
    limit = Limit(requests, window, cost)

    def refusal_of(request: HttpRequest) -> HttpResponse | None:
        visit = visit_of(request)
        visit.limits_checked += 1
        name = scene or scene_of_route(visit.method, _template_of(request), visit.limits_checked)
        key = _key_of(request, by)
        if by != "ip" and not key:
            name = scene_without_key(name)
        try:
            get_client().limit(visit, name, limit, key)
        except Refused as refusal:
            return response_of(refusal)
        return None

    def decorate(view: View) -> View:
        def limited(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            return refusal_of(request) or view(request, *args, **kwargs)

        async def limited_async(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            refusal = await sync_to_async(refusal_of)(request)
            return refusal or await view(request, *args, **kwargs)

        wrapper = limited_async if iscoroutinefunction(view) else limited
        return cast(View, wraps(view)(wrapper))

    return decorate


def _template_of(request: HttpRequest) -> str:
    if request.resolver_match is None:  # a test calls the view itself
        return ""
    return _CONVERTER.sub("", request.resolver_match.route)


def _key_of(request: HttpRequest, by: By) -> str:
    if by == "ip":
        return ""
    key = request.user.pk if by == "user" else by(request)
    return "" if key is None else str(key)
