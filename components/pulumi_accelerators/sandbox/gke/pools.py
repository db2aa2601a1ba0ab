"""Computes the pool that each kind of request would result in. Nothing here changes the state."""

from copy import deepcopy
from uuid import uuid4

from google.cloud import container_v1 as gke

from pulumi_accelerators.sandbox.gke import defaults, rules
from pulumi_accelerators.sandbox.gke.cloud import API, COMPUTE_API, Cluster, GkeState, Pool, instance_group
from pulumi_accelerators.sandbox.gke.errors import ApiError, require
from pulumi_accelerators.sandbox.gke.messages import parse, to_json
from pulumi_accelerators.sandbox.wire import Json

_IDENTIFYING_FIELDS = {"name", "projectId", "zone", "clusterId", "nodePoolId", "etag"}
_POOL_LEVEL_FIELDS = {
    "locations",
    "upgradeSettings",
    "queuedProvisioning",
    "nodeDrainConfig",
    "maintenancePolicy",
}
# An update wraps these fields in a message, so that it can set them to empty.
_WRAPPED_FIELDS = {"labels": "labels", "resourceLabels": "labels", "tags": "tags", "taints": "taints"}
_IMMUTABLE_NETWORK_FIELDS = {
    "acceleratorNetworkProfile",
    "additionalNodeNetworkConfigs",
    "additionalPodNetworkConfigs",
}


def created(cloud: GkeState, cluster: Cluster, request: Json) -> tuple[str, Pool]:
    pool = parse(gke.CreateNodePoolRequest, request).node_pool
    path = f"{cluster.path}/nodePools/{pool.name}"
    if path in cloud.pools:
        raise ApiError("ALREADY_EXISTS", f"Already exists: {path}.")
    rules.check_keys(pool.config.labels, pool.config.taints)
    has_cpu_pool = any("accelerators" not in other["config"] for other in cloud.pools_in(cluster))
    defaults.fill(pool, cluster, taint_gpus=cluster.cpu_pool or has_cpu_pool)
    rules.check_new(pool, cluster)
    body = to_json(pool) | {"status": "RUNNING", "selfLink": f"{API}/{path}", "etag": str(uuid4())}
    sizes = dict.fromkeys(pool.locations, pool.initial_node_count)
    return path, _checked(path, cluster, {"body": body, "sizes": sizes, "creation": body["etag"]})


def updated(path: str, cluster: Cluster, before: Pool, request: Json) -> Pool:
    update = parse(gke.UpdateNodePoolRequest, request)
    if update.etag and update.etag != before["body"]["etag"]:
        raise ApiError("ABORTED", "The etag does not match that of the node pool.")
    changes = {field: value for field, value in to_json(update).items() if field not in _IDENTIFYING_FIELDS}
    require(changes, "At least one field to update must be specified.")
    rules.check_keys(update.labels.labels, update.taints.taints)
    if update.accelerators:
        rules.check_same_gpus(parse(gke.NodePool, before["body"]).config.accelerators, update.accelerators)
    pool = deepcopy(before)
    for field, value in changes.items():
        _apply(pool["body"], field, value)
    message = parse(gke.NodePool, pool["body"])
    defaults.reapply(message, cluster)
    pool["body"] = to_json(message)
    size = max(before["sizes"].values())
    pool["sizes"] = {zone: before["sizes"].get(zone, size) for zone in message.locations}
    return _checked(path, cluster, pool)


def resized(path: str, cluster: Cluster, before: Pool, request: Json) -> Pool:
    count = parse(gke.SetNodePoolSizeRequest, request).node_count
    pool = deepcopy(before)
    pool["sizes"] = dict.fromkeys(pool["sizes"], count)
    pool["body"]["initialNodeCount"] = count  # Despite its name, a resize can change it.
    return _checked(path, cluster, pool)


def autoscaled(path: str, cluster: Cluster, before: Pool, request: Json) -> Pool:
    change = parse(gke.SetNodePoolAutoscalingRequest, request)
    require("autoscaling" in change, "autoscaling must be specified.")
    defaults.fill_autoscaling(change.autoscaling)
    pool = deepcopy(before)
    pool["body"]["autoscaling"] = to_json(change.autoscaling)
    return _checked(path, cluster, pool)


def managed(path: str, cluster: Cluster, before: Pool, request: Json) -> Pool:
    change = parse(gke.SetNodePoolManagementRequest, request)
    require("management" in change, "management must be specified.")
    pool = deepcopy(before)
    pool["body"]["management"] = to_json(change.management)
    return _checked(path, cluster, pool)


def _apply(body: Json, field: str, value: Json) -> None:
    config = body["config"]
    if field in _POOL_LEVEL_FIELDS:
        body[field] = value
    elif field in _WRAPPED_FIELDS:
        config[field] = value.get(_WRAPPED_FIELDS[field])
    elif field == "nodeVersion":
        body["version"] = value
    elif field == "nodeNetworkConfig":
        for fixed in _IMMUTABLE_NETWORK_FIELDS & value.keys():
            require(value[fixed] == body["networkConfig"].get(fixed), f"{fixed} cannot be changed.")
        body["networkConfig"] |= value
    elif field in ("image", "imageProject"):
        config.setdefault("nodeImageConfig", {})[field] = value
    elif field == "bootDisk":
        config["bootDisk"] = value
        config["diskType"] = value.get("diskType", config["diskType"])
        config["diskSizeGb"] = value.get("sizeGb", config["diskSizeGb"])
    else:
        config[field] = value


def _checked(path: str, cluster: Cluster, pool: Pool) -> Pool:
    rules.check(parse(gke.NodePool, pool["body"]), cluster, list(pool["sizes"].values()))
    pool["body"]["instanceGroupUrls"] = [
        f"{COMPUTE_API}/{instance_group(path, pool, z)}" for z in pool["sizes"]
    ]
    return pool
