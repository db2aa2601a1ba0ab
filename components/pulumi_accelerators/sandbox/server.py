"""The sandbox: every stand-in behind one loopback address, with a request log and fault injection."""

import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pulumi_accelerators.sandbox.faults import HOLD, Failure, Fault, Match
from pulumi_accelerators.sandbox.listener import Listener
from pulumi_accelerators.sandbox.service import Call, Service, discover
from pulumi_accelerators.sandbox.store import Store
from pulumi_accelerators.sandbox.wire import Json, RefusedError, Request, Response

_FAILS_BEFORE_HANDLING = {
    Failure.THROTTLE,
    Failure.EXPIRED_CREDENTIALS,
    Failure.ERROR_BEFORE,
    Failure.DROP_BEFORE,
}


@dataclass(frozen=True)
class Logged:
    """One entry of the sandbox's request log."""

    operation: str
    request: Request
    status: int | None
    """The reply's HTTP status, or `None` if the connection was dropped."""

    @property
    def body(self) -> Json:
        return self.request.json()


class Sandbox:
    """Serves the stand-ins while its `with` block runs.

    `folder` keeps the state between runs, and several sandboxes may share it at once. Faults and the request
    log belong to one sandbox. Slow work, such as a create, is done once it has been polled `polls` times and
    `seconds` of wall-clock time have passed. Both may be changed while the sandbox serves.
    """

    def __init__(
        self,
        folder: Path | None = None,
        *,
        polls: int = 3,
        seconds: float = 0,
        services: Mapping[str, Service] | None = None,
    ) -> None:
        self.polls = polls
        self.seconds = seconds
        self._services = discover() if services is None else services
        self._store = Store(folder)
        self._faults: list[Fault] = []
        self._log: list[Logged] = []
        self._condition = threading.Condition()
        self._listener = Listener(self._answer)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()
        self._store.close()

    def inject(self, operation: str, kind: str, *, times: int | None = 1, match: Match = None) -> Fault:
        """Makes the next `times` matching requests fail. `kind` is a `Failure`, or one of a service's faults.

        If several faults match a request, only the one that was injected first hits it.
        """
        known = {HOLD, *Failure}.union(*(service.faults for service in self._services.values()))
        if kind not in known:
            raise ValueError(f"unknown fault {kind!r}; the sandbox has {', '.join(sorted(known))}")
        fault = Fault(operation, kind, times, match)
        with self._condition:
            self._faults.append(fault)
        return fault

    def hold(self, operation: str, *, match: Match = None) -> Fault:
        """Accepts requests of `operation`, but leaves their work unfinished until the fault is released."""
        return self.inject(operation, HOLD, times=None, match=match)

    def release(self) -> None:
        """Releases every fault and hold."""
        with self._condition:
            for fault in self._faults:
                fault.release()

    def requests(self, *operations: str) -> list[Logged]:
        """The requests answered so far, in order: all, or those of the named operations."""
        with self._condition:
            return [entry for entry in self._log if not operations or entry.operation in operations]

    def clear_requests(self) -> None:
        with self._condition:
            self._log.clear()

    def wait_for(self, operation: str, *, count: int = 1, timeout: float = 120) -> None:
        """Blocks until the log holds `count` requests of `operation`."""
        with self._condition:
            if not self._condition.wait_for(lambda: len(self.requests(operation)) >= count, timeout):
                raise TimeoutError(f"fewer than {count} {operation} requests after {timeout:g} s")

    def state(self, service: str) -> AbstractContextManager[Json]:
        """A service's state, for a test to read or change directly. Requests wait until the block ends."""
        return self._store.edit(service)

    def existing(self) -> list[str]:
        """The name of every object in every service. The list is empty after a clean destroy."""
        names: list[str] = []
        for name, service in self._services.items():
            with self.state(name) as state:
                names += service.existing(state)
        return sorted(names)

    def _answer(self, request: Request) -> Response | None:
        for name, service in self._services.items():
            if operation := service.claim(request):
                with self._condition:
                    response = self._serve(name, operation, request)
                    self._log.append(Logged(operation, request, response.status if response else None))
                    self._condition.notify_all()
                return response
        return Response(404, {"message": f"the sandbox does not serve {request.method} {request.path}"})

    def _serve(self, name: str, operation: str, request: Request) -> Response | None:
        fault = next((fault for fault in self._faults if fault.applies_to(operation, request)), None)
        if fault is None:
            return self._handle(name, operation, request, None)
        fault.hits += 1
        if fault.kind not in set(Failure):
            return self._handle(name, operation, request, fault)
        if fault.kind not in _FAILS_BEFORE_HANDLING:
            self._handle(name, operation, request, None)
        if fault.kind in (Failure.DROP_BEFORE, Failure.DROP_AFTER):
            return None
        return self._services[name].failure(Failure(fault.kind), request)

    def _handle(self, name: str, operation: str, request: Request, fault: Fault | None) -> Response:
        active_faults = frozenset(fault.id for fault in self._faults if not fault.released)
        try:
            with self.state(name) as state:
                call = Call(operation, request, state, fault, active_faults, self.polls, self.seconds)
                return self._services[name].handle(call)
        except RefusedError as refusal:
            return refusal.response
        except Exception as error:
            # A bug in a stand-in is answered with 418. Clients would retry a dropped connection or a 5xx
            # until their timeout, which would hide the bug.
            return Response(418, {"message": f"the sandbox failed in {operation}: {error!r}"})
