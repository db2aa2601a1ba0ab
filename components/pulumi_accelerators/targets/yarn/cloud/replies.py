"""Models of the ResourceManager's replies, with only the fields that this package reads."""

import re
from typing import Annotated, TypeVar

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.model import listed
from pulumi_accelerators.targets.yarn.planning.keys import ROOT

T = TypeVar("T")
# Some Hadoop releases send a list of one item as the bare item.
OneOrMany = Annotated[list[T], BeforeValidator(listed)]


_STRING_OR_NOT_FINITE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|-?INF|NaN')


def as_json(text: str) -> str:
    """Hadoop writes a share of nothing as a bare INF or NaN, which JSON does not have. They become null."""
    return _STRING_OR_NOT_FINITE.sub(lambda match: match[1] or "null", text)


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True)


class _Property(Reply):
    name: str
    value: str | None = None


class Configuration(Reply):
    property: OneOrMany[_Property]


class Info(Reply):
    version: str = Field(validation_alias=AliasPath("clusterInfo", "resourceManagerVersion"))


class _Amount(Reply):
    name: str
    value: int


class Resource(Reply):
    memory: int = 0
    v_cores: int = 0
    others: OneOrMany[_Amount] = Field(
        [], validation_alias=AliasPath("resourceInformations", "resourceInformation")
    )

    def amounts(self) -> dict[str, int]:
        """The amounts by the resource names that a `capacity` key uses."""
        custom = {each.name: each.value for each in self.others if each.name != "memory-mb"}
        return custom | {"memory": self.memory, "vcores": self.v_cores}


class Partition(Reply):
    partition_name: str = ""
    configured_min_resource: Resource | None = None
    configured_max_resource: Resource | None = None
    effective_min_resource: Resource | None = None


class RunningQueue(Reply):
    queue_name: str
    state: str = "RUNNING"
    num_applications: int = 0
    preemption_disabled: bool = False
    maximum_allocation: Resource | None = None
    partitions: OneOrMany[Partition] = Field(
        [], validation_alias=AliasPath("capacities", "queueCapacitiesByPartition")
    )
    children: "OneOrMany[RunningQueue]" = Field([], validation_alias=AliasPath("queues", "queue"))


class Scheduler(Reply):
    root: RunningQueue = Field(validation_alias=AliasPath("scheduler", "schedulerInfo"))

    def by_path(self) -> dict[str, RunningQueue]:
        found = [(ROOT, self.root)]
        for path, queue in found:
            found += [(f"{path}.{child.queue_name.rpartition('.')[2]}", child) for child in queue.children]
        return dict(found)
