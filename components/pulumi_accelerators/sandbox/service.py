"""What a stand-in for one cloud API provides, and what it gets.

To add one, make a sub-package `sandbox/<name>/` whose `__init__` has `SERVICE`, an instance of `Service`.
It is found by that alone, and its state is stored under `<name>`. Every sandbox imports every service,
so import SDK types inside the functions that need them.

A service keeps nothing on itself. All that it remembers is in `Call.state`, and work that takes time is
a ticket stored there:

    endpoint["work"] = call.begin()               # in the create
    if call.poll(endpoint["work"]): ...           # in each describe: True once the work is done

A service's own controls for tests (drift, a foreign object) are functions over `Sandbox.state(name)`.
"""

import importlib
import pkgutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pulumi_accelerators.sandbox.faults import HOLD, Failure, Fault
from pulumi_accelerators.sandbox.wire import Json, Request, Response


@dataclass(frozen=True)
class Call:
    """One request that a service has claimed."""

    operation: str
    request: Request
    state: Json
    """The service's own state, `{}` at first. Change it in place. It must stay JSON."""
    fault: Fault | None
    """The injected fault that hit this request."""
    lasting: frozenset[str]
    """The `id` of each fault not yet released. Store `fault.id` to keep a condition up until then."""
    polls: int
    seconds: float

    def faulted(self, kind: str) -> bool:
        return self.fault is not None and self.fault.kind == kind

    def begin(self) -> Json:
        """Start work that takes time. Keep the ticket in the state, and pass it to `poll`."""
        hold = self.fault.id if self.fault and self.faulted(HOLD) else None
        return {"polls": self.polls, "ready_at": time.time() + self.seconds, "hold": hold}

    def poll(self, ticket: Json) -> bool:
        """Count one look at the work, and say whether it is done."""
        ticket["polls"] = max(0, ticket["polls"] - 1)
        waiting = ticket["polls"] or time.time() < ticket["ready_at"] or ticket["hold"] in self.lasting
        return not waiting


class Service(Protocol):
    @property
    def faults(self) -> frozenset[str]:
        """The kinds of fault that this service defines, beyond `Failure`."""

    def claim(self, request: Request) -> str | None:
        """The operation's name in the API's own spelling, or `None` for another service's request."""

    def handle(self, call: Call) -> Response:
        """Answer, or raise `RefusedError`. Calls come one at a time, across processes too: never sleep."""

    def failure(self, kind: Failure, request: Request) -> Response:
        """`THROTTLE`, `EXPIRED_CREDENTIALS`, or else a transient 5xx, in this API's error format."""

    def existing(self, state: Json) -> Sequence[str]:
        """A name for each object that still exists, and so might bill."""


def discover() -> dict[str, Service]:
    packages = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg]
    return {name: importlib.import_module(f"{__package__}.{name}").SERVICE for name in packages}
