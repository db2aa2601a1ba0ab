"""The Kubernetes settings that schedule a Pod onto its planned slot."""

from typing import NotRequired, TypedDict

import yaml
from pydantic import JsonValue

from pulumi_accelerators.intent.workload import Capacity, Sharing
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import (
    ARM_TAINT,
    DRA_LABEL,
    FALLBACK_LABEL,
    GPU_TAINT,
    OVERFLOW_LABEL,
    PROFILE_LABEL,
    in_order,
)
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.planning.machines import partition_size_of
from pulumi_accelerators.targets.gke.planning.settings import own_labels
from pulumi_accelerators.targets.target import Planned

POOL_NAME_LABEL = "cloud.google.com/gke-nodepool"

_GPU = "nvidia.com/gpu"
_CLAIM, _TEMPLATE = "rdma", "all-mrdma"
_MANIFESTS = "https://raw.githubusercontent.com/GoogleCloudPlatform/container-engine-accelerators/master"
_INSTALLERS = {
    "TCPX": "gpudirect-tcpx/nccl-tcpx-installer.yaml",
    "TCPXO": "gpudirect-tcpxo/nccl-tcpxo-installer.yaml",
    "RDMA": "gpudirect-rdma/nccl-rdma-installer-a4x.yaml",
}


class Resources(TypedDict):
    requests: dict[str, str]
    limits: dict[str, str]
    claims: NotRequired[list[dict[str, str]]]


class Scheduling(TypedDict):
    """`resources` goes into the container, and the rest into the Pod's spec."""

    nodeSelector: dict[str, str]
    tolerations: list[dict[str, str]]
    resources: Resources
    affinity: NotRequired[dict[str, JsonValue]]
    hostIPC: NotRequired[bool]
    resourceClaims: NotRequired[list[dict[str, str]]]


def scheduling(
    planned: Planned[GkeArgs], name: str, owner: str | None = None, pool_name: str | None = None
) -> Scheduling:
    """Returns the scheduling settings of the workload `name`.

    An adopted pool lacks this package's labels, so Pods select it by `pool_name`, its name in the cluster.
    """
    workload, placement = planned.workloads[name], planned.plan.placements[name]
    id, pools = placement.preferred.pool, [planned.plan.pools[each] for each in placement.pools]
    offers = [offer for pool in pools for offer in (pool.offer, *(each.offer for each in pool.fallbacks))]
    offer, details = offers[0], GkeDetails.of(offers[0])
    # The spec is ready for other pools before there are any, so that it stays as it is when they come.
    has_other_pools = not pool_name and (planned.args.max_fallbacks or Need.of(workload).has_other_terms)
    if pool_name:
        selector = {POOL_NAME_LABEL: pool_name}
    elif has_other_pools:
        selector = own_labels(id, owner)
    else:
        selector = _gke_labels(offer, own_networks=bool(planned.args.networks)) | own_labels(id, owner)
    taints = [
        *(details.adopted or planned.args.for_pool(offer.shape.tenant, [name])).taints,
        *([GPU_TAINT] if offer.shape.gpu else []),
        *(ARM_TAINT for each in offers if GkeDetails.of(each).arm),
    ]
    # A MIG slice or a share of a GPU counts as one `nvidia.com/gpu`, and a node refuses a Pod that asks for
    # more than one of them.
    units = offer.shape.gpu_count if offer.shape.gpu_direct else workload.whole_gpus or 1
    limits = {"memory": _bytes(workload.memory)} | ({_GPU: str(units)} if offer.shape.gpu else {})
    found = Scheduling(
        nodeSelector=selector,
        tolerations=[
            {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect.value}
            for taint in in_order(taints)
        ],
        resources=Resources(requests={"cpu": _cpus(workload.millicpus)} | limits, limits=limits),
    )
    if has_other_pools:
        found["affinity"] = _earlier_pools_first()
    if any(each.shape.sharing is Sharing.MPS for each in offers):
        found["hostIPC"] = True
    if _claims_nics(offer):
        found["resourceClaims"] = [{"name": _CLAIM, "resourceClaimTemplateName": _TEMPLATE}]
        found["resources"]["claims"] = [{"name": _CLAIM}]
    return found


