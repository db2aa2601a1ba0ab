"""Converts a planned pool to the arguments of a `NodePool`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.model import Allocation, Plan, Pool
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.rollout.running import last_returns
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import (
    DRA_LABEL,
    OVERFLOW_LABEL,
    OWNER_LABEL,
    POOL_LABEL,
    Fallback,
    PoolSize,
)
from pulumi_accelerators.targets.gke.fields import is_zone, location_of
from pulumi_accelerators.targets.gke.planning import shipped
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.planning.machines import partition_size_of
from pulumi_accelerators.targets.gke.workload_labels import workload_labels


def own_zone(cluster: str) -> str:
    """Returns the zone of a zonal cluster. Raises `IntentError` for a regional cluster."""
    if not is_zone(location := location_of(cluster)):
        message = (
            f"is required, since the cluster is regional. Write a zone of {location}, or several as zones"
        )
        raise IntentError([Problem(("zone",), message)])
    return location


def resource_names(workload: str, allocation: Allocation) -> list[str]:
    """Returns the name of the workload's `NodePool` resource, which is its pool's id."""
    return [allocation.pool]


def size_of(pool: Pool) -> PoolSize:
    terms, most = pool.offer.terms, pool.max_count if pool.max_count > pool.count else None
    if terms.capacity is Capacity.FLEX_START:
        return PoolSize(node_count=0, max_node_count=max(pool.max_count, 1), any_zone=terms.any_zone or None)
    return PoolSize(node_count=pool.count, max_node_count=most, any_zone=terms.any_zone or None)


def own_labels(id: str, owner: str | None) -> dict[str, str]:
    return {POOL_LABEL: id} | ({OWNER_LABEL: owner} if owner else {})


def stable_labels(plan: Plan, owner: str | None) -> dict[str, dict[str, str]]:
    """By pool: the labels that `stable_selectors` adds. An adopted pool has none of ours without it."""
    found = {}
    for id, residents in plan.residents().items():
        pool = plan.pools[id]
        found[id] = workload_labels(map(plan.first_name, [*residents, *pool.retained]))
        found[id] |= own_labels(id, owner) if GkeDetails.of(pool.offer).adopted else {}
    return found


def _crowded_pools(args: GkeArgs, plan: Plan) -> Iterator[Problem]:
    most = args.workloads_per_pool
    for id, residents in plan.residents().items() if most else ():
        if most and len(residents) > most:
            is_chain = plan.placements[min(residents)].pools[1:]
            message = (
                f"needs a label for each of the {len(residents):,} workloads in the pool {id}, and "
                f"GKE's limit on labels leaves room for {most}. Shorten labels, or "
                + ("set some of them apart in per_workload" if is_chain else "set replan to divide the pool")
            )
            yield Problem(("stable_selectors",), message)


def check_plan(args: GkeArgs, plan: Plan) -> None:
    """Refuses arguments that do not suit the machines chosen."""
    problems = list(_crowded_pools(args, plan))
    offers = [(id, pool.offer) for id, pool in plan.pools.items()]
    offers += [(id, each.offer) for id, pool in plan.pools.items() for each in pool.fallbacks]
    for id, offer in offers:
        details = GkeDetails.of(offer)
        if details.adopted:
            continue
        if args.networks and (needed := details.node_networks) not in (0, len(args.networks)):
            message = (
                f"GPUDirect on {offer.shape.machine} needs exactly {needed}, and there are "
                f"{len(args.networks)}. "
                "Correct the list, or pin.machine to the type that it is for"
            )
            problems.append(Problem(("networks",), message))
        if _needs_policy(offer) and args.placement_policy is None:
            message = (
                f"is required for {offer.shape.machine}: the name of a HIGH_THROUGHPUT workload "
                "policy of 1x72"
            )
            problems.append(Problem(("placement_policy",), message))
        if (pods := offer.shape.slots[0].count + args.daemonsets.pods) > args.max_pods_per_node:
            message = f"{args.max_pods_per_node} is below the {pods} of pool {id}. Raise it, or set replan"
            problems.append(Problem(("max_pods_per_node",), message))
    refuse(dict.fromkeys(problems))


def _needs_policy(offer: Offer) -> bool:
    return offer.shape.machine.startswith("a4x-")


def pool_arguments(args: GkeArgs, plan: Plan, owner: str | None = None) -> dict[str, dict[str, Any]]:
    """Returns the keyword arguments of each `NodePool`, by pool id.

    The user's values pass through unchanged, since any of them may be an `Output`.
    """
    returns, found = last_returns(plan), dict[str, dict[str, Any]]()
    stable = stable_labels(plan, owner) if args.stable_selectors else {}
    for id, residents in plan.residents().items():
        pool = plan.pools[id]
        chain = plan.placements[min(residents)].pools if residents else (id,)
        labels = own_labels(chain[0], owner) | (
            {OVERFLOW_LABEL: str(chain.index(id))} if id != chain[0] else {}
        )
        own = args.for_pool(pool.offer.shape.tenant, residents or pool.retained)
        if pool.disk_gb and "disk_size_gb" not in own.model_fields_set:
            own = own.model_copy(update={"disk_size_gb": pool.disk_gb})
        found[id] = _arguments(own, pool, labels) | {"returned_in": returns.get(id)}
        if id in stable:
            found[id]["labels"] = found[id]["labels"] | stable[id]
        if pool.fallbacks:
            held = {**pool.retained, **residents}
            found[id] |= _fallback_arguments(own, pool, held) | {"replan": plan.history.replan_of_fallbacks}
    return found


def trim_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What a `Trim` needs of a `NodePool`'s arguments. It leaves out the zones, which may be `Output`s."""
    sized = {name: arguments.get(name) for name in PoolSize.model_fields}
    unused = ("zones", "gpuDriverVersion", "nodePrice", "bootDisks", "minVersions")
    sized["fallbacks"] = sized["fallbacks"] and [
        {key: value for key, value in each.items() if key not in unused} for each in sized["fallbacks"]
    ]
    return _properties(sized)


