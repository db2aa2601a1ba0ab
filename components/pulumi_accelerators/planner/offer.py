"""What a target can sell: a machine carved one way, and the slots that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pulumi_accelerators.catalog.entry import Price
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.quantities import Share
from pulumi_accelerators.intent.workload import Capacity, Isolation, Sharing, Workload

UNLIMITED = 2**53
"""An amount that any need is within, such as the host of a pod that is asked for by size."""


@dataclass(frozen=True, kw_only=True)
class Slot:
    """What one replica gets. Any replica that fits can be scheduled, whatever its neighbours."""

    count: int
    """Slots of this kind on one machine."""
    millicpus: int
    memory: int
    partition: str | None = None
    """The MIG profile. It tells an offer's kinds of slot apart."""
    gpus: int = 0
    """Whole GPUs. 0 for a part of a GPU, and on a CPU machine."""
    gpu_memory: int = 0
    """Usable bytes of the slice or share, or of each whole GPU."""
    gpu_share: Share | None = None
    """Of one GPU's compute: 1 for whole GPUs, and None on a CPU machine."""
    isolation: Isolation = Isolation.HARDWARE


@dataclass(frozen=True, kw_only=True)
class Offer:
    """Deployed offers are kept in stack state, so this holds all that a target needs for its requests."""

    name: str
    """The catalog's row, which is also its key in `prices`."""
    machine: str
    """As the cloud spells it. `pin.machine` matches this or `name`, in any letter case."""
    price: Price | None = None
    slots: tuple[Slot, ...]
    gpu: str | None = None
    """A row of the catalog's `gpus`."""
    gpu_count: int = 0
    layout: tuple[str, ...] = ()
    """The MIG profiles on every GPU, sorted, with repeats."""
    sharing: Sharing | None = None
    clients: int | None = None
    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    gpu_direct: bool = False
    max_machines: int | None = None
    """The most in one pool."""
    exclusive: bool = False
    """A pool of it holds one workload. Such an offer has one slot."""
    pinned_only: bool = False
    """Only for workloads whose pin names its machine, partition or layout."""
    traits: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The target's own facts, such as a disk type. The planner does not read them."""

    @property
    def hardware(self) -> tuple[object, ...]:
        """What no cloud changes in place. A pool keeps its id between offers that agree on this."""
        return self.name, self.layout, self.capacity, self.reservation, self.gpu_direct

    @property
    def carving(self) -> tuple[object, ...]:
        """What tells apart the offers of one `hardware`."""
        return self.slots, self.sharing, self.clients


class Market(Protocol):
    """One target's offers, at catalog prices under the user's `prices`."""

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        """What this target can never do for the workload, by name. Places are relative to the workload."""
        ...

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        """Every offer that a cheapest plan for these workloads could use, and for a workload that fits
        none, the nearest ones. None of the workloads has refusals, and their order does not matter."""
        ...

    def price(self, offer: Offer) -> Price | None:
        """Today's price of a deployed offer."""
        ...

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        """What the user should know of this placement, such as a need met by something stronger."""
        ...
