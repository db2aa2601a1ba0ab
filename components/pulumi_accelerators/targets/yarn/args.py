"""The arguments of `YarnQueues`, which are also the `yarn` section of an intent file."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from pulumi_accelerators.intent.args import Args
from pulumi_accelerators.intent.model import Count, Input, Many, Model, Text
from pulumi_accelerators.intent.quantities import GIB, MIB, Bytes
from pulumi_accelerators.targets.yarn.fields import (
    HadoopVersion,
    KeyName,
    Label,
    Principal,
    ResourceName,
    Url,
    Value,
    version_numbers,
)
from pulumi_accelerators.targets.yarn.planning.amounts import GPU, NONE, Amounts

# Hadoop keeps vcores in 32 bits.
ResourceCount = Annotated[Count, Field(ge=0, le=10**9)]


class Resources(Model):
    """An amount of each resource."""

    gpus: ResourceCount | None = Field(None, description="Whole GPUs.")
    cpus: ResourceCount | None = Field(None, description="Vcores.")
    memory: Bytes | None = Field(None, description="Memory, such as 512GiB.")

    def to_amounts(self, defaults: Amounts = NONE) -> Amounts:
        """The stated resources as amounts, with `defaults` for those that are left out."""
        return Amounts(
            defaults.memory if self.memory is None else self.memory // MIB,
            defaults.cpus if self.cpus is None else self.cpus,
            defaults.gpus if self.gpus is None else self.gpus,
        )


class People(Model):
    """Users and groups, as Hadoop knows them."""

    users: Many[Principal] = Field((), description="Users' names.")
    groups: Many[Principal] = Field((), description="Groups' names.")


class QueueOptions(Model):
    """What a queue has beyond the sum of its workloads."""

    guarantee: Resources | None = Field(None, description="Instead of the sum at replicas.")
    ceiling: Resources | None = Field(None, description="Instead of the sum at max_replicas.")
    submit: People | None = Field(None, description="Who may submit, here and below. Everyone by default.")
    admins: People | None = Field(None, description="Who may also kill and move others' applications.")
    default_for: People | None = Field(None, description="Whose applications go here if they name no queue.")
    label: Label | None = Field(None, description="The node label that it, and all below it, runs on.")
    applications: Annotated[Count, Field(ge=0, le=10_000)] | None = Field(
        None, description="How many application masters to leave room for. One for each workload by default."
    )
    settings: dict[KeyName, Value] = Field({}, description="Any other key of the queue, such as priority.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            guarantee: Mapping[str, Any] | None = None,
            ceiling: Mapping[str, Any] | None = None,
            submit: Mapping[str, Sequence[str]] | None = None,
            admins: Mapping[str, Sequence[str]] | None = None,
            default_for: Mapping[str, Sequence[str]] | None = None,
            label: str | None = None,
            applications: int | None = None,
            settings: Mapping[str, str | float | bool] | None = None,
        ) -> None: ...


class YarnArgs(Args):
    """The cluster, its queues, and how to reach its ResourceManager."""

    paths: ClassVar[tuple[str, ...]] = ("base",)
    without_workloads: ClassVar[tuple[str, ...]] = ("queues",)

    hadoop_version: HadoopVersion = Field(description="The cluster's version of Hadoop, such as 3.4.2.")
    cluster: Resources = Field(description="What the nodes with no label offer to YARN, in all.")
    labels: dict[Label, Resources] = Field({}, description="What the nodes with each label offer, in all.")
    queues: dict[str, QueueOptions] = Field({}, description="Options by path, such as ml.vision.")
    settings: dict[KeyName, Value] = Field({}, description="Any other key of the scheduler as a whole.")
    base: Text | None = Field(None, description="The path of the cluster's own capacity-scheduler.xml.")
    convert: bool = Field(False, description="Turns the base's percentages and weights into amounts.")
    gpu_resource: ResourceName = Field(GPU, description="The name of the GPU resource type.")
    preemption: bool = Field(True, description="Takes borrowed room back when its owner needs it.")
    application_master: Resources | None = Field(None, description="The size of one: 1 vcore and 2GiB.")
    minimum_allocation: Bytes = Field(GIB, description="YARN rounds containers up to a multiple of this.")
    maximum_allocation: Resources | None = Field(None, description="The largest container that YARN allows.")
    url: Input[Url] | None = Field(None, description="The ResourceManager to apply the queues to.")
    user: Input[Principal] | None = Field(None, description="The YARN admin to act as, under simple auth.")
    kerberos: bool = Field(False, description="Authenticates with the ticket that kinit got.")
    ca_certificate: Input[str] | None = Field(None, description="The PEM text of the authority to trust.")

    @cached_property
    def version(self) -> tuple[int, ...]:
        return version_numbers(self.hadoop_version)

    @property
    def counts_gpus(self) -> bool:
        """Whether this Hadoop reads a custom resource in a queue's capacity. Older ones skip it silently."""
        return self.version >= (3, 3, 1) or (3, 2, 4) <= self.version < (3, 3, 0)

    @cached_property
    def partitions(self) -> dict[str, Amounts]:
        """The size of each partition, by node label. The nodes with no label are under the empty string."""
        return {
            "": self.cluster.to_amounts(),
            **{label: size.to_amounts() for label, size in sorted(self.labels.items())},
        }

    @cached_property
    def has_gpus(self) -> bool:
        return any(size.gpus for size in self.partitions.values())

    @property
    def counted_gpu(self) -> str | None:
        """The name of the GPU resource type, if capacities are to name it."""
        return self.gpu_resource if self.has_gpus and self.counts_gpus else None

    @cached_property
    def master(self) -> Amounts:
        """The size of one application master's container."""
        default = Amounts(2048, 1)
        return self.rounded(
            self.application_master.to_amounts(default) if self.application_master else default
        )

    def rounded(self, container: Amounts) -> Amounts:
        """The container that YARN grants for a request, with memory rounded up to `minimum_allocation`."""
        step = max(self.minimum_allocation // MIB, 1)
        return Amounts(max(-(-container.memory // step), 1) * step, max(container.cpus, 1), container.gpus)

    def address(self, path: str) -> str:
        """The name by which applications and mappings refer to a queue: before 3.3, its leaf name alone."""
        return path if self.version >= (3, 3, 0) else path.rpartition(".")[2]
