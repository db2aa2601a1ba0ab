"""Each component's plan before and after a preview, read from the inputs of its `Plan` resource."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.supply import Supply
from pulumi_accelerators.provider.properties import stored
from pulumi_accelerators.report.preview import State, Step, name_in
from pulumi_accelerators.rollout.change import PodChange
from pulumi_accelerators.rollout.plan_diff import PlanDiff, PlanState
from pulumi_accelerators.rollout.running import possible_allocations
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE, PlanInputs
from pulumi_accelerators.targets.target import StoredComponent


@dataclass(frozen=True)
class PreviewedComponent:
    urn: str
    target: str
    planned: PlanDiff
    """The plan in state, and the new one."""
    diff: PlanDiff
    """The same, but each adopted pool starts at the size that it really has."""
    saving: float | None
    """USD an hour that `replan` would save after this update."""
    owner: str | None = None
    """It follows the component's name in the names of children that would clash with another's."""
    pods: Sequence[PodChange] = ()

    @property
    def name(self) -> str:
        return name_in(self.urn)

    def served_by(self, step: Step) -> tuple[str | None, tuple[str, ...]]:
        """The pool that a child resource belongs to, and the workloads that may be running on it."""
        usual_name = step.name.replace(f"{self.name}-{self.owner}-", f"{self.name}-", 1)
        pool, workloads = self._children.get(usual_name, (None, {}))
        return pool, tuple(workloads)

    @cached_property
    def present_names(self) -> dict[str, str]:
        """By a former name, which is the one that resources know a workload by."""
        plans = self.diff.before.plan, self.diff.after.plan
        return {old: name for plan in plans for name, each in plan.former_names.items() for old in each}

    @cached_property
    def _children(self) -> dict[str, tuple[str, dict[str, None]]]:
        """By name. The target names them here as it does when the component registers them."""
        purchasing, before = registry.target(self.target).purchasing, self.diff.before
        if purchasing is None:
            return {}
        found: dict[str, tuple[str, dict[str, None]]] = {}
        for workload, allocation in possible_allocations(before.plan):
            for own_name in purchasing.resource_names(before.plan.first_name(workload), allocation):
                pool, workloads = found.setdefault(f"{self.name}-{own_name}", (allocation.pool, {}))
                # Those that have left a pool which is still planned have most likely finished moving.
                planned = before.plan.pools.get(pool)
                if planned is None or workload in before.residents[pool] or workload in planned.retained:
                    workloads[workload] = None
        return found


def read_components(steps: Sequence[Step]) -> list[PreviewedComponent]:
    children: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.type != PLAN_TYPE:
            children[step.state.parent].append(step)
    return [_read(step, children[step.state.parent]) for step in steps if step.type == PLAN_TYPE]


def _read(step: Step, children: Sequence[Step]) -> PreviewedComponent:
    changing, target = any(each.op != "same" for each in children), str(step.state.inputs.get("target"))
    pods: Sequence[PodChange] = ()
    try:
        old, new = (
            stored(PlanInputs, state.inputs) if state else None for state in (step.before, step.after)
        )
        planned = PlanDiff.of(*(inputs.state() if inputs else PlanState() for inputs in (old, new)))
        # An update that changes only the plan leaves an adopted pool as it is, whatever size it has.
        diff = planned.starting_from(new.found_sizes()) if new and changing else planned
        if old and new and (changing or step.op != "same"):
            start = step.name.removesuffix("plan")
            sides = (
                _stored(
                    old, planned.before, {each.name.removeprefix(start): each.before for each in children}
                ),
                _stored(new, planned.after, {each.name.removeprefix(start): each.after for each in children}),
            )
            pods = registry.target(target).pod_changes(*sides)
    except IntentError as error:
        raise IntentError(
            [Problem((), f"the plan of {step.name} cannot be read: {error.problems[0]}")]
        ) from None
    saving, owner = new.saving if new else None, step.state.inputs.get("owner")
    return PreviewedComponent(step.state.parent or step.urn, target, planned, diff, saving, owner, pods)


def _stored(inputs: PlanInputs, state: PlanState, children: Mapping[str, State | None]) -> StoredComponent:
    by_name = {name: child.inputs for name, child in children.items() if child}
    return StoredComponent(state, parse(Supply, inputs.supply or {}), inputs.owner, by_name)
