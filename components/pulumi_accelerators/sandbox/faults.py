"""The faults that a test can inject into a sandbox.

The server itself carries out a `Failure`, for any operation of any service. Every other kind is a
string that one service defines (a stock-out, a busy cluster, a rollback) and reads with `Call.faulted`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias
from uuid import uuid4

from pulumi_accelerators.sandbox.wire import Request

Match: TypeAlias = str | Callable[[Request], bool] | None
"""Narrows a fault to some requests: text to find in the path or the raw body, or a predicate."""


class Failure(StrEnum):
    THROTTLE = "throttle"
    """Too many requests. Nothing is written."""
    EXPIRED_CREDENTIALS = "expired-credentials"
    ERROR_BEFORE = "error-before"
    """A 5xx reply. Nothing is written."""
    ERROR_AFTER = "error-after"
    """A 5xx reply, although the request was carried out."""
    DROP_BEFORE = "drop-before"
    """The connection closes with no reply. Nothing is written."""
    DROP_AFTER = "drop-after"
    """The connection closes with no reply, although the request was carried out."""


ANY = "*"
"""Given in place of an operation's name, it matches a request of any operation."""

HOLD = "hold"
"""The request is accepted, but the work that it starts stays unfinished until the fault is released."""


@dataclass
class Fault:
    """An injected fault, which counts the requests that it has hit."""

    operation: str
    kind: str
    times: int | None
    """The number of requests to hit. `None` hits every request until the fault is released."""
    match: Match
    hits: int = 0
    released: bool = False
    id: str = field(default_factory=lambda: uuid4().hex)

    def release(self) -> None:
        """Stops the fault from hitting requests, and ends its lasting effects, such as a stock-out."""
        self.released = True

    def applies_to(self, operation: str, request: Request) -> bool:
        if self.released or self.hits == self.times or self.operation not in (ANY, operation):
            return False
        if isinstance(self.match, str):
            return self.match in request.path or self.match.encode() in request.body
        return self.match is None or self.match(request)
