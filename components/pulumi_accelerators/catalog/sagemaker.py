"""The instance types that SageMaker hosts endpoints on."""

from typing import ClassVar, NamedTuple

from pydantic import Field

from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.gpus import Positive
from pulumi_accelerators.intent.model import Count, Many
from pulumi_accelerators.intent.quantities import Bytes
from pulumi_accelerators.intent.workload import Lower


class Driver(NamedTuple):
    """An NVIDIA driver. It runs images of any CUDA release up to the last of its own major version."""

    version: int
    cuda: int
    """The major version of CUDA that it comes with."""


DRIVERS = {
    each.version: each for each in (Driver(470, 11), Driver(535, 12), Driver(550, 12), Driver(580, 13))
}
AMIS = {
    "al2-ami-sagemaker-inference-gpu-2": DRIVERS[535],
    "al2-ami-sagemaker-inference-gpu-2-1": DRIVERS[535],
    "al2-ami-sagemaker-inference-gpu-3-1": DRIVERS[550],
    "al2023-ami-sagemaker-inference-gpu-4-1": DRIVERS[580],
}
"""Each `InferenceAmiVersion` for GPUs, oldest first, as the API's reference describes it."""


class SageMakerInstance(Entry):
    """A row's name is the instance type, as the API spells it."""

    table: ClassVar[str] = "sagemaker"
    has_regions: ClassVar[bool] = True

    vcpus: Positive
    memory: Bytes
    price: Price | None = None
    gpu: Lower | None = Field(None, description="A row of `gpus`.")
    gpu_count: Count = 0
    partition_regions: Many[Lower] = Field((), description="Where an endpoint can partition its GPUs.")
    partitioning_confirmed: bool = Field(True, description="False if AWS names only its family.")
    partition_ami: Lower | None = Field(
        None, description="The `InferenceAmiVersion` to pin, where the default driver cannot carve layouts."
    )
    default_driver: Count | None = Field(None, description="The NVIDIA driver that it has with no AMI named.")
    amis: Many[Lower] = Field((), description="Each `InferenceAmiVersion` that it is known to run.")

    def driver(self, ami: str | None) -> Driver | None:
        """The driver that an endpoint gets with this `InferenceAmiVersion`. None if it is not known."""
        return AMIS.get(ami) if ami else DRIVERS.get(self.default_driver or 0)
