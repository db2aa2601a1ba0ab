"""Divides the cost of each pool among its workloads, and adds up the workloads of each team."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Allocation, Plan, total
from pulumi_accelerators.planner.budget import dearest_pool_costs

NO_TEAM = "(no team)"

Teams = Mapping[str, str | None]
"""By workload: its team."""


class At(Enum):
    """The size at which pools are costed."""

    REPLICAS = auto()
    CEILING = auto()
    DEAREST = auto()
    """At the ceiling, with every pool on the dearest of its fallbacks."""


@dataclass(frozen=True)
class Costs:
    """USD an hour, or None for a share of a machine with no price. Each mapping adds up to the whole."""

    by_workload: dict[str, float | None]
    by_team: dict[str, float | None]
    """Empty if no workload has a team."""
    teams: dict[str, str]
    """By workload: its key in `by_team`."""


def teams_of(workloads: Mapping[str, Workload]) -> Teams:
    return {name: workload.team for name, workload in workloads.items()}


def costs_of(plans: Iterable[tuple[Plan, Teams]], at: At = At.REPLICAS) -> Costs:
    """A workload that has been removed still has a cost while `keep_superseded` holds its slots."""
    of_workloads: dict[str, list[float | None]] = defaultdict(list)
    of_teams: dict[str, list[float | None]] = defaultdict(list)
    spellings, found = dict[str, str](), dict[str, str]()
    for plan, teams in plans:
        shares = [(plan.whole_of(name), cost) for name, cost in _shares(plan, at)]
        for name, cost in (*((plan.whole_of(name), 0.0) for name in teams), *shares):
            team = teams.get(name) or NO_TEAM
            found[name] = spellings.setdefault(fold(team), team)
            of_workloads[name].append(cost)
            of_teams[found[name]].append(cost)
    by_workload = {name: total(each) for name, each in sorted(of_workloads.items())}
    if of_teams.keys() <= {NO_TEAM}:
        return Costs(by_workload, {}, {})
    return Costs(by_workload, {team: total(each) for team, each in sorted(of_teams.items())}, found)


def _shares(plan: Plan, at: At) -> Iterator[tuple[str, float | None]]:
    dearest = dearest_pool_costs(plan) if at is At.DEAREST else {}
    for id, residents in plan.residents().items():
        pool = plan.pools[id]
        cost = dearest.get(id, pool.cost(pool.count if at is At.REPLICAS else pool.max_count))
        weights = _weights(plan, {**pool.retained, **residents}, at)
        whole, so_far, charged = sum(weights.values()), 0, 0.0
        for name, weight in weights.items():
            # Rounding the running sum, and not each share, leaves nothing over.
            so_far += weight
            share = round((cost or 0) * so_far / whole - charged, 6)
            charged += share
            yield name, None if cost is None and weight else share + 0.0


def _weights(plan: Plan, held: Mapping[str, Allocation], at: At) -> dict[str, int]:
    """Each workload pays by the slots that it takes, and so for its part of the idle ones.

    A slot weighs as much as its GPU memory. Machines that run for no replica go by the ceilings, or equally.
    """
    counts = [{name: each.max_replicas for name, each in held.items()}, dict.fromkeys(held, 1)]
    if at is At.REPLICAS:
        counts.insert(0, {name: each.replicas for name, each in held.items()})
    taken = next((each for each in counts if any(each.values())), {})
    return {name: count * (plan.slot(held[name]).gpu_memory or 1) for name, count in taken.items()}
