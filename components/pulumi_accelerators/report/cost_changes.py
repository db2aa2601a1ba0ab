"""What a preview does to the monthly cost of each workload and each team."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pulumi_accelerators.plan.model import total
from pulumi_accelerators.planner.costs import NO_TEAM, At, costs_of
from pulumi_accelerators.report.components import PreviewedComponent
from pulumi_accelerators.report.text import per_month


@dataclass(frozen=True)
class CostChange:
    """USD a month. None if a machine has no price, and 0 where the workload or team does not exist."""

    before: float | None
    after: float | None
    ceiling_before: float | None
    ceiling_after: float | None

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else round(self.after - self.before, 2)

    @property
    def is_change(self) -> bool:
        return (self.before, self.ceiling_before) != (self.after, self.ceiling_after)


@dataclass(frozen=True)
class CostChanges:
    by_workload: Mapping[str, CostChange]
    """Workloads of one name in several components count as one."""
    by_team: Mapping[str, CostChange]


def cost_changes(components: Sequence[PreviewedComponent]) -> CostChanges:
    sides = [each.diff.before for each in components], [each.diff.after for each in components]
    columns = [
        costs_of(((state.plan, state.teams) for state in side), at)
        for at in (At.REPLICAS, At.CEILING)
        for side in sides
    ]

    def joined(costs: Sequence[Mapping[str, float | None]]) -> dict[str, CostChange]:
        names = sorted({name for each in costs for name in each})
        return {name: CostChange(*(per_month(each.get(name, 0.0)) for each in costs)) for name in names}

    has_teams = any(each.by_team for each in columns)
    # On a side where no workload has a team yet, all of the cost is that of no team.
    by_team = [
        each.by_team
        or ({NO_TEAM: total(each.by_workload.values())} if has_teams and each.by_workload else {})
        for each in columns
    ]
    return CostChanges(joined([each.by_workload for each in columns]), joined(by_team))
