"""The partition layouts that an instance type supports, and how many copies fit on it."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.sagemaker import Driver, SageMakerInstance
from pulumi_accelerators.sandbox.sagemaker.region import ApiError
from pulumi_accelerators.sandbox.wire import Json

# AWS does not publish how much host memory SageMaker reserves. This figure agrees with a report that a 16 GiB
# instance accepted a copy of 1024 MB and refused one of 4096 MB.
_RESERVED_HOST_MIB = 12_800
# An instance type that only a user's own catalog has is assumed to be large.
_UNKNOWN_INSTANCE = SageMakerInstance.model_construct(vcpus=192, memory=2**41, gpu_count=8)

_catalog = functools.cache(Catalog)


def _row(instance_type: str) -> SageMakerInstance:
    return _catalog().table(SageMakerInstance).get(instance_type, _UNKNOWN_INSTANCE)


def instance_types(variant: Json) -> list[str]:
    """The variant's instance type, or those of its instance pools in order of priority."""
    pools = sorted(variant.get("InstancePools", ()), key=lambda pool: pool["Priority"])
    return [pool["InstanceType"] for pool in pools] or [variant.get("InstanceType", "")]


def drivers(variant: Json) -> list[Driver]:
    """The driver on each of the variant's instance types, where it is known."""
    found = (_row(name).driver(variant.get("InferenceAmiVersion")) for name in instance_types(variant))
    return [driver for driver in found if driver]


def check_pools(variant: Json) -> None:
    pools = variant["InstancePools"]
    if "InstanceType" in variant:
        raise ApiError("Specify InstanceType or InstancePools, not both.")
    if any(len({pool[key] for pool in pools}) < len(pools) for key in ("InstanceType", "Priority")):
        raise ApiError("Each instance pool needs an instance type and a priority of its own.")


def partitions(variant: Json) -> list[str]:
    layouts = variant.get("AcceleratorPartitionLayouts", ())
    return [name for layout in layouts for name in layout.get("AcceleratorPartitionTypes", ())]


def supports_partitions(region: str) -> bool:
    return any(region in row.partition_regions for row in _catalog().table(SageMakerInstance).values())


def check_layout(variant: Json) -> None:
    row, names = _row(instance_types(variant)[0]), partitions(variant)
    if len(variant["AcceleratorPartitionLayouts"]) != 1 or not names:
        raise ApiError("Specify exactly one accelerator partition layout, with at least one partition type.")
    if "ModelName" in variant or "ServerlessConfig" in variant or "InstancePools" in variant:
        raise ApiError("Accelerator partitioning needs an inference component endpoint of one instance type.")
    if not row.gpu or not row.partition_regions:
        raise ApiError(
            f"Instance type {variant.get('InstanceType')} does not support accelerator partitioning."
        )
    gpu = _catalog().gpus[row.gpu]
    known = {f"mig-{name}": profile for name, profile in gpu.mig.items() if name.endswith("gb")}
    for name in names:
        if name not in known:
            raise ApiError(f"Partition type {name} is not supported on {variant['InstanceType']}.")
    if (
        sum(known[name].compute_slices for name in names) > gpu.compute_slices
        or sum(known[name].memory_slices for name in names) > gpu.memory_slices
    ):
        raise ApiError(
            "The accelerator partition layout exceeds the compute or memory slices of the accelerator."
        )


def partitioning_fails(variant: Json) -> bool:
    """Whether a layout fails on P4d's default image, whose driver 470 has no 1g.10gb or 3g beside a 4g."""
    names = set(partitions(variant))
    old_driver = variant.get("InstanceType") == "ml.p4d.24xlarge" and "InferenceAmiVersion" not in variant
    return old_driver and ("mig-1g.10gb" in names or {"mig-3g.20gb", "mig-4g.20gb"} <= names)


def instances_for(variant: Json, copies: Sequence[Json]) -> float:
    """The fewest instances that hold copies with these requirements, or infinity if one fits on none.

    GPUs and partitions are packed instance by instance. The hosts' cores and memory are only added up. With
    instance pools, the copies must fit whichever type SageMaker gets.
    """
    return max(_instances_of(_row(name), variant, copies) for name in instance_types(variant))


def _instances_of(row: SageMakerInstance, variant: Json, copies: Sequence[Json]) -> float:
    cores = [copy.get("NumberOfCpuCoresRequired", 0) / row.vcpus for copy in copies]
    memory = [copy["MinMemoryRequiredInMb"] / (row.memory / 2**20 - _RESERVED_HOST_MIB) for copy in copies]
    devices = sorted((copy.get("NumberOfAcceleratorDevicesRequired", 0) for copy in copies), reverse=True)
    if max([0, *cores, *memory]) > 1 or max([0, *devices]) > row.gpu_count:
        return math.inf
    if layout := Counter(partitions(variant)):
        wanted = Counter(copy["AcceleratorPartitionType"] for copy in copies)
        for_gpus = max((count / (layout[name] * row.gpu_count) for name, count in wanted.items()), default=0)
    else:
        free: list[float] = []
        for count in devices:
            place = next((index for index, left in enumerate(free) if left >= count), len(free))
            free[place : place + 1] = [(free[place] if place < len(free) else row.gpu_count) - count]
        for_gpus = len(free)
    return math.ceil(round(max(for_gpus, sum(cores), sum(memory)), 6))
