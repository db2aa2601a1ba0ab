"""The disruptions of a whole preview, from the changes of its plans and of its resources."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pulumi_accelerators.report.components import PreviewedComponent
from pulumi_accelerators.report.preview import PACKAGE, Step
from pulumi_accelerators.report.resource_changes import ResourceChanges
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.rollout.plan_diff import Arrival
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE


@dataclass(frozen=True)
class Disruption:
    """One or more changes that read alike, so that a thousand pods make one line."""

    effect: Effect
    what: str
    workloads: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    """Edits of the intent. Where there is none, `what` names the field."""


class Disruptions:
    def __init__(self, components: Sequence[PreviewedComponent], steps: Sequence[Step]) -> None:
        self._components = {component.urn: component for component in components}
        reader = ResourceChanges()
        own = (s for s in steps if s.type.startswith(PACKAGE) and s.type != PLAN_TYPE and s.state.custom)
        self._of_resources = [(step, change) for step in own for change in reader.of(step)]

    def as_warnings(self) -> set[str]:
        """The warnings in which the plugin has already reported these changes."""
        of_plans = (change for each in self._components.values() for change in each.planned.changes())
        return {*map(str, of_plans), *(str(change) for _, change in self._of_resources)}

    def grouped(self) -> list[Disruption]:
        workloads: dict[tuple[Effect, str, tuple[str, ...]], set[str]] = defaultdict(set)
        resources: dict[tuple[Effect, str, tuple[str, ...]], set[str]] = defaultdict(set)
        for change, hit, resource in self._located():
            key = change.effect, change.description, change.causes
            workloads[key].update(hit)
            resources[key].update([resource] if resource else ())
        return [
            Disruption(key[0], key[1], tuple(sorted(names)), tuple(sorted(resources[key])), key[2])
            for key, names in workloads.items()
        ]

    def _located(self) -> Iterator[tuple[Change, Sequence[str], str | None]]:
        """Each change, with the workloads that it hits and the resource or pool that it happens to."""
        in_plans: set[tuple[str, str | None, bool]] = set()
        arrivals = {
            name: each
            for each in self._components.values()
            for name in each.diff.after.plan.placements.keys() - each.diff.before.plan.placements.keys()
        }
        for urn, component in self._components.items():
            for change in component.diff.changes(_elsewhere(component, arrivals)):
                in_plans.add((urn, change.pool, change.effect is Effect.SHRINK))
                yield change, change.workloads, change.pool if change.effect is Effect.SHRINK else None

        for step, change in self._of_resources:
            parent = self._components.get(step.state.parent)
            pool, served = parent.served_by(step) if parent else (None, ())
            if parent and change.pool:
                pool, served = change.pool, tuple(parent.diff.before.residents.get(change.pool, ()))
            # The plan's own record is preferred, since it names the edit too.
            said = (step.state.parent, pool, change.effect is Effect.SHRINK) in in_plans
            if not (change.repeats_plan and said):
                names = parent.present_names if parent else {}
                yield change, [names.get(name, name) for name in change.workloads] or served, step.name


def _elsewhere(
    component: PreviewedComponent, arrivals: Mapping[str, PreviewedComponent]
) -> dict[str, Arrival]:
    """The workloads that leave a component for another one in the same preview."""
    found = {}
    for name in component.diff.before.plan.placements:
        if other := arrivals.get(name):
            cause = (
                f"target: {component.target} → {other.target}"
                if other.target != component.target
                else f"component: {component.name} → {other.name}"
            )
            found[name] = Arrival(other.diff.after.hardware(name), cause)
    return found
