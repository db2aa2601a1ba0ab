"""Which other types a workload's pods may take when the planned one has no capacity."""

from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.fit import fits
from pulumi_accelerators.planner.offer import Offer
from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.fields import Cloud
from pulumi_accelerators.targets.runpod.planning.offers import RunPodMarket
from pulumi_accelerators.targets.target import Planned


@dataclass(frozen=True)
class Fallbacks:
    types: tuple[str, ...]
    """In the order to try them."""
    unfit: tuple[str, ...]
    """Those that do not meet the intent. A running pod of any other type is left alone."""


def fallbacks(planned: Planned[RunPodArgs], catalog: Catalog, headroom: float | None) -> dict[str, Fallbacks]:
    """By workload. Even if every pod takes its dearest fallback, the plan grows by at most `headroom`."""
    chosen = {name: planned.plan.pools[placed.pool].offer for name, placed in planned.plan.placements.items()}
    fitting, unfit = {}, {}
    for name, offer in chosen.items():
        others, unfit[name] = _alternatives(planned.workloads[name], offer, catalog)
        fitting[name] = others[: planned.args.max_fallbacks]
    if headroom is not None:
        replicas = {name: placed.replicas for name, placed in planned.plan.placements.items()}
        fitting = _affordable(fitting, chosen, replicas, headroom)
    return {name: Fallbacks(tuple(offer.machine for offer in fitting[name]), unfit[name]) for name in chosen}


def _alternatives(workload: Workload, chosen: Offer, catalog: Catalog) -> tuple[list[Offer], tuple[str, ...]]:
    """Other types in the same number: those that fit, cheapest first, and the names of those that do not."""
    alike = [
        offer
        for offer in RunPodMarket(Cloud(chosen.traits["cloud"]), catalog).offers([workload])
        if offer.machine != chosen.machine
        and (offer.gpu_count, offer.traits) == (chosen.gpu_count, chosen.traits)
    ]
    fit = [offer for offer in alike if fits(workload, offer, offer.slots[0], catalog)]
    unfit = {offer.machine for offer in alike} - {offer.machine for offer in fit}
    return sorted(fit, key=lambda offer: (offer.price is None, _usd(offer))), tuple(sorted(unfit))


def _usd(offer: Offer) -> float:
    return offer.price.usd if offer.price else 0


def _affordable(
    fitting: Mapping[str, list[Offer]],
    chosen: Mapping[str, Offer],
    replicas: Mapping[str, int],
    headroom: float,
) -> dict[str, list[Offer]]:
    """Every workload is given its first fallback before any is given its second."""
    granted: dict[str, list[Offer]] = {name: [] for name in fitting}
    reserved = dict.fromkeys(fitting, 0.0)
    turns = [(rank, name) for name, offers in fitting.items() for rank, o in enumerate(offers) if o.price]
    for rank, name in sorted(turns):
        offer = fitting[name][rank]
        extra = max(_usd(offer) - _usd(chosen[name]), 0) * replicas[name]
        if round(extra - reserved[name], 6) <= round(headroom, 6):
            headroom -= extra - reserved[name]
            reserved[name] = extra
            granted[name].append(offer)
    return granted
