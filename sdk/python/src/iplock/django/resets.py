"""Lets in an owner who has been through Django's own password reset."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import transaction
from django.http import HttpRequest

from iplock.django.logins import reset
from iplock.django.visits import current_request


def let_owner_in(*, instance: AbstractBaseUser, using: str, **_: object) -> None:
    """Django has no signal for a reset, so this looks at each user that is saved."""
    has_new_password = getattr(instance, "_password", None) is not None
    request = current_request.get()
    if has_new_password and request and _confirms_reset(request):
        transaction.on_commit(lambda: reset(request, instance.get_username()), using=using)


def _confirms_reset(request: HttpRequest) -> bool:
    if request.resolver_match is None:
        return False
    view_class = getattr(request.resolver_match.func, "view_class", object)
    return issubclass(view_class, PasswordResetConfirmView)
