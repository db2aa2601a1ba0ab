"""What a reviewer needs to know of a preview, and the gates that CI can hold it to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.report.bill import Bill, bill
from pulumi_accelerators.report.components import PreviewedComponent, read_components
from pulumi_accelerators.report.cost_changes import CostChanges, cost_changes
from pulumi_accelerators.report.disruptions import Disruption, Disruptions
from pulumi_accelerators.report.gpu_totals import gpu_totals
from pulumi_accelerators.report.preview import PACKAGE, Diagnostic, Preview, Step, name_in
from pulumi_accelerators.report.text import dollars, per_month
from pulumi_accelerators.rollout.change import QueueChange
from pulumi_accelerators.rollout.plan_diff import PlanState
from pulumi_accelerators.targets import registry

FORMAT = 1


@dataclass(frozen=True)
class Location:
    """Where a workload is planned. `pool` and `partition` are those of its preferred allocation."""

    replicas: int
    max_replicas: int
    pool: str
    hardware: str
    partition: str | None


@dataclass(frozen=True)
class WorkloadChange:
    workload: str
    component: str
    target: str
    before: Location | None
    after: Location | None
    edits: Sequence[str]


@dataclass(frozen=True)
class Review:
    stack: str | None
    errors: Sequence[str] = ()
    """If there is any, the preview failed, and the other fields are empty."""
    steps: Sequence[Step] = ()
    components: Sequence[PreviewedComponent] = ()
    diagnostics: Sequence[Diagnostic] = ()
    hides_unchanged: bool = False

    @cached_property
    def before(self) -> Bill:
        return bill(component.diff.before.plan for component in self.components)

    @cached_property
    def after(self) -> Bill:
        return bill(component.diff.after.plan for component in self.components)

    @cached_property
    def _disruptions(self) -> Disruptions:
        return Disruptions(self.components, self.steps)

    @cached_property
    def disruptions(self) -> list[Disruption]:
        return self._disruptions.grouped()

    @cached_property
    def warnings(self) -> list[str]:
        """This package's own warnings, except those that repeat a disruption."""
        repeated = self._disruptions.as_warnings()
        ours = (each for each in self.diagnostics if each.severity == "warning" and PACKAGE in each.urn)
        return sorted(
            {f"{name_in(each.urn)}: {each.message}" for each in ours if each.message not in repeated}
        )

    @cached_property
    def workloads(self) -> list[WorkloadChange]:
        return [change for component in self.components for change in _workload_changes(component)]

    @cached_property
    def queues(self) -> list[QueueChange]:
        return [change for step in self.own_changes for change in _queue_changes(step)]

    @cached_property
    def own_changes(self) -> list[Step]:
        return [step for step in self.steps if step.op != "same" and step.type.startswith(PACKAGE)]

    @cached_property
    def other_changes(self) -> list[Step]:
        """The changes of other providers. Components and the stack itself have nothing in a cloud."""
        ours = (PACKAGE, "pulumi:providers:accelerators")
        return [s for s in self.steps if s.op != "same" and s.state.custom and not s.type.startswith(ours)]

    @cached_property
    def uncosted(self) -> list[Step]:
        """Plain resources of targets that buy machines. No plan holds their price."""
        return [step for step in self.steps if _is_uncosted(step)]

    @property
    def partial(self) -> bool:
        return self.hides_unchanged or bool(self.uncosted)

    @property
    def monthly_change(self) -> float | None:
        """The change is known even when the totals are not, as long as nothing without a price changes."""
        is_known = self._is_costed and self.before.unpriced == self.after.unpriced
        return per_month(self.after.priced - self.before.priced) if is_known else None

    @property
    def monthly_ceiling_change(self) -> float | None:
        is_known = self._is_costed and self.before.unpriced_at_ceiling == self.after.unpriced_at_ceiling
        return per_month(self.after.ceiling - self.before.ceiling) if is_known else None

    @property
    def _is_costed(self) -> bool:
        return not self.errors and all(step.op in ("same", "delete") for step in self.uncosted)

    @cached_property
    def costs(self) -> CostChanges:
        return cost_changes(self.components)

    @property
    def monthly_saving(self) -> float | None:
        """What `replan` would save."""
        return per_month(sum(component.saving or 0 for component in self.components)) or None

    def failed_gates(
        self, on_disruption: bool, max_cost_increase: float | None, max_ceiling_increase: float | None = None
    ) -> list[str]:
        failed = []
        if on_disruption and self.disruptions:
            failed.append(f"--fail-on disruption: {counted(len(self.disruptions), 'disruption')}")
        for gate, allowed, change, size in (
            ("--max-cost-increase", max_cost_increase, self.monthly_change, ""),
            ("--max-ceiling-increase", max_ceiling_increase, self.monthly_ceiling_change, " at max_replicas"),
        ):
            if allowed is None or self.errors:
                continue
            if change is None:
                failed.append(f"{gate}: the change in cost{size} is unknown")
            elif change > allowed:
                failed.append(f"{gate}: ${change:,.2f} a month{size} is over {dollars(allowed)}")
        return failed

    def as_json(self, failed_gates: Sequence[str]) -> Mapping[str, object]:
        head = {"format": FORMAT, "stack": self.stack, "failed": bool(self.errors), "errors": self.errors}
        if self.errors:
            return head
        plans = (component.diff.after.plan for component in self.components)
        return head | {
            "changed": bool(self.own_changes or self.other_changes),
            "partial": self.partial,
            "monthly_cost": {
                "before": per_month(self.before.hourly),
                "after": per_month(self.after.hourly),
                "change": self.monthly_change,
            },
            "monthly_ceiling_cost": {
                "before": per_month(self.before.hourly_at_ceiling),
                "after": per_month(self.after.hourly_at_ceiling),
                "change": self.monthly_ceiling_change,
            },
            "workload_costs": {name: asdict(each) for name, each in self.costs.by_workload.items()},
            "team_costs": {name: asdict(each) for name, each in self.costs.by_team.items()},
            "gpus": {"before": dict(self.before.gpus), "after": dict(self.after.gpus)},
            "gpu_totals": {gpu: total.as_json() for gpu, total in gpu_totals(plans).items()},
            "disruptions": [asdict(each) for each in self.disruptions],
            "workloads": [asdict(each) for each in self.workloads],
            "pods": [{"component": c.name, **asdict(each)} for c in self.components for each in c.pods],
            "queues": [asdict(each) for each in self.queues],
            "monthly_replan_saving": self.monthly_saving,
            "other_resources": {
                "counts": dict(Counter(step.op for step in self.other_changes)),
                "deleted": [step.urn for step in self.other_changes if step.op == "delete"],
                "replaced": [step.urn for step in self.other_changes if step.op == "replace"],
            },
            "warnings": self.warnings,
            "failed_gates": failed_gates,
        }


