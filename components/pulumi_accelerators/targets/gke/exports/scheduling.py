"""The Kubernetes settings that schedule a Pod onto its planned slot."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from pydantic import Field, JsonValue
from typing_extensions import TypedDict

from pulumi_accelerators.intent.workload import Capacity, Sharing
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import (
    ARM_TAINT,
    FALLBACK_LABEL,
    GPU_TAINT,
    OVERFLOW_LABEL,
    OWNER_LABEL,
    POOL_LABEL,
    PROFILE_LABEL,
    in_order,
)
from pulumi_accelerators.targets.gke.exports import gpu_direct
from pulumi_accelerators.targets.gke.exports.resources import Resources, resources
from pulumi_accelerators.targets.gke.exports.yaml_text import to_yaml
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.planning.machines import partition_size_of
from pulumi_accelerators.targets.gke.planning.settings import own_labels
from pulumi_accelerators.targets.gke.workload_labels import workload_labels
from pulumi_accelerators.targets.target import Planned

POOL_NAME_LABEL = "cloud.google.com/gke-nodepool"


class Toleration(TypedDict):
    """Lets a Pod onto the nodes with one taint."""

    key: Annotated[str, Field(description="The taint's key.")]
    operator: Annotated[str, Field(description="Always Equal.")]
    value: Annotated[str, Field(description="The taint's value.")]
    effect: Annotated[str, Field(description="The taint's effect, such as NoSchedule.")]


class PodClaim(TypedDict):
    """Devices that a Pod claims through dynamic resource allocation."""

    name: Annotated[str, Field(description="What the container's resources call the claim.")]
    resourceClaimTemplateName: Annotated[str, Field(description="One of the component's claim templates.")]


class Scheduling(TypedDict):
    """`resources` goes into the container, and the rest into the Pod's spec."""

    nodeSelector: Annotated[dict[str, str], Field(description="The labels of the workload's nodes.")]
    tolerations: Annotated[list[Toleration], Field(description="For the taints of those nodes.")]
    resources: Annotated[Resources, Field(description="The container's requests and limits.")]
    affinity: NotRequired[Annotated[dict[str, Any], Field(description="Prefers the earlier of its pools.")]]
    hostIPC: NotRequired[Annotated[bool, Field(description="True with MPS.")]]
    resourceClaims: NotRequired[Annotated[list[PodClaim], Field(description="With RDMA: its interfaces.")]]


def scheduling(
    planned: Planned[GkeArgs], name: str, owner: str | None = None, pool_name: str | None = None
) -> Scheduling:
    """Returns the scheduling settings of the workload `name`.

    Without stable selectors an adopted pool lacks this package's labels, so Pods select it by `pool_name`,
    its name in the cluster.
    """
    args, plan, workload = planned.args, planned.plan, planned.workloads[name]
    id, pools = (
        plan.placements[name].preferred.pool,
        [plan.pools[each] for each in plan.placements[name].pools],
    )
    offers = [offer for pool in pools for offer in (pool.offer, *(each.offer for each in pool.fallbacks))]
    offer, details = offers[0], GkeDetails.of(offers[0])
    portable = is_portable(planned, name)
    if args.stable_selectors:
        selector = workload_labels([plan.first_name(name)]) | ({OWNER_LABEL: owner} if owner else {})
    elif details.adopted:
        selector = {POOL_NAME_LABEL: pool_name or id}
    elif portable:
        selector = own_labels(id, owner)
    else:
        selector = _gke_labels(offer, own_networks=bool(args.networks)) | own_labels(id, owner)
    taints = [
        *(details.adopted or args.for_pool(offer.shape.tenant, [name])).taints,
        # These are the taints of the pool that it gets when it leaves an adopted one.
        *(args.for_workload(name).taints if args.stable_selectors else ()),
        *([GPU_TAINT] if offer.shape.gpu else []),
        *(ARM_TAINT for each in offers if GkeDetails.of(each).arm),
    ]
    rating = plan.sizings[name].rating if name in plan.sizings else None
    found = Scheduling(
        nodeSelector=selector,
        tolerations=[
            {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect.value}
            for taint in in_order(taints)
        ],
        resources=resources(workload, rating, offers, is_portable=portable),
    )
    if portable:
        superseded = planned.derived(superseded_pools).get(name, ()) if args.stable_selectors else ()
        found["affinity"] = {"nodeAffinity": _earlier_pools_first() | _outside(superseded)}
    if any(each.shape.sharing is Sharing.MPS for each in offers):
        found["hostIPC"] = True
    if nics := gpu_direct.claimed_nics(offer):
        template = gpu_direct.template_name(nics)
        found["resourceClaims"] = [{"name": gpu_direct.NIC_CLAIM, "resourceClaimTemplateName": template}]
        found["resources"]["claims"] = [{"name": gpu_direct.NIC_CLAIM}]
    return found


