"""The rating that a sized workload has on each slot, before and after its hardware is chosen."""

from collections.abc import Iterator
from dataclasses import dataclass

from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.workload import Isolation, Pin, Workload
from pulumi_accelerators.plan.sizing import Rating
from pulumi_accelerators.planner.rater import Rater


@dataclass(frozen=True)
class Ratings:
    rater: Rater
    chosen: Rating | None = None
    """Once this is set, the workload has that many replicas and those settings wherever it runs.

    So it can run only there, and on hardware that stands in for it.
    """
    stand_ins: tuple[str, ...] = ()
    """Hardware that an earlier plan found to stand in. It is not estimated again."""

    def on(self, slot: Hardware | None) -> Rating | None:
        """A slot may have more GPUs than a replica uses, where the replica needs their part of the host."""
        if slot is None:
            return None
        if self.chosen:
            units = max(self.chosen.gpus, 1)
            used = slot if slot.partition else slot._replace(gpus=units)
            return self.chosen if max(slot.gpus, 1) >= units and self.stands_in(used) else None
        fitting = self.within(slot)
        if not self.rater.is_for_load:
            return next(iter(fitting), None)
        return max(fitting, key=lambda each: each.planned_throughput or 0, default=None)

    def within(self, slot: Hardware | None) -> list[Rating]:
        """The ratings on all of a slot's GPUs and on fewer, with the fewest first."""
        if slot is None:
            return []
        counts = [0] if slot.partition else [count for count in self.rater.gpu_counts if count <= slot.gpus]
        rated = (self.rater.rate(slot._replace(gpus=count)) for count in counts)
        return [each for each in rated if isinstance(each, Rating)]

    def stands_in(self, hardware: Hardware) -> bool:
        """Whether the replicas that were sized for the chosen hardware do at least as much on this one."""
        own = self.chosen
        assert own
        if hardware == own.hardware or str(hardware) in self.stand_ins:
            return True
        other = self.rater.rate(hardware)
        if not isinstance(other, Rating) or max(other.gpus, 1) != max(own.gpus, 1):
            return False
        # A T4 has to be told to use float16, and arguments without that would fail on it.
        takes_arguments = "--dtype" in own.arguments or "--dtype" not in other.arguments
        is_as_fast = (other.planned_throughput or 0) >= (own.planned_throughput or 0)
        has_the_cache = (other.kv_cache_tokens or 0) >= (own.kv_cache_tokens or 0)
        return takes_arguments and has_the_cache and (is_as_fast or not self.rater.is_for_load)

    def as_stated(self, workload: Workload) -> Iterator[Workload]:
        """The workload as it would be stated by hand, once for each number of GPUs and for slices.

        A market makes its offers from these.
        """
        rater, pin = self.rater, workload.pin
        if not (workload.gpus or workload.gpu_direct):
            on_slice = with_hardware(workload, 0, *rater.host(0))
            yield on_slice
            # A market leaves out the slices that are seldom worth having, unless they are pinned.
            for profile in sorted({each.partition for each in rater.measured if each.partition}):
                pinned = Pin(machine=pin.machine, partition=profile)
                yield from () if pin.carves else [on_slice.model_copy(update={"pin": pinned})]
        for count in () if pin.carves else rater.gpu_counts:
            yield with_hardware(workload, count, *rater.host(count))


def with_hardware(workload: Workload, gpus: int, millicpus: int, memory: int) -> Workload:
    """The workload on so many whole GPUs, or on a slice if that is 0."""
    host = ({"cpus": millicpus / 1000} if millicpus else {}) | ({"memory": memory} if memory else {})
    return workload.model_copy(update={"gpus": gpus or None, "isolation": Isolation.HARDWARE, **host})
