"""Draws a pool's GPU slices with the workloads on them. GPUs with identical contents share a row."""

import itertools
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pulumi_accelerators.plan.describe import counted, some
from pulumi_accelerators.plan.model import Allocation, Pool
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.report.text import clipped

FREE = "·"
_MIN_CELL_WIDTH = 7
"""The minimum width of a cell in characters, including its brackets."""


@dataclass(frozen=True)
class Run:
    """Adjacent slots of one kind that all hold the same workload, or are all free."""

    workload: str | None
    slots: int
    share: float
    """The fraction of the row's width that these slots take together."""


@dataclass(frozen=True)
class Row:
    repeats: int
    unit: str
    runs: tuple[Run, ...]

    @property
    def label(self) -> str:
        return counted(self.repeats, self.unit)


def rows(pool: Pool, allocations: Mapping[str, Allocation]) -> Iterator[Row]:
    """Yields one possible placement of the replicas. The cloud's scheduler decides the real one.

    Rows are computed lazily, so the time depends on how many are read and not on the number of replicas.
    """
    offer = pool.offer
    divides_gpus = offer.shape.gpu_count > 0 and all(slot.gpus == 0 for slot in offer.shape.slots)
    per_machine = offer.shape.gpu_count if divides_gpus else 1
    kinds = sorted(offer.shape.slots, key=lambda slot: (-(slot.gpu_share or 0), slot.partition or ""))
    unplaced = {slot.partition: deque[tuple[str, int]]() for slot in kinds}
    for name, allocation in allocations.items():
        if allocation.replicas:
            unplaced[allocation.partition].append((name, allocation.replicas))
    # A machine may have fewer slots than its GPUs could hold, and then some GPUs have one slot more than the
    # others.
    edges = sorted({0, per_machine, *(slot.count % per_machine for slot in kinds)})
    for first, end in itertools.pairwise(edges):
        slot_counts = [
            (slot, slot.count // per_machine + (first < slot.count % per_machine)) for slot in kinds
        ]
        left = (end - first) * pool.count
        while left:
            queues = [(unplaced[slot.partition], count) for slot, count in slot_counts if count]
            repeats = max(1, min([left, *(queue[0][1] // count for queue, count in queues if queue)]))
            runs = [
                Run(name, slots, slots * _share(offer, slot))
                for slot, count in slot_counts
                for name, slots in _assign_slots(unplaced[slot.partition], count, repeats)
            ]
            yield Row(repeats, "GPU" if divides_gpus else "machine", tuple(runs))
            left -= repeats


def _assign_slots(
    queue: deque[tuple[str, int]], slots: int, repeats: int
) -> Iterator[tuple[str | None, int]]:
    """Fills `slots` slots on each of `repeats` identical GPUs or machines with replicas from `queue`."""
    while slots and queue:
        name, replicas = queue.popleft()
        assigned = min(slots, replicas)
        if replicas > assigned * repeats:
            queue.appendleft((name, replicas - assigned * repeats))
        slots -= assigned
        yield name, assigned
    if slots:
        yield None, slots


def _share(offer: Offer, slot: Slot) -> float:
    if slot.gpus:
        return slot.gpus / offer.shape.gpu_count
    return float(slot.gpu_share or 1 / slot.count)


def cells(row: Row, width: int) -> list[tuple[str | None, str]]:
    """Renders a row in at most `width` characters, as pairs of a workload and its cell's text."""
    runs = list(row.runs)
    if all(run.share / run.slots * width >= _MIN_CELL_WIDTH for run in runs):
        runs = [Run(run.workload, 1, run.share / run.slots) for run in runs for _ in range(run.slots)]
    if not runs or len(runs) * _MIN_CELL_WIDTH > width:
        names = [_label(run, 20) for run in runs]
        return [(None, f"[{clipped(some(names, 3) or 'not used', width - 2):^{width - 2}}]")]
    total = sum(run.share for run in runs)
    used_width = round(min(total, 1) * width)
    # Cells are as wide as their share if that leaves all of them legible. Otherwise each gets the minimum
    # width, and only the remaining width is divided by share.
    base_width = (
        0 if min(run.share for run in runs) / total * used_width >= _MIN_CELL_WIDTH else _MIN_CELL_WIDTH
    )
    spare_width = max(0, used_width - base_width * len(runs))
    ends = [
        0,
        *(round(share / total * spare_width) for share in itertools.accumulate(run.share for run in runs)),
    ]
    inner = [base_width + end - start - 2 for start, end in itertools.pairwise(ends)]
    return [(run.workload, f"[{_label(run, size):^{size}}]") for run, size in zip(runs, inner, strict=True)]


def _label(run: Run, max_width: int) -> str:
    times = f" x{run.slots}" if run.slots > 1 else ""
    return clipped(clipped(run.workload or FREE, max(2, max_width - len(times))) + times, max_width)
