"""Guards every password that `django.contrib.auth.authenticate` is given."""

import inspect
from collections.abc import Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, get_user_model, load_backend
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.views.decorators.debug import sensitive_variables

from iplock.django.conf import BACKEND, get_client, get_second_factor
from iplock.django.logins import WRONG
from iplock.django.visits import current_request, visit_of
from iplock.refusal import Refused


class IplockBackend:
    """Comes first, and runs the other backends itself: only so does it learn how each check ends."""

    @sensitive_variables()
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> Any:
        guarded = current_request.get() or request
        if guarded is None or credentials.get("password") is None:  # a command, or a login by token
            return None
        try:
            user = get_client().login(
                visit_of(guarded),
                _account_in(credentials),
                _guess_in(credentials),
                lambda: _ask_other_backends(request, credentials),
                second_factor=get_second_factor(),
                wrong=WRONG,
            )
        except Refused as refusal:
            raise PermissionDenied from refusal
        if user is None:
            raise PermissionDenied  # or Django would ask the other backends again
        return user

    @sensitive_variables()
    async def aauthenticate(self, request: HttpRequest | None, **credentials: Any) -> Any:
        return await sync_to_async(self.authenticate)(request, **credentials)

    def get_user(self, user_id: Any) -> Any:
        """Serve sessions that name this backend, such as those of `force_login`."""
        for _, backend in _other_backends():
            if hasattr(backend, "get_user") and (user := backend.get_user(user_id)):
                return user
        return None

    async def aget_user(self, user_id: Any) -> Any:
        return await sync_to_async(self.get_user)(user_id)


def store_real_backend(*, request: HttpRequest, user: Any, **_: object) -> None:
    """Make the session name the backend that knows the user, as it would without iplock."""
    if hasattr(user, "iplock_real_backend") and request.session.get(BACKEND_SESSION_KEY) == BACKEND:
        request.session[BACKEND_SESSION_KEY] = user.iplock_real_backend


def _account_fields() -> tuple[str, ...]:
    return ("username", getattr(get_user_model(), "USERNAME_FIELD", "username"), "email", "phone")


def _account_in(credentials: dict[str, Any]) -> str:
    for name in _account_fields():
        if credentials.get(name) is not None:
            return str(credentials[name])
    return ""


@sensitive_variables()
def _guess_in(credentials: dict[str, Any]) -> str:
    """A repeated guess counts once, so a code that comes with the password must be a part of it."""
    names = sorted(credentials.keys() - _account_fields())
    return repr([(name, str(credentials[name])) for name in names])


def _other_backends() -> Iterator[tuple[str, Any]]:
    for path in settings.AUTHENTICATION_BACKENDS:
        backend: object = load_backend(path)
        if not isinstance(backend, IplockBackend):
            yield path, backend


@sensitive_variables()
def _ask_other_backends(request: HttpRequest | None, credentials: dict[str, Any]) -> Any:
    for path, backend in _other_backends():
        try:
            inspect.signature(backend.authenticate).bind(request, **credentials)
        except TypeError:  # it takes other credentials
            continue
        user = backend.authenticate(request, **credentials)
        if user is not None:
            user.iplock_real_backend = path
            return user
    return None
