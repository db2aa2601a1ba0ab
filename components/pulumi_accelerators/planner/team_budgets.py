"""Holds each team's budget against its part of the cost at `max_replicas`, on the dearest fallbacks."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.costs import At, Costs, Teams, costs_of

Budgets = Mapping[str, float | None]
"""By team: USD an hour, or None for a team that is listed without a budget."""

_MAX_NAMED = 3


def hold_team_budgets(budgets: Budgets, plans: Sequence[tuple[Plan, Teams]]) -> dict[str, float]:
    """Refuses plans in which a team passes its budget. Returns what each has left, by its folded name."""
    limited = {team: budget for team, budget in budgets.items() if budget is not None}
    if not limited:
        return {}
    # A team that does not grow pays most for a shared pool before the others have grown.
    sizes = {"max_replicas": costs_of(plans, At.DEAREST), "replicas": costs_of(plans, At.REPLICAS)}
    keys = {fold(team): team for team in sizes["replicas"].by_team}
    spare, problems = {}, []
    for team, budget in limited.items():
        key = keys.get(fold(team), team)
        amounts = {size: costs.by_team.get(key, 0.0) for size, costs in sizes.items()}
        size, cost = max(amounts.items(), key=lambda item: math.inf if item[1] is None else item[1])
        if cost is not None and cost <= budget + 1e-6:
            spare[fold(team)] = max(budget - cost, 0)
        else:
            problems.append(Problem(("teams", team, "max_hourly_cost"), _why(budget, key, size, sizes[size])))
    refuse(problems)
    return spare


def _why(budget: float, team: str, size: str, costs: Costs) -> str:
    if (cost := costs.by_team[team]) is None:
        return "cannot be held, because a machine that the team uses has no price. Give it one in prices"
    own = sorted((-(usd or 0), name) for name, usd in costs.by_workload.items() if costs.teams[name] == team)
    largest = ", ".join(f"{name} ${-usd:,.2f}" for usd, name in own[:_MAX_NAMED])
    return (
        f"is ${budget:,.2f}, and the team's workloads cost ${cost:,.2f} an hour at {size} "
        f"({largest}{', …' if own[_MAX_NAMED:] else ''}), "
        "with their part of idle slots and of dearer fallbacks. "
        f"Raise it to {math.ceil(round(cost * 100, 3)) / 100:.2f}, or ask for less"
    )


def unlisted_teams(budgets: Budgets, teams: Teams) -> Iterator[Problem]:
    """A misspelt team would escape its budget. Each is named once, at its first workload."""
    known = set(map(fold, budgets))
    for name, team in teams.items() if budgets else ():
        if team and fold(team) not in known:
            known.add(fold(team))
            message = f"{team} is not in teams, so it has no budget. List it there. {choices(team, budgets)}"
            yield Problem(("workloads", name, "team"), message)
