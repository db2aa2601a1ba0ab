"""What a reviewer needs to know of a preview, and the gates that CI can hold it to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.planner.describe import describe
from pulumi_accelerators.report.disruptions import Disruption, disruptions
from pulumi_accelerators.report.preview import PACKAGE, Diagnostic, Preview, Step, name_in
from pulumi_accelerators.report.queues import QueueChange, queue_changes
from pulumi_accelerators.report.rollout import PLAN_TYPE, Bill, Rollout, Side, bill, read_rollout
from pulumi_accelerators.report.text import counted, dollars, per_month
from pulumi_accelerators.targets import registry

FORMAT = 1


@dataclass(frozen=True)
class Standing:
    """Where a workload is."""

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
    before: Standing | None
    after: Standing | None
    edits: Sequence[str]


@dataclass(frozen=True)
class Review:
    stack: str | None
    errors: Sequence[str] = ()
    """With any, the preview failed, and the rest is empty."""
    steps: Sequence[Step] = ()
    rollouts: Sequence[Rollout] = ()
    diagnostics: Sequence[Diagnostic] = ()
    hides_unchanged: bool = False

    @cached_property
    def before(self) -> Bill:
        return bill(rollout.before.plan for rollout in self.rollouts)

    @cached_property
    def after(self) -> Bill:
        return bill(rollout.after.plan for rollout in self.rollouts)

    @cached_property
    def disruptions(self) -> list[Disruption]:
        return disruptions(self.rollouts, self.steps)

    @cached_property
    def warnings(self) -> list[str]:
        """This package's own, but for the disruptions, which the plugin gives as warnings too."""
        said = {fold(each.what) for each in self.disruptions}
        ours = (each for each in self.diagnostics if each.severity == "warning" and PACKAGE in each.urn)
        return sorted(
            {f"{name_in(each.urn)}: {each.message}" for each in ours if fold(each.message) not in said}
        )

    @cached_property
    def workloads(self) -> list[WorkloadChange]:
        return [change for rollout in self.rollouts for change in _workload_changes(rollout)]

    @cached_property
    def queues(self) -> list[QueueChange]:
        return [change for step in self.own_changes for change in queue_changes(step)]

    @cached_property
    def own_changes(self) -> list[Step]:
        return [step for step in self.steps if step.op != "same" and step.type.startswith(PACKAGE)]

    @cached_property
    def other_changes(self) -> list[Step]:
        """Of other providers. Components and the stack itself are nothing in a cloud."""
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
        """Known, though the totals are not, while what has no price stays as it is."""
        may_grow = any(step.op not in ("same", "delete") for step in self.uncosted)
        if self.errors or may_grow or self.before.unpriced != self.after.unpriced:
            return None
        return per_month(self.after.priced - self.before.priced)

    @property
    def monthly_saving(self) -> float | None:
        """What `replan` would bring."""
        return per_month(sum(rollout.after.saving or 0 for rollout in self.rollouts)) or None

    def failed_gates(self, on_disruption: bool, max_cost_increase: float | None) -> list[str]:
        failed = []
        if on_disruption and self.disruptions:
            failed.append(f"--fail-on disruption: {counted(len(self.disruptions), 'disruption')}")
        if max_cost_increase is not None and not self.errors:
            if self.monthly_change is None:
                failed.append("--max-cost-increase: the change in cost is unknown")
            elif self.monthly_change > max_cost_increase:
                rise = f"${self.monthly_change:,.2f} a month"
                failed.append(f"--max-cost-increase: {rise} is over {dollars(max_cost_increase)}")
        return failed

    def as_json(self, failed_gates: Sequence[str]) -> Mapping[str, object]:
        head = {"format": FORMAT, "stack": self.stack, "failed": bool(self.errors), "errors": self.errors}
        if self.errors:
            return head
        return head | {
            "changed": bool(self.own_changes or self.other_changes),
            "partial": self.partial,
            "monthly_cost": {
                "before": per_month(self.before.hourly),
                "after": per_month(self.after.hourly),
                "change": self.monthly_change,
            },
            "gpus": {"before": dict(self.before.gpus), "after": dict(self.after.gpus)},
            "disruptions": [asdict(each) for each in self.disruptions],
            "workloads": [asdict(each) for each in self.workloads],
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
        rollouts = [read_rollout(step) for step in steps if step.type == PLAN_TYPE]
    except IntentError as error:
        return Review(stack, [str(error)])
    return Review(
        stack,
        steps=steps,
        rollouts=rollouts,
        diagnostics=preview.diagnostics,
        hides_unchanged=preview.hides_unchanged,
    )


def _is_uncosted(step: Step) -> bool:
    target = step.target
    if not (step.state.custom and step.type.startswith(PACKAGE) and target in registry.NAMES):
        return False
    in_component = any(kind.startswith(f"{PACKAGE}{target}:") for kind in step.types[:-1])
    return not in_component and registry.target(target).market is not None


def _workload_changes(rollout: Rollout) -> Iterator[WorkloadChange]:
    for name in sorted(rollout.before.plan.placements.keys() | rollout.after.plan.placements.keys()):
        before, after = _standing(rollout.before, name), _standing(rollout.after, name)
        edits = rollout.edits(name) if before and after else []
        if edits or before != after:
            yield WorkloadChange(name, rollout.name, rollout.target, before, after, edits)


def _standing(side: Side, workload: str) -> Standing | None:
    placed = side.plan.placements.get(workload)
    if placed is None:
        return None
    hardware = describe(side.pool_of(workload).offer)
    return Standing(placed.replicas, placed.max_replicas, placed.pool, hardware, placed.partition)
