"""GPU models and their MIG geometry."""

import re
from fractions import Fraction
from typing import Annotated, ClassVar

from pydantic import Field

from pulumi_accelerators.catalog.entry import Entry
from pulumi_accelerators.intent.model import Count, Many, Model
from pulumi_accelerators.intent.quantities import GB, Bytes
from pulumi_accelerators.intent.workload import Lower

Positive = Annotated[Count, Field(ge=1)]


def estimate_usable(nominal: int) -> int:
    """Estimates usable GPU memory where none has been reported.

    It is 93% of nominal, just below the worst measured ratio, which is 93.75% on a T4.
    """
    return nominal * 93 // 100


class MigProfile(Model):
    compute_slices: Positive
    memory_slices: Positive
    max_count: Positive = Field(description="The most of these on one GPU.")
    starts: Many[Count] = Field(description="The memory slices at which it may start.")
    usable_memory: Bytes | None = Field(None, description="The lowest figure reported.")


class Gpu(Entry):
    table: ClassVar[str] = "gpus"

    memory: Bytes = Field(description="Nominal memory.")
    usable_memory: Bytes | None = Field(None, description="What the driver reports.")
    aliases: Many[str] = Field((), description="Other spellings. Several GPUs may share one.")
    mig: dict[Annotated[Lower, Field(pattern=r"^\d+g\.\d+gb")], MigProfile] = Field(
        {}, description="MIG profiles by name."
    )

    @property
    def usable(self) -> int:
        return self.usable_memory or estimate_usable(self.memory)

    @property
    def compute_slices(self) -> int:
        return max((profile.compute_slices for profile in self.mig.values()), default=0)

    @property
    def memory_slices(self) -> int:
        return max((profile.memory_slices for profile in self.mig.values()), default=0)

    def slice_memory(self, profile: str) -> int:
        """The usable bytes of one MIG slice, as reported or else estimated from the name of its profile."""
        named = int(re.findall(r"(\d+)gb", profile)[0]) * GB
        return self.mig[profile].usable_memory or estimate_usable(named)

    def slice_share(self, profile: str) -> Fraction:
        """One MIG slice's share of the GPU's compute."""
        return Fraction(self.mig[profile].compute_slices, self.compute_slices)
