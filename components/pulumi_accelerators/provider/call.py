"""The context of one operation on one resource: its identity, its timeout, and its retry and wait loops."""

import hashlib
import random
import re
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.errors import StoppedError, TransientError
from pulumi_accelerators.provider.properties import Properties

T = TypeVar("T")
Level = Literal["progress", "info", "warning"]

_SANDBOX_SPEEDUP = 100
_MAX_BACKOFF_SECONDS = 30


def mark_of(urn: str) -> str:
    return hashlib.sha256(urn.encode()).hexdigest()[:16]


def slug(text: str, limit: int) -> str:
    """`text` in lower-case letters, digits and inner hyphens, starting with a letter, as cloud names want."""
    cleaned = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    return (cleaned if cleaned[:1].isalpha() else f"x{cleaned}")[:limit].rstrip("-")


class SharedObjects:
    """The clients and caches of one provider instance. They last for one run of the engine."""

    def __init__(self) -> None:
        self._objects: dict[Callable[[Any], object], Any] = {}
        self._locks: dict[Callable[[Any], object], threading.Lock] = {}

    def get(self, make: "Callable[[Call], T]", call: "Call") -> T:
        # Each object has its own lock, so a slow search for one cloud's credentials delays no other cloud.
        with self._locks.setdefault(make, threading.Lock()):
            if make not in self._objects:
                self._objects[make] = make(call)
            return cast(T, self._objects[make])


@dataclass(frozen=True, kw_only=True)
class Call:
    urn: str
    config: Config
    timeout: float
    log: Callable[[Level, str], None]
    cancelled: threading.Event
    shared_objects: SharedObjects = field(default_factory=SharedObjects)
    sandbox: str | None = None
    """The sandbox's address. When it is set, clients send their requests there, with dummy credentials."""
    offline: bool = False
    """True when the program runs under Pulumi's mocks, where `check` must not call the cloud."""
    importing: bool = False
    """True when the engine is comparing a program with the object that it has just read for import."""
    unknown: frozenset[str] = frozenset()
    """In `check`: the Python names of the fields that the preview does not know yet. They hold None."""
    id: str | None = None
    """In `review`: the id in state."""
    outputs: Properties | None = None
    """In `review`, `update` and `read`: the outputs in state.

    None until a create has finished or been read.
    """
    replaced_ids: tuple[str, ...] = ()
    """In a create: the objects that it replaces, newest first. Some may be gone. Empty under `--replace`."""
    seed: bytes = b""
    """In `complete`: random bytes from the engine. A saved update plan repeats them. Mocks give none."""
    suffix: str = field(default_factory=lambda: secrets.token_hex(3))
    """Ends the name of a new object. It is random for each create, and the same for all its attempts."""
    started: float = field(default_factory=time.monotonic)
    timeout_advice: str = "custom_timeouts can allow more time"
    """Ends the error that is raised when `timeout` runs out."""

    @property
    def name(self) -> str:
        """The resource's name in the program."""
        return self.urn.split("::", 3)[-1]

    @property
    def mark(self) -> str:
        """The ownership mark: 16 hex digits, the same in every run for this resource of this stack."""
        return mark_of(self.urn)

    def cloud_name(self, limit: int, stem: str | None = None) -> str:
        """A new name of at most `limit` characters, from `stem` or else the resource's name."""
        return f"{slug(stem or self.name, limit - len(self.suffix) - 1)}-{self.suffix}"

    def shared(self, make: "Callable[[Call], T]") -> T:
        """The one object that `make` gives for this provider instance, made by the first call that asks."""
        return self.shared_objects.get(make, self)

    def warn(self, message: str) -> None:
        self.log("warning", message)

    def retry(self, request: Callable[[], T], max_attempts: int | None = None) -> T:
        """Sends a request that is safe to repeat, with backoff, until it is answered or time runs out."""
        delay, attempts = 1.0, 0
        while True:
            try:
                return request()
            except TransientError as error:
                attempts += 1
                if attempts == max_attempts:
                    raise
                self.pause(delay * random.uniform(0.5, 1), f"retrying after: {error}", error.retry_after)
                delay = min(delay * 2, _MAX_BACKOFF_SECONDS)

    def longest_backoff(self, error: TransientError) -> float:
        """The most seconds that `retry` sleeps after this error."""
        return max(self.scaled(_MAX_BACKOFF_SECONDS), error.retry_after)

    def scaled(self, seconds: float) -> float:
        """Shortens a wait for the cloud when the cloud is the sandbox."""
        return seconds / _SANDBOX_SPEEDUP if self.sandbox else seconds

    def wait(self, what: str, poll: Callable[[], T | None], every: float = 10) -> T:
        """Polls, with retries, until `poll` returns something other than None or False."""
        delay = min(2.0, every)
        while (result := self.retry(poll)) is None or result is False:
            self.pause(delay, f"waiting for {what}")
            delay = min(delay * 1.5, every)
        return result

    def pause(self, seconds: float, doing: str, at_least: float = 0) -> None:
        """Sleeps and shows progress. Raises `StoppedError` on Ctrl-C, and when the time allowed is up."""
        elapsed = time.monotonic() - self.started
        seconds = max(self.scaled(seconds), at_least)
        if elapsed + at_least >= self.timeout:
            raise StoppedError(f"gave up after {elapsed:.0f}s, {doing}. {self.timeout_advice}")
        self.log("progress", f"{doing} ({elapsed:.0f}s)")
        if self.cancelled.wait(min(seconds, self.timeout - elapsed)):
            raise StoppedError(f"interrupted while {doing}")
