"""What a workload asks of a slot, and the digest by which a plan tells an edited workload from the rest."""

import hashlib
import json
from fractions import Fraction
from typing import NamedTuple, Self

from pulumi_accelerators.intent.workload import Workload


class Need(NamedTuple):
    """The fields of a workload that decide which slots will do.

    The defaults are part of the stored format, since a digest leaves them out. They must never change.
    """

    compute_type: str = "gpu"
    capacity: str = "on-demand"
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

    @classmethod
    def of(cls, workload: Workload) -> Self:
        w = workload.effective()
        pin = w.pin
        return cls(
            w.compute_type.value,
            w.capacity.value,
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
        )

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
