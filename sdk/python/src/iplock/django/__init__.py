"""iplock for Django: add this app, its middleware and its authentication backend."""

from iplock.django.decorators import rate_limit
from iplock.django.logins import reset, verify_code
from iplock.django.visits import visit_of

__all__ = ["rate_limit", "reset", "verify_code", "visit_of"]
