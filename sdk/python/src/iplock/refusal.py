"""What a visitor gets in place of the application's answer."""

from typing import Self

_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8", "Cache-Control": "no-store"}


class Refused(Exception):
    """The request may not go on. This is the response to send."""

    def __init__(self, status: int, headers: dict[str, str], body: str) -> None:
        super().__init__(f"iplock refused the request with {status}")
        self.status = status
        self.headers = headers
        self.body = body

    @classmethod
    def too_many(cls, retry_after: int) -> Self:
        return cls(429, {**_PLAIN_TEXT, "Retry-After": str(retry_after)}, "Too Many Requests\n")

    @classmethod
    def bad_request(cls) -> Self:
        return cls(400, dict(_PLAIN_TEXT), "Bad Request\n")
