"""A fresh plan of an intent file, for `plan`, `render` and `compare`. It needs no state or credentials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.plan.model import Plan, total
from pulumi_accelerators.planner.baselines import dedicated_cost
from pulumi_accelerators.planner.budget import dearest_cost, hold_budget
from pulumi_accelerators.planner.costs import Teams, teams_of
from pulumi_accelerators.planner.planner import make_plan, quota_cost
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.team_budgets import Budgets, hold_team_budgets
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.as_planned import as_planned
from pulumi_accelerators.targets.intent_file import IntentFile, TargetSection
from pulumi_accelerators.targets.models import with_hub_models
from pulumi_accelerators.targets.requests import build_request, sizing_request
from pulumi_accelerators.targets.target import Planned, PoolSettings, Target
from pulumi_accelerators.targets.unused_fields import unused_fields


@dataclass(frozen=True)
class PlannedSection:
    """One target's part of a fresh plan."""

    target: Target[Any]
    planned: Planned[Any]
    pools: Sequence[PoolSettings]
    warnings: Sequence[Problem]
    request: Request | None = None
    """None for a target that buys nothing."""
    lower_bound: float | None = 0.0
    unpriced: frozenset[str] = frozenset()
    """The machines that would fit, and that were left out because they have no price."""

    @property
    def plan(self) -> Plan:
        return self.planned.plan

    @cached_property
    def dedicated_cost(self) -> float | None:
        return dedicated_cost(self.request) if self.request else 0.0

    @cached_property
    def quota_cost(self) -> float:
        """USD an hour that a plan with no quota would save."""
        return quota_cost(self.request, self.plan) if self.request else 0.0


def request_for(section: TargetSection, known: Plan | None = None) -> Request | None:
    """None for a target that buys nothing and sizes nothing. The models of `known` are not read again."""
    purchasing = registry.target(section.name).purchasing
    if purchasing and isinstance(section.args, PurchaseArgs):
        request: Request | None = build_request(purchasing, section.args, section.workloads)
    else:
        request = sizing_request(section.workloads)
    return request and with_hub_models(request, known)


def plan_section(section: TargetSection, request: Request | None) -> PlannedSection:
    target = registry.target(section.name)
    outcome = make_plan(request) if request else None
    planned = as_planned(target, section.args, section.workloads, outcome.plan if outcome else Plan())
    pools = target.pool_settings(planned)
    warnings = [*unused_fields(target, section.workloads), *(outcome.warnings if outcome else ())]
    warnings += target.warnings(planned)
    if getattr(section.args, "adopt", None):
        warnings.append(Problem(("adopt",), "is not looked up for a fresh plan. `pulumi preview` shows it"))
    if not (outcome and target.purchasing):
        return PlannedSection(target, planned, pools, warnings)
    return PlannedSection(target, planned, pools, warnings, request, outcome.lower_bound, outcome.unpriced)


@dataclass(frozen=True)
class FreshPlan:
    parts: Sequence[PlannedSection]
    warnings: Sequence[Problem]
    team_budgets: Budgets = field(default_factory=dict)
    """Those for all sections together."""

    @property
    def with_teams(self) -> list[tuple[Plan, Teams]]:
        return [(part.plan, teams_of(part.planned.workloads)) for part in self.parts]

    @property
    def hourly_cost(self) -> float | None:
        return total(part.plan.hourly_cost for part in self.parts)

    @property
    def ceiling_cost(self) -> float | None:
        return total(part.plan.ceiling_cost for part in self.parts)

    @property
    def dearest_cost(self) -> float | None:
        return total(dearest_cost(part.plan) for part in self.parts)

    @property
    def quota_cost(self) -> float:
        return round(sum(part.quota_cost for part in self.parts), 6)

    @property
    def lower_bound(self) -> float | None:
        return total(part.lower_bound for part in self.parts)

    @property
    def unpriced(self) -> list[str]:
        return sorted(name for part in self.parts for name in part.unpriced)

    @property
    def dedicated_cost(self) -> float | None:
        return total(part.dedicated_cost for part in self.parts)


def plan_intent(intent: IntentFile) -> FreshPlan:
    """Raises the problems of all targets at once."""
    parts, problems, warnings = [], list[Problem](), list(intent.warnings)
    for part in intent.parts.values():
        try:
            with intent.locating(part):
                parts.append(plan_section(part, request_for(part)))
            warnings += [intent.locate(part, warning) for warning in parts[-1].warnings]
        except IntentError as error:
            problems += error.problems
    # What every target inherits from the top level is wrong for each of them, and is said once.
    refuse(dict.fromkeys(problems))
    budgets = intent.team_budgets
    if len(parts) == 1 and isinstance(args := parts[0].planned.args, PurchaseArgs):
        budgets = {**budgets, **args.team_budgets}
    fresh = FreshPlan(parts, list(dict.fromkeys(warnings)), budgets)
    with intent.layers.locating():
        hold_budget(intent.max_hourly_cost, [part.plan for part in parts])
        hold_team_budgets(intent.team_budgets, fresh.with_teams)
    return fresh
