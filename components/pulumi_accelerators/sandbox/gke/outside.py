"""Lets a test inspect the GKE stand-in, and change it as someone outside the stack would."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from pulumi_accelerators.sandbox.gke import supply
from pulumi_accelerators.sandbox.gke.cloud import Cluster, GkeState, Limit
from pulumi_accelerators.sandbox.gke.routes import cluster_of
from pulumi_accelerators.sandbox.server import Sandbox
from pulumi_accelerators.sandbox.wire import Json


class Gke:
    """Direct access to a sandbox's GKE state. Changes are immediate, and are not in the request log.

    A `pool` argument is a pool's whole path, or a prefix of exactly one pool's name.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def set_cluster(self, path: str, **settings: Any) -> None:
        """Sets fields of a `Cluster`, and resets the others. `exists=False` also removes its pools."""
        cluster = Cluster(path, **settings)
        with self._cloud() as cloud:
            cloud.clusters[path] = asdict(cluster)
            for pool in [pool for pool in cloud.pools if cluster_of(pool) == path and not cluster.exists]:
                cloud.remove_pool(pool)

    def pools(self) -> dict[str, Json]:
        """Every pool as the API would return it, by path."""
        with self._cloud() as cloud:
            return {path: pool["body"] for path, pool in cloud.pools.items()}

    def nodes(self, pool: str) -> int:
        """A pool's target size, summed over its zones."""
        with self._cloud() as cloud:
            return sum(cloud.pools[_find(cloud, pool)]["sizes"].values())

    def nodes_by_zone(self, pool: str) -> dict[str, int]:
        """A pool's target size in each of its zones."""
        with self._cloud() as cloud:
            return dict(cloud.pools[_find(cloud, pool)]["sizes"])

    def limit_stock(
        self,
        nodes: int = 0,
        *,
        machine: str | None = None,
        capacity: str | None = None,
        zone: str | None = None,
    ) -> None:
        """Lets only so many nodes run, over all pools. Those that run already stay.

        `machine` is a machine type or its beginning. `capacity` is on-demand, spot, flex-start or reserved.
        """
        with self._cloud() as cloud:
            cloud.limits.append(
                Limit(kind="stock", nodes=nodes, machine=machine, capacity=capacity, zone=zone)
            )

    def stop_selling(self, machine: str, zone: str | None = None) -> None:
        """Refuses any pool of this machine type in the zone, even one with no nodes."""
        with self._cloud() as cloud:
            cloud.limits.append(Limit(kind="not-sold", nodes=0, machine=machine, capacity=None, zone=zone))

    def limit_quota(
        self,
        nodes: int = 0,
        *,
        machine: str | None = None,
        capacity: str | None = None,
        at_request: bool = True,
    ) -> None:
        """As `limit_stock`, with a quota error. GKE refuses the request, or else its operation fails."""
        limit = Limit(kind="quota", nodes=nodes, machine=machine, capacity=capacity, zone=None)
        if at_request:
            limit["kind"] = "quota-at-request"
        with self._cloud() as cloud:
            cloud.limits.append(limit)

    def preempt(self, pool: str) -> None:
        """Takes all of a pool's nodes away. They come back as far as `limit_stock` allows."""
        with self._cloud() as cloud:
            found = cloud.pools[_find(cloud, pool)]
            found["missing"], found["preempted"] = dict(found["sizes"]), True

    def lift_limits(self) -> None:
        """Ends every limit of stock and quota. Pools then get the nodes that they still ask for."""
        with self._cloud() as cloud:
            cloud.limits.clear()
            supply.retry_missing(cloud)

    def create(self, cluster: str, body: Json) -> str:
        """Adds a running pool, validated as the API would validate it, and returns its path."""
        from pulumi_accelerators.sandbox.gke.pools import created

        with self._cloud() as cloud:
            path, pool = created(cloud, cloud.cluster(cluster), {"nodePool": body})
            cloud.pools[path] = pool
        return path

    @contextmanager
    def edit(self, pool: str) -> Iterator[Json]:
        """Yields the pool's body to change in place. The change is not validated."""
        with self._cloud() as cloud:
            yield cloud.pools[_find(cloud, pool)]["body"]

    def resize(self, pool: str, nodes_per_zone: int) -> None:
        """Resizes a pool as the autoscaler does, so that only its instance groups show the new size."""
        with self._cloud() as cloud:
            found = cloud.pools[_find(cloud, pool)]
            found["sizes"] = dict.fromkeys(found["sizes"], nodes_per_zone)

    def delete(self, pool: str) -> None:
        with self._cloud() as cloud:
            cloud.remove_pool(_find(cloud, pool))

    @contextmanager
    def _cloud(self) -> Iterator[GkeState]:
        with self._sandbox.state("gke") as state:
            yield GkeState(state)


def _find(cloud: GkeState, pool: str) -> str:
    found = [path for path in cloud.pools if path == pool or path.rsplit("/", 1)[1].startswith(pool)]
    if len(found) != 1:
        raise LookupError(f"{pool!r} names {len(found)} of the pools {sorted(cloud.pools)}")
    return found[0]