def _fallback_arguments(args: GkeArgs, pool: Pool, residents: Mapping[str, Allocation]) -> dict[str, Any]:
    fallbacks = []
    for each in pool.fallbacks:
        own = _arguments(args, Pool(each.offer, each.count, each.max_count), {})
        differing = {name: own[name] for name in Fallback.model_fields if name in own}
        fallbacks.append(_properties(differing | _per_node(each.offer) | {"standby": each.standby}))
    replicas = sum(allocation.replicas for allocation in residents.values())
    return {"fallbacks": fallbacks, "replicas": replicas, **_per_node(pool.offer)}


def _per_node(offer: Offer) -> dict[str, Any]:
    price = offer.terms.price
    return {"slots_per_node": offer.shape.slots[0].count, "node_price": price and price.usd}


def _properties(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {to_camel(name): value for name, value in arguments.items() if value is not None}


def _arguments(args: GkeArgs, pool: Pool, labels: dict[str, str]) -> dict[str, Any]:
    offer, details = pool.offer, GkeDetails.of(pool.offer)
    planned = size_of(pool).model_dump(include={"node_count", "max_node_count", "any_zone"}) | {
        "gpu_sharing_strategy": offer.shape.sharing and offer.shape.sharing.name,
        "max_shared_clients_per_gpu": offer.shape.clients,
        "planned": True,
    }
    if details.adopted:
        return dict(details.adopted) | planned
    rdma = details.gpu_direct == "RDMA"
    gpus = {
        "accelerator_type": details.accelerator_type,
        "accelerator_count": offer.shape.gpu_count,
        "gpu_partition_size": partition_size_of(offer.shape.layout[0]) if offer.shape.layout else None,
        "gpu_driver_version": args.driver or details.driver,
    }
    gpu_direct = {
        # GKE's own RDMA installer supports only A3 Ultra and A4.
        "gpu_direct_strategy": "RDMA" if rdma and not details.arm else None,
        "accelerator_network_profile": None if args.networks else "auto",
        "networks": args.networks,
        "gvnic": True,
    }
    return {
        "cluster": args.cluster,
        "zones": list(offer.terms.zones or [args.zone]),
        "machine_type": offer.shape.machine,
        **planned,
        **(gpus if offer.shape.gpu else {}),
        **(gpu_direct if offer.shape.gpu_direct else {}),
        "spot": offer.terms.capacity is Capacity.SPOT,
        "flex_start": offer.terms.capacity is Capacity.FLEX_START,
        "reservation": offer.terms.reservation,
        # Only A4X gets a placement policy. On other machines a reservation's block decides the placement, and
        # a policy makes the create fail.
        "placement_policy": args.placement_policy if _needs_policy(offer) else None,
        "disk_type": args.disk_type or details.disk_type,
        "boot_disks": _boot_disks(offer),
        "min_versions": details.min_versions,
        "disk_size_gb": args.disk_size_gb,
        "service_account": args.service_account,
        "max_pods_per_node": args.max_pods_per_node,
        "labels": args.labels | labels | ({DRA_LABEL: "true"} if rdma else {}),
        "taints": args.taints,
        "overrides": args.overrides,
    }


def _boot_disks(offer: Offer) -> tuple[str, ...] | None:
    """None unless the user's catalog file gives the machine other boot disks, or another default one."""
    details = GkeDetails.of(offer)
    listed = details.boot_disks or shipped.boot_disks(offer.shape.machine)
    return details.boot_disks if details.disk_type in listed else (details.disk_type, *listed)
