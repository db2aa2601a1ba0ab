"""The machines that GKE sells."""

import re
from fractions import Fraction
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.gpus import Positive
from pulumi_accelerators.intent.model import Count, Many, Text
from pulumi_accelerators.intent.quantities import Bytes, Share
from pulumi_accelerators.intent.workload import Lower


def _version(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+(\.\d+(-gke\.\d+)?)?", text):
        raise ValueError(f"{text!r} is not a GKE version. Write one such as 1.34.5-gke.1153000")
    return text


Version = Annotated[Text, AfterValidator(_version)]


class GkeMachine(Entry):
    """A machine type with its GPUs. N1 takes several, so its rows are named like `n1-standard-4+1xt4`."""

    table: ClassVar[str] = "gke"
    has_regions: ClassVar[bool] = True

    machine_type: Lower
    vcpus: Positive
    memory: Bytes
    price: Price | None = None
    gpu: Lower | None = Field(None, description="A row of `gpus`.")
    accelerator_type: Lower | None = Field(None, description="The GPU as the API spells it.")
    gpu_count: Count = 0
    gpu_fraction: Share = Field(
        Fraction(1), description="Below 1 for a vGPU, which cannot be divided further."
    )
    partitions: Many[Lower] = Field((), description="The `gpuPartitionSize` values that GKE takes.")
    capacity: Many[Literal["on-demand", "reservation", "spot", "flex-start"]] = (
        "on-demand",
        "reservation",
        "spot",
        "flex-start",
    )
    boot_disk: Lower = Field("pd-balanced", description="The boot disk that its pools get by default.")
    boot_disks: Many[Lower] = Field((), description="What it can boot from, besides `boot_disk`.")
    min_versions: Many[Version] = Field(
        (), description="The first GKE version that runs it, and the first patch of any later minor version."
    )
    driver: Literal["default", "latest"] = Field("default", description="The GPU driver to install.")
    local_ssds: Count = Field(0, description="Local SSDs that come with the machine.")
    gpu_direct: Literal["TCPX", "TCPXO", "RDMA"] | None = None
    node_networks: Count | None = Field(None, description="Additional node networks that GPUDirect needs.")
    arm: bool = False
    max_nodes: Positive = Field(1000, description="Per pool and zone.")
    unsupported: str | None = Field(None, description="Why no pool of it is planned.")
