"""Compute's instance group managers, which are the only API that reports a pool's size."""

from pulumi_accelerators.sandbox.gke.cloud import COMPUTE_API, GkeState, Pool, instance_group
from pulumi_accelerators.sandbox.gke.errors import not_found
from pulumi_accelerators.sandbox.wire import Json


def get(cloud: GkeState, path: str) -> Json:
    for group in in_zone(cloud, path.rsplit("/", 2)[0])["items"]:
        if group["selfLink"] == f"{COMPUTE_API}/{path}":
            return dict(group)
    raise not_found(path)


def in_zone(cloud: GkeState, path: str) -> Json:
    _, project, _, zone = path.split("/")
    groups = [
        _manager(instance_group(name, pool, zone), pool, zone)
        for name, pool in cloud.pools.items()
        if name.startswith(f"projects/{project}/") and zone in pool["sizes"]
    ]
    return {"kind": "compute#instanceGroupManagerList", "items": groups}


def _manager(path: str, pool: Pool, zone: str) -> Json:
    target = pool["sizes"][zone]
    running = min(target, pool["shortage"]["available"]) if "shortage" in pool else target
    if pool["body"]["status"] == "PROVISIONING":
        running = 0
    return {
        "kind": "compute#instanceGroupManager",
        "name": path.rsplit("/", 1)[1],
        "zone": f"{COMPUTE_API}/{path.rsplit('/', 2)[0]}",
        "selfLink": f"{COMPUTE_API}/{path}",
        "instanceGroup": f"{COMPUTE_API}/{path.replace('/instanceGroupManagers/', '/instanceGroups/')}",
        "targetSize": target,
        "currentActions": {"none": running, "creating": target - running},
        "status": {"isStable": running == target},
    }
