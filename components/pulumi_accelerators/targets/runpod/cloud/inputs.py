"""A pod's inputs and outputs, and what each edit does to one that is running."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import Count, Many, Text
from pulumi_accelerators.intent.workload import ComputeType, Replicas, Word
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import REPLACES, SECRET, STABLE, Properties, fields_of
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.runpod.fields import (
    Cloud,
    CudaVersion,
    CudaVersions,
    DataCenters,
    Image,
    MountPath,
    Ports,
    version_key,
)

SSH_KEYS = "PUBLIC_KEY"
"""The environment variable that RunPod adds to a pod with `start_ssh`."""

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
_NEVER_A_CHANGE = ("fallback_types", "unfit_types", "replica_set", "replicas")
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
    min_vcpus_per_gpu: Annotated[Positive | None, REPLACES] = Field(
        None, description="The fewest vCPUs that the host may give for each GPU."
    )
    min_memory_gb_per_gpu: Annotated[Positive | None, REPLACES] = Field(
        None, description="The least RAM that the host may give for each GPU, in GB."
    )
    cpu_flavor: Annotated[Word | None, REPLACES] = Field(None, description="A CPU flavour, such as cpu3c.")
    vcpus: Annotated[Count, AfterValidator(_power_of_two), REPLACES] = Field(
        2, description="A CPU pod's vCPUs: a power of two. Its RAM follows from the flavour."
    )
    fallback_types: Many[Word] = Field(
        (), description="GPU types or CPU flavours to try in turn when there is no capacity. Read at create."
    )
    unfit_types: Many[Word] = Field((), description="A pod that once fell back to one of these is replaced.")
    cloud: Annotated[Cloud, REPLACES] = Field(Cloud.SECURE, description="The tier: secure or community.")
    data_centers: Annotated[DataCenters, REPLACES] = Field((), description="Where the pod may run.")
    image: Image = Field(description="The container's image.")
    entrypoint: Words = Field((), description="Replaces the image's ENTRYPOINT.")
    command: Words = Field((), description="Replaces the image's CMD.")
    env: Annotated[dict[str, Text], SECRET] = Field({}, description="Environment variables.", repr=False)
    ports: Ports = Field((), description="Such as 8000/http or 22/tcp. All are open to the internet.")
    disk_gb: Positive = Field(20, description="The container disk, which every reset wipes.")
    registry: Word | None = Field(None, description="The id of RunPod's login to a private registry.")
    network_volume: Annotated[Word | None, REPLACES] = Field(None, description="A network volume's id.")
    volume_path: MountPath = Field("/workspace", description="Where the network volume is mounted.")
    start_ssh: Annotated[bool, REPLACES] = Field(False, description="Gives the pod the account's SSH keys.")
    running: bool = Field(True, description="False stops the pod, which frees its GPUs for others.")
    replica_set: Annotated[str, Field(min_length=1)] | None = Field(
        None,
        description="Pods named after it, with -0, -1 and so on, take turns to reset. It is never a diff.",
    )
    replicas: Annotated[Replicas, Field(ge=1)] | None = Field(
        None, description="The number of pods in replica_set. It is never a diff."
    )
    returned_in: Count | None = Field(
        None, description="Set by RunPodPods when a workload comes back, so that an update checks the pod."
    )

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
        if self.replica_set and not self.replicas:
            yield "replicas", "is required with replica_set. Write the number of pods in the set"
        if self.replicas and not self.replica_set:
            yield "replica_set", "is required with replicas, which makes no pods. Write the set's name"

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
    def unused_fields(self) -> tuple[str, ...]:
        """The properties that are not sent for this pod, such as the CPU ones of a GPU pod."""
        other = _ONLY_FOR[ComputeType.CPU if self.on_gpus else ComputeType.GPU]
        return other if self.network_volume else (*other, "volume_path")


class PodOutputs(Properties):
    pod_name: str = Field(description="The name in RunPod's console.")
    obtained_type: Annotated[str, STABLE] = Field(description="The GPU type or CPU flavour that it runs on.")
    requested_type: str | None = Field(None, description="The type that was first choice when it was made.")
    status: str = Field(description="RUNNING, EXITED, and so on.")
    hourly_cost: float = Field(description="USD an hour that RunPod charges. 0 while it is stopped.")
    urls: dict[str, str] = Field({}, description="The public address of each HTTP port, by port number.")
    tcp_addresses: dict[str, str] = Field(
        {}, description="host:port for each TCP port. A reset changes them."
    )
    ssh_command: str | None = Field(
        None, description="With start_ssh: how to log in. Absent while it is stopped."
    )
    data_center: str | None = Field(None, description="Where it runs.")
    cuda_version: str | None = Field(None, description="The host's CUDA version.")
    host_vcpus: float | None = Field(None, description="The vCPUs that it got, if RunPod says.")
    host_memory_gb: float | None = Field(None, description="The RAM that it got, if RunPod says.")


def _name(change: PropertyChange) -> str | None:
    known = fields_of(PodInputs).get(change.path[0])
    return known[0] if known else None


def reviewed(
    old: PodInputs, new: PodInputs, outputs: PodOutputs | None, changes: Sequence[PropertyChange]
) -> list[PropertyChange]:
    """Drops the changes that need no action.

    RunPod reads a pod's constraints once, to place it. New ones replace the pod only if its host fails them.
    """
    ignored = {*_NEVER_A_CHANGE, *new.unused_fields, *_still_met(old, new, outputs)}
    found = [change for change in changes if _name(change) not in ignored]
    if new.start_ssh and SSH_KEYS in old.env.keys() - new.env.keys():
        # RunPod does not return `startSsh`. The keys in an imported pod's env show that it was set.
        found = [change for change in found if change.path not in (("startSsh",), ("env", SSH_KEYS))]
    # A pod that fell back is as good as it was, when its first choice is wanted again.
    if outputs and new.wanted_type in (outputs.obtained_type, outputs.requested_type):
        found = [replace(c, replaces=False) if _name(c) in ("gpu_type", "cpu_flavor") else c for c in found]
    if outputs and outputs.obtained_type in new.unfit_types:
        found.append(PropertyChange(("unfitTypes",), replaces=True))
    return found


def _still_met(old: PodInputs, new: PodInputs, outputs: PodOutputs | None) -> Iterator[str]:
    """The constraints in `new` that the pod's host meets.

    Where RunPod has not described the host, the constraints that placed the pod stand in for it.
    """
    places = {outputs.data_center} if outputs and outputs.data_center else set(old.data_centers)
    if not new.data_centers or (places and places <= set(new.data_centers)):
        yield "data_centers"

    cudas = {outputs.cuda_version} if outputs and outputs.cuda_version else set(old.allowed_cuda_versions)
    oldest = min(map(version_key, cudas), default=version_key(old.min_cuda_version))
    if oldest >= version_key(new.min_cuda_version):
        yield "min_cuda_version"
    if not new.allowed_cuda_versions or (cudas and cudas <= set(new.allowed_cuda_versions)):
        yield "allowed_cuda_versions"

    vcpus, memory = (outputs.host_vcpus, outputs.host_memory_gb) if outputs else (None, None)
    for field, total in (("min_vcpus_per_gpu", vcpus), ("min_memory_gb_per_gpu", memory)):
        if max(getattr(old, field) or 0, (total or 0) / old.gpu_count) >= (getattr(new, field) or 0):
            yield field


def losses(old: PodInputs, new: PodInputs | None, changes: Sequence[PropertyChange]) -> list[Change]:
    """What an edit does to the work on a pod and to its disks. `new` is None for a deletion."""

    def loss(effect: Effect, sentence: str) -> list[Change]:
        return [Change(effect, f"{sentence}. Its network volume is kept" if old.network_volume else sentence)]

    if new is None:
        return loss(Effect.DELETE, "deleting the pod loses its disk")
    if causes := sorted({name for change in changes if change.replaces and (name := _name(change))}):
        return loss(Effect.REPLACE, f"changing {', '.join(causes)} replaces the pod, and its disk is lost")
    if old.running and not new.running:
        return loss(Effect.STOP, "changing running stops the pod, and its container disk is wiped")
    causes = sorted({name for change in changes if (name := _name(change)) in _RESETTING and name})
    if causes and old.running:
        fields = ", ".join(causes)
        return loss(Effect.RESTART, f"changing {fields} resets the pod, and its container disk is wiped")
    return []
