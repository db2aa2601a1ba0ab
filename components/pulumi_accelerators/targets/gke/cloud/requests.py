"""The request bodies for a node pool, with the GKE API's field names."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import JsonValue

from pulumi_accelerators.targets.gke.cloud.inputs import (
    SCOPE_PREFIX,
    NodeRange,
    PoolInputs,
    in_order,
    with_gpu_taint,
)
from pulumi_accelerators.targets.gke.fields import Taint
from pulumi_accelerators.targets.gke.planning import shipped

Body = dict[str, JsonValue]

RESERVATION_KEY = "compute.googleapis.com/reservation-name"

# These are gcloud's `gke-default` scopes. The API adds no storage scope by itself, and nodes need one to
# download the GPU driver.
_DEFAULT_ACCOUNT_SCOPES = (
    "devstorage.read_only",
    "logging.write",
    "monitoring",
    "service.management.readonly",
    "servicecontrol",
    "trace.append",
)


def request_body(pool: PoolInputs, name: str, first_nodes: int = 0) -> Body:
    """Builds the API's NodePool message. `pool.overrides` must already use the API's field names.

    An autoscaled pool starts with `first_nodes` nodes, if that is more than its minimum.
    """
    initial = NodeRange(node_count=max(first_nodes, pool.node_count), max_node_count=pool.max_node_count)
    zones, bounds = len(pool.zones), any_zone_bounds(pool) if pool.any_zone else pool
    scopes = _DEFAULT_ACCOUNT_SCOPES if pool.service_account == "default" else ("cloud-platform",)
    # GKE starts the nodes of these pools when it has stock, and takes them only with these settings.
    waits_for_stock = pool.flex_start or value_at(pool.overrides, "queuedProvisioning.enabled") is True
    config = {
        "machineType": pool.machine_type,
        "imageType": "COS_CONTAINERD",
        "diskType": pool.disk_type or _default_disk_type(pool.machine_type),
        "diskSizeGb": pool.disk_size_gb,
        "serviceAccount": pool.service_account,
        "oauthScopes": list(pool.oauth_scopes or (SCOPE_PREFIX + scope for scope in scopes)),
        "labels": pool.labels or None,
        # The GPU taint is always sent, because GKE adds it by itself only if the cluster has a pool without
        # GPUs at that moment.
        "taints": taints_body(with_gpu_taint(pool.taints) if pool.accelerator_type else pool.taints) or None,
        "accelerators": [accelerator_body(pool)] if pool.accelerator_type else None,
        "gpuDirectConfig": pool.gpu_direct_strategy and {"gpuDirectStrategy": pool.gpu_direct_strategy},
        "gvnic": None if pool.gvnic is None else {"enabled": pool.gvnic},
        "spot": pool.spot or None,
        "flexStart": pool.flex_start or None,
        "reservationAffinity": _affinity(pool.reservation, is_excluded=pool.spot or waits_for_stock),
    }
    network = {
        "acceleratorNetworkProfile": pool.accelerator_network_profile,
        "additionalNodeNetworkConfigs": [nic.model_dump() for nic in pool.networks] or None,
    }
    body = {
        "name": name,
        "locations": list(pool.zones),
        "initialNodeCount": initial.node_count // zones if pool.any_zone else initial.per_zone(zones),
        "autoscaling": None
        if bounds.max_node_count is None
        else autoscaling_body(bounds, pool.any_zone or pool.spot or waits_for_stock),
        "config": _without_none(config),
        "networkConfig": _without_none(network) or None,
        "management": {"autoUpgrade": True, "autoRepair": not waits_for_stock},
        "maxPodsConstraint": pool.max_pods_per_node and {"maxPodsPerNode": pool.max_pods_per_node},
        "placementPolicy": pool.placement_policy and {"policyName": pool.placement_policy},
    }
    return deep_merge(_without_none(body), pool.overrides)


def value_at(body: Mapping[str, Any], path: str) -> Any:
    """The field at a dotted path, or None if it is not set."""
    found: Any = body
    for name in path.split("."):
        found = found.get(name) if isinstance(found, Mapping) else None
    return found


def accelerator_body(pool: PoolInputs) -> Body:
    sharing = pool.gpu_sharing_strategy and {
        "gpuSharingStrategy": pool.gpu_sharing_strategy.value,
        "maxSharedClientsPerGpu": pool.max_shared_clients_per_gpu,
    }
    return _without_none(
        {
            "acceleratorType": pool.accelerator_type,
            "acceleratorCount": pool.accelerator_count,
            "gpuPartitionSize": pool.gpu_partition_size,
            "gpuSharingConfig": sharing,
            "gpuDriverInstallationConfig": {"gpuDriverVersion": pool.gpu_driver_version.value},
        }
    )


def any_zone_bounds(size: NodeRange) -> NodeRange:
    """Only the autoscaler has a total over zones, so a pool of fixed size gets equal bounds."""
    return NodeRange(node_count=size.node_count, max_node_count=size.ceiling or None)


def autoscaling_body(node_range: NodeRange, any_zone: bool) -> Body:
    if node_range.max_node_count is None:
        return {"enabled": False}
    return {
        "enabled": True,
        "totalMinNodeCount": node_range.node_count,
        "totalMaxNodeCount": node_range.max_node_count,
        "locationPolicy": "ANY" if any_zone else "BALANCED",
    }


def taints_body(taints: Iterable[Taint]) -> list[JsonValue]:
    return [{"key": t.key, "value": t.value, "effect": t.effect.name} for t in in_order(taints)]


def _affinity(reservation: str | None, *, is_excluded: bool) -> Body | None:
    if reservation:
        return {
            "consumeReservationType": "SPECIFIC_RESERVATION",
            "key": RESERVATION_KEY,
            "values": [reservation],
        }
    return {"consumeReservationType": "NO_RESERVATION"} if is_excluded else None


def _default_disk_type(machine_type: str) -> str | None:
    return next((row.boot_disk for row in shipped.rows_of(machine_type)), None)


def _without_none(fields: Mapping[str, Any]) -> Body:
    return {key: value for key, value in fields.items() if value is not None}


def deep_merge(body: Body, overrides: Mapping[str, JsonValue]) -> Body:
    merged = dict(body)
    for key, value in overrides.items():
        existing = merged.get(key)
        merged[key] = (
            deep_merge(existing, value) if isinstance(existing, dict) and isinstance(value, dict) else value
        )
    return merged
