"""A client of the iplock daemon, which stops password guessing and API abuse."""

from iplock.async_client import AsyncClient
from iplock.client import Client
from iplock.limit import Limit
from iplock.refusal import Refused
from iplock.visit import Visit

__all__ = ["AsyncClient", "Client", "Limit", "Refused", "Visit"]
