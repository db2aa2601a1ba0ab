"""An intent, deployed over any mix of targets."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, TypedDict, Unpack

import pulumi

from pulumi_accelerators.garbage import collection_paused
from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.supply import PricesInput
from pulumi_accelerators.intent.teams import TeamsInput
from pulumi_accelerators.intent.workload import Workload, WorkloadsInput
from pulumi_accelerators.plan.model import Plan, total
from pulumi_accelerators.planner.budget import dearest_cost, hold_budget
from pulumi_accelerators.planner.costs import Teams, costs_of, teams_of
from pulumi_accelerators.planner.team_budgets import hold_team_budgets
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.outputs import Apart, gathered
from pulumi_accelerators.provider.resource import start_default_provider
from pulumi_accelerators.targets.component import (
    COSTS,
    IN_STATE,
    Component,
    ComponentGroup,
    child_options,
    without_traceback,
)
from pulumi_accelerators.targets.intent_file import IntentFile, Sources, read_intent
from pulumi_accelerators.targets.intent_merging import Source
from pulumi_accelerators.targets.lifecycles import construct
from pulumi_accelerators.targets.plan_inputs import SharedBudget

Section = Mapping[str, Any]


class Keywords(TypedDict, total=False):
    """The top-level keys of an intent. They are merged over its files and mappings, at any depth."""

    workloads: WorkloadsInput | None
    defaults: Workload | Section | None
    teams: TeamsInput | None
    gke: Section | None
    sagemaker: Section | None
    yarn: Section | None
    runpod: Section | None
    prices: PricesInput | None
    catalog: str | None
    max_hourly_cost: float | None
    replan: str | None
    max_moves: int | None


class Fleet(ComponentGroup):
    """One component for each section of an intent, with one cost and one budget.

    Every target is planned before any buys, and every target grows before any trims.
    """

    token: ClassVar[str] = "accelerators:index:Fleet"

    components: Mapping[str, Component[Any]]
    """By target: `fleet.components["gke"]` is a `GkeNodePools`."""
    hourly_cost: pulumi.Output[float | None]
    """USD at `replicas`, over all targets. None if a machine in use has no price."""
    workload_costs: pulumi.Output[Mapping[str, float | None]]
    """Each workload's part of `hourly_cost`."""
    team_costs: pulumi.Output[Mapping[str, float | None]]
    """Each team's part of `hourly_cost`."""
    outputs: pulumi.Output[dict[str, dict[str, Any]]]
    """Each component's outputs, by target and name: `fleet.outputs["gke"]["scheduling"]`."""

    @classmethod
    def from_file(
        cls,
        name: str,
        path: Sources,
        *more: Source | pulumi.ResourceOptions | None,
        opts: pulumi.ResourceOptions | None = None,
        **keywords: Unpack[Keywords],
    ) -> Self:
        """Later files and mappings are merged over earlier ones, and the keywords over them all.

        That is how values of other resources get in: `gke={"cluster": cluster.id}`. As with any resource,
        `opts` may also be the last positional argument.
        """
        sources: list[Any] = [*(path if isinstance(path, list | tuple) else [path]), *more]
        if more and isinstance(more[-1], pulumi.ResourceOptions):
            opts = sources.pop()
        return cls(name, sources, opts, **keywords)

    def __init__(
        self,
        name: str,
        intent: Sources | IntentFile = (),
        opts: pulumi.ResourceOptions | None = None,
        **keywords: Unpack[Keywords],
    ) -> None:
        """`intent` is a mapping with the keys of an intent file, a path, or a list of those."""
        with collection_paused(), without_traceback(name):
            refuse(
                Problem((key,), f"unknown field. {choices(key, Keywords.__annotations__)}")
                for key in keywords
                if key not in Keywords.__annotations__
            )
            opts = opts or pulumi.ResourceOptions()
            if not (opts.provider or opts.providers or opts.parent):
                start_default_provider()
            if not isinstance(intent, IntentFile):
                intent = read_intent(
                    intent, {key: each for key, each in keywords.items() if each is not None}
                )
            super().__init__(self.token, name, opts)
            for warning in intent.warnings:
                pulumi.log.warn(str(warning), self)
            if intent.max_hourly_cost is not None and len(intent.parts) > 1:
                self.shared_budget = SharedBudget(fleet=name, usd=intent.max_hourly_cost)
            self.components = self._plan(name, intent, opts)
            planned = [each.planned for each in self.components.values() if each.planned]
            plans = [(each.plan, teams_of(each.workloads)) for each in planned]
            with intent.layers.locating():
                self._hold_budgets(intent, plans)
            self.roll_out()
        self._publish(plans)

    def _publish(self, plans: Sequence[tuple[Plan, Teams]]) -> None:
        costs = costs_of(plans)
        values = (total(plan.hourly_cost for plan, _ in plans), costs.by_workload, costs.by_team)
        published = {
            key: gathered(value) if len(plans) == len(self.components) else sdk.unknown()
            for key, value in zip(COSTS, values, strict=True)
        }
        self.__dict__.update(published)
        self.outputs = gathered(
            {
                target: {
                    # Pulumi would hide all outputs for the sake of one that is secret.
                    key: Apart(getattr(each, key)) if key in each.may_be_secret else getattr(each, key)
                    for key in each.outputs
                }
                for target, each in self.components.items()
            }
        )
        self.register_outputs({key: published[key] for key in IN_STATE})

    def _plan(self, name: str, intent: IntentFile, opts: pulumi.ResourceOptions) -> dict[str, Component[Any]]:
        components, problems = {}, list[Problem]()
        for target, part in intent.parts.items():
            arguments = {field: getattr(part.args, field) for field in part.args.model_fields_set}
            arguments["workloads"] = part.workloads
            try:
                with intent.locating(part):
                    components[target] = construct(
                        target, f"{name}-{target}", child_options(self, opts), arguments
                    )
            except IntentError as error:
                problems += error.problems
        refuse(problems)
        return components

    def _hold_budgets(self, intent: IntentFile, with_teams: Sequence[tuple[Plan, Teams]]) -> None:
        spare = hold_team_budgets(intent.team_budgets, with_teams)
        for each in self.components.values():
            own = each.spare_team_budgets
            each.spare_team_budgets = {
                **own,
                **{team: min(usd, own.get(team, usd)) for team, usd in spare.items()},
            }
        if (budget := intent.max_hourly_cost) is None:
            return
        plans = [plan for plan, _ in with_teams]
        for warning in hold_budget(budget, plans):
            pulumi.log.warn(str(warning), self)
        left = max(budget - (total(map(dearest_cost, plans)) or 0), 0)
        for each in self.components.values():
            each.spare_budget = left if each.spare_budget is None else min(each.spare_budget, left)
