"""Holds `max_hourly_cost` against the cost at `max_replicas`, on each pool's dearest choice."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.model import Allocation, Fallback, Plan, Pool, total


def hold_budget(budget: float | None, plans: Sequence[Plan]) -> list[Problem]:
    """Refuses plans that together pass the budget, and returns what is only worth a warning."""
    if budget is None:
        return []
    dearest, ceiling = total(map(dearest_cost, plans)), total(plan.ceiling_cost for plan in plans)
    if dearest is not None and dearest <= budget + 1e-9:
        return []
    place = ("max_hourly_cost",)
    if dearest is None or ceiling is None:
        message = "cannot be held, because a machine in the plan has no price. Give it one in prices"
        raise IntentError([Problem(place, message)])
    falls_back = dearest > ceiling
    message = (
        f"is ${budget:,.2f}, and the plan costs ${dearest:,.2f} an hour at max_replicas"
        f"{f' on its dearest fallbacks (${ceiling:,.2f} without them)' if falls_back else ''}. "
        f"Raise it to {math.ceil(round(dearest * 100, 6)) / 100:.2f}, "
        f"{'lower max_fallbacks, narrow accelerators, ' if falls_back else ''}or ask for less"
    )
    if dearest - sum(plan.uncounted_cost for plan in plans) > budget + 1e-9:
        raise IntentError([Problem(place, message)])
    cause = "An earlier release did not count the nodes in every zone. The next change of the plan is refused"
    return [Problem(place, f"{message}. {cause}")]


def dearest_cost(plan: Plan) -> float | None:
    """USD an hour at `max_replicas`, if every pool takes the dearest of its choices."""
    if not any(pool.fallbacks for pool in plan.pools.values()):
        return plan.ceiling_cost
    return total(dearest_pool_costs(plan).values())


def dearest_pool_costs(plan: Plan) -> dict[str, float | None]:
    residents = plan.residents()
    costs = {id: list(_costs(pool, residents[id])) for id, pool in plan.pools.items()}
    return {id: None if None in each else max(cost or 0 for cost in each) for id, each in costs.items()}


def _costs(pool: Pool, residents: Mapping[str, Allocation]) -> Iterator[float | None]:
    """What each choice costs alone, and with the replicas above its guarantee on standby pools."""
    choices = [Fallback(pool.offer, pool.count, pool.max_count), *pool.fallbacks]
    for serving in choices:
        yield _cost(serving, serving.max_count)
        left = sum(each.max_replicas for each in residents.values()) - serving.count * _slots(serving)
        parts = []
        for other in sorted(choices, key=lambda each: -(_cost(each, 1) or 0) / _slots(each)):
            if other.standby and other is not serving:
                machines = min(other.standby, -(-max(left, 0) // _slots(other)))
                left -= machines * _slots(other)
                parts.append(_cost(other, machines))
        if parts:
            yield total([*parts, _cost(serving, serving.count + -(-max(left, 0) // _slots(serving)))])


def _slots(choice: Fallback) -> int:
    return sum(slot.count for slot in choice.offer.shape.slots)


def _cost(choice: Fallback, machines: int) -> float | None:
    return Pool(choice.offer).cost(machines)
