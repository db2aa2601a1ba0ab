"""Every GPU, slice and GPU count that a sized workload allows, with the lowest price of a replica there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.sizing import Rating, Serving
from pulumi_accelerators.planner.availability import by_tenant, on_sale
from pulumi_accelerators.planner.fit import unknown_gpus
from pulumi_accelerators.planner.rater import Rater, allowed_gpus
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.slot_table import SlotTable
from pulumi_accelerators.planner.unfit import Unfit
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.fresh_plan import request_for
from pulumi_accelerators.targets.intent_file import IntentFile

_CURVES = 4
_TARGET_PARTS = tuple(step / 8 for step in range(2, 13))


@dataclass(frozen=True, order=True)
class Quote:
    usd: float
    """An hour, for one slot of a full machine."""
    target: str
    machine: str


@dataclass(frozen=True)
class SizeOption:
    hardware: Hardware
    rating: Rating | Unfit
    quote: Quote | None
    """None if no target has a price for it."""

    @property
    def unit_cost(self) -> float | None:
        """USD for one unit of work, with the headroom paid for."""
        work = self.rating.planned_throughput if isinstance(self.rating, Rating) else None
        return self.quote.usd / (work * 3600) if self.quote and work else None


@dataclass(frozen=True)
class SizedWorkload:
    options: Sequence[SizeOption]
    """The cheapest for its work first, and last those on which it cannot run."""
    serving: Serving | None
    load: float | None
    curves: Sequence[Sequence[SizeOption]] = ()
    """For each of the first options: the same hardware under tighter and looser targets of time per token."""


def size_options(intent: IntentFile) -> dict[str, SizedWorkload]:
    """Each section of `intent` has every workload. One that has no target is priced on them all."""
    requests = _requests(intent)
    sized = {name: each for name, each in next(iter(requests.values())).workloads.items() if each.is_sized}
    if not sized:
        message = "has none with a model, or with a throughput by hardware. Add one of the two"
        raise IntentError([intent.layers.locate(Problem(("workloads",), message))])
    priced_on = {}
    for name, workload in sized.items():
        stated = [workload.target] if workload.target else intent.stated_targets
        priced_on[name] = [each for each in stated if each in requests] or list(requests)
    quotes = {
        target: dict(_quotes(target, request, [name for name in sized if target in priced_on[name]]))
        for target, request in requests.items()
    }
    return {
        name: _options(requests[targets[0]], name, [quotes[each][name] for each in targets])
        for name, targets in priced_on.items()
    }


def _requests(intent: IntentFile) -> dict[str, Request]:
    """By target that buys machines. A workload that cannot be sized is refused here, with its line."""
    requests, known = dict[str, Request](), Plan()
    for section in intent.parts.values():
        with intent.locating(section):
            if registry.target(section.name).purchasing and (request := request_for(section, known)):
                requests[section.name], known = request, Plan(models=request.models)
                # Making the market checks the section's limits.
                assert request.market
                refuse(
                    problem.under("workloads", name)
                    for name, demand in request.demands.items()
                    for problem in unknown_gpus(demand.need.accelerators, request.catalog)
                )
    return requests


def _quotes(
    target: str, request: Request, names: Sequence[str]
) -> Iterator[tuple[str, dict[Hardware, Quote]]]:
    for group in by_tenant(request, names):
        table = SlotTable([offer for offer in on_sale(request, group) if offer.terms.price], request.catalog)
        # A machine with several kinds of slot is divided by their shares of its GPUs.
        weights = np.array([float(slot.gpu_share or 1) for _, slot in table.slots])
        wholes = np.bincount(table.offer_of, weights * table.count)[table.offer_of]
        usd = np.where(table.priced, table.prices, np.inf) * weights / wholes
        for name in group:
            demand, found = request.demands[name], dict[Hardware, Quote]()
            assert demand.ratings
            for column in np.flatnonzero(table.fitting(replace(demand, ratings=None))).tolist():
                offer, slot = table.slots[column]
                quote = Quote(round(float(usd[column]), 6), target, offer.shape.name)
                for rating in demand.ratings.within(offer.shape.hardware_of(slot)):
                    if rating.millicpus <= slot.millicpus and rating.memory <= slot.memory:
                        found[rating.hardware] = min(quote, found.get(rating.hardware, quote))
            yield name, found


def _options(request: Request, name: str, quotes: Sequence[Mapping[Hardware, Quote]]) -> SizedWorkload:
    workload, ratings = request.workloads[name], request.demands[name].ratings
    assert ratings
    rater, gpus, pin = ratings.rater, allowed_gpus(workload, request.catalog), workload.pin
    if pin.machine:
        gpus = {each.gpu for own in quotes for each in own} or gpus

    def is_allowed(each: Hardware) -> bool:
        gpu = request.catalog.gpus[each.gpu]
        memory = gpu.slice_memory(each.partition) if each.partition else gpu.usable
        is_as_stated = workload.gpus in (None, each.gpus) and pin.partition in (None, each.partition)
        return each.gpu in gpus and is_as_stated and memory >= (workload.gpu_memory or 0)

    options = [
        SizeOption(each, rater.rate(each), min((own[each] for own in quotes if each in own), default=None))
        for each in filter(is_allowed, rater.options())
    ]

    def order(option: SizeOption) -> tuple[bool, float, float]:
        usd = option.quote.usd if option.quote else np.inf
        return isinstance(option.rating, Unfit), option.unit_cost or np.inf, usd

    options.sort(key=order)
    curves = _curves(request, workload, options[:_CURVES], rater.serving) if rater.serving else ()
    return SizedWorkload(options, rater.serving, workload.load, curves)


def _curves(
    request: Request, workload: Workload, options: Sequence[SizeOption], serving: Serving
) -> list[list[SizeOption]]:
    """Only estimates depend on the target, and a measurement scales them only at the stated one."""
    if workload.model is None or workload.throughput:
        return [[option] for option in options]
    targets = ({"time_per_token": serving.time_per_token * part} for part in _TARGET_PARTS)
    variants = (
        workload.model_copy(update={"model": workload.model.model_copy(update=each)}) for each in targets
    )
    raters = [Rater(each, request.models[serving.source], request.catalog) for each in variants]
    return [[replace(option, rating=rater.rate(option.hardware)) for rater in raters] for option in options]
