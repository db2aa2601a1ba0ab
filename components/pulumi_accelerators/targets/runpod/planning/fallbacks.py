"""Chooses the other GPU or CPU types that a workload's pods may use when the planned one has no capacity."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.plan.sizing import Sizing
from pulumi_accelerators.planner.fit import fits, is_obsolete
from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.fields import whole_gb
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails
from pulumi_accelerators.targets.runpod.planning.disks import holds
from pulumi_accelerators.targets.runpod.planning.offers import RunPodMarket
from pulumi_accelerators.targets.target import Planned


@dataclass(frozen=True)
class Fallbacks:
    types: tuple[str, ...]
    """The types to try, in order."""
    unfit: tuple[str, ...]
    """The types that do not meet the intent. A running pod of any other type is left alone."""


def fallbacks(
    planned: Planned[RunPodArgs],
    catalog: Catalog,
    spare_budget: float | None,
    spare_by_team: Mapping[str, float] = {},
) -> dict[str, Fallbacks]:
    """Returns each workload's fallbacks.

    Even if every pod uses its most expensive fallback, the plan's cost rises by at most `spare_budget`,
    and a team's by at most what `spare_by_team` has under its folded name.
    """
    chosen = {name: planned.plan.offer(placed.preferred) for name, placed in planned.plan.placements.items()}
    candidates, unfit = {}, {}
    for name, offer in chosen.items():
        others, unfit[name] = _alternatives(
            planned.workloads[name], planned.plan.sizings.get(name), offer, catalog
        )
        disk_gb = whole_gb(planned.args.options(name).disk or 0)
        others = [other for other in others if holds(other, disk_gb)]
        candidates[name] = others[: planned.args.max_fallbacks]
    replicas = {name: placed.replicas for name, placed in planned.plan.placements.items()}
    members = defaultdict(list)
    for name in candidates:
        members[fold(planned.workloads[name].team or "")].append(name)
    for team, spare in spare_by_team.items():
        candidates |= _affordable({name: candidates[name] for name in members[team]}, chosen, replicas, spare)
    if spare_budget is not None:
        candidates = _affordable(candidates, chosen, replicas, spare_budget)
    return {
        name: Fallbacks(tuple(offer.shape.machine for offer in candidates[name]), unfit[name])
        for name in chosen
    }


def _alternatives(
    workload: Workload, sizing: Sizing | None, chosen: Offer, catalog: Catalog
) -> tuple[list[Offer], tuple[str, ...]]:
    """Returns the alternatives that fit the workload, cheapest first, and the names of those that do not.

    An alternative is another type with the same number of GPUs, or of vCPUs for a CPU pod.
    """
    comparable = [
        offer
        for offer in RunPodMarket(RunPodDetails.of(chosen).cloud, catalog).offers([workload])
        if offer.shape.machine != chosen.shape.machine and _size(offer) == _size(chosen)
    ]

    def meets(stated: Workload, offer: Offer) -> bool:
        (slot,) = offer.shape.slots
        rated = (str(sizing.rating.hardware), *sizing.stand_ins) if sizing else ()
        is_rated = sizing is None or str(offer.shape.hardware_of(slot)) in rated
        return is_rated and fits(stated, offer, slot, catalog)

    is_named = bool(workload.accelerators or workload.is_sized)
    fit = [
        offer
        for offer in comparable
        if meets(workload, offer) and (is_named or not is_obsolete(offer.shape.gpu, catalog))
    ]
    lenient = _with_variants_of_named_types(workload, catalog)
    unfit = {offer.shape.machine for offer in comparable if not meets(lenient, offer)}
    return sorted(fit, key=lambda offer: (offer.terms.price is None, _usd(offer))), tuple(sorted(unfit))


def _size(offer: Offer) -> tuple[int, int | None]:
    return offer.shape.gpu_count, RunPodDetails.of(offer).vcpus


def _with_variants_of_named_types(workload: Workload, catalog: Catalog) -> Workload:
    """A type's id once allowed every variant of its GPU, and a pod that fell back to one is not replaced."""
    named = set(map(fold, workload.accelerators))
    gpus = [row.gpu for id, row in catalog.table(RunPodType).items() if row.gpu and fold(id) in named]
    bases = [catalog.gpus[gpu].variant_of or gpu for gpu in gpus]
    return (
        workload.model_copy(update={"accelerators": (*workload.accelerators, *bases)}) if bases else workload
    )


def _usd(offer: Offer) -> float:
    return offer.terms.price.usd if offer.terms.price else 0


def _affordable(
    candidates: Mapping[str, list[Offer]],
    chosen: Mapping[str, Offer],
    replicas: Mapping[str, int],
    spare_budget: float,
) -> dict[str, list[Offer]]:
    """Keeps the fallbacks within the budget, granting every workload its first before any gets its second."""
    granted: dict[str, list[Offer]] = {name: [] for name in candidates}
    reserved = dict.fromkeys(candidates, 0.0)
    turns = [
        (rank, name) for name, offers in candidates.items() for rank, o in enumerate(offers) if o.terms.price
    ]
    for rank, name in sorted(turns):
        offer = candidates[name][rank]
        extra = max(_usd(offer) - _usd(chosen[name]), 0) * replicas[name]
        if round(extra - reserved[name], 6) <= round(spare_budget, 6):
            spare_budget -= extra - reserved[name]
            reserved[name] = extra
            granted[name].append(offer)
    return granted
