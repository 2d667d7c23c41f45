"""The steps of a login that do not go through `authenticate`."""

from collections.abc import Callable
from typing import TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest

from iplock.base import Errors
from iplock.django.conf import get_client
from iplock.django.visits import visit_of

T = TypeVar("T")

WRONG = (PermissionDenied, ValidationError)
"""How a backend or a form says that a secret is wrong."""


def verify_code(request: HttpRequest, account: str, check: Callable[[], T], *, wrong: Errors = ()) -> T:
    """Run `check` if this guess at a second factor is allowed, and return its result.

    A false result is a failure. A refusal is raised, and the middleware answers it.
    """
    return get_client().verify_code(visit_of(request), account, check, wrong=(*WRONG, *wrong))


def reset(request: HttpRequest | None, account: str) -> None:
    """Unlock an account whose password was reset. Give the request only if it is the owner's."""
    visit = visit_of(request) if request else None
    get_client().reset(account, visit)
