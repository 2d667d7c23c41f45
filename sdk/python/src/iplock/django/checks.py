"""System checks for settings under which iplock would guard nothing."""

from collections.abc import Iterator

from django.conf import settings
from django.core import checks

from iplock.django.conf import BACKEND, MIDDLEWARE, get_client, get_second_factor

# These leave the client's address alone.
_MAY_COME_BEFORE = ("django.", "corsheaders.", "whitenoise.", "django_prometheus.")


def check_settings(**_: object) -> list[checks.CheckMessage]:
    return [*_check_middleware(), *_check_backends(), *_check_own_settings()]


def _check_middleware() -> Iterator[checks.CheckMessage]:
    middleware = list(settings.MIDDLEWARE)
    hint = f"Put {MIDDLEWARE!r} first in MIDDLEWARE."
    if MIDDLEWARE not in middleware:
        yield checks.Error("iplock's middleware is missing.", hint, id="iplock.E001")
        return
    for earlier in middleware[: middleware.index(MIDDLEWARE)]:
        if not earlier.startswith(_MAY_COME_BEFORE):
            message = f"{earlier} runs before iplock, and may change the client's address."
            yield checks.Warning(message, hint, id="iplock.W001")


def _check_backends() -> Iterator[checks.CheckMessage]:
    backends = list(settings.AUTHENTICATION_BACKENDS)
    hint = f"Put {BACKEND!r} first in AUTHENTICATION_BACKENDS, and your own backends after it."
    if BACKEND not in backends:
        yield checks.Warning("iplock guards no login: its backend is missing.", hint, id="iplock.W002")
    elif backends[0] != BACKEND:
        yield checks.Error(f"{backends[0]} checks passwords before iplock is asked.", hint, id="iplock.E002")
    elif len(backends) == 1:
        yield checks.Error(
            "No backend checks passwords: iplock's only guards others.", hint, id="iplock.E003"
        )


def _check_own_settings() -> Iterator[checks.CheckMessage]:
    try:
        get_client()
    except ValueError as error:
        yield checks.Error(f"{error}.", id="iplock.E004")
    try:
        get_second_factor()
    except ImportError as error:
        yield checks.Error(f"IPLOCK_SECOND_FACTOR cannot be imported: {error}", id="iplock.E005")
