"""The ways to divide a node that are worth offering to some workloads."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.workload import Sharing, Workload
from pulumi_accelerators.targets.gke.planning import allocatable, machines
from pulumi_accelerators.targets.gke.planning.machines import ISOLATION, MIN_CLIENTS, Devices, max_clients

_UNBOUNDED = 2**40
Division = tuple[int, str | None, Sharing | None, int | None]


class Requirements:
    """Workloads' requirements as arrays, so that ten thousand workloads take little more time than ten."""

    def __init__(self, workloads: Sequence[Workload], catalog: Catalog) -> None:
        rows = {
            (
                w.millicpus,
                w.memory,
                w.whole_gpus,
                w.gpu_memory or 1,
                w.gpu_share or Fraction(1, _UNBOUNDED),
                w.isolation.strength,
            )
            for w in workloads
        }
        millicpus, memory, gpus, gpu_memory, self._shares, strength = zip(*rows, strict=True)
        self.millicpus, self.memory, self.gpus, self.gpu_memory, self.strength = (
            np.array(column, dtype=np.int64) for column in (millicpus, memory, gpus, gpu_memory, strength)
        )
        self._catalog = catalog
        self._by_share: dict[Fraction, np.ndarray] = {}
        pins = {workload.pin for workload in workloads}
        self.pinned_profiles = {p for pin in pins for p in (pin.partition, *(pin.layout or ())) if p}
        self.pinned_clients = {pin.clients for pin in pins if pin.clients}
        self.pins_sharing = any(pin.sharing for pin in pins)
        spellings = {name for workload in workloads for name in workload.accelerators}
        self.named_gpus = {gpu for name in spellings for gpu in catalog.gpus_called(name)}

    def per_host(self, available: allocatable.NodeResources) -> np.ndarray:
        replicas = np.minimum(available.millicpus // self.millicpus, available.memory // self.memory)
        return np.asarray(np.minimum(replicas, available.pods))

    def per_device(self, devices: Devices) -> np.ndarray:
        if devices.share not in self._by_share:
            # This uses Python's integers, since the parts of an exact fraction can pass 64 bits.
            numerator, denominator = devices.share.as_integer_ratio()
            self._by_share[devices.share] = np.array(
                [
                    min(numerator * s.denominator // (denominator * s.numerator), _UNBOUNDED)
                    for s in self._shares
                ]
            )
        return np.asarray(np.minimum(devices.memory // self.gpu_memory, self._by_share[devices.share]))

    def divisions(
        self, machine: GkeMachine, room: allocatable.NodeResources, *, gpu_direct: bool
    ) -> Iterator[Division]:
        """Yields each useful way to divide a node, as (slots, MIG profile, sharing strategy, clients).

        The best pool has as many slots as its most demanding workload allows, so only those counts are tried.
        A workload that fits no node counts as one slot, which is the machine's nearest offer.
        """
        per_host = np.maximum(self.per_host(room), 1)
        if gpu_direct or not machine.gpu:
            yield from ((slots, None, None, None) for slots in ([1] if machine.gpu else _distinct(per_host)))
            return
        whole = np.clip(machine.gpu_count // np.maximum(self.gpus, 1), 1, per_host)
        yield from ((slots, None, None, None) for slots in _distinct(whole))
        if machine.gpu_fraction < 1:
            return
        for profile in (None, *machines.profiles(machine, self._catalog)):
            pinned = profile in self.pinned_profiles
            if profile and not (pinned or profile.endswith("gb")):
                continue
            devices = machines.devices(machine, profile, self._catalog)
            per_device = self.per_device(devices)
            fits = (self.gpus == 0) & ((per_device > 0) | pinned)
            if profile:
                yield from (
                    (n, profile, None, None) for n in _distinct(np.minimum(per_host, devices.count)[fits])
                )
            for sharing in (Sharing.TIME_SHARING,) if profile else Sharing:
                client_limit = max_clients(machine.accelerator_type, sharing)
                accepts_sharing = (self.gpus == 0) & (self.strength <= ISOLATION[sharing].strength)
                counts = _distinct(
                    np.minimum(per_host, devices.count * np.clip(per_device, 1, client_limit))[
                        accepts_sharing
                    ]
                )
                yield from (
                    (n, profile, sharing, c)
                    for n, c in _sharing_options(counts, devices.count, client_limit, self)
                )


def _sharing_options(
    counts: Sequence[int], devices: int, client_limit: int, requirements: Requirements
) -> list[tuple[int, int]]:
    """Returns pairs of slots per node and clients per device.

    The clients are the fewest that provide the slots, or else a number that a workload has pinned.
    """
    fewest = {
        (n, max(-(-n // devices), MIN_CLIENTS)) for n in counts if n > devices or requirements.pins_sharing
    }
    pinned = {
        (min(n, devices * c), c) for n in counts for c in requirements.pinned_clients if c <= client_limit
    }
    return sorted(fewest | pinned)


def _distinct(counts: np.ndarray) -> list[int]:
    return [int(count) for count in np.flatnonzero(np.bincount(counts))]
