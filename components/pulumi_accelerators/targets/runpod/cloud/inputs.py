"""A pod's inputs and outputs, and what each edit does to one that is running."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import Count, Many, Text
from pulumi_accelerators.intent.workload import ComputeType, Word
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import REPLACES, SECRET, STABLE, Properties, fields_of
from pulumi_accelerators.targets.runpod.fields import (
    Cloud,
    CudaVersion,
    CudaVersions,
    DataCenters,
    Image,
    MountPath,
    Ports,
)

SSH_KEYS = "PUBLIC_KEY"
"""What `start_ssh` makes RunPod add to the env."""

_ONLY_FOR = {
    ComputeType.GPU: (
        "gpu_type",
        "gpu_count",
        "min_cuda_version",
        "allowed_cuda_versions",
        "min_vcpus_per_gpu",
        "min_memory_gb_per_gpu",
    ),
    ComputeType.CPU: ("cpu_flavor", "vcpus"),
}
_RESETTING = ("image", "entrypoint", "command", "env", "ports", "disk_gb", "registry", "volume_path")


def _power_of_two(vcpus: int) -> int:
    if vcpus < 2 or vcpus.bit_count() > 1:
        raise ValueError(
            f"RunPod takes 2, 4, 8, 16, …, and not {vcpus}. Write {1 << max(vcpus, 1).bit_length()}"
        )
    return vcpus


Positive = Annotated[Count, Field(ge=1)]
Words = Annotated[tuple[Text, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]


class PodInputs(Properties):
    compute_type: Annotated[ComputeType, REPLACES] = Field(
        ComputeType.default(), description="Decides whether the GPU or the CPU properties count."
    )
    gpu_type: Annotated[Word | None, REPLACES] = Field(None, description="RunPod's exact id of a GPU type.")
    gpu_count: Annotated[Positive, REPLACES] = Field(1, description="GPUs in the pod.")
    min_cuda_version: Annotated[CudaVersion | None, REPLACES] = Field(
        None, description="The oldest CUDA that the host may have."
    )
    allowed_cuda_versions: Annotated[CudaVersions, REPLACES] = Field(
        (), description="The host has exactly one of these."
    )
    min_vcpus_per_gpu: Annotated[Positive | None, REPLACES] = Field(None, description="Of the host.")
    min_memory_gb_per_gpu: Annotated[Positive | None, REPLACES] = Field(
        None, description="Of the host's RAM."
    )
    cpu_flavor: Annotated[Word | None, REPLACES] = Field(None, description="A CPU flavour, such as cpu3c.")
    vcpus: Annotated[Count, AfterValidator(_power_of_two), REPLACES] = Field(
        2, description="Of a CPU pod: a power of two. Its RAM follows from the flavour."
    )
    fallback_types: Many[Word] = Field(
        (), description="GPU types or CPU flavours to try in turn when there is no capacity. Read at create."
    )
    unfit_types: Many[Word] = Field((), description="A pod that once fell back to one of these is replaced.")
    cloud: Annotated[Cloud, REPLACES] = Field(Cloud.SECURE, description="The tier: secure or community.")
    data_centers: Annotated[DataCenters, REPLACES] = Field((), description="Where the pod may run.")
    image: Image = Field(description="The container's image.")
    entrypoint: Words = Field((), description="In place of the image's ENTRYPOINT.")
    command: Words = Field((), description="In place of the image's CMD.")
    env: Annotated[dict[str, Text], SECRET] = Field({}, description="Environment variables.", repr=False)
    ports: Ports = Field((), description="Such as 8000/http or 22/tcp. All are open to the internet.")
    disk_gb: Positive = Field(20, description="The container disk, which every reset wipes.")
    registry: Word | None = Field(None, description="The id of RunPod's login to a private registry.")
    network_volume: Annotated[Word | None, REPLACES] = Field(None, description="A network volume's id.")
    volume_path: MountPath = Field("/workspace", description="Where the network volume is mounted.")
    start_ssh: Annotated[bool, REPLACES] = Field(False, description="Gives the pod the account's SSH keys.")
    running: bool = Field(True, description="False stops the pod, which frees its GPUs for others.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse(Problem((field,), message) for field, message in self._contradictions())
        return self

    def _contradictions(self) -> Iterator[tuple[str, str]]:
        if not self.wanted_type:
            field, example = ("gpu_type", "NVIDIA L4") if self.on_gpus else ("cpu_flavor", "cpu3c")
            yield field, f"is required when compute_type is {self.compute_type}. Write one such as {example}"
        if self.on_gpus and self.min_cuda_version and self.allowed_cuda_versions:
            yield "min_cuda_version", "RunPod takes this or allowed_cuda_versions. Keep one"
        if self.network_volume and self.cloud is Cloud.COMMUNITY:
            yield "network_volume", "only Secure Cloud has network volumes. Write cloud: secure"
        if both := sorted(set(self.candidates) & set(self.unfit_types)):
            yield "unfit_types", f"{both[0]} is also a type to create the pod with. Keep it in one place"

    @property
    def on_gpus(self) -> bool:
        return self.compute_type is ComputeType.GPU

    @property
    def wanted_type(self) -> str:
        return (self.gpu_type if self.on_gpus else self.cpu_flavor) or ""

    @property
    def candidates(self) -> list[str]:
        return list(dict.fromkeys((self.wanted_type, *self.fallback_types)))

    @property
    def idle_fields(self) -> tuple[str, ...]:
        """The properties that do not count for this pod."""
        other = _ONLY_FOR[ComputeType.CPU if self.on_gpus else ComputeType.GPU]
        return other if self.network_volume else (*other, "volume_path")


class PodOutputs(Properties):
    pod_name: str = Field(description="The name in RunPod's console.")
    obtained_type: Annotated[str, STABLE] = Field(description="The GPU type or CPU flavour that it runs on.")
    status: str = Field(description="RUNNING, EXITED, and so on.")
    hourly_cost: float = Field(description="USD an hour that RunPod charges. 0 while it is stopped.")
    urls: dict[str, str] = Field({}, description="The public address of each HTTP port, by port number.")
    tcp_addresses: dict[str, str] = Field(
        {}, description="host:port for each TCP port. A reset changes them."
    )
    ssh_command: str | None = Field(None, description="With start_ssh: how to log in.")
    data_center: str | None = Field(None, description="Where it runs.")
    cuda_version: str | None = Field(None, description="The host's CUDA version.")
    host_vcpus: int | None = Field(None, description="The vCPUs that it got, if RunPod says.")
    host_memory_gb: float | None = Field(None, description="The RAM that it got, if RunPod says.")


def _name(change: PropertyChange) -> str | None:
    known = fields_of(PodInputs).get(change.path[0])
    return known[0] if known else None


def reviewed(
    old: PodInputs, new: PodInputs, has: PodOutputs | None, changes: Sequence[PropertyChange]
) -> list[PropertyChange]:
    """RunPod reads a pod's constraints once, to place it. New ones replace it only if its host fails them."""
    met = {"fallback_types", "unfit_types", *new.idle_fields, *_still_met(old, new, has)}
    found = [change for change in changes if _name(change) not in met]
    if new.start_ssh and SSH_KEYS in old.env.keys() - new.env.keys():
        # An imported pod shows that it was started so only by having the keys.
        found = [change for change in found if change.path not in (("startSsh",), ("env", SSH_KEYS))]
    if has and has.obtained_type == new.wanted_type:
        found = [replace(c, replaces=False) if _name(c) in ("gpu_type", "cpu_flavor") else c for c in found]
    if has and has.obtained_type in new.unfit_types:
        found.append(PropertyChange(("unfitTypes",), replaces=True))
    return found


