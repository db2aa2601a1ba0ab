"""Converts a plan to the inputs of each workload's `Pod` resources."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.workload import ComputeType, Container, Workload
from pulumi_accelerators.plan.model import Allocation, Plan
from pulumi_accelerators.plan.sizing import Sizing
from pulumi_accelerators.targets.command_warnings import command_warnings
from pulumi_accelerators.targets.runpod.args import CUDA_OPTIONS, RunPodArgs
from pulumi_accelerators.targets.runpod.fields import whole_gb
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails
from pulumi_accelerators.targets.target import Planned

CONTAINER_FIELDS = ("image", "env", "command", "ports")
USUAL_GPU_DISK_GB = 50


def resource_names(workload: str, allocation: Allocation) -> list[str]:
    """Returns the names of the workload's `Pod` resources.

    The names leave out the pool, so that a move to another pool shows as a replacement with its cause.
    """
    return [f"{workload}-{replica}" for replica in range(allocation.replicas)]


def workloads_with_pods(plan: Plan) -> list[str]:
    return [plan.first_name(name) for name, placement in plan.placements.items() if placement.replicas]


def pod_arguments(planned: Planned[RunPodArgs], name: str) -> dict[str, Any]:
    """Returns the keyword arguments of each of the workload's `Pod` resources.

    Any value that the user gave may be an `Output`.
    """
    workload, offer = planned.workloads[name], planned.plan.offer(planned.plan.placements[name].preferred)
    options, container = planned.args.options(name), workload.container or Container()
    hardware: dict[str, object]
    if workload.compute_type is ComputeType.GPU:
        # A minimum narrows the choice of hosts, so none is sent for the default vCPUs and memory, which every
        # host has.
        vcpus, memory = workload.cpus / offer.shape.gpu_count, workload.memory / offer.shape.gpu_count
        hardware = {
            "gpu_type": offer.shape.machine,
            "gpu_count": offer.shape.gpu_count,
            "min_vcpus_per_gpu": math.ceil(vcpus) if vcpus > 1 else None,
            "min_memory_gb_per_gpu": whole_gb(memory) if memory > Workload().memory else None,
            "disk_gb": _disk_gb(planned.plan.sizings.get(name)),
            **{field: getattr(options, field) for field in CUDA_OPTIONS},
        }
    else:
        hardware = {"cpu_flavor": offer.shape.machine, "vcpus": RunPodDetails.of(offer).vcpus}
    shared = ("network_volume", "volume_path", "data_centers", "registry", "start_ssh", "running")
    arguments = {
        "compute_type": workload.compute_type.value,
        "cloud": RunPodDetails.of(offer).cloud.value,
        **hardware,
        **({"disk_gb": whole_gb(options.disk)} if options.disk else {}),
        **{field: getattr(options, field) for field in shared},
        **{field: getattr(container, field) for field in CONTAINER_FIELDS},
    }
    if options.network_volume is None:
        del arguments["volume_path"]
    return {key: value for key, value in arguments.items() if value is not None}


def _disk_gb(sizing: Sizing | None) -> int:
    """A pod downloads its model to its container disk."""
    needed = whole_gb(sizing.serving.disk_bytes) if sizing and sizing.serving else 0
    return max(math.ceil(needed / 10) * 10, USUAL_GPU_DISK_GB)


def _disk_warnings(planned: Planned[RunPodArgs]) -> Iterator[Problem]:
    for name, sizing in planned.plan.sizings.items():
        options = planned.args.options(name)
        needed = sizing.serving.checkpoint_bytes if sizing.serving and options.network_volume is None else 0
        if options.disk and options.disk < needed and planned.plan.whole_of(name) == name:
            message = (
                f"has {about(needed)} to download, and disk is {about(options.disk)}. "
                "Raise disk or remove it, unless the weights are in the image"
            )
            yield Problem(("workloads", name, "model"), message)


def missing_images(workloads: Mapping[str, Workload]) -> list[Problem]:
    return [
        Problem(("workloads", name, "container", "image"), "is needed to deploy a RunPod pod")
        for name, workload in workloads.items()
        if workload.container is None or workload.container.image is None
    ]


def warnings(planned: Planned[RunPodArgs]) -> Sequence[Problem]:
    args, workloads = planned.args, planned.workloads
    found = [*missing_images(workloads), *command_warnings(planned), *_disk_warnings(planned)]
    scopes = [((), args, list(workloads))] + [
        (("per_workload", name), own, [name]) for name, own in args.per_workload.items() if name in workloads
    ]
    for place, options, names in scopes:
        unused = [field for field in CUDA_OPTIONS if getattr(options, field)]
        if unused and all(workloads[name].compute_type is ComputeType.CPU for name in names):
            found.append(Problem(place, f"compute_type is cpu, so these are not used: {', '.join(unused)}"))
        if options.volume_path and all(args.options(name).network_volume is None for name in names):
            found.append(Problem((*place, "volume_path"), "is not used, since there is no network_volume"))
    return found
