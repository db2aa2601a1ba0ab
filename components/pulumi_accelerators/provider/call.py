"""One operation on one resource: who it is for, how long it may take, and how it waits."""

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

_SANDBOX_SPEED = 100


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
        self._lock = threading.RLock()

    def get(self, make: "Callable[[Call], T]", call: "Call") -> T:
        with self._lock:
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
    """The sandbox's address. If there is one, clients use it, with dummy credentials."""
    offline: bool = False
    """Under a user's mocks: `check` must not call the cloud."""
    importing: bool = False
    """The engine is comparing a program with the object that it has just read for import."""
    unknown: frozenset[str] = frozenset()
    """In `check`: the Python names of the fields that the preview does not know yet. They hold None."""
    id: str | None = None
    """In `review`: the id in state."""
    outputs: Properties | None = None
    """In `review`: the outputs in state. None until a create has finished or been read."""
    replaced_ids: tuple[str, ...] = ()
    """In a create: the objects that it replaces, newest first. Some may be gone. Empty under `--replace`."""
    suffix: str = field(default_factory=lambda: secrets.token_hex(3))
    """Random for each create, and the same for each of its attempts."""
    started: float = field(default_factory=time.monotonic)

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

    def retry(self, request: Callable[[], T]) -> T:
        """Sends a request that is safe to repeat until it is answered, with backoff."""
        delay = 1.0
        while True:
            try:
                return request()
            except TransientError as error:
                self.pause(delay * random.uniform(0.5, 1), f"retrying after: {error}", error.retry_after)
                delay = min(delay * 2, 30)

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
        seconds = max(seconds / _SANDBOX_SPEED if self.sandbox else seconds, at_least)
        if elapsed + at_least >= self.timeout:
            raise StoppedError(f"gave up after {elapsed:.0f}s, {doing}. custom_timeouts can allow more time")
        self.log("progress", f"{doing} ({elapsed:.0f}s)")
        if self.cancelled.wait(min(seconds, self.timeout - elapsed)):
            raise StoppedError(f"interrupted while {doing}")
