"""The fields of a node pool that this package manages."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from pulumi_accelerators.catalog.gke import Version
from pulumi_accelerators.intent.model import Count, Keyword, Many, Text
from pulumi_accelerators.intent.workload import Lower, Word
from pulumi_accelerators.provider.properties import REPLACES, STABLE, Properties
from pulumi_accelerators.targets.gke.fields import (
    OWN_PREFIX,
    Cluster,
    Driver,
    LabelKey,
    LabelValue,
    Network,
    Taint,
    Zones,
)

POOL_LABEL = f"{OWN_PREFIX}pool"
"""What Pods select. The later pools of a chain, and fallbacks, have the id of the pool that they serve."""
OVERFLOW_LABEL = f"{OWN_PREFIX}overflow"
"""On each pool of a chain but the first: its position, from 1."""
FALLBACK_LABEL = f"{OWN_PREFIX}fallback"
"""On a pool that stands in for a planned one: that pool's name in the cluster."""
HAS_FALLBACKS_LABEL = f"{OWN_PREFIX}has-fallbacks"
"""On a pool that others may stand in for. It is set before any is created, so that none is overlooked."""
OWNER_LABEL = f"{OWN_PREFIX}owner"
MARK_LABEL = f"{OWN_PREFIX}mark"
# The unfinished flag is a node label, because changing a resource label would recreate the nodes.
UNFINISHED_LABEL = f"{OWN_PREFIX}unfinished"
DRA_LABEL = "cloud.google.com/gke-networking-dra-driver"
PROFILE_LABEL = "gke.networks.io/accelerator-network-profile"
GVISOR_KEY = "sandbox.gke.io/runtime"
"""The key of a label and a taint that GKE reports on a pool, but refuses in a request."""

GPU_TAINT = Taint(key="nvidia.com/gpu", value="present")
ARM_TAINT = Taint(key="kubernetes.io/arch", value="arm64")

SCOPE_PREFIX = "https://www.googleapis.com/auth/"
LEFT_TO_GKE = ("disk_type", "oauth_scopes", "gvnic", "max_pods_per_node")
"""The inputs for which GKE chooses a default. If one is not set, any live value is accepted."""
FALLBACK_INPUTS = ("fallbacks", "replan", "replicas", "slots_per_node", "node_price")


class Strategy(Keyword):
    """How several Pods use one GPU or slice."""

    TIME_SHARING = "TIME_SHARING"
    MPS = "MPS"


