"""Starts, advances and finishes GKE's long-running operations."""

import time
from copy import deepcopy
from datetime import UTC, datetime
from uuid import uuid4

from pulumi_accelerators.sandbox.gke import errors
from pulumi_accelerators.sandbox.gke.cloud import API, GkeState, Pool
from pulumi_accelerators.sandbox.gke.errors import ApiError
from pulumi_accelerators.sandbox.gke.routes import cluster_of, location_of
from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json

MAX_CONCURRENT_OPERATIONS = 100
_MAX_FINISHED_KEPT = 300
_STATUS_IN_PROGRESS = {"CREATE_NODE_POOL": "PROVISIONING", "DELETE_NODE_POOL": "STOPPING"}


def start(cloud: GkeState, call: Call, kind: str, path: str, outcome: Pool | None) -> Json:
    """Starts an operation that leaves the pool at `path` as `outcome`. Until then only its status changes."""
    _check_can_start(cloud, call, path)
    before = cloud.pools.get(path)
    in_progress = deepcopy(before or outcome)
    assert in_progress is not None
    in_progress["body"]["status"] = _STATUS_IN_PROGRESS.get(kind, "RECONCILING")
    cloud.pools[path] = in_progress

    error = None
    if call.faulted(errors.OPERATION_FAILS):
        outcome, error = before, {"code": 13, "message": "Internal error."}
    elif outcome and kind in ("CREATE_NODE_POOL", "SET_NODE_POOL_SIZE"):
        error = _provision(call, before, outcome)

    name = f"operation-{int(time.time() * 1000)}-{uuid4()}"
    key = f"{location_of(path)}/operations/{name}"
    body = {
        "name": name,
        "zone": path.split("/")[3],
        "operationType": kind,
        "status": "RUNNING",
        "selfLink": f"{API}/{key}",
        "targetLink": f"{API}/{path}",
        "startTime": _now(),
    }
    cloud.running[key] = {
        "body": body,
        "pool": path,
        "ticket": call.begin(),
        "outcome": outcome,
        "error": error,
    }
    return body


def advance(cloud: GkeState, call: Call, subject: str) -> None:
    """Counts a request as a poll of the operations on the resource `subject`, or on anything inside it.

    So a client that has lost an operation's name can still see it end, by reading the pool or by retrying.
    """
    for key, operation in list(cloud.running.items()):
        watched = subject == key or f"{operation['pool']}/".startswith(f"{subject}/")
        if watched and call.poll(operation["ticket"]):
            _finish(cloud, key)
    for pool in cloud.pools.values():
        if "shortage" in pool and pool["shortage"]["fault"] not in call.lasting:
            _recover(pool)


def _check_can_start(cloud: GkeState, call: Call, path: str) -> None:
    if call.faulted(errors.BUSY):
        raise errors.busy(f"operation-{uuid4()}")
    if call.faulted(errors.QUOTA):
        message = 'Insufficient regional quota to satisfy request: resource "GPUS_ALL_REGIONS".'
        raise ApiError("PERMISSION_DENIED", message)
    others = [other for other in cloud.running.values() if cluster_of(other["pool"]) == cluster_of(path)]
    for other in others:
        if other["pool"] == path:  # Different pools may change side by side.
            raise errors.busy(other["body"]["name"])
    if len(others) >= MAX_CONCURRENT_OPERATIONS:
        raise ApiError("RESOURCE_EXHAUSTED", "Too many operations are running on the cluster.")


def _provision(call: Call, before: Pool | None, pool: Pool) -> Json | None:
    """Puts `pool` in error if a stock-out denies it its nodes, and returns the operation's error."""
    if call.fault and call.faulted(errors.STOCKOUT) and "shortage" not in pool:
        available = min(before["sizes"].values()) if before else 0
        pool["shortage"] = {"fault": call.fault.id, "available": available}
    if "shortage" not in pool:
        return None
    tolerated = pool["body"].get("bestEffortProvisioning", {}).get("enabled")
    if tolerated or max(pool["sizes"].values()) <= pool["shortage"]["available"]:
        _recover(pool)
        return None
    message = (
        f"[GCE_STOCKOUT]: The zone '{next(iter(pool['sizes']))}' does not have enough resources available"
        " to fulfill the request. Try a different zone, or try again later."
    )
    pool["body"] |= {
        "status": "RUNNING_WITH_ERROR" if pool["shortage"]["available"] else "ERROR",
        "statusMessage": message,
        "conditions": [{"code": "GCE_STOCKOUT", "canonicalCode": "RESOURCE_EXHAUSTED", "message": message}],
    }
    return {"code": 8, "message": message}


def _recover(pool: Pool) -> None:
    del pool["shortage"]
    pool["body"].pop("conditions", None)
    pool["body"].pop("statusMessage", None)
    if pool["body"]["status"] in ("ERROR", "RUNNING_WITH_ERROR"):
        pool["body"]["status"] = "RUNNING"


def _finish(cloud: GkeState, key: str) -> None:
    operation = cloud.running.pop(key)
    body = operation["body"] | {"status": "DONE", "endTime": _now()}
    outcome, error = operation["outcome"], operation["error"]
    if outcome:
        outcome["body"]["etag"] = str(uuid4())
        cloud.pools[operation["pool"]] = outcome
    else:
        cloud.pools.pop(operation["pool"], None)
    if error:
        body |= {"error": error, "statusMessage": error["message"]}
        if outcome and "conditions" in outcome["body"]:
            body["nodepoolConditions"] = outcome["body"]["conditions"]
    cloud.finished[key] = body
    if len(cloud.finished) > _MAX_FINISHED_KEPT:
        del cloud.finished[next(iter(cloud.finished))]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
