"""The arguments of `GkeNodePools`, which are also the `gke` section of an intent file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, model_validator

from pulumi_accelerators.intent.args import LimitArgs, WorkloadSettings
from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import Count, FreeForm, Input, Many, Model
from pulumi_accelerators.intent.quantities import GIB, Bytes, Cpus
from pulumi_accelerators.intent.supply import Supply
from pulumi_accelerators.intent.workload import Lower, Word
from pulumi_accelerators.targets.gke.fields import (
    OWN_PREFIX,
    Cluster,
    Driver,
    LabelKey,
    LabelValue,
    Network,
    Taint,
    TaintInput,
    Zone,
    Zones,
    is_zone,
    location_of,
    region_of,
)
from pulumi_accelerators.targets.gke.reservations import ReservationId
from pulumi_accelerators.targets.gke.workload_labels import workloads_per_pool

PLANNING = ("daemonsets", "max_pods_per_node")


class DaemonSets(Model):
    """What each node keeps free for DaemonSets. Google publishes no figure, so the defaults are our own."""

    cpus: Cpus = Field(0.5, description="CPUs that they request on one node.")
    memory: Bytes = Field(GIB, description="Memory that they request on one node.")
    pods: Annotated[Count, Field(ge=0)] = Field(10, description="Their Pods on one node.")

    if TYPE_CHECKING:

        def __init__(self, *, cpus: float | str = 0.5, memory: str = "1GiB", pods: int = 10) -> None: ...


USUAL_DISK_GB = 100
DiskSize = Annotated[Count, Field(ge=10, le=65_536)]
Labels = dict[LabelKey, Input[LabelValue]]


class NodeOptions(WorkloadSettings):
    """What one workload's node pools have in place of the component's arguments of the same names."""

    zones: Zones | None = Field(None, description="The zones that its pools span.")
    service_account: Input[Word] | None = Field(None, description="The email of its nodes' service account.")
    labels: Labels | None = Field(None, description="Kubernetes labels, merged over the component's.")
    taints: Many[Taint] | None = Field(None, description="Taints, in place of the component's.")
    driver: Driver | None = Field(None, description="The GPU driver.")
    disk_type: Lower | None = Field(None, description="The boot disk's type.")
    disk_size_gb: DiskSize | None = Field(None, description="The boot disk's size.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            own_pool: bool = False,
            zones: Sequence[str] | None = None,
            service_account: Input[str] | None = None,
            labels: Mapping[str, Input[str]] | None = None,
            taints: Sequence[TaintInput] | None = None,
            driver: str | None = None,
            disk_type: str | None = None,
            disk_size_gb: int | None = None,
        ) -> None: ...


class GkeArgs(LimitArgs):
    """Where the node pools go, and what all of them have in common."""

    pool_fields: ClassVar[tuple[str, ...]] = (
        "zones",
        "service_account",
        "labels",
        "taints",
        "driver",
        "disk_type",
        "disk_size_gb",
    )
    needed_to_deploy: ClassVar[tuple[str, ...]] = ("cluster",)
    build_fields: ClassVar[tuple[str, ...]] = (
        "cluster",
        "service_account",
        "disk_type",
        "disk_size_gb",
        "networks",
        "overrides",
        "max_pods_per_node",
    )

    cluster: Input[Cluster] | None = Field(None, description="projects/P/locations/L/clusters/NAME.")
    zone: Input[Zone] | None = Field(None, description="The nodes' only zone.")
    zones: Zones | None = Field(
        None, description="The zones that pools span. A regional cluster needs this or zone."
    )
    service_account: Input[Word] | None = Field(None, description="The email of the nodes' service account.")
    labels: Labels = Field({}, description="Kubernetes labels for every node.")
    taints: Many[Taint] = Field((), description="Taints for every node. `scheduling` tolerates them.")
    driver: Driver | None = Field(None, description="The GPU driver, in place of the machine's usual one.")
    disk_type: Lower | None = Field(None, description="The boot disk, in place of the machine's usual one.")
    disk_size_gb: DiskSize = Field(
        USUAL_DISK_GB, description="The boot disk's size. A model may raise the default."
    )
    networks: Many[Network] = Field((), description="Your own GPUDirect networks, in place of GKE's.")
    placement_policy: Input[Word] | None = Field(None, description="The workload policy that A4X pools need.")
    overrides: FreeForm = Field({}, description="Any other field of the API's NodePool, for every pool.")
    daemonsets: DaemonSets = Field(
        DaemonSets.model_construct(), description="What each node keeps free for DaemonSets."
    )
    max_pods_per_node: Annotated[Count, Field(ge=8, le=512)] = Field(110, description="Pods on one node.")
    pod_networks: Many[Word] = Field((), description="The Network objects that GPUDirect Pods attach to.")
    stable_selectors: bool = Field(False, description="A workload's selector stays the same when it moves.")
    keep_superseded: bool = Field(
        False, description="A pool keeps the slots that its workloads have left, and they keep billing."
    )
    adopt: dict[Word, Many[str]] = Field({}, description="Running pools by id, each with its workloads.")
    per_workload: dict[str, NodeOptions] = Field({}, description="Arguments that differ, by workload.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse(
            [
                *self._label_problems(),
                *self._zone_problems(),
                *self._room_problems(),
                *self._reservation_problems(),
            ]
        )
        return self

    def _scopes(self) -> Iterator[tuple[tuple[str, ...], "GkeArgs | NodeOptions"]]:
        yield (), self
        yield from ((("per_workload", name), own) for name, own in self.per_workload.items())

    def _label_problems(self) -> Iterator[Problem]:
        message = f"labels under {OWN_PREFIX} are this package's own. Use another prefix"
        for place, scope in self._scopes():
            own = (key for key in scope.labels or () if key.startswith(OWN_PREFIX))
            yield from (Problem((*place, "labels", key), message) for key in own)
        if self.workloads_per_pool == 0:
            message = "needs room for one more label on each pool, and labels leaves none. Shorten labels"
            yield Problem(("stable_selectors",), message)

    @property
    def workloads_per_pool(self) -> int | None:
        if not self.stable_selectors:
            return None
        return min(workloads_per_pool(self.labels | (scope.labels or {})) for _, scope in self._scopes())

    @property
    def retains_departed(self) -> bool:
        return self.keep_superseded

    def _zone_problems(self) -> Iterator[Problem]:
        if self.zones and self.zone is not None:
            yield Problem(("zone",), "is given together with zones. Keep one")
        region = self.region
        for place, scope in self._scopes() if region else ():
            if outside := [zone for zone in scope.zones or () if region_of(zone) != region]:
                yield Problem((*place, "zones"), f"{outside[0]} is not in the cluster's region, {region}")

    def _room_problems(self) -> Iterator[Problem]:
        if self.daemonsets.pods >= self.max_pods_per_node:
            message = (
                f"{self.max_pods_per_node} leaves no room beside daemonsets.pods ({self.daemonsets.pods}). "
                "Raise the one or lower the other"
            )
            yield Problem(("max_pods_per_node",), message)

    def _reservation_problems(self) -> Iterator[Problem]:
        project = self.cluster.split("/")[1] if isinstance(self.cluster, str) else None
        by_name: dict[str, dict[str, ReservationId]] = {}
        for key, reservation in self.reservations.items():
            id = ReservationId.of(key, project, reservation.zone or self._only_zone)
            seen = by_name.setdefault(id.name, {})
            if twin := next((other for other in seen if seen[other].may_overlap(id)), None):
                message = (
                    f"has the same machines as {twin}, so they would count twice. "
                    "Keep one, or give each its own project's path or its own zone"
                )
                yield Problem(("reservations", key), message)
            seen[key] = id

    @property
    def _cluster_location(self) -> str | None:
        return location_of(self.cluster) if isinstance(self.cluster, str) else None

    @property
    def region(self) -> str | None:
        """None if all that could tell it are `Output`s."""
        stated = (self._cluster_location, self.zone, *(self.zones or ()))
        return next((region_of(each) for each in stated if isinstance(each, str)), None)

    @property
    def _only_zone(self) -> str | None:
        zone = None if self.zones else self._cluster_location if self.zone is None else self.zone
        return zone if isinstance(zone, str) and is_zone(zone) else None

    def _shared(self, field: str) -> object:
        return (self._only_zone,) if field == "zones" and self._only_zone else super()._shared(field)

    def supply(self) -> Supply:
        return (
            super()
            .supply()
            .model_copy(
                update={
                    "region": self.region,
                    "zone": self._only_zone,
                    "zones": self.zones or (),
                    "disk_type": self.disk_type,
                    "workloads_per_pool": self.workloads_per_pool,
                }
            )
        )
