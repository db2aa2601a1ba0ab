"""One component's plan before and after a preview, read from its `Plan` resource's inputs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.planner.plan import Plan, Pool, load_plan
from pulumi_accelerators.report.preview import State, Step, name_in

PLAN_TYPE = "accelerators:index:Plan"


class _Inputs(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    target: str
    plan: dict[str, Any]
    workloads: dict[str, dict[str, Any]] = {}
    options: dict[str, Any] = {}
    replan: str | None = None
    saving: float | None = None


@dataclass(frozen=True)
class Side:
    """A component before or after. It is empty where the component does not exist."""

    plan: Plan
    workloads: Mapping[str, Mapping[str, object]]
    options: Mapping[str, object]
    saving: float | None = None

    @cached_property
    def residents(self) -> dict[str, list[str]]:
        return self.plan.residents()

    def pool_of(self, workload: str) -> Pool:
        return self.plan.pools[self.plan.placements[workload].pool]


@dataclass(frozen=True)
class Rollout:
    urn: str
    """The component's."""
    target: str
    before: Side
    after: Side

    @property
    def name(self) -> str:
        return name_in(self.urn)

    def edits(self, workload: str) -> list[str]:
        """The workload's fields that changed, as `gpu_memory: 4GB → 10GB`."""
        return _edits(self.before.workloads.get(workload, {}), self.after.workloads.get(workload, {}))

    def keeps_running(self, workload: str) -> bool:
        """Whether `keep_superseded` holds it in the pool that it leaves."""
        was = self.before.plan.placements.get(workload)
        pool = self.after.plan.pools.get(was.pool) if was else None
        return pool is not None and workload in pool.superseded

    @cached_property
    def argument_edits(self) -> list[str]:
        return _edits(self.before.options, self.after.options)


def _edits(old: Mapping[str, object], new: Mapping[str, object], prefix: str = "") -> list[str]:
    found = []
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict | None) and isinstance(now, dict | None):
            found += _edits(was or {}, now or {}, f"{prefix}{key}.")
        elif was != now:
            found.append(f"{prefix}{key}: {_shown(was)} → {_shown(now)}")
    return found


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(str, value))}]"
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def read_rollout(step: Step) -> Rollout:
    try:
        target = str(step.state.inputs.get("target"))
        return Rollout(step.state.parent or step.urn, target, _side(step.before), _side(step.after))
    except IntentError as error:
        raise IntentError(
            [Problem((), f"the plan of {step.name} cannot be read: {error.problems[0]}")]
        ) from None


def _side(state: State | None) -> Side:
    if state is None:
        return Side(Plan(), {}, {})
    inputs = parse(_Inputs, state.inputs)
    options = {**inputs.options, "replan": inputs.replan}
    plan = load_plan(inputs.plan)
    slots = {(id, slot.partition) for id, pool in plan.pools.items() for slot in pool.offer.slots}
    refuse(
        Problem(("plan", "placements", name), "is on a slot that the plan lacks")
        for name, placed in plan.placements.items()
        if (placed.pool, placed.partition) not in slots
    )
    return Side(plan, inputs.workloads, options, inputs.saving)


@dataclass(frozen=True)
class Bill:
    """What some plans buy."""

    priced: float
    """USD an hour for the machines that have a price."""
    ceiling: float
    """The same at `max_replicas`."""
    unpriced: Counter[str]
    gpus: Counter[str]

    @property
    def hourly(self) -> float | None:
        return None if self.unpriced else self.priced


def bill(plans: Iterable[Plan]) -> Bill:
    pools = [pool for plan in plans for pool in plan.pools.values()]
    unpriced, gpus = Counter[str](), Counter[str]()
    for pool in pools:
        if pool.cost(pool.count) is None:
            unpriced[pool.offer.name] += pool.count
        if pool.offer.gpu and pool.count:
            gpus[pool.offer.gpu] += pool.offer.gpu_count * pool.count
    priced = round(sum(pool.cost(pool.count) or 0 for pool in pools), 6)
    return Bill(priced, round(sum(pool.cost(pool.max_count) or 0 for pool in pools), 6), unpriced, gpus)
