"""Compute's instance group managers: the only API that reports a pool's size, or resizes one zone of it."""

from copy import deepcopy
from uuid import uuid4

from pulumi_accelerators.sandbox.gke import operations, supply
from pulumi_accelerators.sandbox.gke.cloud import COMPUTE_API, GkeState, Pool, instance_group, running_in
from pulumi_accelerators.sandbox.gke.errors import ApiError, not_found, require
from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json


def get(cloud: GkeState, path: str) -> Json:
    name, zone = _owner(cloud, path)
    return _manager(path, cloud.pools[name], zone)


def in_zone(cloud: GkeState, path: str) -> Json:
    _, project, _, zone = path.split("/")
    groups = [
        _manager(instance_group(name, pool, zone), pool, zone)
        for name, pool in cloud.pools.items()
        if name.startswith(f"projects/{project}/") and zone in pool["sizes"]
    ]
    return {"kind": "compute#instanceGroupManagerList", "items": groups}


def instances(cloud: GkeState, path: str) -> Json:
    name, zone = _owner(cloud, path)
    pool, found = cloud.pools[name], []
    for number in range(pool["sizes"][zone]):
        instance: Json = {"instance": _instance(path, number), "currentAction": _pending(pool).upper()}
        if number >= running_in(pool, zone):
            error = supply.instance_error(zone, over_quota=pool.get("over_quota", False))
            instance["lastAttempt"] = {"errors": {"errors": [error]}}
        elif pool["body"]["status"] != "PROVISIONING":
            instance |= {"currentAction": "NONE", "instanceStatus": "RUNNING"}
        found.append(instance)
    return {"managedInstances": found} if found else {}


def resize(cloud: GkeState, call: Call, path: str) -> Json:
    size = call.request.query.get("size", "")
    require(size.isdecimal(), "Required field 'size' is not a number of instances.")
    return _set_size(cloud, call, path, int(size))


def delete_instances(cloud: GkeState, call: Call, path: str, request: Json) -> Json:
    name, zone = _owner(cloud, path)
    size, asked = cloud.pools[name]["sizes"][zone], set(request.get("instances", ()))
    members = asked & {_instance(path, number) for number in range(size)}
    require(
        members == asked or request.get("skipInstancesOnValidationError"), "No such instance in the group."
    )
    return _set_size(cloud, call, path, size - len(members))


def operation(path: str, status: str = "DONE") -> Json:
    """Compute's operation ends once the work is scheduled, and says nothing of the instances' fate."""
    name = path.rsplit("/", 1)[1]
    return {"kind": "compute#operation", "name": name, "status": status, "selfLink": f"{COMPUTE_API}/{path}"}


def _set_size(cloud: GkeState, call: Call, path: str, size: int) -> Json:
    name, zone = _owner(cloud, path)
    if any(each["pool"] == name for each in cloud.running.values()):
        raise ApiError("FAILED_PRECONDITION", f"The resource '{path}' is not ready.", "resourceNotReady")
    before = cloud.pools[name]
    pool = deepcopy(before)
    pool["sizes"][zone] = size
    operations.provision(cloud, call, name, before, pool)
    cloud.pools[name] = pool
    return operation(f"{path.rsplit('/', 2)[0]}/operations/operation-{uuid4()}", "RUNNING")


def _owner(cloud: GkeState, path: str) -> tuple[str, str]:
    """The path of the pool that has the group, and the group's zone."""
    zone = path.split("/")[3]
    for name, pool in cloud.pools.items():
        if zone in pool["sizes"] and instance_group(name, pool, zone) == path:
            return name, zone
    raise not_found(path)


def _instance(group: str, number: int) -> str:
    place, _, name = group.rsplit("/", 2)
    return f"{COMPUTE_API}/{place}/instances/{name.removesuffix('-grp')}-{number}"


def _pending(pool: Pool) -> str:
    return "recreating" if pool.get("preempted") else "creating"


def _manager(path: str, pool: Pool, zone: str) -> Json:
    target = pool["sizes"][zone]
    running = 0 if pool["body"]["status"] == "PROVISIONING" else running_in(pool, zone)
    return {
        "kind": "compute#instanceGroupManager",
        "name": path.rsplit("/", 1)[1],
        "zone": f"{COMPUTE_API}/{path.rsplit('/', 2)[0]}",
        "selfLink": f"{COMPUTE_API}/{path}",
        "instanceGroup": f"{COMPUTE_API}/{path.replace('/instanceGroupManagers/', '/instanceGroups/')}",
        "targetSize": target,
        "currentActions": {"none": running, _pending(pool): target - running},
        "status": {"isStable": running == target},
    }
