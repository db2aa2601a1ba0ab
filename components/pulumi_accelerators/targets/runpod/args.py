"""The arguments of `RunPodPods`, which are also the `runpod` section of an intent file."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.model import Count, Input, Model
from pulumi_accelerators.intent.quantities import Bytes
from pulumi_accelerators.intent.supply import Supply
from pulumi_accelerators.intent.workload import ComputeType, Word, Workload
from pulumi_accelerators.targets.runpod.fields import (
    Cloud,
    CudaVersion,
    CudaVersions,
    DataCenters,
    MountPath,
    whole_gb,
)
from pulumi_accelerators.targets.runpod.planning.disks import USUAL_CPU_DISK_GB, tenant_with

PLANNING = ("cloud",)


class PodOptions(Model):
    """RunPod's options for a workload's pods, apart from the container."""

    disk: Bytes | None = Field(None, description="The container disk: 50GB with GPUs and 20GB without.")
    network_volume: Input[Word] | None = Field(None, description="The id of a network volume to mount.")
    volume_path: MountPath | None = Field(None, description="Where it is mounted: /workspace by default.")
    data_centers: Input[DataCenters] | None = Field(None, description="Where pods may run, such as EU-RO-1.")
    min_cuda_version: CudaVersion | None = Field(None, description="The oldest CUDA that the host may have.")
    allowed_cuda_versions: CudaVersions | None = Field(None, description="The host has exactly one of these.")
    registry: Input[Word] | None = Field(None, description="The id of RunPod's login to a private registry.")
    start_ssh: bool | None = Field(None, description="Gives pods the account's SSH keys.")
    running: bool | None = Field(None, description="False stops the pods, and true starts them again.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            disk: str | None = None,
            network_volume: Input[str] | None = None,
            volume_path: str | None = None,
            data_centers: Input[Sequence[str]] | None = None,
            min_cuda_version: str | None = None,
            allowed_cuda_versions: Sequence[str] | None = None,
            registry: Input[str] | None = None,
            start_ssh: bool | None = None,
            running: bool | None = None,
        ) -> None: ...


class RunPodArgs(PodOptions, PurchaseArgs):
    """Where the pods run, and the options that apply to every workload's pods."""

    cloud: Cloud = Field(Cloud.SECURE, description="The tier. Each has its own types and prices.")
    max_fallbacks: Annotated[Count, Field(ge=0)] | None = Field(
        None, description="How many other types to try when the planned one has no capacity. All by default."
    )
    per_workload: dict[str, PodOptions] = Field({}, description="Options that differ, by workload.")

    def supply_for(self, workloads: Mapping[str, Workload]) -> Supply:
        on_cpus = (name for name, each in workloads.items() if each.compute_type is ComputeType.CPU)
        disks = {name: whole_gb(self.options(name).disk or 0) for name in on_cpus}
        return Supply(tenants={name: tenant_with(gb) for name, gb in disks.items() if gb > USUAL_CPU_DISK_GB})

    def options(self, workload: str) -> PodOptions:
        own = self.per_workload.get(workload)
        chosen = {name: getattr(self, name) for name in PodOptions.model_fields}
        if own is not None:
            # RunPod takes one CUDA constraint, so a workload's own replaces either kind.
            if own.model_fields_set & set(CUDA_OPTIONS):
                chosen |= dict.fromkeys(CUDA_OPTIONS)
            chosen |= {name: getattr(own, name) for name in own.model_fields_set}
        return PodOptions.model_construct(**chosen)


CUDA_OPTIONS = ("min_cuda_version", "allowed_cuda_versions")
