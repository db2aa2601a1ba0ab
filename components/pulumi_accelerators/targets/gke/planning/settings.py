"""A planned pool as the arguments of a `NodePool`."""

import json
from typing import Any

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.planner.offer import Offer
from pulumi_accelerators.planner.plan import Plan, Pool
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import (
    DRA_LABEL,
    OWNER_LABEL,
    POOL_LABEL,
    NodeRange,
    PoolInputs,
)
from pulumi_accelerators.targets.gke.fields import is_zone, location_of
from pulumi_accelerators.targets.gke.planning.machines import partition_size_of

ADOPTED = "adopted"
"""The trait that holds an adopted pool's own settings, as JSON."""


def own_zone(cluster: str) -> str:
    if not is_zone(location := location_of(cluster)):
        message = f"is required, since the cluster is regional. Write a zone of {location} that has the GPUs"
        raise IntentError([Problem(("zone",), message)])
    return location


def adopted_settings(offer: Offer) -> PoolInputs | None:
    return PoolInputs.model_validate(json.loads(offer.traits[ADOPTED])) if ADOPTED in offer.traits else None


def size_of(pool: Pool) -> NodeRange:
    if pool.offer.capacity is Capacity.FLEX_START:
        return NodeRange(node_count=0, max_node_count=max(pool.max_count, 1))
    if pool.max_count > pool.count:
        return NodeRange(node_count=pool.count, max_node_count=pool.max_count)
    zones = len(found.zones) if (found := adopted_settings(pool.offer)) else 1
    return NodeRange(node_count=-(-pool.count // zones) * zones)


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
