"""RunPod's errors, and the faults that only this stand-in has."""

from collections.abc import Mapping
from http import HTTPStatus

from pulumi_accelerators.sandbox.wire import RefusedError, Response

NO_CAPACITY = "no-capacity"
"""On createPod: 400, in the words that RunPod uses."""
POOL_CLOSED = "pool-closed"
"""On createPod: 403, for a type that the account may not use."""
NO_BALANCE = "no-balance"
"""On createPod: 402."""
WRONG_HARDWARE = "wrong-hardware"
"""On createPod: the pod gets other GPUs than were asked for."""
START_FAILS = "start-fails"
"""On createPod, updatePod or podAction: the pod ends in ERROR."""
NO_CONTAINER = "no-container"
"""On createPod, updatePod or podAction: the pod is RUNNING with no container, until the fault is released."""
CONTAINER_EXITS = "container-exits"
"""On createPod, updatePod or podAction: the pod goes from RUNNING to EXITED, as after a failed pull."""
OLD_RUNTIME = "old-runtime"
"""On updatePod or podAction: the previous container, an hour old, is reported until the new one runs."""
NO_TELEMETRY = "no-telemetry"
"""On listPods: no pod has a `runtime`, although their containers run."""
BLOCKED = "blocked-by-cloudflare"
"""On any operation: a 403 that is not RunPod's."""
LAGGING = "lagging"
"""On listPods, getPod or deletePod: the reply is as if no pod existed yet."""
STALE = "stale"
"""On listPods: a pod is shown as it was before its last edit or action."""
QUOTES = "quotes-request"
"""On any operation: 422, with a message that holds the whole body."""

FAULTS = frozenset(
    {QUOTES, NO_CAPACITY, POOL_CLOSED, NO_BALANCE, WRONG_HARDWARE, BLOCKED, LAGGING, STALE, NO_TELEMETRY}
    | {START_FAILS, NO_CONTAINER, CONTAINER_EXITS, OLD_RUNTIME}
)
SOLD_OUT = "There are no longer any instances available with the requested specifications."


def problem(status: int, detail: str, *errors: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    extra = {"errors": list(errors)} if errors else {}
    return Response(status, body | extra, {"Content-Type": "application/problem+json", **(headers or {})})


def refusal(status: int, detail: str, *errors: str) -> RefusedError:
    return RefusedError(problem(status, detail, *errors))
