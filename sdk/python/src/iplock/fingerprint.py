"""Lets the daemon recognise a repeated password without learning it."""

import hmac
import logging
import secrets

log = logging.getLogger("iplock")


class Fingerprints:
    def __init__(self, secret: str | bytes) -> None:
        self._owes_warning = not secret
        if isinstance(secret, str):
            secret = secret.encode()
        # A key of its own, so that no fingerprint is a signature that the application would accept.
        self._key = hmac.digest(secret or secrets.token_bytes(32), b"iplock password fingerprint", "sha256")

    def of(self, password: str) -> str:
        if self._owes_warning:
            self._owes_warning = False
            log.warning("iplock has no IPLOCK_SECRET, so only this process recognises a repeated password")
        return hmac.digest(self._key, password.encode(errors="surrogatepass"), "sha256").hex()
