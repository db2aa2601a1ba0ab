"""Renders compiled queues as Hadoop files, EMR and Dataproc settings, and Spark settings."""

import json
from collections.abc import Callable, Mapping
from xml.sax.saxutils import escape

from pydantic import JsonValue

from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.targets.target import Planned
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning.amounts import GPU
from pulumi_accelerators.targets.yarn.planning.demand import container
from pulumi_accelerators.targets.yarn.planning.settings import (
    DEFAULT_MAX_ALLOCATION,
    CompiledQueues,
    compile_queues,
)

_SPARK_MIN_OVERHEAD_MIB = 384


def capacity_scheduler_xml(compiled: CompiledQueues) -> str:
    rows = (
        f"  <property>\n    <name>{_xml(name)}</name>\n    <value>{_xml(value)}</value>\n  </property>\n"
        for name, value in compiled.merged.items()
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<configuration>\n{"".join(rows)}</configuration>\n'


def _xml(value: str) -> str:
    return escape(value, {"\r": "&#13;"})


def resource_types(compiled: CompiledQueues) -> dict[str, str]:
    return {"yarn.resource-types": compiled.args.gpu_resource} if compiled.args.has_gpus else {}


def yarn_site(compiled: CompiledQueues) -> dict[str, str]:
    """The keys of yarn-site.xml that the queues need. The ResourceManager reads them only at start-up.

    Keys that would have Hadoop's default value are left out.
    """
    args, site = compiled.args, {}
    largest = args.master
    for queue in compiled.tree.values():
        largest = largest.at_least(queue.largest(args))
    stated = args.maximum_allocation
    largest = stated.to_amounts(largest) if stated else largest
    if largest.memory > DEFAULT_MAX_ALLOCATION.memory or (stated and stated.memory):
        site["yarn.scheduler.maximum-allocation-mb"] = str(largest.memory)
    if largest.cpus > DEFAULT_MAX_ALLOCATION.cpus or (stated and stated.cpus):
        site["yarn.scheduler.maximum-allocation-vcores"] = str(largest.cpus)
    if stated and stated.gpus:
        site[f"yarn.resource-types.{args.gpu_resource}.maximum-allocation"] = str(stated.gpus)
    if args.minimum_allocation != GIB:
        site["yarn.scheduler.minimum-allocation-mb"] = str(max(args.minimum_allocation // MIB, 1))
    if args.preemption:
        site["yarn.resourcemanager.scheduler.monitor.enable"] = "true"
    if args.labels:
        site["yarn.node-labels.enabled"] = "true"
    if any(queue.options.submit or queue.options.admins for queue in compiled.tree.values()):
        site["yarn.acl.enable"] = "true"
    return site


def _managed_service_files(compiled: CompiledQueues) -> tuple[dict[str, str], dict[str, str]]:
    # Managed services have no place for resource-types.xml, and Hadoop reads its keys from yarn-site.xml too.
    return compiled.merged, resource_types(compiled) | yarn_site(compiled)


def emr_configurations(compiled: CompiledQueues) -> list[JsonValue]:
    files = zip(("capacity-scheduler", "yarn-site"), _managed_service_files(compiled), strict=True)
    return [{"Classification": name, "Properties": dict(keys)} for name, keys in files if keys]


def dataproc_properties(compiled: CompiledQueues) -> dict[str, str]:
    files = zip(("capacity-scheduler", "yarn"), _managed_service_files(compiled), strict=True)
    return {f"{prefix}:{name}": value for prefix, keys in files for name, value in keys.items()}


def spark(compiled: CompiledQueues) -> dict[str, dict[str, str]]:
    """The Spark settings that ask for the replicas of each workload in its queue, by workload."""
    return {
        name: _spark(compiled.args, path, workload)
        for path, queue in compiled.tree.items()
        for name, workload in queue.workloads.items()
    }


def _spark(args: YarnArgs, path: str, workload: Workload) -> dict[str, str]:
    size = container(args, workload)
    # Spark asks for heap and overhead together, and its overhead is a tenth of the heap by default.
    overhead = min(max(-(-size.memory // 11), _SPARK_MIN_OVERHEAD_MIB), size.memory // 2)
    found: dict[str, object] = {
        "spark.yarn.queue": args.address(path),
        "spark.executor.cores": size.cpus,
        "spark.executor.memory": f"{size.memory - overhead}m",
        "spark.executor.memoryOverhead": f"{overhead}m",
    }
    if workload.ceiling > workload.replicas:
        found["spark.dynamicAllocation.enabled"] = "true"
        found["spark.dynamicAllocation.shuffleTracking.enabled"] = "true"
        found["spark.dynamicAllocation.minExecutors"] = workload.replicas
        found["spark.dynamicAllocation.maxExecutors"] = workload.ceiling
    else:
        found["spark.dynamicAllocation.enabled"] = "false"
        found["spark.executor.instances"] = workload.replicas
    if size.gpus:
        found["spark.executor.resource.gpu.amount"] = size.gpus
        found["spark.task.resource.gpu.amount"] = 1
        if args.gpu_resource != GPU:
            found["spark.yarn.resourceGpuDeviceName"] = args.gpu_resource
    return {name: str(value) for name, value in found.items()}


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


FORMATS: Mapping[str, Callable[[Planned[YarnArgs]], str]] = {
    "capacity-scheduler": lambda planned: capacity_scheduler_xml(compile_queues(planned)),
    "emr": lambda planned: _json(emr_configurations(compile_queues(planned))),
    "dataproc": lambda planned: _json(dataproc_properties(compile_queues(planned))),
}
