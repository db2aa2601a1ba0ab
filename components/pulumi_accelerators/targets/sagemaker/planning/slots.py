"""Shares an instance's vCPUs and memory among its slots. SageMaker partitions only the GPU."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.offer import Slot

MIB = 2**20


@dataclass(frozen=True, order=True)
class Host:
    """An amount of the host. Memory is in whole MiB, as the API counts it."""

    millicpus: int
    mib: int

    @classmethod
    def needed_by(cls, workload: Workload) -> Self:
        """What one copy asks for. The API's least is a quarter of a core and 128 MiB."""
        return cls(max(250, workload.millicpus), max(128, -(-workload.memory // MIB)))

    def holds(self, need: "Host") -> int:
        return max(0, min(self.millicpus // need.millicpus, self.mib // need.mib))

    def share(self, slots: int) -> "Host":
        return Host(self.millicpus // slots, self.mib // slots)

    def without(self, need: "Host", times: int) -> "Host":
        return Host(self.millicpus - need.millicpus * times, self.mib - need.mib * times)


LEAST = Host(250, 128)


def given(slot: Slot, part: Host) -> Slot:
    return replace(slot, millicpus=part.millicpus, memory=part.mib * MIB)


def evenly(host: Host, kinds: Sequence[Slot]) -> tuple[Slot, ...]:
    """Every slot gets the same part. None does, if that is less than a copy can ask for."""
    part = host.share(sum(kind.count for kind in kinds))
    return tuple(given(kind, part) for kind in kinds) if part.holds(LEAST) else ()


def alone(host: Host, kind: Slot, needs: Iterable[Host]) -> Iterator[tuple[Slot, ...]]:
    """One kind of slot has the host, and has as many slots as each need leaves room for."""
    for count in sorted({min(kind.count, host.holds(need)) for need in needs} - {0}):
        yield evenly(host, [replace(kind, count=count)])


def unevenly(host: Host, kinds: Sequence[Slot], needs: Sequence[set[Host]]) -> Iterator[tuple[Slot, ...]]:
    """For needs that an even part does not meet. `needs` are those of the workloads that fit each kind.

    Trying every division would be exponential. These are tried: each kind gets the most that any of its
    workloads needs; or one kind is favoured, and the others get the least that any of theirs needs.
    """
    even = host.share(sum(kind.count for kind in kinds))
    if len(kinds) < 2 or all(even.holds(need) for kind_needs in needs for need in kind_needs):
        return
    least = [min(kind_needs, default=LEAST) for kind_needs in needs]
    most = [
        Host(max(n.millicpus for n in {LEAST, *kind_needs}), max(n.mib for n in {LEAST, *kind_needs}))
        for kind_needs in needs
    ]
    for index, favoured in enumerate(kinds):
        hungry = [need for need in needs[index] if not even.holds(need)]
        for parts in (most, least):
            others = [(kind, part) for kind, part in zip(kinds, parts, strict=True) if kind is not favoured]
            rest = host
            for kind, part in others:
                rest = rest.without(part, kind.count)
            for slots in alone(rest, favoured, hungry):
                found = [*slots, *(given(kind, part) for kind, part in others)]
                yield tuple(sorted(found, key=lambda slot: slot.partition or ""))