def _still_met(old: PodInputs, new: PodInputs, has: PodOutputs | None) -> Iterator[str]:
    """Judged by the host where RunPod has described it, and else by the constraints that placed the pod."""
    places = {has.data_center} if has and has.data_center else set(old.data_centers)
    if not new.data_centers or (places and places <= set(new.data_centers)):
        yield "data_centers"

    cudas = {has.cuda_version} if has and has.cuda_version else set(old.allowed_cuda_versions)
    oldest = min(map(_numbers, cudas), default=_numbers(old.min_cuda_version))
    if oldest >= _numbers(new.min_cuda_version):
        yield "min_cuda_version"
    if not new.allowed_cuda_versions or (cudas and cudas <= set(new.allowed_cuda_versions)):
        yield "allowed_cuda_versions"

    vcpus, memory = (has.host_vcpus, has.host_memory_gb) if has else (None, None)
    for field, total in (("min_vcpus_per_gpu", vcpus), ("min_memory_gb_per_gpu", memory)):
        if max(getattr(old, field) or 0, (total or 0) / old.gpu_count) >= (getattr(new, field) or 0):
            yield field


def _numbers(version: str | None) -> tuple[int, ...]:
    return tuple(int(part) for part in (version or "0").split(".") if part.isdecimal())


def losses(old: PodInputs, new: PodInputs | None, changes: Sequence[PropertyChange]) -> list[str]:
    kept = ". Its network volume is kept" if old.network_volume else ""
    if new is None:
        return [f"deleting the pod loses its disk{kept}"]
    if causes := sorted({name for change in changes if change.replaces and (name := _name(change))}):
        return [f"changing {', '.join(causes)} replaces the pod, and its disk is lost{kept}"]
    if old.running and not new.running:
        return [f"changing running stops the pod, and its container disk is wiped{kept}"]
    causes = sorted({name for change in changes if (name := _name(change)) in _RESETTING and name})
    if causes and old.running:
        return [f"changing {', '.join(causes)} resets the pod, and its container disk is wiped{kept}"]
    return []
