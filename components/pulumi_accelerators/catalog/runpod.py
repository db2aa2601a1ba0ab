"""The pods that RunPod sells."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.gpus import Positive
from pulumi_accelerators.intent.model import Count
from pulumi_accelerators.intent.quantities import Bytes
from pulumi_accelerators.intent.workload import Lower, Profile, Word

# From the CPU types page of RunPod's documents, by the start of a flavour's name. The API does not list it.
_DISK_GB_PER_VCPU = {"cpu3": 10, "cpu5c": 15}


def max_disk_gb(flavor: str, vcpus: int) -> int | None:
    """The largest container disk that RunPod gives a CPU pod. None if that is not known for the flavour."""
    return next((gb * vcpus for start, gb in _DISK_GB_PER_VCPU.items() if flavor.startswith(start)), None)


def safe_disk_gb(flavor: str, vcpus: int) -> int:
    """Like `max_disk_gb`, but a flavour whose limit is not known gets the lowest that any has."""
    return max_disk_gb(flavor, vcpus) or min(_DISK_GB_PER_VCPU.values()) * vcpus


class RunPodType(Entry):
    """A GPU type under its exact RunPod id, priced per GPU, or one size of a CPU flavour, as `cpu3c-2-4`."""

    table: ClassVar[str] = "runpod"

    price: Price | None = Field(None, description="On Secure Cloud.")
    community_price: Price | None = None
    max_count: Count | None = Field(None, description="The most in one pod on Secure Cloud. 0: not sold.")
    community_max_count: Count | None = None
    gpu: Lower | None = Field(None, description="A row of `gpus`.")
    partition: Profile | None = Field(None, description="The MIG profile, for a type that is one slice.")
    cuda: bool = Field(True, description="A GPU that does not run CUDA is used only where it is pinned.")
    flavor: Word | None = Field(None, description="The CPU flavour as the API spells it.")
    vcpus: Positive | None = None
    memory: Bytes | None = Field(None, description="Of a CPU pod.")

    @model_validator(mode="after")
    def _is_gpu_or_cpu(self) -> Self:
        cpu = (self.flavor, self.vcpus, self.memory)
        if any(cpu) if self.gpu else not all(cpu):
            raise ValueError("should have either gpu, or all of flavor, vcpus and memory")
        if self.vcpus and (self.vcpus < 2 or self.vcpus.bit_count() > 1):
            raise ValueError(f"RunPod takes 2, 4, 8, 16, … vcpus, and not {self.vcpus}")
        return self
