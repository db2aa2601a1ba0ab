"""What a pod's container asks of its hardware: a driver for the image's CUDA, and a size that has its disk.

Neither is stored as an input. They apply when a pod is created, or when its image or disk is edited, so a
release that knows more about them changes no running pod.
"""

from collections.abc import Iterator

from pulumi_accelerators.catalog.runpod import max_disk_gb, safe_disk_gb
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.image_cuda import image_cuda
from pulumi_accelerators.targets.runpod.cloud.inputs import PodInputs, PodOutputs
from pulumi_accelerators.targets.runpod.fields import version_key


def needed_cuda(pod: PodInputs, type_id: str) -> str | None:
    """The CUDA that the image's tag names. None where the pod has no NVIDIA driver."""
    found = image_cuda(pod.image) if pod.on_gpus and not type_id.upper().startswith("AMD") else None
    return f"{found[0]}.{found[1]}" if found else None


def cuda_constraint(pod: PodInputs, type_id: str) -> tuple[str | None, tuple[str, ...]]:
    """The lowest CUDA and the allowed ones to ask for: those stated, narrowed to what the image needs.

    A list in which no version suits the image is kept, since it is the way to overrule the tag.
    """
    needed = needed_cuda(pod, type_id)
    if not pod.allowed_cuda_versions:
        return max(pod.min_cuda_version, needed, key=version_key), ()
    suitable = tuple(each for each in pod.allowed_cuda_versions if version_key(each) >= version_key(needed))
    return None, suitable or pod.allowed_cuda_versions


def has_room_for_disk(pod: PodInputs, type_id: str) -> bool:
    """False only where RunPod is known to refuse the disk."""
    return pod.on_gpus or pod.disk_gb <= (max_disk_gb(type_id, pod.vcpus) or pod.disk_gb)


def disk_problems(pod: PodInputs) -> Iterator[Problem]:
    if not any(has_room_for_disk(pod, type_id) for type_id in pod.candidates):
        yield Problem(("disk_gb",), _too_large(pod))


def cuda_warnings(pod: PodInputs) -> Iterator[str]:
    needed = needed_cuda(pod, pod.wanted_type)
    if pod.allowed_cuda_versions and max(map(version_key, pod.allowed_cuda_versions)) < version_key(needed):
        yield (
            f"the image's tag names CUDA {needed}, and allowed_cuda_versions has only older ones, so its "
            f"container will probably not start. Allow {needed}, or use an image for an older CUDA"
        )


def disk_warnings(pod: PodInputs) -> Iterator[str]:
    if not has_room_for_disk(pod, pod.wanted_type):
        yield f"only fallback types are tried, since disk_gb {_too_large(pod)}"
    elif not pod.on_gpus and pod.disk_gb > (safe := safe_disk_gb(pod.wanted_type, pod.vcpus)):
        yield (
            f"RunPod may refuse disk_gb {pod.disk_gb}: it allows most flavours {safe} with {pod.vcpus} "
            f"vCPUs, and the limit of {pod.wanted_type} is not known. If it does, raise vcpus"
        )


def _too_large(pod: PodInputs) -> str:
    most, vcpus = safe_disk_gb(pod.wanted_type, pod.vcpus), pod.vcpus
    while safe_disk_gb(pod.wanted_type, vcpus) < pod.disk_gb:
        vcpus *= 2
    return (
        f"is {pod.disk_gb}, and RunPod allows at most {most} on {pod.wanted_type} with {pod.vcpus} vCPUs. "
        f"That takes {vcpus} vCPUs: raise vcpus, or a workload's cpus. Or put the data on a network volume"
    )


def outgrown(old: PodInputs, new: PodInputs, outputs: PodOutputs) -> Iterator[tuple[str, str]]:
    """Each edited property, in camelCase, that the pod's hardware cannot take, with the reason."""
    type_id, host = outputs.obtained_type, outputs.cuda_version
    needed = needed_cuda(new, type_id)
    # If the tag names no newer CUDA than before, the host is as suitable as it was.
    had = max(version_key(host), version_key(needed_cuda(old, type_id)))
    if host and version_key(needed) > had and host not in cuda_constraint(new, type_id)[1]:
        yield "image", f"the new image's tag names CUDA {needed}, and the pod's host has {host}"
    if new.disk_gb > old.disk_gb and new.vcpus == old.vcpus and not has_room_for_disk(new, type_id):
        yield (
            "diskGb",
            f"the pod is on {type_id}, where {new.vcpus} vCPUs cannot have {new.disk_gb} GB of disk",
        )
