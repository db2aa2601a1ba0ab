"""Holds the cost at `max_replicas` against `max_hourly_cost`."""

import math
from collections.abc import Sequence

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.model import Plan, total


def hold_budget(budget: float | None, plans: Sequence[Plan]) -> list[Problem]:
    """Refuses plans that together pass the budget, and returns what is only worth a warning."""
    ceiling = total(plan.ceiling_cost for plan in plans)
    if budget is None or (ceiling is not None and ceiling <= budget + 1e-9):
        return []
    place = ("max_hourly_cost",)
    if ceiling is None:
        message = "cannot be held, because a machine in the plan has no price. Give it one in prices"
        raise IntentError([Problem(place, message)])
    message = (
        f"is ${budget:,.2f}, and the plan costs ${ceiling:,.2f} an hour at max_replicas. "
        f"Raise it to {math.ceil(round(ceiling * 100, 6)) / 100:.2f}, or ask for less"
    )
    if ceiling - sum(plan.uncounted_cost for plan in plans) > budget + 1e-9:
        raise IntentError([Problem(place, message)])
    cause = "An earlier release did not count the nodes in every zone. The next change of the plan is refused"
    return [Problem(place, f"{message}. {cause}")]
