"""One component's plan before and after an update, and the changes that follow from the two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pulumi_accelerators.plan.describe import counted, describe
from pulumi_accelerators.plan.model import Allocation, LiveSize, Placement, Plan
from pulumi_accelerators.plan.renaming import rekeyed, renamed, renames_between
from pulumi_accelerators.rollout.change import Change, Effect


@dataclass(frozen=True)
class PlanState:
    """A plan and the intent that it was made from. It is empty where the component does not exist."""

    plan: Plan = field(default_factory=Plan)
    workloads: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """By workload: its fields as the user stated them."""
    arguments: Mapping[str, object] = field(default_factory=dict)
    """The component's arguments that the plan depends on."""

    @cached_property
    def residents(self) -> dict[str, dict[str, Allocation]]:
        return self.plan.residents()

    @property
    def teams(self) -> dict[str, str | None]:
        """By workload."""
        return {name: str(each.get("team") or "") or None for name, each in self.workloads.items()}

    def hardware(self, workload: str) -> str:
        """The offers that a workload is planned on, in words."""
        allocations = self.plan.placements[workload].allocations
        return " and ".join(describe(self.plan.offer(allocation)) for allocation in allocations)


@dataclass(frozen=True)
class Arrival:
    """Where a workload that leaves one component turns up in another."""

    hardware: str
    cause: str


@dataclass(frozen=True)
class PlanDiff:
    before: PlanState
    after: PlanState
    renamed_from: Mapping[str, str] = field(default_factory=dict)
    """By workload that this update renames: its earlier name."""

    @classmethod
    def of(cls, before: PlanState, after: PlanState) -> "PlanDiff":
        """A renamed workload has its new name on both sides."""
        if names := renames_between(before.plan, after.plan):
            before = replace(
                before, plan=renamed(before.plan, names), workloads=rekeyed(before.workloads, names)
            )
        return cls(before, after, {new: old for old, new in names.items()})

    def changes(self, elsewhere: Mapping[str, Arrival] = {}) -> list[Change]:
        """`elsewhere` has the workloads that other components gain in the same update."""
        return [*self._moves(elsewhere), *self._shrinks()]

    def starting_from(self, found: Mapping[str, LiveSize]) -> "PlanDiff":
        """With each adopted pool, by the cloud's id, as large before the update as it was really found."""
        pools = dict(self.before.plan.pools)
        for id, pool in self.after.plan.pools.items():
            if size := found.get(pool.adopted or ""):
                # Costs are at the guarantee, so what an autoscaler has added counts only if it is taken away.
                count = size.running if size.running > pool.max_count else size.count
                pools[id] = replace(pools.get(id, pool), count=count, max_count=size.max_count)
        return replace(self, before=replace(self.before, plan=replace(self.before.plan, pools=pools)))

    def edits(self, workload: str) -> list[str]:
        """The workload's fields that changed, each as `gpu_memory: 4GB → 10GB`."""
        return _edits(self.before.workloads.get(workload, {}), self.after.workloads.get(workload, {}))

    def retains(self, workload: str, pool: str | None) -> bool:
        """Whether the workload keeps running in a pool that it leaves, as the user has asked."""
        found = self.after.plan.pools.get(pool or "")
        return found is not None and workload in found.retained

    @cached_property
    def _argument_edits(self) -> list[str]:
        return _edits(self.before.arguments, self.after.arguments)

    def _moves(self, elsewhere: Mapping[str, Arrival]) -> Iterator[Change]:
        for name, was in self.before.plan.allocations():
            if not was.max_replicas or self.retains(name, was.pool):
                continue
            if placement := self.after.plan.placements.get(name):
                yield from self._move_within(name, was, placement)
                continue
            origin = describe(self.before.plan.offer(was))
            if arrival := elsewhere.get(name):
                effect, said, cause = (
                    Effect.MOVE,
                    f"Moves from {origin} to {arrival.hardware}.",
                    arrival.cause,
                )
            else:
                whole = self.before.plan.whole_of(name)
                is_joined = whole in self.after.plan.placements
                cause = f"{whole} is split anew, or no longer" if is_joined else "removed from workloads"
                effect, said = Effect.REMOVE, f"Loses its place on {origin}."
            yield Change(effect, said, (name,), (cause,), was.pool)

    def _move_within(self, name: str, was: Allocation, placement: Placement) -> Iterator[Change]:
        now = placement.in_pool(was.pool)
        if now is None:
            origin, destination = describe(self.before.plan.offer(was)), self.after.hardware(name)
        elif now.partition != was.partition:
            origin, destination = f"{was.partition} slices", f"{now.partition} slices"
        else:
            return
        causes = self.edits(name) or self._argument_edits or ["the edits of other workloads"]
        yield Change(Effect.MOVE, f"Moves from {origin} to {destination}.", (name,), tuple(causes), was.pool)

    def _shrinks(self) -> Iterator[Change]:
        """The cloud picks the machines that go, so every workload that stays in a shared pool may be hit."""
        for id, was in self.before.plan.pools.items():
            now = self.after.plan.pools.get(id)
            if now is None or now.max_count >= was.max_count or was.offer.shape.exclusive:
                continue
            if not (residents := self.before.residents[id]) and was.adopted:
                hit, cause = tuple(self.after.residents[id]), f"adopt: {was.adopted}"
                yield shrink(id, was.count, was.max_count, now.max_count, hit, (cause,))
                continue
            causes = [
                cause
                for name in residents
                for cause in (
                    [f"{name}.{edit}" for edit in self.edits(name)]
                    if name in self.after.workloads
                    else [f"{name} removed"]
                )
            ]
            hit = tuple(name for name in residents if name in self.after.workloads)
            yield shrink(
                id, was.count, was.max_count, now.max_count, hit, tuple(causes or self._argument_edits)
            )


def shrink(
    pool: str | None,
    count: int,
    max_count: int,
    new_max_count: int,
    workloads: tuple[str, ...] = (),
    causes: tuple[str, ...] = (),
) -> Change:
    """The change of a pool of `count` to `max_count` machines that may now have only `new_max_count`."""
    description = (
        f"The pool's {'ceiling' if max_count > count else 'size'} falls from {max_count:,} to "
        f"{counted(new_max_count, 'machine')}, and replicas on those that go are stopped."
    )
    return Change(Effect.SHRINK, description, workloads, causes, pool, repeats_plan=True)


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
