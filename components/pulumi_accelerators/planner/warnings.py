"""What users should know of a plan that is valid."""

from collections.abc import Iterator

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.request import Request


def plan_warnings(request: Request, plan: Plan) -> Iterator[Problem]:
    for name, allocation in plan.allocations():
        found = request.market.warnings(
            request.workloads[name], plan.offer(allocation), plan.slot(allocation)
        )
        yield from (warning.under("workloads", name) for warning in found)

    said: dict[str, None] = {}
    for offer in (pool.offer for pool in plan.pools.values()):
        bought_as = "reserved" if offer.terms.reservation else offer.terms.capacity
        if offer.terms.price is None:
            said[f"{offer.shape.name} has no price, so the cost is unknown. Give it one in prices"] = None
        elif bought_as != Capacity.ON_DEMAND and offer.terms.price.basis != "your own":
            said[f"{bought_as} {offer.shape.name} is costed at the list price. Give yours in prices"] = None
    yield from (Problem((), message) for message in said)

    in_use = {pool.adopted for pool in plan.pools.values()}
    for cloud_id in sorted(request.adopt.keys() - in_use):
        yield Problem(("adopt", cloud_id), "is no longer part of the plan. Remove this entry")
