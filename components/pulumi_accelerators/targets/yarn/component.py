"""`YarnQueues`: workloads in, CapacityScheduler queues out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pulumi
from pulumi import Input, Output

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.workload import Workload, WorkloadsInput
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.targets.component import ALLOCATIONS, Component, Growth, without_traceback
from pulumi_accelerators.targets.stack_state import stack_state
from pulumi_accelerators.targets.target import Planned
from pulumi_accelerators.targets.yarn.args import QueueOptions, YarnArgs
from pulumi_accelerators.targets.yarn.exports import files
from pulumi_accelerators.targets.yarn.planning.settings import compile_queues
from pulumi_accelerators.targets.yarn.resources import QueueTree
from pulumi_accelerators.targets.yarn.target import TARGET

Sizes = Mapping[str, int | str]
"""`gpus`, `cpus` and `memory`."""

_KEPT_QUEUES = "queues_of_renamed_workloads"


class YarnQueues(Component[YarnArgs]):
    """YARN queues with absolute guarantees and ceilings, as outputs or applied to a ResourceManager."""

    token = "accelerators:yarn:YarnQueues"
    target = TARGET
    trims_as_it_grows = True
    outputs: ClassVar[Mapping[str, str]] = {
        "capacity_scheduler_xml": "The text of capacity-scheduler.xml, with all that the base holds.",
        "yarn_site": "The keys of yarn-site.xml that the queues need.",
        "resource_types": "The keys of resource-types.xml.",
        "emr_configurations": "All of these as an EMR cluster's configurations.",
        "dataproc_properties": "All of these as a Dataproc cluster's properties.",
        "spark": "By workload: the Spark settings that ask for its replicas in its queue.",
        "allocations": ALLOCATIONS,
    }

    capacity_scheduler_xml: Output[str]
    yarn_site: Output[Mapping[str, str]]
    resource_types: Output[Mapping[str, str]]
    emr_configurations: Output[Sequence[files.EmrConfiguration]]
    dataproc_properties: Output[Mapping[str, str]]
    spark: Output[Mapping[str, Mapping[str, str]]]

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        workloads: WorkloadsInput | None = None,
        hadoop_version: str,
        cluster: Sizes,
        labels: Mapping[str, Sizes] | None = None,
        queues: Mapping[str, QueueOptions | Mapping[str, Any]] | None = None,
        settings: Mapping[str, str | float | bool] | None = None,
        base: str | None = None,
        convert: bool | None = None,
        gpu_resource: str | None = None,
        preemption: bool | None = None,
        application_master: Sizes | None = None,
        minimum_allocation: str | None = None,
        maximum_allocation: Sizes | None = None,
        url: Input[str] | None = None,
        user: Input[str] | None = None,
        kerberos: bool | None = None,
        ca_certificate: Input[str] | None = None,
    ) -> None:
        arguments = {key: value for key, value in locals().items() if key in YarnArgs.model_fields}
        if workloads is None and not queues:
            with without_traceback(name):
                refuse([Problem(("workloads",), "is required, unless queues states some queues")])
        super().__init__(name, opts, workloads={} if workloads is None else workloads, **arguments)

    def _plan(self, args: YarnArgs, workloads: Mapping[str, Workload]) -> Planned[YarnArgs] | None:
        """A renamed workload keeps its queue after `renamed_from` has gone, even if it is in no plan."""
        named = {name: each for name, each in workloads.items() if not each.queue}
        state = stack_state().outputs_of(sdk.wait_for(self.urn) or "") if named else {}
        kept = state.get(_KEPT_QUEUES) or {}
        queues = {
            name: queue
            for name, each in named.items()
            if (queue := kept.get(name) or kept.get(each.renamed_from) or each.renamed_from)
        }
        self.remembered = {_KEPT_QUEUES: queues} if queues else {}
        if (planned := super()._plan(args, workloads)) is None:
            return None
        in_queues = {
            name: each.model_copy(update={"queue": queues[name]}) if name in queues else each
            for name, each in planned.workloads.items()
        }
        return replace(planned, workloads=in_queues)

    def grow(self, planned: Planned[YarnArgs], after: Sequence[pulumi.Resource]) -> Growth:
        args, compiled = planned.args, compile_queues(planned)
        tree = QueueTree(
            f"{self.component_name}-queues",
            self.child(depends_on=list(after)),
            queues=compiled.queues,
            shared=compiled.shared,
            settings=compiled.settings,
            mappings=compiled.mappings,
            url=args.url,
            user=args.user,
            kerberos=args.kerberos,
            ca_certificate=args.ca_certificate,
        )
        spark = files.spark(compiled)
        outputs = {
            "capacity_scheduler_xml": files.capacity_scheduler_xml(compiled),
            "yarn_site": files.yarn_site(compiled),
            "resource_types": files.resource_types(compiled),
            "emr_configurations": files.emr_configurations(compiled),
            "dataproc_properties": files.dataproc_properties(compiled),
            # A job waits for its queue. The files do not: the cluster at `url` may be made from them.
            "spark": tree.urn.apply(lambda _: spark),
        }
        return Growth([tree], outputs)


COMPONENT = YarnQueues
