"""What a workload asks of a slot, and the digest by which a plan tells an edited workload from the rest."""

import functools
import hashlib
import json
from fractions import Fraction
from typing import NamedTuple, Self

from pulumi_accelerators.intent.workload import Capacity, Workload


class Need(NamedTuple):
    """The fields of a workload that decide which slots will do.

    The defaults are part of the stored format, since a digest leaves them out. They must never change.
    """

    compute_type: str = "gpu"
    capacity: str = "on-demand"
    """The capacity types as they were stated, with commas between them."""
    reservation: str | None = None
    gpu_direct: bool = False
    machine: str | None = None
    layout: tuple[str, ...] | None = None
    partition: str | None = None
    sharing: str | None = None
    clients: int | None = None
    accelerators: tuple[str, ...] = ()
    isolation: int = 2
    gpus: int = 0
    gpu_share: Fraction | int = 0
    gpu_memory: int = 0
    memory: int = 2**31
    millicpus: int = 1000
    tenant: str | None = None
    """The key of its `Tenant`, if `per_workload` sets its pools apart."""
    min_capability: float | None = None
    max_capability: float | None = None
    sized_by: str | None = None
    """Its model, and the hardware that it has measured, as text."""

    @classmethod
    def of(cls, workload: Workload, tenant: str | None = None) -> Self:
        w = workload.effective()
        pin = w.pin
        return cls(
            w.compute_type.value,
            ",".join(w.capacity) if isinstance(w.capacity, tuple) else w.capacity.value,
            w.reservation,
            w.gpu_direct,
            pin.machine and pin.machine.lower(),
            pin.layout,
            pin.partition,
            pin.sharing and pin.sharing.value,
            pin.clients,
            w.accelerators,
            w.isolation.strength,
            w.whole_gpus,
            w.gpu_share or 0,
            w.gpu_memory or 0,
            w.memory,
            w.millicpus,
            tenant,
            w.min_compute_capability,
            w.max_compute_capability,
            _sized_by(w) if w.is_sized else None,
        )

    @property
    def capacities(self) -> tuple[Capacity, ...]:
        return _capacities(self.capacity, bool(self.reservation))

    @property
    def first_choice(self) -> Capacity | None:
        """The first capacity type, where there are several."""
        return self.capacities[0] if len(self.capacities) > 1 else None

    @property
    def has_other_terms(self) -> bool:
        """Whether it allows several capacity types, or any reservation."""
        return len(self.capacities) > 1 or (self.capacity == Capacity.RESERVED and not self.reservation)

    def rank(self, capacity: Capacity) -> int:
        """The type's place in the order of preference, from 0."""
        return self.capacities.index(capacity) if capacity in self.capacities else 0

    @property
    def terms(self) -> tuple[tuple[Capacity, ...], str | None]:
        return self.capacities, self.reservation

    @property
    def pins_hardware(self) -> bool:
        return bool(self.machine or self.partition or self.layout)

    def stated(self) -> dict[str, object]:
        """The fields that differ from their defaults, by name."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}

    def digest(self) -> str:
        """Covers only the stated fields, so adding a field to this class changes no stored digest."""
        return hashlib.sha256(json.dumps(self.stated(), sort_keys=True, default=str).encode()).hexdigest()[
            :10
        ]


def _sized_by(workload: Workload) -> str:
    model = workload.model and workload.model.model_dump(mode="json", exclude_defaults=True)
    measured = sorted(workload.throughput) if isinstance(workload.throughput, dict) else []
    return json.dumps([model, measured], sort_keys=True)


@functools.cache
def _capacities(stated: str, names_reservation: bool) -> tuple[Capacity, ...]:
    if names_reservation and stated == Capacity.ON_DEMAND:
        return (Capacity.RESERVED,)
    return tuple(map(Capacity, stated.split(",")))
