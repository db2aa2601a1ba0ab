"""What every component does: check, plan, hold the budget, grow, and only then trim."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import pulumi

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import Model, parse
from pulumi_accelerators.intent.workload import Workload, Workloads, unused_field_warnings
from pulumi_accelerators.planner.plan import Adoption, Plan, load_plan
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.outputs import gathered
from pulumi_accelerators.provider.plan_resource import Intent
from pulumi_accelerators.provider.resource import Resource, delete_nothing_unless_ready
from pulumi_accelerators.targets.planning import obtain_plan
from pulumi_accelerators.targets.target import A, Planned, Target


@dataclass(frozen=True)
class Grown:
    resources: Sequence[Resource]
    """All that must be ready before anything, on any target, is trimmed."""
    outputs: Mapping[str, pulumi.Input[Any]] = field(default_factory=dict)
    """A value for each name in the component's `outputs`, but for `hourly_cost`."""


class _Stated(Model):
    workloads: Workloads


@contextmanager
def without_traceback(name: str) -> Iterator[None]:
    """Pulumi prints a `RunError` as a plain message."""
    try:
        yield
    except IntentError as error:
        raise pulumi.RunError(f"{name}:\n{error}") from error


def child_options(parent: pulumi.Resource, own: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """With those of the parent's options that Pulumi does not hand down itself."""
    return pulumi.ResourceOptions(
        parent=parent, custom_timeouts=own.custom_timeouts, retain_on_delete=own.retain_on_delete
    )


def is_independent(options: pulumi.ResourceOptions) -> bool:
    """Whether it is certain that no other resource's failure can make the engine skip this one.

    A parent's options cannot be read. Only `Fleet` answers for its own, in `_is_independent`.
    """
    parent = options.parent
    return not options.depends_on and (parent is None or getattr(parent, "_is_independent", False))


class Component(pulumi.ComponentResource, ABC, Generic[A]):
    """A subclass has an `__init__` with typed keywords that calls this one, `grow`, and maybe `trim`.

    `Fleet` and other languages do not go through that `__init__`, so it does nothing else.
    """

    token: ClassVar[str]
    """`accelerators:<target>:<Class>`."""
    target: ClassVar[Target[Any]]
    outputs: ClassVar[Mapping[str, str]]
    """The description of each output, by its attribute's name."""
    trims_as_it_grows: ClassVar[bool] = False
    """Whether its service does both in one step. Then it grows last, and depends on `grown_before`."""

    grown_before: Sequence[pulumi.Resource] = ()
    component_name: str
    """What the names of children start with. Pulumi then follows an aliased rename down to them."""
    owner: str
    """Ten hex digits that tell this component from every other, and survive a rename."""
    catalog: Catalog
    headroom: float | None = None
    """USD an hour that the budgets allow beyond the plan's ceiling. None if there is no budget."""
    planned: Planned[A] | None = None
    """None when the engine withholds the plan."""

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None,
        workloads: Mapping[str, Workload | Mapping[str, Any]],
        /,
        **arguments: object,
    ) -> None:
        with without_traceback(name):
            problems: list[Problem] = []
            parsed: list[Any] = []
            for model, data in ((self.target.args, arguments), (_Stated, {"workloads": workloads})):
                try:
                    parsed.append(parse(model, data))
                except IntentError as error:
                    problems += error.problems
            refuse(problems)
            self._begin(name, opts, parsed[0], parsed[1].workloads)
            roll_out([self])

    @classmethod
    def begin(
        cls,
        name: str,
        opts: pulumi.ResourceOptions,
        args: A,
        workloads: Mapping[str, Workload],
    ) -> Self:
        """A component that has its plan and has bought nothing, for `roll_out`."""
        component = cls.__new__(cls)
        component._begin(name, opts, args, workloads)
        return component

    @abstractmethod
    def grow(self, planned: Planned[A]) -> Grown:
        """Registers the children, here and never inside `apply`. They take no capacity away."""

    def trim(self, planned: Planned[A], after: Sequence[pulumi.Resource]) -> None:
        """Registers the step that takes capacity away. It depends on `after`, and takes `plan.revision`."""

    def adoptions(self, args: A, workloads: Mapping[str, Workload]) -> Mapping[str, Adoption | None]:
        """The running pools that the arguments name. `provider.resource.look_up` reads one."""
        return {}

    def child(self, **options: Any) -> pulumi.ResourceOptions:
        """Options for a child."""
        inherited = child_options(self, self._options)
        return pulumi.ResourceOptions.merge(inherited, pulumi.ResourceOptions(**options))

    def warn(self, message: object) -> None:
        pulumi.log.warn(str(message), self)

    def _begin(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None,
        args: A,
        workloads: Mapping[str, Workload],
    ) -> None:
        refuse(
            Problem(
                ("workloads", key, "target"),
                f"is {w.target}, and this component deploys to {self.target.name}",
            )
            for key, w in workloads.items()
            if w.target not in (None, self.target.name)
        )
        pulumi.ComponentResource.__init__(self, self.token, name, None, opts)
        self.component_name, self._options = name, opts or pulumi.ResourceOptions()
        self._stale = False
        for warning in unused_field_warnings(workloads):
            self.warn(warning)
        workloads = {key: workload.effective() for key, workload in workloads.items()}
        self.planned = (
            self._plan(args, workloads)
            if isinstance(args, PurchaseArgs)
            else Planned(args, workloads, Plan())
        )
        if self.planned and not self._stale:
            self.target.pool_settings(self.planned)
            for warning in self.target.warnings(self.planned):
                self.warn(warning)

    def _plan(self, args: Any, workloads: Mapping[str, Workload]) -> Planned[A] | None:
        self.catalog = Catalog(read_own_rows(Path(args.catalog)) if args.catalog else {}, args.prices)
        intent = Intent(
            target=self.target.name,
            workloads={key: workload.planning_fields() for key, workload in workloads.items()},
            options=args.model_dump(mode="json", include=set(self.target.planning), exclude_defaults=True),
            prices=args.prices,
            catalog=self.catalog.own_rows,
            max_hourly_cost=args.max_hourly_cost,
            replan=args.replan,
            adopt={
                id: adoption.model_dump(mode="json", exclude_none=True) if adoption else {}
                for id, adoption in self.adoptions(args, workloads).items()
            },
            keep_superseded=getattr(args, "keep_superseded", False),
        )
        kept = obtain_plan(self.component_name, self, intent, is_independent(self._options))
        if kept is None or kept.plan is None or kept.owner is None:
            self.warn(
                "the engine gave no plan, so nothing here is deployed. Include this component in the update"
            )
            return None
        self.owner, plan = kept.owner, load_plan(kept.plan)
        if any(getattr(kept, key) != getattr(intent, key) for key in ("workloads", "options", "replan")):
            self.warn(
                "the plan was left out of this update, so edits of the intent are not applied. "
                "Use --target with this component's URN, and --target-dependents"
            )
            self._stale = True
            workloads = {
                key: parse(
                    Workload, {**fields, "container": (key in workloads and workloads[key].container) or None}
                )
                for key, fields in kept.workloads.items()
            }
        if args.max_hourly_cost is not None:
            self.headroom = max(args.max_hourly_cost - (plan.ceiling_cost or 0), 0)
        return Planned(args, workloads, plan)

    def _publish(self, grown: Grown | None) -> None:
        values = {}
        if grown and self.planned and not self._stale:
            values = {"hourly_cost": self.planned.plan.hourly_cost, **grown.outputs}
        published = {key: gathered(values[key]) if values else sdk.unknown() for key in self.outputs}
        self.__dict__.update(published)
        self.register_outputs(published if values else {})


def roll_out(components: Sequence[Component[Any]]) -> None:
    """Every component grows before any trims, so a workload that moves is never without capacity."""
    components = sorted(components, key=lambda each: each.trims_as_it_grows)
    grown: list[Grown | None] = []
    after: list[Resource] = []
    for each in components:
        each.grown_before = tuple(after)
        grown.append(step := each.grow(each.planned) if each.planned else None)
        after += step.resources if step else ()
    delete_nothing_unless_ready(after)
    for component, step in zip(components, grown, strict=True):
        if component.planned and all(grown):
            component.trim(component.planned, after)
        component._publish(step)
