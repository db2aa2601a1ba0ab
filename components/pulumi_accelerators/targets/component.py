"""What every component does: it checks its arguments, gets its plan, and takes part in a rollout."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic

import pulumi

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.garbage import collection_paused
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import Workload, WorkloadsInput
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.budget import dearest_cost
from pulumi_accelerators.planner.costs import costs_of, teams_of
from pulumi_accelerators.planner.request import Adoption, Request
from pulumi_accelerators.planner.team_budgets import hold_team_budgets
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.outputs import gathered
from pulumi_accelerators.provider.resource import (
    Resource,
    delete_nothing_unless_ready,
    start_default_provider,
)
from pulumi_accelerators.targets.allocations import WorkloadAllocation, sized_allocations
from pulumi_accelerators.targets.as_planned import as_planned
from pulumi_accelerators.targets.child_names import ChildNames
from pulumi_accelerators.targets.plan_inputs import SentRequest, SharedBudget, StatedWorkloads
from pulumi_accelerators.targets.plan_registration import obtain_plan
from pulumi_accelerators.targets.requests import build_request, sizing_request
from pulumi_accelerators.targets.target import A, Planned, Target
from pulumi_accelerators.targets.unused_fields import unused_fields

ALLOCATIONS = (
    "By workload with a load, a model or parts: its hardware, replicas, shares and server arguments."
)
COSTS = {
    "hourly_cost": "USD an hour at replicas. Absent if a machine has no price.",
    "workload_costs": "By workload: its part of hourly_cost, with its part of the idle slots.",
    "team_costs": "The same by team. Empty if no workload has a team.",
}
IN_STATE = ("hourly_cost", "team_costs")
"""The outputs that state keeps. The others follow from the plan, and would take more room than it does."""


@dataclass(frozen=True)
class Growth:
    """The resources that give a component its planned capacity."""

    resources: Sequence[Resource]
    """All of them must be ready before anything, on any target, is trimmed."""
    outputs: Mapping[str, pulumi.Input[Any]] = field(default_factory=dict)
    """A value for each name in the component's `outputs`, except its costs and `allocations`."""


@contextmanager
def without_traceback(name: str) -> Iterator[None]:
    """Pulumi prints a `RunError` as a plain message."""
    try:
        yield
    except IntentError as error:
        raise pulumi.RunError(f"{name}:\n{error}") from error


