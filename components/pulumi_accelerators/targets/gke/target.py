"""GKE, as the rest of the package sees it."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.rollout.change import PodChange
from pulumi_accelerators.targets.command_warnings import command_warnings
from pulumi_accelerators.targets.gke.args import PLANNING, GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import PoolInputs
from pulumi_accelerators.targets.gke.cloud.requests import request_body
from pulumi_accelerators.targets.gke.exports import kustomize, manifests, scheduling, terraform
from pulumi_accelerators.targets.gke.exports.bodies import cloud_pools
from pulumi_accelerators.targets.gke.exports.gpu_direct import usual_network_names
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.planning.offers import GkeMarket
from pulumi_accelerators.targets.gke.planning.settings import resource_names
from pulumi_accelerators.targets.serving import with_arguments
from pulumi_accelerators.targets.target import (
    CONTAINER_FIELDS,
    PURCHASE_FIELDS,
    REPLICA_FIELDS,
    Planned,
    PoolSettings,
    Purchasing,
    StoredComponent,
    Target,
)


def _pool_settings(planned: Planned[GkeArgs]) -> Sequence[PoolSettings]:
    residents = planned.plan.residents()
    return [
        PoolSettings(id, list(residents[id]), _requests(id, pools))
        for id, pools in cloud_pools(planned).items()
    ]


def _requests(id: str, pools: Mapping[str, PoolInputs]) -> dict[str, JsonValue]:
    standby: list[JsonValue] = [request_body(pool, name) for name, pool in pools.items() if name != id]
    bodies: dict[str, JsonValue] = {"nodePool": request_body(pools[id], id)}
    return bodies | {"standbyPools": standby} if standby else bodies


def _warnings(planned: Planned[GkeArgs]) -> Sequence[Problem]:
    args, offers = planned.args, [pool.offer for pool in planned.plan.pools.values()]
    found = [
        Problem(("workloads", name, "gpu_direct"), f"NCCL needs its installer, which you apply: {url}")
        for name, url in scheduling.installers(planned).items()
    ]
    found += [*command_warnings(planned), *manifests.warnings(planned)]
    for id, residents in planned.plan.residents().items():
        pool = planned.plan.pools[id]
        own = args.for_pool(pool.offer.shape.tenant, residents)
        if "disk_size_gb" in own.model_fields_set and own.disk_size_gb < (pool.disk_gb or 0):
            message = (
                f"is {own.disk_size_gb}, and a node of {some(list(residents))} needs about {pool.disk_gb} if "
                "each Pod downloads its model. Raise it or remove it, unless the weights are on a volume"
            )
            found.append(Problem(("disk_size_gb",), message))
    if args.networks and not any(offer.shape.gpu_direct for offer in offers):
        found.append(Problem(("networks",), "are not used, since no workload has gpu_direct"))
    if args.pod_networks and not any(map(usual_network_names, offers)):
        found.append(Problem(("pod_networks",), "are not used, since no workload has TCPX or TCPXO"))
    if args.placement_policy is not None and not any(
        offer.shape.machine.startswith("a4x-") for offer in offers
    ):
        found.append(Problem(("placement_policy",), "is not used, since no pool is of A4X"))
    return found


def _pod_changes(before: StoredComponent, after: StoredComponent) -> Sequence[PodChange]:
    # Imported here, because only `accelerators report` needs it.
    from pulumi_accelerators.targets.gke.exports.pod_changes import pod_changes

    return pod_changes(before, after)


PURCHASING = Purchasing(market=GkeMarket, options=PLANNING, details=GkeDetails, resource_names=resource_names)
TARGET = Target(
    name="gke",
    title="GKE",
    args=GkeArgs,
    example_args={},
    purchasing=PURCHASING,
    workload_fields=REPLICA_FIELDS | PURCHASE_FIELDS | (CONTAINER_FIELDS - {"container.model_data"}),
    pool_settings=_pool_settings,
    warnings=_warnings,
    serve=with_arguments,
    pod_changes=_pod_changes,
    formats={
        "kubernetes": scheduling.render,
        "manifests": manifests.render,
        "kustomize": kustomize.render,
        "terraform": terraform.render_terraform,
    },
)
