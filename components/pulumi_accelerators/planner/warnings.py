"""What users should know of a plan that is valid."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.availability import is_listed
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.unfit import Unfit


def plan_warnings(request: Request, plan: Plan) -> Iterator[Problem]:
    # The pools of a chain may give the same warning.
    yield from dict.fromkeys(_allocation_warnings(request, plan))
    yield from _measured_misfits(request)
    yield from _price_warnings(request, plan)
    yield from _unused_settings(request, plan)


def _allocation_warnings(request: Request, plan: Plan) -> Iterator[Problem]:
    for name, allocation in plan.allocations():
        offer = plan.offer(allocation)
        found = list(request.market.warnings(request.workloads[name], offer, plan.slot(allocation)))
        if not (offer.terms.listed or is_listed(request, offer.shape.tenant, offer)):
            message = (
                f"{offer.shape.name} is not known to be sold in {_location(request, name)}, so the update "
                "may fail. If the list is out of date, run `accelerators catalog refresh`"
            )
            found.append(Problem(("pin", "machine"), message))
        yield from (warning.under("workloads", name) for warning in found)


def _measured_misfits(request: Request) -> Iterator[Problem]:
    for name, ratings in request.chosen.items():
        workload = request.workloads[name]
        for hardware in ratings.rater.measured if workload.model and name not in request.parts else ():
            if isinstance(why := ratings.rater.rate(hardware), Unfit) and not workload.gpus:
                message = f"is not used, since the model as it is stated does not fit there. {why.reason}"
                yield Problem(("workloads", name, "throughput", str(hardware)), message.rstrip("."))


def _location(request: Request, workload: str) -> str:
    zones = request.zones(request.demands[workload].need.tenant)
    return some(zones) or request.supply.zone or str(request.supply.region)


def _price_warnings(request: Request, plan: Plan) -> Iterator[Problem]:
    said: dict[str, None] = {}
    bought_as: dict[str, set[Capacity]] = defaultdict(set)
    for pool in plan.pools.values():
        name, capacity, price = pool.offer.shape.name, pool.offer.terms.bought_as, pool.offer.terms.price
        if price is None:
            said[f"{name} has no price, so the cost is unknown. Give it one in prices"] = None
        elif capacity is not Capacity.ON_DEMAND and price.capacity is None and price.basis != "your own":
            said[f"{capacity} {name} is costed at the list price. Give yours in prices"] = None
        for offer in (pool.offer, *(each.offer for each in pool.fallbacks)):
            bought_as[fold(offer.shape.name)].add(offer.terms.bought_as)
    yield from (Problem((), message) for message in said)

    for key, prices in request.catalog.own_prices.items():
        if not isinstance(prices, Mapping) and len(types := sorted(bought_as[fold(key)])) > 1:
            example = ", ".join(f"{capacity}: USD" for capacity in types)
            message = f"is one price for {' and '.join(types)} machines. If they differ, write {{{example}}}"
            yield Problem(("prices", key), message)


def _unused_settings(request: Request, plan: Plan) -> Iterator[Problem]:
    supply = request.supply
    in_use = {pool.adopted for pool in plan.pools.values()}
    for cloud_id in sorted(request.adopt.keys() - in_use):
        yield Problem(("adopt", cloud_id), "is no longer part of the plan. Remove this entry")

    if supply.reservations and not any(Capacity.RESERVED in w.capacities for w in request.workloads.values()):
        yield Problem(("reservations",), "are not used. Start a workload's capacity with reserved")
    yield from _idle_reservations(request, plan)

    if supply.max_fallbacks:
        residents = plan.residents()
        lacking = [id for id, pool in plan.pools.items() if not (pool.fallbacks or pool.adopted)]
        if names := sorted(
            {name for id in lacking for name in residents[id] if _may_fall_back(request, plan, name)}
        ):
            message = (
                f"no other choice meets {some(names)} within the limits, so a stock-out fails the update"
            )
            yield Problem(("max_fallbacks",), message)
    elif request.market.region:
        ledger = Ledger(request.limits)
        if names := [
            name
            for name, each in plan.placements.items()
            if each.first_choice is plan.offer(each.preferred).terms.bought_as
            and not ledger.charges(plan.offer(each.preferred))
        ]:
            message = f"is 0, so no stock-out takes {some(names)} to a later capacity type. Raise it"
            yield Problem(("max_fallbacks",), message)


def _idle_reservations(request: Request, plan: Plan) -> Iterator[Problem]:
    """Points out workloads that prefer reserved machines and have none, unless all of those are taken."""
    names = [
        name
        for name, each in plan.placements.items()
        if each.first_choice is Capacity.RESERVED and not plan.offer(each.preferred).terms.reservation
    ]
    in_use = {pool.offer.terms.reservation for pool in plan.pools.values()}
    idle = [
        f"{key} ({each.machine}{f' in {each.zone}' if each.zone else ''})"
        for key, each in request.market.reservations.items()
        if each.count and key not in in_use
    ]
    if names and idle:
        advice = "Check its machine type and zone against the workloads, or set replan to a new value"
        yield Problem(("reservations",), f"{some(idle)} stands idle, and {some(names)} got none. {advice}")
    elif names and request.market.region and not request.market.reservations:
        yield Problem(("reservations",), f"none is declared, so {some(names)} got no reserved machines")


def _may_fall_back(request: Request, plan: Plan, name: str) -> bool:
    """False for a workload that has asked for one machine, or that has a fallback in another of its pools."""
    need = request.demands[name].need
    has_no_choice = need.capacities == (Capacity.RESERVED,) or (need.machine and len(need.capacities) == 1)
    return not (has_no_choice or any(plan.pools[id].fallbacks for id in plan.placements[name].pools))
