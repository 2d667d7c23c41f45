"""The IPLOCK_ settings."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from iplock.client import Client

BACKEND = "iplock.django.backends.IplockBackend"
MIDDLEWARE = "iplock.django.middleware.IplockMiddleware"


@cache
def get_client() -> Client:
    url = getattr(settings, "IPLOCK_URL", "")
    token = getattr(settings, "IPLOCK_API_TOKEN", "")
    return Client(url, token=token, secret=settings.SECRET_KEY)


def get_second_factor() -> Callable[[Any], bool] | None:
    """Return the function that says whether a user must still enter a code."""
    path = getattr(settings, "IPLOCK_SECOND_FACTOR", None)
    return import_string(path) if path else None


def forget_client(*, setting: str, **_: object) -> None:
    """Follow `override_settings`."""
    if setting in ("IPLOCK_URL", "IPLOCK_API_TOKEN", "SECRET_KEY"):
        get_client.cache_clear()
