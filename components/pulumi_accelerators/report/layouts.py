"""Draws a pool: each GPU's slices with the workloads on them. GPUs that look alike share a row."""

import itertools
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pulumi_accelerators.plan.describe import counted, some
from pulumi_accelerators.plan.model import Allocation, Pool
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.report.text import clipped

FREE = "·"
_NARROWEST = 7
"""Of a cell, with its brackets."""


@dataclass(frozen=True)
class Run:
    """Neighbouring slots of one kind that hold the same workload, or none."""

    workload: str | None
    slots: int
    share: float
    """Of the row's width, for all of them."""


@dataclass(frozen=True)
class Row:
    repeats: int
    unit: str
    runs: tuple[Run, ...]

    @property
    def label(self) -> str:
        return counted(self.repeats, self.unit)


def rows(pool: Pool, allocations: Mapping[str, Allocation]) -> Iterator[Row]:
    """One way that the replicas fit. The cloud's scheduler picks the real one among equal slots.

    The work is in proportion to the rows that are read, however many replicas there are.
    """
    offer = pool.offer
    carved = offer.shape.gpu_count > 0 and all(slot.gpus == 0 for slot in offer.shape.slots)
    per_machine = offer.shape.gpu_count if carved else 1
    kinds = sorted(offer.shape.slots, key=lambda slot: (-(slot.gpu_share or 0), slot.partition or ""))
    waiting = {slot.partition: deque[tuple[str, int]]() for slot in kinds}
    for name, allocation in allocations.items():
        if allocation.replicas:
            waiting[allocation.partition].append((name, allocation.replicas))
    # A machine may give fewer slots than its GPUs allow, so that some GPUs hold one more than the others.
    edges = sorted({0, per_machine, *(slot.count % per_machine for slot in kinds)})
    for first, end in itertools.pairwise(edges):
        held = [(slot, slot.count // per_machine + (first < slot.count % per_machine)) for slot in kinds]
        left = (end - first) * pool.count
        while left:
            lines = [(waiting[slot.partition], count) for slot, count in held if count]
            repeats = max(1, min([left, *(line[0][1] // count for line, count in lines if line)]))
            runs = [
                Run(name, slots, slots * _share(offer, slot))
                for slot, count in held
                for name, slots in _seat(waiting[slot.partition], count, repeats)
            ]
            yield Row(repeats, "GPU" if carved else "machine", tuple(runs))
            left -= repeats


def _seat(line: deque[tuple[str, int]], slots: int, repeats: int) -> Iterator[tuple[str | None, int]]:
    while slots and line:
        name, replicas = line.popleft()
        seated = min(slots, replicas)
        if replicas > seated * repeats:
            line.appendleft((name, replicas - seated * repeats))
        slots -= seated
        yield name, seated
    if slots:
        yield None, slots


def _share(offer: Offer, slot: Slot) -> float:
    if slot.gpus:
        return slot.gpus / offer.shape.gpu_count
    return float(slot.gpu_share or 1 / slot.count)


def cells(row: Row, width: int) -> list[tuple[str | None, str]]:
    """A row as text of at most `width` characters, in pieces, each with its workload."""
    runs = list(row.runs)
    if all(run.share / run.slots * width >= _NARROWEST for run in runs):
        runs = [Run(run.workload, 1, run.share / run.slots) for run in runs for _ in range(run.slots)]
    if not runs or len(runs) * _NARROWEST > width:
        names = [_label(run, 20) for run in runs]
        return [(None, f"[{clipped(some(names, 3) or 'not used', width - 2):^{width - 2}}]")]
    total = sum(run.share for run in runs)
    whole = round(min(total, 1) * width)
    # In proportion where that leaves every cell legible. Otherwise only the room left over is.
    least = 0 if min(run.share for run in runs) / total * whole >= _NARROWEST else _NARROWEST
    room = max(0, whole - least * len(runs))
    ends = [0, *(round(share / total * room) for share in itertools.accumulate(run.share for run in runs))]
    inner = [least + end - start - 2 for start, end in itertools.pairwise(ends)]
    return [(run.workload, f"[{_label(run, size):^{size}}]") for run, size in zip(runs, inner, strict=True)]


def _label(run: Run, most: int) -> str:
    times = f" x{run.slots}" if run.slots > 1 else ""
    return clipped(clipped(run.workload or FREE, max(2, most - len(times))) + times, most)
