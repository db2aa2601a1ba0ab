"""A stand-in for the pods and the catalogue of RunPod's REST API v2. Operations have their OpenAPI ids.

    runpod = RunPod(sandbox)                                          # changes from outside: see `outside`
    sandbox.inject("createPod", NO_CAPACITY, times=None, match="4090")

`errors` names the faults. The rules are written from RunPod's documents and share no code with the RunPod
target, so that each checks the other. Only the errors about capacity and disk size have RunPod's own wording.
Templates, clusters, network volumes and registry logins are not served. Any volume or login id is accepted.
"""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from pulumi_accelerators.sandbox.faults import Failure
from pulumi_accelerators.sandbox.runpod.errors import (
    BLOCKED,
    CONTAINER_EXITS,
    FAULTS,
    LAGGING,
    NO_BALANCE,
    NO_CAPACITY,
    NO_CONTAINER,
    NO_TELEMETRY,
    OLD_RUNTIME,
    POOL_CLOSED,
    QUOTES,
    STALE,
    START_FAILS,
    WRONG_HARDWARE,
    problem,
)
from pulumi_accelerators.sandbox.runpod.outside import RunPod
from pulumi_accelerators.sandbox.service import Call, Service
from pulumi_accelerators.sandbox.wire import Json, RefusedError, Request, Response

__all__ = [
    "BLOCKED",
    "CONTAINER_EXITS",
    "LAGGING",
    "NO_BALANCE",
    "NO_CAPACITY",
    "NO_CONTAINER",
    "NO_TELEMETRY",
    "OLD_RUNTIME",
    "POOL_CLOSED",
    "QUOTES",
    "SERVICE",
    "STALE",
    "START_FAILS",
    "WRONG_HARDWARE",
    "RunPod",
]

_ROUTES = {
    "createPod": "POST /v2/pods",
    "listPods": "GET /v2/pods",
    "getPod": "GET /v2/pods/[^/]+",
    "updatePod": "PATCH /v2/pods/[^/]+",
    "deletePod": "DELETE /v2/pods/[^/]+",
    "podAction": "POST /v2/pods/[^/]+/action",
    "listGpuTypes": "GET /v2/catalog/gpus",
    "listCpuTypes": "GET /v2/catalog/cpus",
}
_MAX_BODY_BYTES = 102_400


class _RunPodService:
    faults = FAULTS

    def claim(self, request: Request) -> str | None:
        line = f"{request.method} {request.path}"
        return next((name for name, route in _ROUTES.items() if re.fullmatch(route, line)), None)

    def handle(self, call: Call) -> Response:
        from pulumi_accelerators.sandbox.runpod.pods import OPERATIONS  # Importing it loads the catalog.

        headers = call.request.headers
        if call.faulted(BLOCKED) or headers.get("user-agent", "python-urllib").lower().startswith("python-"):
            return Response(403, "error code: 1010", {"Content-Type": "text/plain"})
        if len(call.request.body) > _MAX_BODY_BYTES:
            return problem(413, f"the request body is over {_MAX_BODY_BYTES} bytes")
        if not re.fullmatch(r"Bearer \S+", headers.get("authorization", "")):
            return problem(401, "a bearer token is required")
        if call.faulted(QUOTES):
            return problem(422, "validation failed", call.request.body.decode())
        quota = _count(call.state)
        if "Retry-After" in quota:
            return problem(429, "rate limit exceeded for the minute window", headers=quota)
        try:
            response = OPERATIONS[call.operation](call)
        except RefusedError as refusal:
            # A refusal changes no pod. It is caught here so that it still counts against the rate limit.
            response = refusal.response
        return replace(response, headers={**response.headers, **quota})

    def failure(self, kind: Failure, request: Request) -> Response:
        if kind == Failure.THROTTLE:
            return problem(429, "rate limit exceeded for the minute window", headers={"Retry-After": "0"})
        if kind == Failure.EXPIRED_CREDENTIALS:
            return problem(401, "the API key is not valid")
        return problem(500, "the request could not be completed")

    def existing(self, state: Json) -> Sequence[str]:
        return [f"runpod/pods/{id}" for id in state.get("pods", {})]


def _count(state: Json) -> dict[str, str]:
    """Counts a request, and gives the headers that report the limit."""
    if not (limit := state.get("limit")):
        return {}
    if time.time() >= limit["ends_at"]:
        limit |= {"used": 0, "ends_at": time.time() + limit["seconds"]}
    limit["used"] += 1
    left, seconds = limit["requests"] - limit["used"], math.ceil(limit["ends_at"] - time.time())
    return {
        "RateLimit": f'"minute";r={max(left, 0)};t={seconds}',
        "RateLimit-Policy": f'"minute";q={limit["requests"]};w={limit["seconds"]}',
    } | ({"Retry-After": str(seconds)} if left < 0 else {})


SERVICE: Service = _RunPodService()
