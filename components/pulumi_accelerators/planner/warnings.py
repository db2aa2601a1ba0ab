"""What users should know of a plan that is valid."""

from collections.abc import Iterator

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Plan, Request


def plan_warnings(request: Request, plan: Plan, market: Market) -> Iterator[Problem]:
    for name, placement in plan.placements.items():
        offer = plan.pools[placement.pool].offer
        for warning in market.warnings(request.workloads[name].effective(), offer, plan.slot(placement)):
            yield warning.under("workloads", name)

    said: dict[str, None] = {}
    for offer in (pool.offer for pool in plan.pools.values()):
        terms = "reserved" if offer.reservation else offer.capacity
        if offer.price is None:
            said[f"{offer.name} has no price, so the cost is unknown. Give it one in prices"] = None
        elif terms != Capacity.ON_DEMAND and offer.price.basis != "your own":
            said[f"{terms} {offer.name} is costed at the list price. Give yours in prices"] = None
    yield from (Problem((), message) for message in said)

    in_use = {pool.adopted for pool in plan.pools.values()}
    for cloud_id in sorted(request.adopt.keys() - in_use):
        yield Problem(("adopt", cloud_id), "is no longer part of the plan. Remove this entry")
