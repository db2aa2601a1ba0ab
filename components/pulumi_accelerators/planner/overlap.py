"""A move runs the old capacity until the new is ready. This says when a limit has no room for both."""

from collections.abc import Iterator
from dataclasses import replace

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.plan.model import Plan, Pool, total
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from pulumi_accelerators.planner.request import Request


def outgoing(deployed: Plan, plan: Plan) -> list[Pool]:
    """The machines that run beside the plan's until the update ends, as pools with a `max_count`."""
    found, residents = [], plan.residents()
    for id, was in deployed.pools.items():
        now = plan.pools.get(id)
        stays = (
            now.max_count
            if now and not _is_replaced(deployed, plan, id, min(residents[id], default=""))
            else 0
        )
        if was.max_count > stays:
            found.append(replace(was, max_count=was.max_count - stays))
        elif now and stays:
            had = len(was.offer.terms.zones) or 1
            at_once = was.count + nodes_for_new_zones(was.count, had, len(now.offer.terms.zones) - had)
            found += [replace(was, max_count=at_once - stays)] if at_once > stays else []
    return found


def nodes_for_new_zones(nodes: int, zones: int, added_zones: int) -> int:
    """An added zone starts with as many machines as each of the others has. The update then removes them."""
    return -(-nodes // zones) * max(added_zones, 0)


def _is_replaced(deployed: Plan, plan: Plan, id: str, workload: str) -> bool:
    if plan.pools[id].adopted:
        return False
    old, new = (each.history.builds.get(workload, each.history.builds.get("*")) for each in (deployed, plan))
    had, has = ({*(each.pools[id].offer.terms.zones or [each.history.zone])} for each in (deployed, plan))
    has_new_disk = deployed.pools[id].disk_gb != plan.pools[id].disk_gb
    return has_new_disk or bool(old and new and old != new) or not (None in had | has or had <= has)


def peak_cost(deployed: Plan, plan: Plan) -> float | None:
    """USD an hour at `max_replicas`, while the old and the new capacity both run."""
    return total([plan.ceiling_cost, *(pool.cost(pool.max_count) for pool in outgoing(deployed, plan))])


def overlap_warnings(request: Request, deployed: Plan, plan: Plan) -> Iterator[Problem]:
    if not (request.limits or request.max_hourly_cost is not None):
        return
    ledger, leaving = Ledger(request.limits), outgoing(deployed, plan)
    before, after = ledger.used(at_ceiling(deployed)), ledger.used(at_ceiling(plan))
    beside = ledger.used((pool.offer, pool.max_count) for pool in leaving)
    for limit, was, now, more in zip(ledger.limits, before, after, beside, strict=True):
        if now + more > max(limit.most, was, now):
            yield Problem(
                (),
                f"{limit.title} allows {limit.most:,}, and this update needs up to {now + more:,} while the "
                "old and the new machines both run. If the cloud refuses the new ones, the old ones stay. "
                "Raise the limit first, or scale down and then make the move",
            )
    yield from over_budget(
        request.max_hourly_cost, deployed.ceiling_cost, plan.ceiling_cost, peak_cost(deployed, plan)
    )


def over_budget(
    budget: float | None, before: float | None, after: float | None, peak: float | None
) -> Iterator[Problem]:
    if budget is not None and peak is not None and peak > max(budget, before or 0, after or 0) + 1e-9:
        yield Problem(
            ("max_hourly_cost",),
            f"is ${budget:,.2f}, and this update can cost ${peak:,.2f} an hour while the old and the new "
            "machines both run",
        )
