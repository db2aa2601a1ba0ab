"""What a target can sell. An offer is a shape, which says what is bought, on terms, which say how."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import BaseModel, ConfigDict

from pulumi_accelerators.catalog.entry import Price
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.quantities import Share
from pulumi_accelerators.intent.workload import Capacity, Isolation, Sharing

UNLIMITED = 2**53
"""An amount that meets any need, such as the host memory of a pod whose request states what it needs."""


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


class Details(BaseModel):
    """What only one target knows about a shape, such as its boot disk. Each target has a subclass.

    Details are stored with the plan, without the fields that have their defaults. So a field may be added,
    but no field's name or default may change without a new format.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def of(cls, offer: "Offer") -> Self:
        details = offer.shape.details
        if not isinstance(details, cls):
            raise TypeError(f"{offer.shape.name} has {type(details).__name__}, and not {cls.__name__}")
        return details

    @classmethod
    def from_format_1(cls, traits: Mapping[str, str]) -> tuple[Self, tuple[str, ...]]:
        """The details and the zones of an offer, from the map of strings that format 1 kept them in."""
        return cls.model_validate(traits), ()

    def after_option_edit(self, on_sale: Self) -> Self:
        """The details of a deployed shape once the component's arguments are edited.

        By default they stay, so that a newer catalog never reaches a running pool.
        """
        return self

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """For details that name workloads."""
        return self


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A machine carved one way, with its slots. It holds all that a target needs for its requests."""

    name: str
    """The catalog's row, which is also its key in `prices`."""
    machine: str
    """The machine type as the cloud spells it. `pin.machine` matches this or `name`, in any letter case."""
    slots: tuple[Slot, ...]
    details: Details = field(hash=False)
    gpu: str | None = None
    """A row of the catalog's `gpus`."""
    gpu_count: int = 0
    layout: tuple[str, ...] = ()
    """The MIG profiles on every GPU, sorted, with repeats."""
    sharing: Sharing | None = None
    clients: int | None = None
    gpu_direct: bool = False
    exclusive: bool = False
    """True if a pool of this shape holds one workload only. Such a shape has one slot."""
    pinned_only: bool = False
    """True if it is only for workloads whose pin names its machine, partition or layout."""
    tenant: str | None = None
    """The `Need.tenant` of the workloads that a pool of it takes."""

    def slot(self, partition: str | None) -> Slot:
        return next(slot for slot in self.slots if slot.partition == partition)

    def hardware_of(self, slot: Slot) -> Hardware | None:
        """None for a slot with no GPU, or with one that others use too, where no speed is known."""
        if self.gpu is None or self.sharing or not (slot.gpus or slot.partition):
            return None
        return Hardware(self.gpu, slot.partition, slot.gpus)

    @property
    def carving(self) -> tuple[object, ...]:
        """How the machine is divided. This tells apart the offers of one `Offer.hardware`."""
        return self.slots, self.sharing, self.clients

    def shares_gpus_like(self, other: "Shape") -> bool:
        """False if the cloud must recreate a pool's machines to take them from one shape to the other."""
        return (self.sharing, self.clients) == (other.sharing, other.clients)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How a shape is bought."""

    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    zones: tuple[str, ...] = ()
    """The zones that a pool spans. Empty where the component's arguments name its one zone."""
    price: Price | None = None
    max_machines: int | None = None
    """The most machines that one pool may have."""
    any_zone: bool = False
    """True if each machine goes to whichever of `zones` has stock."""
    listed: bool = True
    """False if the region is not known to sell it. It is then only for workloads that pin its machine."""

    @property
    def bought_as(self) -> Capacity:
        """The capacity type as a workload names it. `capacity` itself is on-demand for a reservation."""
        return Capacity.RESERVED if self.reservation else self.capacity

    @property
    def machine_step(self) -> int:
        """A pool's size is a multiple of this, where it must have as many machines in each zone."""
        return 1 if self.any_zone or self.capacity is Capacity.FLEX_START else max(len(self.zones), 1)

    def pool_size(self, count: int, max_count: int) -> tuple[int, int]:
        """The fewest and the most machines that really run when a plan needs so many."""
        if max_count > count:
            return count, max_count
        rounded = -(-count // self.machine_step) * self.machine_step
        return rounded, rounded


@dataclass(frozen=True)
class Offer:
    shape: Shape
    terms: Terms

    @property
    def hardware(self) -> tuple[object, ...]:
        """What no cloud changes in place. A pool can keep its id only between offers that agree on this."""
        shape, terms = self.shape, self.terms
        tenant = (shape.tenant,) if shape.tenant else ()
        return shape.name, shape.layout, terms.capacity, terms.reservation, shape.gpu_direct, *tenant

    def for_tenant(self, tenant: str | None) -> "Offer":
        return Offer(replace(self.shape, tenant=tenant), self.terms)

    def priced(self, price: Price | None) -> "Offer":
        return Offer(self.shape, replace(self.terms, price=price))