def is_portable(planned: Planned[GkeArgs], name: str) -> bool:
    """Whether the Pod is written for other pools before there are any, so that it can stay as it is."""
    args, offer = planned.args, planned.plan.offer(planned.plan.placements[name].preferred)
    may_have_others = args.max_fallbacks or Need.of(planned.workloads[name]).has_other_terms
    return args.stable_selectors or bool(may_have_others and not GkeDetails.of(offer).adopted)


def superseded_pools(planned: Planned[GkeArgs]) -> dict[str, list[str]]:
    """By workload: the pools that `keep_superseded` holds for its earlier Pods."""
    found: dict[str, list[str]] = {}
    for id, pool in sorted(planned.plan.pools.items()):
        for name in pool.retained:
            found.setdefault(name, []).append(id)
    return found


def _outside(pools: Sequence[str]) -> dict[str, JsonValue]:
    """A superseded pool keeps the workload's label for the old Pods, and its slots may not suit new ones."""
    term: JsonValue = {"matchExpressions": [{"key": POOL_LABEL, "operator": "NotIn", "values": list(pools)}]}
    return {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}} if pools else {}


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
    return {"preferredDuringSchedulingIgnoredDuringExecution": terms}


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


def claim_templates(planned: Planned[GkeArgs]) -> list[dict[str, JsonValue]]:
    """The ResourceClaimTemplates that `scheduling` refers to. Each Pod's namespace needs them."""
    counts = {gpu_direct.claimed_nics(pool.offer) for pool in planned.plan.pools.values()}
    return [gpu_direct.claim_template(gpu_direct.template_name(nics), nics) for nics in sorted(counts - {0})]


def installers(planned: Planned[GkeArgs]) -> dict[str, str]:
    """Returns, by workload, the URL of the NCCL installer that users must apply where GKE provides none."""
    found = (
        (name, gpu_direct.installer(planned.plan.offer(each))) for name, each in planned.plan.allocations()
    )
    return {name: url for name, url in found if url}


def _chosen(planned: Planned[GkeArgs], name: str) -> dict[str, object]:
    """What the planner has chosen for a workload that does not state it."""
    workload, plan = planned.workloads[name], planned.plan
    if not (workload.has_load or workload.model or name in plan.parts):
        return {}
    command = workload.container.command if workload.model and workload.container else None
    counts = {"replicas": workload.replicas, "maxReplicas": workload.ceiling}
    return {**counts, "args": list(command)} if isinstance(command, tuple) else {**counts}


def fresh_plan_note(planned: Planned[GkeArgs], output: str) -> str:
    if planned.args.stable_selectors:
        return "This is a fresh plan. Its selectors match the pools of any stack that has these workloads."
    return f"This is a fresh plan. For a deployed stack, use the component's `{output}` output."


def render(planned: Planned[GkeArgs]) -> str:
    """Renders one YAML document with every workload's scheduling, then one for each claim template."""
    notes = [
        "Per workload: `resources` goes into the container, and the rest into the Pod's spec.",
        fresh_plan_note(planned, "scheduling"),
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
    documents = to_yaml([by_workload, *claim_templates(planned)])
    return "".join(f"# {note}\n" for note in notes) + documents