def review(preview: Preview, stack: str | None = None) -> Review:
    stack = stack or preview.stack
    if preview.errors:
        return Review(stack, preview.errors)
    steps = preview.logical_steps()
    try:
        components = read_components(steps)
    except IntentError as error:
        return Review(stack, [str(error)])
    return Review(
        stack,
        steps=steps,
        components=components,
        diagnostics=preview.diagnostics,
        hides_unchanged=preview.hides_unchanged,
    )


def _is_uncosted(step: Step) -> bool:
    target = step.target
    if not (step.state.custom and step.type.startswith(PACKAGE) and target in registry.NAMES):
        return False
    in_component = any(kind.startswith(f"{PACKAGE}{target}:") for kind in step.types[:-1])
    return not in_component and registry.target(target).purchasing is not None


def _queue_changes(step: Step) -> Sequence[QueueChange]:
    if not step.state.custom or step.target not in registry.NAMES:
        return ()
    if step.op == "delete" and step.state.retain_on_delete:
        return ()
    before, after = (state.inputs if state else None for state in (step.before, step.after))
    return registry.target(step.target).queue_changes(before, after)


def _workload_changes(component: PreviewedComponent) -> Iterator[WorkloadChange]:
    diff = component.diff
    for name in sorted(diff.before.plan.placements.keys() | diff.after.plan.placements.keys()):
        before, after = _location(diff.before, name), _location(diff.after, name)
        edits = diff.edits(name) if before and after else []
        edits += [f"renamed from {diff.renamed_from[name]}"] if name in diff.renamed_from else []
        if edits or before != after:
            yield WorkloadChange(name, component.name, component.target, before, after, edits)


def _location(state: PlanState, workload: str) -> Location | None:
    placed = state.plan.placements.get(workload)
    if placed is None:
        return None
    first = placed.preferred
    return Location(
        placed.replicas, placed.max_replicas, first.pool, state.hardware(workload), first.partition
    )
