"""Long-running operations: how one starts, what moves it on, and how it ends."""

import time
from copy import deepcopy
from datetime import UTC, datetime
from uuid import uuid4

from pulumi_accelerators.sandbox.gke import errors
from pulumi_accelerators.sandbox.gke.cloud import API, Cloud, Pool
from pulumi_accelerators.sandbox.gke.errors import ApiError
from pulumi_accelerators.sandbox.gke.routes import cluster_of, location_of
from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json

MOST_AT_ONCE = 100
_REMEMBERED = 300
_STATUS_MEANWHILE = {"CREATE_NODE_POOL": "PROVISIONING", "DELETE_NODE_POOL": "STOPPING"}


def start(cloud: Cloud, call: Call, kind: str, path: str, outcome: Pool | None) -> Json:
    """Accept a change that leaves the pool at `path` as `outcome`. It shows only once it is done."""
    _admit(cloud, call, path)
    before = cloud.pools.get(path)
    meanwhile = deepcopy(before or outcome)
    assert meanwhile is not None
    meanwhile["body"]["status"] = _STATUS_MEANWHILE.get(kind, "RECONCILING")
    cloud.pools[path] = meanwhile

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


def advance(cloud: Cloud, call: Call, subject: str) -> None:
    """Count a request as a poll of the operations on `subject`, or on anything inside it.

    A client that lost an operation's name can still see it end, by watching the pool or by trying again.
    """
    for key, operation in list(cloud.running.items()):
        watched = subject == key or f"{operation['pool']}/".startswith(f"{subject}/")
        if watched and call.poll(operation["ticket"]):
            _finish(cloud, key)
    for pool in cloud.pools.values():
        if "shortage" in pool and pool["shortage"]["fault"] not in call.lasting:
            _recover(pool)


def _admit(cloud: Cloud, call: Call, path: str) -> None:
    if call.faulted(errors.BUSY):
        raise errors.busy(f"operation-{uuid4()}")
    if call.faulted(errors.QUOTA):
        message = 'Insufficient regional quota to satisfy request: resource "GPUS_ALL_REGIONS".'
        raise ApiError("PERMISSION_DENIED", message)
    others = [other for other in cloud.running.values() if cluster_of(other["pool"]) == cluster_of(path)]
    for other in others:
        if other["pool"] == path:  # Different pools may change side by side.
            raise errors.busy(other["body"]["name"])
    if len(others) >= MOST_AT_ONCE:
        raise ApiError("RESOURCE_EXHAUSTED", "Too many operations are running on the cluster.")


def _provision(call: Call, before: Pool | None, pool: Pool) -> Json | None:
    """Put `pool` in error if the zone cannot give it its nodes, and return the operation's error."""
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


def _finish(cloud: Cloud, key: str) -> None:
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
    if len(cloud.finished) > _REMEMBERED:
        del cloud.finished[next(iter(cloud.finished))]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