def in_order(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    return tuple(sorted(set(taints), key=lambda taint: (taint.key, taint.effect, taint.value)))


def with_gpu_taint(taints: Sequence[Taint]) -> tuple[Taint, ...]:
    """Adds the GPU taint, unless one with the same key and effect exists, such as `nvidia.com/gpu=true`.

    GKE accepts only one taint for each key and effect.
    """
    taken = any((taint.key, taint.effect) == (GPU_TAINT.key, GPU_TAINT.effect) for taint in taints)
    return in_order(taints if taken else [*taints, GPU_TAINT])


def _without_gpu_taint(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
    return in_order(taint for taint in taints if taint != GPU_TAINT)


def _full_scopes(scopes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({scope if "/" in scope else SCOPE_PREFIX + scope for scope in scopes}))


Nodes = Annotated[Count, Field(ge=0, le=65_000)]


class NodeRange(Properties):
    """How many nodes a pool has, over all its zones."""

    node_count: Nodes = Field(1, description="Nodes over all zones. With maxNodeCount, the fewest.")
    max_node_count: Nodes | None = Field(None, description="Turns autoscaling on, up to this many in all.")

    @property
    def ceiling(self) -> int:
        return self.node_count if self.max_node_count is None else self.max_node_count

    def per_zone(self, zones: int) -> int:
        """Returns the node count for each zone, since GKE gives all zones the same count.

        The count is rounded up, unless that would exceed the autoscaler's maximum.
        """
        enough = -(-self.node_count // zones)
        return enough if self.max_node_count is None else min(enough, self.max_node_count // zones)


Slots = Annotated[Count, Field(ge=1)]
Usd = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Hardware(Properties):
    """What tells a fallback from the others. A fallback takes none of it over from the first choice.

    A digest of the fields that differ from their defaults is in its pool's name, so their order must stay.
    """

    machine_type: Lower = Field(description="Such as g2-standard-8.")
    accelerator_type: Lower | None = Field(None, description="Such as nvidia-l4.")
    accelerator_count: Annotated[Count, Field(ge=1)] = Field(1, description="GPUs on each node.")
    gpu_partition_size: Lower | None = Field(None, description="Such as 1g.10gb.")
    gpu_sharing_strategy: Strategy | None = Field(None, description="How Pods share a GPU or slice.")
    max_shared_clients_per_gpu: Count | None = Field(None, description="Pods on one GPU or slice.")
    spot: bool = Field(False, description="Spot VMs.")
    flex_start: bool = Field(False, description="Flex-start VMs.")
    reservation: Word | None = Field(None, description="A reservation's name or path.")
    disk_type: Lower | None = Field(None, description="The boot disk's type.")


class MachineFacts(Properties):
    """What a preview takes for true of the machine type, in place of the catalog. None of it is sent."""

    boot_disks: Many[Lower] | None = Field(None, description="What it boots from, if not as in the catalog.")
    min_versions: Many[Version] | None = Field(
        None, description="The GKE versions that it needs, if not those in the catalog."
    )


class Fallback(MachineFacts, NodeRange, Hardware):
    """Other hardware for a pool, with the size that stands in for the whole of it."""

    zones: Zones | None = Field(None, description="Where its nodes run, if not in the pool's zones.")
    gpu_driver_version: Driver | None = Field(None, description="Its driver, if not the pool's.")
    standby: Nodes = Field(0, description="The nodes that the autoscaler may add while it is not in use.")
    slots_per_node: Slots | None = Field(None, description="The replicas that one of its nodes holds.")
    node_price: Usd | None = Field(None, description="USD an hour for one of its nodes.")


class PoolSize(NodeRange):
    """The inputs that decide which nodes a pool has. A `Trim` is given them too."""

    any_zone: bool | None = Field(None, description="Puts each node in whichever of the zones has stock.")
    fallbacks: Many[Fallback] | None = Field(
        None, description="What to take after a stock-out or a quota error, in order."
    )
    replicas: Annotated[Count, Field(ge=0)] | None = Field(
        None, description="With fallbacks: the replicas that node_count is for."
    )
    slots_per_node: Slots | None = Field(None, description="With fallbacks: the replicas that a node holds.")


class PoolInputs(MachineFacts, PoolSize):
    cluster: Annotated[Cluster, REPLACES] = Field(description="projects/P/locations/L/clusters/NAME.")
    zones: Annotated[Zones, REPLACES] = Field(description="Where the nodes run.")
    machine_type: Annotated[Lower, REPLACES] = Field(description="Such as g2-standard-8.")
    accelerator_type: Annotated[Lower | None, REPLACES] = Field(None, description="Such as nvidia-l4.")
    accelerator_count: Annotated[Count, Field(ge=1), REPLACES] = Field(1, description="GPUs on each node.")
    gpu_partition_size: Annotated[Lower | None, REPLACES] = Field(None, description="Such as 1g.10gb.")
    gpu_sharing_strategy: Strategy | None = Field(None, description="How Pods share a GPU or slice.")
    max_shared_clients_per_gpu: Count | None = Field(None, description="Pods on one GPU or slice.")
    gpu_driver_version: Driver = Field(Driver.DEFAULT, description="The driver that GKE installs.")
    gpu_direct_strategy: Annotated[Literal["RDMA"] | None, REPLACES] = Field(
        None, description="Has GKE install the NCCL libraries for RDMA."
    )
    accelerator_network_profile: Annotated[Literal["auto"] | None, REPLACES] = Field(
        None, description="Has GKE create and attach the GPUDirect networks."
    )
    networks: Annotated[Many[Network], REPLACES] = Field((), description="Additional node networks.")
    gvnic: Annotated[bool | None, REPLACES] = Field(None, description="Google's virtual NIC.")
    spot: Annotated[bool, REPLACES] = Field(False, description="Spot VMs.")
    flex_start: Annotated[bool, REPLACES] = Field(False, description="Flex-start VMs.")
    reservation: Annotated[Word | None, REPLACES] = Field(None, description="A reservation's name or path.")
    placement_policy: Annotated[Word | None, REPLACES] = Field(None, description="A resource policy's name.")
    disk_type: Annotated[Lower | None, REPLACES] = Field(None, description="The boot disk's type.")
    disk_size_gb: Annotated[Count, Field(ge=10), REPLACES] = Field(100, description="The boot disk's size.")
    service_account: Annotated[Word, REPLACES] = Field("default", description="The nodes' service account.")
    oauth_scopes: Annotated[Annotated[Many[Word], AfterValidator(_full_scopes)] | None, REPLACES] = Field(
        None, description="The nodes' access scopes."
    )
    max_pods_per_node: Annotated[Count | None, REPLACES] = Field(None, description="Pods on one node.")
    labels: dict[LabelKey, LabelValue] = Field({}, description="Kubernetes labels.")
    taints: Annotated[Many[Taint], AfterValidator(_without_gpu_taint)] = Field(
        (), description="Taints, besides the nvidia.com/gpu one that every GPU pool gets."
    )
    overrides: Annotated[dict[str, Any], REPLACES] = Field(
        {}, description="Any other field of the API's NodePool."
    )
    node_price: Usd | None = Field(None, description="With fallbacks: USD an hour for one node.")
    replan: Text | None = Field(
        None, description="A new value goes back from a fallback to the first choice."
    )
    planned: bool = Field(False, description="Set by GkeNodePools, which has checked it and shrinks it last.")
    returned_in: Count | None = Field(
        None, description="Set by GkeNodePools when a workload comes back, so that an update checks the pool."
    )


class ServingPool(Properties):
    """A choice of hardware that is in use."""

    name: str = Field(description="Its pool's name in the cluster.")
    machine_type: str = Field(description="Such as g2-standard-8.")
    capacity: str = Field(description="on-demand, spot, flex-start or reserved.")
    node_count: int = Field(description="The nodes that it guarantees.")


class PoolOutputs(Properties):
    name: Annotated[str, STABLE] = Field(description="The name in the cluster of the pool's first choice.")
    instance_group_urls: Annotated[tuple[str, ...], STABLE] = Field(
        (), description="The managed instance group of each zone."
    )
    nodes_at_import: int | None = Field(None, description="The nodes that it had when it was imported.")
    serving: tuple[ServingPool, ...] | None = Field(None, description="With fallbacks: the choices in use.")
    pools_differ: bool | None = Field(
        None, description="A refresh found other labels or taints on a fallback."
    )
    standby_pools: tuple[str, ...] | None = Field(
        None, description="With fallbacks: the standby pools' names."
    )
