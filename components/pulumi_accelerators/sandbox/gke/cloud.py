"""The GKE stand-in's state: clusters, pools and operations, each under its resource path."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from pulumi_accelerators.sandbox.gke.errors import not_found
from pulumi_accelerators.sandbox.gke.routes import cluster_of
from pulumi_accelerators.sandbox.wire import Json

API = "https://container.googleapis.com/v1"
COMPUTE_API = "https://www.googleapis.com/compute/v1"


@dataclass(frozen=True)
class Cluster:
    path: str
    exists: bool = True
    version: str = "1.36.2-gke.1368000"
    dataplane_v2: bool = True
    multi_networking: bool = True
    vpc_native: bool = True
    shared_vpc: bool = False
    autopilot: bool = False
    cpu_pool: bool = True
    """Whether the cluster has a CPU pool besides those in the state. GKE taints GPU pools only if so."""

    @property
    def location(self) -> str:
        return self.path.split("/")[3]

    @property
    def region(self) -> str:
        return re.sub(r"-[a-z]$", "", self.location)

    @property
    def zones(self) -> list[str]:
        return (
            [f"{self.region}-{zone}" for zone in "abc"] if self.region == self.location else [self.location]
        )

    def at_least(self, version: str) -> bool:
        ours, floor = ([int(part) for part in re.findall(r"\d+", text)] for text in (self.version, version))
        return ours >= floor


class Stockout(TypedDict):
    fault: str
    """The id of the injected fault that causes the stock-out."""
    available: int
    """The nodes in each zone that the pool can have until the fault is released."""


class Limit(TypedDict):
    """The most nodes of one kind that can run, over all pools. A field that is None matches every node."""

    kind: Literal["stock", "quota", "quota-at-request", "not-sold"]
    nodes: int
    machine: str | None
    capacity: str | None
    zone: str | None


class Pool(TypedDict):
    body: Json
    """The NodePool message, as the API returns it."""
    sizes: dict[str, int]
    """The target size in each zone. The API reports it only through Compute's instance groups."""
    shortage: NotRequired[Stockout]
    missing: NotRequired[dict[str, int]]
    """By zone: the nodes of its target size that a `Limit` denies it."""
    over_quota: NotRequired[bool]
    preempted: NotRequired[bool]
    """True if the nodes that it lacks once ran. Compute then recreates them."""
    creation: NotRequired[str]
    """A random value that tells this pool from an earlier one with its name."""


class Operation(TypedDict):
    body: Json
    pool: str
    ticket: Json
    outcome: Pool | None
    """The pool as it will be when the operation is done, or `None` if it will be gone."""
    error: Json | None


class GkeState:
    def __init__(self, state: Json) -> None:
        self.clusters: dict[str, Json] = state.setdefault("clusters", {})
        self.pools: dict[str, Pool] = state.setdefault("pools", {})
        self.running: dict[str, Operation] = state.setdefault("running", {})
        self.finished: dict[str, Json] = state.setdefault("finished", {})
        self.limits: list[Limit] = state.setdefault("limits", [])

    def cluster(self, path: str) -> Cluster:
        """The cluster at `path`, or the one that contains the resource at `path`."""
        path = cluster_of(path)
        cluster = Cluster(**self.clusters.get(path, {"path": path}))
        if not cluster.exists:
            raise not_found(path)
        return cluster

    def pool(self, path: str) -> Pool:
        if path not in self.pools:
            raise not_found(path)
        return self.pools[path]

    def pools_in(self, cluster: Cluster) -> list[Json]:
        return [pool["body"] for path, pool in self.pools.items() if cluster_of(path) == cluster.path]

    def remove_pool(self, path: str) -> None:
        """Removes a pool at once. Operations that are running on it will not bring it back."""
        del self.pools[path]
        for operation in self.running.values():
            if operation["pool"] == path:
                operation["outcome"] = None


def running_in(pool: Pool, zone: str) -> int:
    granted = pool["sizes"][zone] - pool.get("missing", {}).get(zone, 0)
    return min(granted, pool["shortage"]["available"]) if "shortage" in pool else granted


def instance_group(path: str, pool: Pool, zone: str) -> str:
    """A pool that is created again under the same name has other groups."""
    _, project, _, _, _, cluster, _, name = path.split("/")
    digest = hashlib.sha256(f"{path} {zone}{pool.get('creation', '')}".encode()).hexdigest()[:8]
    return (
        f"projects/{project}/zones/{zone}/instanceGroupManagers/gke-{cluster[:16]}-{name[:16]}-{digest}-grp"
    )
