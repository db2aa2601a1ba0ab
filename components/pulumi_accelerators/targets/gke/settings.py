"""A planned pool as the arguments of a `NodePool`, and those as the API's request body."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.planner.offer import Offer
from pulumi_accelerators.planner.plan import Plan, Pool
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.fields import Taint, is_zone, location_of
from pulumi_accelerators.targets.gke.machines import partition_size_of
from pulumi_accelerators.targets.gke.pool import (
    DRA_LABEL,
    OWNER_LABEL,
    POOL_LABEL,
    SCOPE_PREFIX,
    PoolInputs,
    Size,
    in_order,
    with_gpu_taint,
)

Body = dict[str, JsonValue]

ADOPTED = "adopted"
"""The trait that holds an adopted pool's own settings, as JSON."""
RESERVATION_KEY = "compute.googleapis.com/reservation-name"

# gcloud's `gke-default`. The API adds no storage scope itself, and the driver's download needs one.
_DEFAULT_ACCOUNT_SCOPES = (
    "devstorage.read_only",
    "logging.write",
    "monitoring",
    "service.management.readonly",
    "servicecontrol",
    "trace.append",
)


def own_zone(cluster: str) -> str:
    if not is_zone(location := location_of(cluster)):
        message = f"is required, since the cluster is regional. Write a zone of {location} that has the GPUs"
        raise IntentError([Problem(("zone",), message)])
    return location


def adopted_settings(offer: Offer) -> PoolInputs | None:
    return PoolInputs.model_validate(json.loads(offer.traits[ADOPTED])) if ADOPTED in offer.traits else None