def _earlier_pools_first() -> dict[str, JsonValue]:
    """Where several pools have room, a Pod prefers the earliest of its chain, and then no fallback."""
    preferences: list[tuple[int, JsonValue]] = [
        (100, {"key": OVERFLOW_LABEL, "operator": "DoesNotExist"}),
        (50, {"key": OVERFLOW_LABEL, "operator": "In", "values": ["1"]}),
        (25, {"key": FALLBACK_LABEL, "operator": "DoesNotExist"}),
    ]
    terms: JsonValue = [
        {"weight": weight, "preference": {"matchExpressions": [each]}} for weight, each in preferences
    ]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}


def _gke_labels(offer: Offer, *, own_networks: bool) -> dict[str, str]:
    labels = {
        "cloud.google.com/gke-accelerator": GkeDetails.of(offer).accelerator_type,
        "cloud.google.com/gke-gpu-partition-size": offer.shape.layout
        and partition_size_of(offer.shape.layout[0]),
        "cloud.google.com/gke-gpu-sharing-strategy": offer.shape.sharing,
        "cloud.google.com/gke-max-shared-clients-per-gpu": offer.shape.clients,
        "cloud.google.com/gke-spot": offer.terms.capacity is Capacity.SPOT and "true",
        PROFILE_LABEL: offer.shape.gpu_direct and not own_networks and "auto",
    }
    return {key: str(value) for key, value in labels.items() if value}


def _cpus(millicpus: int) -> str:
    return f"{millicpus}m" if millicpus % 1000 else str(millicpus // 1000)


def _bytes(size: int) -> str:
    units = {"Gi": 2**30, "G": 10**9, "Mi": 2**20, "M": 10**6, "Ki": 2**10, "k": 10**3, "": 1}
    return next(f"{size // factor}{unit}" for unit, factor in units.items() if size % factor == 0)


def _claims_nics(offer: Offer) -> bool:
    details = GkeDetails.of(offer)
    return details.gpu_direct == "RDMA" and (
        not details.adopted or details.adopted.labels.get(DRA_LABEL) == "true"
    )


def claim_templates(planned: Planned[GkeArgs]) -> list[dict[str, JsonValue]]:
    """The ResourceClaimTemplates that `scheduling` refers to. Each Pod's namespace needs them."""
    if not any(_claims_nics(pool.offer) for pool in planned.plan.pools.values()):
        return []
    nics: JsonValue = {"deviceClassName": "mrdma.google.com", "allocationMode": "All"}
    return [
        {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "ResourceClaimTemplate",
            "metadata": {"name": _TEMPLATE},
            "spec": {"spec": {"devices": {"requests": [{"name": "nics", "exactly": nics}]}}},
        }
    ]


def installers(planned: Planned[GkeArgs]) -> dict[str, str]:
    """Returns, by workload, the URL of the NCCL installer that users must apply where GKE provides none."""
    found = {}
    for name, allocation in planned.plan.allocations():
        details = GkeDetails.of(planned.plan.offer(allocation))
        if (kind := details.gpu_direct) and (kind != "RDMA" or details.arm):
            found[name] = f"{_MANIFESTS}/{_INSTALLERS[kind]}"
    return found


def _chosen(planned: Planned[GkeArgs], name: str) -> dict[str, object]:
    """What the planner has chosen for a workload that does not state it."""
    workload, plan = planned.workloads[name], planned.plan
    if not (workload.has_load or workload.model or name in plan.parts):
        return {}
    command = workload.container.command if workload.model and workload.container else None
    counts = {"replicas": workload.replicas, "maxReplicas": workload.ceiling}
    return {**counts, "args": list(command)} if isinstance(command, tuple) else {**counts}


def render(planned: Planned[GkeArgs]) -> str:
    """Renders one YAML document with every workload's scheduling, then one for each claim template."""
    notes = [
        "Per workload: `resources` goes into the container, and the rest into the Pod's spec.",
        "This is a fresh plan. For a deployed stack, use the component's `scheduling` output.",
        *(f"Still to be applied: {url}" for url in sorted(set(installers(planned).values()))),
    ]
    by_workload = {
        name: {**scheduling(planned, name), **_chosen(planned, name)}
        for name in sorted(planned.plan.placements)
    }
    if any("replicas" in each for each in by_workload.values()):
        notes.append(
            "`replicas` and `maxReplicas` are for its Deployment and autoscaler, and `args` for vLLM."
        )
    documents = yaml.safe_dump_all([by_workload, *claim_templates(planned)], sort_keys=False)
    return "".join(f"# {note}\n" for note in notes) + documents
