"""An intent file, deployed over any mix of targets."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pulumi

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.supply import PricesInput
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan, total
from pulumi_accelerators.planner.budget import dearest_cost, hold_budget
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.outputs import Apart, gathered
from pulumi_accelerators.targets.component import Component, ComponentGroup, child_options, without_traceback
from pulumi_accelerators.targets.intent_file import IntentFile, read_intent
from pulumi_accelerators.targets.lifecycles import construct
from pulumi_accelerators.targets.plan_inputs import SharedBudget

Section = Mapping[str, Any]


class Fleet(ComponentGroup):
    """One component for each section of an intent file, with one cost and one budget.

    Every target is planned before any buys, and every target grows before any trims.
    """

    components: Mapping[str, Component[Any]]
    """By target: `fleet.components["gke"]` is a `GkeNodePools`."""
    hourly_cost: pulumi.Output[float | None]
    """USD at `replicas`, over all targets. None if a machine in use has no price."""
    outputs: pulumi.Output[dict[str, dict[str, Any]]]
    """Each component's outputs, by target and name: `fleet.outputs["gke"]["scheduling"]`."""

    @classmethod
    def from_file(
        cls,
        name: str,
        path: str | Path,
        opts: pulumi.ResourceOptions | None = None,
        *,
        workloads: Mapping[str, Workload | Section] | None = None,
        gke: Section | None = None,
        sagemaker: Section | None = None,
        yarn: Section | None = None,
        runpod: Section | None = None,
        prices: PricesInput | None = None,
        max_hourly_cost: float | None = None,
        replan: str | None = None,
    ) -> Self:
        """The keywords are merged over the file's keys of the same names, at any depth.

        That is how values of other resources get in: `gke={"cluster": cluster.id}`.
        """
        overrides = {
            "workloads": workloads,
            "gke": gke,
            "sagemaker": sagemaker,
            "yarn": yarn,
            "runpod": runpod,
            "prices": prices,
            "max_hourly_cost": max_hourly_cost,
            "replan": replan,
        }
        with without_traceback(name):
            intent = read_intent(path, {key: value for key, value in overrides.items() if value is not None})
            return cls(name, intent, opts)

    def __init__(self, name: str, intent: IntentFile, opts: pulumi.ResourceOptions | None = None) -> None:
        """Use `from_file`."""
        opts = opts or pulumi.ResourceOptions()
        super().__init__("accelerators:index:Fleet", name, opts)
        if intent.max_hourly_cost is not None and len(intent.parts) > 1:
            self.shared_budget = SharedBudget(fleet=name, usd=intent.max_hourly_cost)
        self.components = self._plan(name, intent, opts)
        plans = [each.planned.plan for each in self.components.values() if each.planned]
        if intent.max_hourly_cost is not None:
            with intent.document.locating():
                self._hold_budget(intent.max_hourly_cost, plans)
        self.roll_out()

        cost = pulumi.Output.from_input(total(plan.hourly_cost for plan in plans))
        self.hourly_cost = cost if len(plans) == len(self.components) else sdk.unknown()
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
        self.register_outputs({"hourly_cost": self.hourly_cost})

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

    def _hold_budget(self, budget: float, plans: Sequence[Plan]) -> None:
        for warning in hold_budget(budget, plans):
            pulumi.log.warn(str(warning), self)
        left = max(budget - (total(map(dearest_cost, plans)) or 0), 0)
        for each in self.components.values():
            each.spare_budget = left if each.spare_budget is None else min(each.spare_budget, left)
