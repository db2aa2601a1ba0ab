"""GPU models, their speed and their MIG geometry."""

import re
from fractions import Fraction
from typing import Annotated, ClassVar

from pydantic import Field

from pulumi_accelerators.catalog.entry import Entry
from pulumi_accelerators.intent.model import Count, Keyword, Many, Model
from pulumi_accelerators.intent.quantities import GB, Bytes
from pulumi_accelerators.intent.workload import Lower

Positive = Annotated[Count, Field(ge=1)]
AboveZero = Annotated[float, Field(gt=0)]


def estimate_usable(nominal: int) -> int:
    """Estimates usable GPU memory where none has been reported.

    It is 93% of nominal, which is below every ratio that has been measured on a whole GPU.
    """
    return nominal * 93 // 100


class Link(Keyword):
    """What joins the GPUs of one machine. PCIe has 16 lanes unless its name says otherwise."""

    PCIE3 = "pcie3"
    PCIE4_X8 = "pcie4-x8"
    PCIE4 = "pcie4"
    PCIE5 = "pcie5"
    NVLINK2 = "nvlink2"
    NVLINK3 = "nvlink3"
    NVLINK4 = "nvlink4"
    NVLINK5 = "nvlink5"

    @property
    def is_nvlink(self) -> bool:
        return self.startswith("nvlink")

    @property
    def bandwidth(self) -> int:
        """Bytes a second, in each direction."""
        return _LINK_GIGABYTES[self] * GB


_LINK_GIGABYTES = {
    Link.PCIE3: 16,
    Link.PCIE4_X8: 16,
    Link.PCIE4: 32,
    Link.PCIE5: 64,
    Link.NVLINK2: 150,
    Link.NVLINK3: 300,
    Link.NVLINK4: 450,
    Link.NVLINK5: 900,
}


class MigProfile(Model):
    compute_slices: Positive
    memory_slices: Positive
    multiprocessors: Positive | None = None
    max_count: Positive = Field(description="The most of these on one GPU.")
    starts: Many[Count] = Field(description="The memory slices at which it may start.")
    usable_memory: Bytes | None = Field(None, description="The lowest figure reported.")


class Gpu(Entry):
    table: ClassVar[str] = "gpus"

    memory: Bytes = Field(description="Nominal memory.")
    usable_memory: Bytes | None = Field(None, description="What the driver reports.")
    aliases: Many[str] = Field((), description="Other spellings. Several GPUs may share one.")
    variant_of: Lower | None = Field(
        None,
        description="A row whose name and aliases cover this one too, and whose fields are its defaults.",
    )
    exact_aliases: Many[str] = Field((), description="Spellings that do not cover its variants.")
    compute_capability: AboveZero | None = Field(None, description="CUDA's, such as 8.9.")
    bandwidth: Bytes | None = Field(None, description="Of its memory, in one second.")
    fp16_tflops: AboveZero | None = Field(None, description="Of its tensor cores, without sparsity.")
    fp8_tflops: AboveZero | None = None
    multiprocessors: Positive | None = Field(None, description="Its streaming multiprocessors (SMs).")
    watts: AboveZero | None = Field(None, description="Its power limit.")
    link: Link | None = None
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

    def slice_arithmetic(self, profile: str) -> float:
        """One MIG slice's part of the GPU's TFLOPS: by multiprocessors if they are known, else by slices."""
        own = self.mig[profile].multiprocessors
        if own and self.multiprocessors:
            return min(own / self.multiprocessors, 1)
        return float(self.slice_share(profile))

    def slice_bandwidth(self, profile: str) -> float:
        """One MIG slice's part of the GPU's memory bandwidth."""
        return self.mig[profile].memory_slices / self.memory_slices