def child_options(parent: pulumi.Resource, own: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Options for a child, with those of the parent's that Pulumi does not hand down itself."""
    return pulumi.ResourceOptions(
        parent=parent, custom_timeouts=own.custom_timeouts, retain_on_delete=own.retain_on_delete
    )


class ComponentGroup(pulumi.ComponentResource):
    """A parent whose components share one rollout.

    Each only plans when it is constructed, until `roll_out`.
    """

    shared_budget: SharedBudget | None = None

    def __init__(self, token: str, name: str, opts: pulumi.ResourceOptions) -> None:
        super().__init__(token, name, None, opts)
        self.waiting: list[Component[Any]] | None = []
        """The components that have planned. None once they have been rolled out."""

    def roll_out(self) -> None:
        components, self.waiting = self.waiting or [], None
        _roll_out(components)


class Component(pulumi.ComponentResource, ABC, Generic[A]):
    """A subclass has `grow`, maybe `trim`, and an `__init__` with a typed keyword for each argument."""

    token: ClassVar[str]
    """`accelerators:<target>:<Class>`."""
    target: ClassVar[Target[Any]]
    outputs: ClassVar[Mapping[str, str]]
    """The description of each output, by its attribute's name. The attribute's annotation gives its type."""
    trims_as_it_grows: ClassVar[bool] = False
    """True if its service adds and removes capacity in one step. It then grows after all other components."""

    component_name: str
    """What the names of children start with. Pulumi then follows an aliased rename down to them."""
    child_names: Mapping[str, str]
    """By each of `child_stems`: the component's name and the stem, in a form that no other component has."""
    owner: str
    """Ten hex digits that tell this component from every other, and survive a rename."""
    allocations: pulumi.Output[Mapping[str, Sequence[WorkloadAllocation]]]
    may_be_secret: frozenset[str] = frozenset()
    """The outputs that may hold a secret in this update."""
    remembered: Mapping[str, Any] = {}
    """Goes into state beside the outputs, where `stack_state` finds it in the next run."""
    catalog: Catalog
    spare_budget: float | None = None
    """USD an hour that the budgets allow beyond the plan's ceiling. None if there is no budget."""
    spare_team_budgets: Mapping[str, float] = {}
    """The same for each team with a budget, by its folded name."""
    planned: Planned[A] | None = None
    """None when the engine withholds the plan."""

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        workloads: WorkloadsInput,
        **arguments: object,
    ) -> None:
        self.component_name, self._options = name, opts or pulumi.ResourceOptions()
        self._plan_is_stale = False
        parent = self._options.parent
        group = parent.waiting if isinstance(parent, ComponentGroup) else None
        # A group gathers the problems of all its components, and gives each its place in the intent file.
        with collection_paused(), without_traceback(name) if group is None else nullcontext():
            args, checked = self._checked(arguments, workloads)
            super().__init__(self.token, name, None, opts)
            if checked and not self.get_provider(self.token):
                start_default_provider(self.target.name)
            names = self._names(checked, in_group=group is not None)
            self.planned = self._plan(args, checked)
            if names and self.planned:
                self.child_names = names.claim(self.planned.plan, self.owner)
            if self.planned and not self._plan_is_stale:
                self.target.pool_settings(self.planned)
                for warning in self.target.warnings(self.planned):
                    self.warn(warning)
            if group is None:
                _roll_out([self])
            else:
                group.append(self)

    @abstractmethod
    def grow(self, planned: Planned[A], after: Sequence[pulumi.Resource]) -> Growth:
        """Registers the children, here and never inside `apply`.

        They take no capacity away, unless `trims_as_it_grows`. Then they must depend on `after`.
        """

    def trim(self, planned: Planned[A], after: Sequence[pulumi.Resource]) -> Resource | None:
        """Registers the step that takes capacity away. It depends on `after`, and takes `plan.revision`."""
        return None

    def adoptions(self, args: A, workloads: Mapping[str, Workload]) -> Mapping[str, Adoption | None]:
        """The running pools that the arguments name. `provider.resource.look_up` reads one."""
        return {}

    @staticmethod
    def child_stems(plan: Plan) -> Collection[str]:
        """For children that are named after workloads: what follows the component's name in their names."""
        return ()

    def child(self, **options: Any) -> pulumi.ResourceOptions:
        """Options for a child."""
        inherited = child_options(self, self._options)
        return pulumi.ResourceOptions.merge(inherited, pulumi.ResourceOptions(**options))

    def warn(self, message: object) -> None:
        pulumi.log.warn(str(message), self)

    def _checked(
        self, arguments: Mapping[str, object], workloads: object
    ) -> tuple[A, Mapping[str, Workload]]:
        problems: list[Problem] = []
        parsed: list[Any] = []
        for model, data in ((self.target.args, arguments), (StatedWorkloads, {"workloads": workloads})):
            try:
                parsed.append(parse(model, data))
            except IntentError as error:
                problems += error.problems
        refuse(problems)
        args, stated = parsed
        refuse(
            Problem(
                ("workloads", key, "target"),
                f"is {w.target}, and this component deploys to {self.target.name}",
            )
            for key, w in stated.workloads.items()
            if w.target not in (None, self.target.name)
        )
        return args, stated.workloads

    def _names(self, workloads: Mapping[str, Workload], *, in_group: bool) -> ChildNames | None:
        if self.child_stems is Component.child_stems:
            return None
        # Names can clash only if they could be divided into a component's and a workload's in a second place.
        # In a group, every component's name ends in its target. A part of a workload has `-part` in its name.
        divider = f"-{self.target.name}-" if in_group else "-"
        joined = (
            f"{self.component_name}-{each.renamed_from or key}{'-part' * each.split}"
            for key, each in workloads.items()
        )
        may_clash = any(name.find(divider) != name.rfind(divider) for name in joined)
        return ChildNames(self, self.child_stems, may_clash=may_clash)

    def _plan(self, args: A, workloads: Mapping[str, Workload]) -> Planned[A] | None:
        for warning in unused_fields(self.target, workloads):
            self.warn(warning)
        if not (self.target.purchasing and isinstance(args, PurchaseArgs)):
            if sizing := sizing_request(workloads):
                return self._plan_in_state(args, workloads, sizing)
            return as_planned(self.target, args, workloads, Plan())
        request = build_request(self.target.purchasing, args, workloads)
        self.catalog = request.catalog
        request = replace(request, adopt=self.adoptions(args, request.workloads))
        return self._plan_in_state(args, request.workloads, request)

    def _plan_in_state(
        self, args: A, workloads: Mapping[str, Workload], request: Request
    ) -> Planned[A] | None:
        parent = self._options.parent
        shared_budget = parent.shared_budget if isinstance(parent, ComponentGroup) else None
        sent = SentRequest.of(self.target.name, request, shared_budget)
        kept = obtain_plan(self.component_name, self, sent)
        if kept is None or kept.plan is None or kept.owner is None:
            self.warn(
                "the engine gave no plan, so nothing here is deployed. Include this component in the update"
            )
            return None
        self.owner, plan = kept.owner, kept.loaded_plan()
        # An earlier release stored no supply.
        intent = ("workloads", "options", "replan", "models", *(["supply"] if kept.supply else []))
        if any(getattr(kept, key) != getattr(sent, key) for key in intent):
            self.warn(
                "the plan was left out of this update, so edits of the intent are not applied. "
                "Use --target with this component's URN, and --target-dependents"
            )
            self._plan_is_stale = True
            containers = {key: workload.container for key, workload in workloads.items()}
            # The plan of a target that buys nothing has only the sized workloads.
            others = {} if self.target.purchasing else {k: w for k, w in workloads.items() if not w.is_sized}
            workloads = others | {
                key: parse(Workload, {**fields, "container": containers.get(key)})
                for key, fields in kept.workloads.items()
            }
        if request.max_hourly_cost is not None:
            self.spare_budget = max(request.max_hourly_cost - (dearest_cost(plan) or 0), 0)
        if not self._plan_is_stale:
            self.spare_team_budgets = hold_team_budgets(request.team_budgets, [(plan, teams_of(workloads))])
        return as_planned(self.target, args, workloads, plan)

    def _publish(self, growth: Growth | None) -> None:
        values = {}
        if growth and self.planned and not self._plan_is_stale:
            costs = costs_of([(self.planned.plan, teams_of(self.planned.workloads))])
            shared = {
                "hourly_cost": self.planned.plan.hourly_cost,
                "workload_costs": costs.by_workload,
                "team_costs": costs.by_team,
                "allocations": sized_allocations(self.planned),
            }
            values = {**shared, **growth.outputs}
        published = {key: gathered(values[key]) if values else sdk.unknown() for key in self.outputs}
        self.__dict__.update(published)
        totals = {key: published[key] for key in IN_STATE if values and key in published}
        self.register_outputs(totals | dict(self.remembered))


class PurchasingComponent(Component[A]):
    """A component that buys machines. Its `outputs` include `COSTS`."""

    hourly_cost: pulumi.Output[float | None]
    workload_costs: pulumi.Output[Mapping[str, float | None]]
    team_costs: pulumi.Output[Mapping[str, float | None]]


def _roll_out(components: Sequence[Component[Any]]) -> None:
    """Every component grows before any trims, and the engine deletes only after that."""
    components = sorted(components, key=lambda each: each.trims_as_it_grows)
    growths: list[Growth | None] = []
    grown: list[Resource] = []
    for each in components:
        growths.append(growth := each.grow(each.planned, tuple(grown)) if each.planned else None)
        grown += growth.resources if growth else ()
    delete_nothing_unless_ready(grown)
    for each, growth in zip(components, growths, strict=True):
        if each.planned and all(growths) and (trim := each.trim(each.planned, grown)):
            # A trim first brings new pools up to the live size of those that they follow, and that can fail.
            delete_nothing_unless_ready([trim])
        each._publish(growth)
