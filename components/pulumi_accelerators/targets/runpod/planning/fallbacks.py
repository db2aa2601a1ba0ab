"""Which other types a workload's pods may take when the planned one has no capacity."""

from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.fit import fits
from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails
from pulumi_accelerators.targets.runpod.planning.offers import RunPodMarket
from pulumi_accelerators.targets.target import Planned


@dataclass(frozen=True)
class Fallbacks:
    types: tuple[str, ...]
    """The types to try, in order."""
    unfit: tuple[str, ...]
    """The types that do not meet the intent. A running pod of any other type is left alone."""


def fallbacks(
    planned: Planned[RunPodArgs], catalog: Catalog, spare_budget: float | None
) -> dict[str, Fallbacks]:
    """By workload. Even if every pod takes its dearest fallback, the plan grows by at most `spare_budget`."""
    chosen = {name: planned.plan.offer(placed.preferred) for name, placed in planned.plan.placements.items()}
    fitting, unfit = {}, {}
    for name, offer in chosen.items():
        others, unfit[name] = _alternatives(planned.workloads[name], offer, catalog)
        fitting[name] = others[: planned.args.max_fallbacks]
    if spare_budget is not None:
        replicas = {name: placed.replicas for name, placed in planned.plan.placements.items()}
        fitting = _affordable(fitting, chosen, replicas, spare_budget)
    return {
        name: Fallbacks(tuple(offer.shape.machine for offer in fitting[name]), unfit[name]) for name in chosen
    }


def _alternatives(workload: Workload, chosen: Offer, catalog: Catalog) -> tuple[list[Offer], tuple[str, ...]]:
    """Other types in the same number: those that fit, cheapest first, and the names of those that do not."""
    alike = [
        offer
        for offer in RunPodMarket(RunPodDetails.of(chosen).cloud, catalog).offers([workload])
        if offer.shape.machine != chosen.shape.machine
        and (offer.shape.gpu_count, offer.shape.details) == (chosen.shape.gpu_count, chosen.shape.details)
    ]
    fit = [offer for offer in alike if fits(workload, offer, offer.shape.slots[0], catalog)]
    unfit = {offer.shape.machine for offer in alike} - {offer.shape.machine for offer in fit}
    return sorted(fit, key=lambda offer: (offer.terms.price is None, _usd(offer))), tuple(sorted(unfit))


def _usd(offer: Offer) -> float:
    return offer.terms.price.usd if offer.terms.price else 0


def _affordable(
    fitting: Mapping[str, list[Offer]],
    chosen: Mapping[str, Offer],
    replicas: Mapping[str, int],
    spare_budget: float,
) -> dict[str, list[Offer]]:
    """Every workload is given its first fallback before any is given its second."""
    granted: dict[str, list[Offer]] = {name: [] for name in fitting}
    reserved = dict.fromkeys(fitting, 0.0)
    turns = [
        (rank, name) for name, offers in fitting.items() for rank, o in enumerate(offers) if o.terms.price
    ]
    for rank, name in sorted(turns):
        offer = fitting[name][rank]
        extra = max(_usd(offer) - _usd(chosen[name]), 0) * replicas[name]
        if round(extra - reserved[name], 6) <= round(spare_budget, 6):
            spare_budget -= extra - reserved[name]
            reserved[name] = extra
            granted[name].append(offer)
    return granted
