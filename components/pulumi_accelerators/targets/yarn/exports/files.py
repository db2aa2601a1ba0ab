"""Renders compiled queues as Hadoop files, EMR and Dataproc settings, and Spark settings."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.targets.target import Planned
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.exports.emr_labels import with_core_label
from pulumi_accelerators.targets.yarn.fields import xml_text
from pulumi_accelerators.targets.yarn.planning import yarn_site as site
from pulumi_accelerators.targets.yarn.planning.amounts import GPU
from pulumi_accelerators.targets.yarn.planning.demand import container
from pulumi_accelerators.targets.yarn.planning.settings import CompiledQueues, compile_queues

_SPARK_MIN_OVERHEAD_MIB = 384


class EmrConfiguration(TypedDict):
    """One entry of an EMR cluster's configurations."""

    Classification: Annotated[str, Field(description="The file, such as capacity-scheduler.")]
    Properties: Annotated[dict[str, str], Field(description="Its keys.")]


def capacity_scheduler_xml(compiled: CompiledQueues) -> str:
    rows = (
        f"  <property>\n    <name>{xml_text(name)}</name>\n"
        f"    <value>{xml_text(value)}</value>\n  </property>\n"
        for name, value in compiled.merged.items()
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<configuration>\n{"".join(rows)}</configuration>\n'


def resource_types(compiled: CompiledQueues) -> dict[str, str]:
    return site.resource_types(compiled.args, compiled.base)


def yarn_site(compiled: CompiledQueues) -> dict[str, str]:
    """The keys of yarn-site.xml that the queues need. The ResourceManager reads them only at start-up."""
    return site.yarn_site(compiled.args, compiled.tree)


def _managed_site(compiled: CompiledQueues) -> dict[str, str]:
    # Managed services have no place for resource-types.xml, and Hadoop reads its keys from yarn-site.xml too.
    return resource_types(compiled) | yarn_site(compiled)


def emr_configurations(compiled: CompiledQueues) -> list[EmrConfiguration]:
    files = {"capacity-scheduler": with_core_label(compiled), "yarn-site": _managed_site(compiled)}
    return [{"Classification": name, "Properties": dict(keys)} for name, keys in files.items() if keys]


def dataproc_properties(compiled: CompiledQueues) -> dict[str, str]:
    files = {"capacity-scheduler": compiled.merged, "yarn": _managed_site(compiled)}
    return {f"{prefix}:{name}": value for prefix, keys in files.items() for name, value in keys.items()}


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
