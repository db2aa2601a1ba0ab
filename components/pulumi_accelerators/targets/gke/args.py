"""The arguments of `GkeNodePools`, which are also the `gke` section of an intent file."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import Count, FreeForm, Input, Many, Model
from pulumi_accelerators.intent.quantities import GIB, Bytes, Cpus
from pulumi_accelerators.intent.workload import Lower, Word
from pulumi_accelerators.targets.gke.fields import (
    OWN_PREFIX,
    Cluster,
    Driver,
    LabelKey,
    LabelValue,
    Network,
    Taint,
    Zone,
)

PLANNING = ("daemonsets", "max_pods_per_node")


class DaemonSets(Model):
    """What each node keeps free for DaemonSets. Google publishes no figure, so the defaults are our own."""

    cpus: Cpus = Field(0.5, description="CPUs that they request on one node.")
    memory: Bytes = Field(GIB, description="Memory that they request on one node.")
    pods: Annotated[Count, Field(ge=0)] = Field(10, description="Their Pods on one node.")

    if TYPE_CHECKING:

        def __init__(self, *, cpus: float | str = 0.5, memory: str = "1GiB", pods: int = 10) -> None: ...


class GkeArgs(PurchaseArgs):
    """Where the node pools go, and what all of them have in common."""

    cluster: Input[Cluster] | None = Field(None, description="projects/P/locations/L/clusters/NAME.")
    zone: Input[Zone] | None = Field(None, description="The nodes' zone. A regional cluster needs it.")
    service_account: Input[Word] | None = Field(None, description="The email of the nodes' service account.")
    labels: dict[LabelKey, Input[LabelValue]] = Field({}, description="Kubernetes labels for every node.")
    taints: Many[Taint] = Field((), description="Taints for every node. `scheduling` tolerates them.")
    driver: Driver | None = Field(None, description="The GPU driver, in place of the machine's usual one.")
    disk_type: Lower | None = Field(None, description="The boot disk, in place of the machine's usual one.")
    disk_size_gb: Annotated[Count, Field(ge=10, le=65_536)] = Field(100, description="The boot disk's size.")
    networks: Many[Network] = Field((), description="Your own GPUDirect networks, in place of GKE's.")
    placement_policy: Input[Word] | None = Field(None, description="The workload policy that A4X pools need.")
    overrides: FreeForm = Field({}, description="Any other field of the API's NodePool, for every pool.")
    daemonsets: DaemonSets = Field(
        DaemonSets.model_construct(), description="What each node keeps free for DaemonSets."
    )
    max_pods_per_node: Annotated[Count, Field(ge=8, le=512)] = Field(110, description="Pods on one node.")
    adopt: dict[Word, Many[str]] = Field({}, description="Running pools by id, each with its workloads.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems = [
            Problem(("labels", key), f"labels under {OWN_PREFIX} are this package's own. Use another prefix")
            for key in self.labels
            if key.startswith(OWN_PREFIX)
        ]
        if self.daemonsets.pods >= self.max_pods_per_node:
            message = (
                f"{self.max_pods_per_node} leaves no room beside daemonsets.pods ({self.daemonsets.pods}). "
                "Raise the one or lower the other"
            )
            problems.append(Problem(("max_pods_per_node",), message))
        refuse(problems)
        return self
