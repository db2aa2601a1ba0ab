"""Shares an instance's vCPUs and memory among its slots. SageMaker partitions only the GPU."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.offer import Slot

MIB = 2**20


class HostResources(NamedTuple):
    """An amount of an instance's vCPUs and memory. Memory is in whole MiB, as the API counts it."""

    millicpus: int
    mib: int

    @classmethod
    def needed_by(cls, workload: Workload) -> Self:
        """Returns what one copy requests, raised to the API's minimum of a quarter of a core and 128 MiB."""
        return cls(max(250, workload.millicpus), max(128, -(-workload.memory // MIB)))

    def holds(self, need: "HostResources") -> int:
        """Returns how many times `need` fits into these resources."""
        return max(0, min(self.millicpus // need.millicpus, self.mib // need.mib))

    def too_large(self, needs: Iterable["HostResources"]) -> list["HostResources"]:
        """Returns the needs that do not fit into these resources even once."""
        millicpus, mib = self
        return [need for need in needs if need[0] > millicpus or need[1] > mib]

    def share(self, slots: int) -> "HostResources":
        return HostResources(self.millicpus // slots, self.mib // slots)

    def without(self, need: "HostResources", times: int) -> "HostResources":
        return HostResources(self.millicpus - need.millicpus * times, self.mib - need.mib * times)


MINIMUM_REQUEST = HostResources(250, 128)


def with_resources(slot: Slot, share: HostResources) -> Slot:
    return replace(slot, millicpus=share.millicpus, memory=share.mib * MIB)


def split_equally(host: HostResources, kinds: Sequence[Slot]) -> tuple[Slot, ...]:
    """Gives every slot an equal share of the host. Returns no slots if a share is below the API's minimum."""
    share = host.share(sum(kind.count for kind in kinds))
    return tuple(with_resources(kind, share) for kind in kinds) if share.holds(MINIMUM_REQUEST) else ()


def split_for_one_kind(
    host: HostResources, kind: Slot, needs: Iterable[HostResources]
) -> Iterator[tuple[Slot, ...]]:
    """Gives the whole host to one kind of slot. Yields a division for each slot count that a need allows."""
    # This runs for every need on every layout, so it spells out `holds`.
    millicpus, mib = host
    counts = {(millicpus // cpu, mib // ram) for cpu, ram in needs}
    for count in sorted({min(kind.count, *each) for each in counts if min(each) > 0}):
        yield split_equally(host, [replace(kind, count=count)])


def split_unequally(
    host: HostResources, kinds: Sequence[Slot], needs: Sequence[set[HostResources]]
) -> Iterator[tuple[Slot, ...]]:
    """Yields unequal divisions of the host, for workloads that need more than an equal share.

    `needs` holds, for each kind of slot, the needs of the workloads that fit it. Trying every division would
    take exponential time. So each kind in turn gets what is left of the host after the other kinds get either
    the largest or the smallest need of their workloads.
    """
    equal_share = host.share(sum(kind.count for kind in kinds))
    if len(kinds) < 2 or not any(map(equal_share.too_large, needs)):
        return
    smallest = [min(kind_needs, default=MINIMUM_REQUEST) for kind_needs in needs]
    largest = [HostResources(*map(max, zip(MINIMUM_REQUEST, *each, strict=True))) for each in needs]
    for index, favoured in enumerate(kinds):
        larger_needs = equal_share.too_large(needs[index])
        for shares in (largest, smallest):
            others = [
                (kind, share) for kind, share in zip(kinds, shares, strict=True) if kind is not favoured
            ]
            rest = host
            for kind, share in others:
                rest = rest.without(share, kind.count)
            for slots in split_for_one_kind(rest, favoured, larger_needs):
                found = [*slots, *(with_resources(kind, share) for kind, share in others)]
                yield tuple(sorted(found, key=lambda slot: slot.partition or ""))
