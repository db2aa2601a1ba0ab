"""Converts a live node pool to this package's inputs and outputs, leaving out what GKE fills in itself."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.targets.gke.cloud.inputs import (
    DRA_LABEL,
    FALLBACK_INPUTS,
    FALLBACK_LABEL,
    HAS_FALLBACKS_LABEL,
    LEFT_TO_GKE,
    MARK_LABEL,
    SCOPE_PREFIX,
    UNFINISHED_LABEL,
    MachineFacts,
    NodeRange,
    PoolInputs,
    PoolOutputs,
    PoolSize,
)
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS, Driver, Effect, Taint, cluster_of
from pulumi_accelerators.targets.gke.workload_labels import is_workload_label

if TYPE_CHECKING:
    from google.cloud import container_v1 as gke

    from pulumi_accelerators.targets.gke.cloud.client import Group

_GKE_DOMAINS = re.compile(r"([\w.-]+\.)?(google\.com|gke\.io|gke\.networks\.io|kubernetes\.io|k8s\.io)/")
_SET_BY_RESOURCE = (MARK_LABEL, UNFINISHED_LABEL, FALLBACK_LABEL, HAS_FALLBACKS_LABEL)
_ADDED_SCOPES = {f"{SCOPE_PREFIX}{name}" for name in ("logging.write", "monitoring", "monitoring.write")}


def is_set_by_gke(key: str) -> bool:
    """Whether GKE may have added a label or taint with this key."""
    return key != DRA_LABEL and _GKE_DOMAINS.match(key) is not None


def same_scopes(live: Sequence[str], asked: Sequence[str]) -> bool:
    return set(asked) <= set(live) <= set(asked) | _ADDED_SCOPES


def size_of(pool: "gke.NodePool", groups: Sequence["Group"], known: PoolSize | None = None) -> NodeRange:
    """Returns a fixed pool's node count, or an autoscaled pool's bounds, so that autoscaling is not drift."""
    scale, zones = pool.autoscaling, len(pool.locations)
    is_fixed = known and known.any_zone and known.max_node_count is None
    if not scale.enabled or (is_fixed and 0 < scale.total_min_node_count == scale.total_max_node_count):
        return NodeRange(node_count=sum(group.target for group in groups))
    return NodeRange(
        node_count=scale.total_min_node_count or scale.min_node_count * zones,
        max_node_count=scale.total_max_node_count or scale.max_node_count * zones,
    )


def taints_of(pool: "gke.NodePool") -> list[Taint]:
    return [
        Taint(
            key=taint.key, value=taint.value, effect=Effect.__members__.get(taint.effect.name, "NoSchedule")
        )
        for taint in pool.config.taints
    ]


def outputs_of(pool: "gke.NodePool") -> PoolOutputs:
    return PoolOutputs(name=pool.name, instance_group_urls=tuple(pool.instance_group_urls))


def inputs_of(id: str, pool: "gke.NodePool", node_range: NodeRange, known: PoolInputs | None) -> PoolInputs:
    config, network, affinity = pool.config, pool.network_config, pool.config.reservation_affinity
    reserved = affinity.consume_reservation_type.name == "SPECIFIC_RESERVATION" and affinity.values
    declared_labels, declared_taints = (known.labels, known.taints) if known else ({}, ())
    fields: dict[str, object] = {
        "cluster": cluster_of(id),
        "zones": list(pool.locations),
        "machine_type": config.machine_type,
        **dict(node_range),
        **_gpus(pool, known),
        "gpu_direct_strategy": "RDMA" if config.gpu_direct_config.gpu_direct_strategy else None,
        "accelerator_network_profile": "auto" if network.accelerator_network_profile else None,
        "networks": [
            {"network": nic.network, "subnetwork": nic.subnetwork}
            for nic in network.additional_node_network_configs
            if not network.accelerator_network_profile
        ],
        "gvnic": config.gvnic.enabled,
        "spot": config.spot or config.preemptible,
        "flex_start": config.flex_start,
        "reservation": affinity.values[0] if reserved else None,
        "placement_policy": pool.placement_policy.policy_name or None,
        "disk_type": config.disk_type or config.boot_disk.disk_type or None,
        "disk_size_gb": config.disk_size_gb or config.boot_disk.size_gb or 100,
        "service_account": config.service_account or "default",
        "oauth_scopes": list(config.oauth_scopes),
        "max_pods_per_node": pool.max_pods_constraint.max_pods_per_node or USUAL_MAX_PODS,
        "labels": {
            key: value
            for key, value in config.labels.items()
            if key in declared_labels
            or not (is_set_by_gke(key) or key in _SET_BY_RESOURCE or is_workload_label(key))
        },
        "taints": [
            taint for taint in taints_of(pool) if taint in declared_taints or not is_set_by_gke(taint.key)
        ],
    }
    if known:
        fields |= {name: None for name in LEFT_TO_GKE if getattr(known, name) is None}
        unseen = (
            "overrides",
            "planned",
            "returned_in",
            "any_zone",
            *FALLBACK_INPUTS,
            *MachineFacts.model_fields,
        )
        fields |= {name: getattr(known, name) for name in unseen}
        if known.oauth_scopes and same_scopes(config.oauth_scopes, known.oauth_scopes):
            fields["oauth_scopes"] = known.oauth_scopes
        # No GKE call changes these fields, so a different value can only be another spelling. The value in
        # state is kept, since a diff here would replace the pool.
        fields |= {name: getattr(known, name) for name in ("networks", "reservation", "placement_policy")}
    return parse(PoolInputs, fields)


def _gpus(pool: "gke.NodePool", known: PoolInputs | None) -> dict[str, object]:
    if not pool.config.accelerators:
        unused = ("accelerator_count", "gpu_driver_version")
        return {name: getattr(known, name) for name in unused} if known else {}
    gpu = pool.config.accelerators[0]
    sharing, driver = gpu.gpu_sharing_config, gpu.gpu_driver_installation_config.gpu_driver_version
    return {
        "accelerator_type": gpu.accelerator_type,
        "accelerator_count": gpu.accelerator_count,
        "gpu_partition_size": gpu.gpu_partition_size or None,
        "gpu_sharing_strategy": sharing.gpu_sharing_strategy.name if sharing.gpu_sharing_strategy else None,
        "max_shared_clients_per_gpu": sharing.max_shared_clients_per_gpu or None,
        "gpu_driver_version": driver.name if driver else Driver.DEFAULT,
    }