def size_of(pool: Pool) -> Size:
    if pool.offer.capacity is Capacity.FLEX_START:
        return Size(node_count=0, max_node_count=max(pool.max_count, 1))
    if pool.max_count > pool.count:
        return Size(node_count=pool.count, max_node_count=pool.max_count)
    zones = len(found.zones) if (found := adopted_settings(pool.offer)) else 1
    return Size(node_count=-(-pool.count // zones) * zones)


def own_labels(id: str, owner: str | None) -> dict[str, str]:
    return {POOL_LABEL: id} | ({OWNER_LABEL: owner} if owner else {})


def check_plan(args: GkeArgs, plan: Plan) -> None:
    """Refuses arguments that do not suit the machines chosen."""
    problems = []
    for id, pool in plan.pools.items():
        offer, traits = pool.offer, pool.offer.traits
        if ADOPTED in traits:
            continue
        if args.networks and (needed := int(traits.get("node_networks", 0))) not in (0, len(args.networks)):
            message = (
                f"GPUDirect on {offer.machine} needs exactly {needed}, and there are {len(args.networks)}. "
                "Correct the list, or pin.machine to the type that it is for"
            )
            problems.append(Problem(("networks",), message))
        if _needs_policy(offer) and args.placement_policy is None:
            message = (
                f"is required for {offer.machine}: the name of a HIGH_THROUGHPUT workload policy of 1x72"
            )
            problems.append(Problem(("placement_policy",), message))
        if (pods := offer.slots[0].count + args.daemonsets.pods) > args.max_pods_per_node:
            message = f"{args.max_pods_per_node} is below the {pods} of pool {id}. Raise it, or set replan"
            problems.append(Problem(("max_pods_per_node",), message))
    refuse(dict.fromkeys(problems))


def _needs_policy(offer: Offer) -> bool:
    return offer.machine.startswith("a4x-")


def pool_arguments(args: GkeArgs, id: str, pool: Pool, owner: str | None = None) -> dict[str, Any]:
    """The keywords of a `NodePool`. Wiring passes through untouched, since it may be an `Output`."""
    offer, traits = pool.offer, pool.offer.traits
    planned = size_of(pool).model_dump() | {
        "gpu_sharing_strategy": offer.sharing and offer.sharing.name,
        "max_shared_clients_per_gpu": offer.clients,
        "planned": True,
    }
    if found := adopted_settings(offer):
        return dict(found) | planned
    rdma = traits.get("gpu_direct") == "RDMA"
    gpus = {
        "accelerator_type": traits.get("accelerator_type"),
        "accelerator_count": offer.gpu_count,
        "gpu_partition_size": partition_size_of(offer.layout[0]) if offer.layout else None,
        "gpu_driver_version": args.driver or traits.get("driver"),
    }
    gpu_direct = {
        # GKE's own installer serves A3 Ultra and A4 alone.
        "gpu_direct_strategy": "RDMA" if rdma and "arch" not in traits else None,
        "accelerator_network_profile": None if args.networks else "auto",
        "networks": args.networks,
        "gvnic": True,
    }
    return {
        "cluster": args.cluster,
        "zones": [args.zone],
        "machine_type": offer.machine,
        **planned,
        **(gpus if offer.gpu else {}),
        **(gpu_direct if offer.gpu_direct else {}),
        "spot": offer.capacity is Capacity.SPOT,
        "flex_start": offer.capacity is Capacity.FLEX_START,
        "reservation": offer.reservation,
        # Elsewhere a reservation's block decides the placement, and a policy makes the create fail.
        "placement_policy": args.placement_policy if _needs_policy(offer) else None,
        "disk_type": args.disk_type or traits["disk_type"],
        "disk_size_gb": args.disk_size_gb,
        "service_account": args.service_account,
        "max_pods_per_node": args.max_pods_per_node,
        "labels": args.labels | own_labels(id, owner) | ({DRA_LABEL: "true"} if rdma else {}),
        "taints": args.taints,
        "overrides": args.overrides,
    }


def request_body(pool: PoolInputs, name: str) -> Body:
    """The API's NodePool. `pool.overrides` must be in the API's own spelling."""
    scopes = _DEFAULT_ACCOUNT_SCOPES if pool.service_account == "default" else ("cloud-platform",)
    config = {
        "machineType": pool.machine_type,
        "imageType": "COS_CONTAINERD",
        "diskType": pool.disk_type or _usual_disk(pool.machine_type),
        "diskSizeGb": pool.disk_size_gb,
        "serviceAccount": pool.service_account,
        "oauthScopes": list(pool.oauth_scopes or (SCOPE_PREFIX + scope for scope in scopes)),
        "labels": pool.labels or None,
        # GKE adds the GPU taint only if the cluster has a pool without GPUs at that moment.
        "taints": taints_body(with_gpu_taint(pool.taints) if pool.accelerator_type else pool.taints) or None,
        "accelerators": [accelerator_body(pool)] if pool.accelerator_type else None,
        "gpuDirectConfig": pool.gpu_direct_strategy and {"gpuDirectStrategy": pool.gpu_direct_strategy},
        "gvnic": None if pool.gvnic is None else {"enabled": pool.gvnic},
        "spot": pool.spot or None,
        "flexStart": pool.flex_start or None,
        "reservationAffinity": _affinity(pool),
    }
    network = {
        "acceleratorNetworkProfile": pool.accelerator_network_profile,
        "additionalNodeNetworkConfigs": [nic.model_dump() for nic in pool.networks] or None,
    }
    body = {
        "name": name,
        "locations": list(pool.zones),
        "initialNodeCount": pool.per_zone(len(pool.zones)),
        "autoscaling": None
        if pool.max_node_count is None
        else autoscaling_body(pool, pool.spot or pool.flex_start),
        "config": _given(config),
        "networkConfig": _given(network) or None,
        "management": {"autoUpgrade": True, "autoRepair": not pool.flex_start},
        "maxPodsConstraint": pool.max_pods_per_node and {"maxPodsPerNode": pool.max_pods_per_node},
        "placementPolicy": pool.placement_policy and {"policyName": pool.placement_policy},
    }
    return _overlaid(_given(body), pool.overrides)


def accelerator_body(pool: PoolInputs) -> Body:
    sharing = pool.gpu_sharing_strategy and {
        "gpuSharingStrategy": pool.gpu_sharing_strategy.value,
        "maxSharedClientsPerGpu": pool.max_shared_clients_per_gpu,
    }
    return _given(
        {
            "acceleratorType": pool.accelerator_type,
            "acceleratorCount": pool.accelerator_count,
            "gpuPartitionSize": pool.gpu_partition_size,
            "gpuSharingConfig": sharing,
            "gpuDriverInstallationConfig": {"gpuDriverVersion": pool.gpu_driver_version.value},
        }
    )


def autoscaling_body(size: Size, any_zone: bool) -> Body:
    if size.max_node_count is None:
        return {"enabled": False}
    return {
        "enabled": True,
        "totalMinNodeCount": size.node_count,
        "totalMaxNodeCount": size.max_node_count,
        "locationPolicy": "ANY" if any_zone else "BALANCED",
    }


def taints_body(taints: Iterable[Taint]) -> list[JsonValue]:
    return [{"key": t.key, "value": t.value, "effect": t.effect.name} for t in in_order(taints)]


def _affinity(pool: PoolInputs) -> Body | None:
    if pool.reservation:
        return {
            "consumeReservationType": "SPECIFIC_RESERVATION",
            "key": RESERVATION_KEY,
            "values": [pool.reservation],
        }
    return {"consumeReservationType": "NO_RESERVATION"} if pool.spot or pool.flex_start else None


def _usual_disk(machine_type: str) -> str | None:
    machines = Catalog().table(GkeMachine).values()
    return next((machine.boot_disk for machine in machines if machine.machine_type == machine_type), None)


def _given(fields: Mapping[str, Any]) -> Body:
    return {key: value for key, value in fields.items() if value is not None}


def _overlaid(body: Body, overrides: Mapping[str, JsonValue]) -> Body:
    merged = dict(body)
    for key, value in overrides.items():
        below = merged.get(key)
        merged[key] = (
            _overlaid(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
        )
    return merged
