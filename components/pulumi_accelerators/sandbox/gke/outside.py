"""What someone else can do to the cloud behind a stack's back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from pulumi_accelerators.sandbox.gke.cloud import Cloud, Cluster
from pulumi_accelerators.sandbox.gke.routes import cluster_of
from pulumi_accelerators.sandbox.server import Sandbox
from pulumi_accelerators.sandbox.wire import Json


class Gke:
    """A test's view of a sandbox's GKE. Changes are immediate, and are not in the request log.

    A `pool` is its whole path, or the start of exactly one pool's name.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def set_cluster(self, path: str, **settings: Any) -> None:
        """Set fields of `Cluster`; the rest go back to their defaults. `exists=False` takes its pools too."""
        cluster = Cluster(path, **settings)
        with self._cloud() as cloud:
            cloud.clusters[path] = asdict(cluster)
            for pool in [pool for pool in cloud.pools if cluster_of(pool) == path and not cluster.exists]:
                cloud.forget(pool)

    def pools(self) -> dict[str, Json]:
        """Every pool as the API would return it, by path."""
        with self._cloud() as cloud:
            return {path: pool["body"] for path, pool in cloud.pools.items()}

    def nodes(self, pool: str) -> int:
        """The target size, over all its zones."""
        with self._cloud() as cloud:
            return sum(cloud.pools[_find(cloud, pool)]["sizes"].values())

    def create(self, cluster: str, body: Json) -> str:
        """Add a running pool, by the same rules as the API, and return its path."""
        from pulumi_accelerators.sandbox.gke.pools import created

        with self._cloud() as cloud:
            path, pool = created(cloud, cloud.cluster(cluster), {"nodePool": body})
            cloud.pools[path] = pool
        return path

    @contextmanager
    def edit(self, pool: str) -> Iterator[Json]:
        """The pool's body, to change in place, with no rule applied."""
        with self._cloud() as cloud:
            yield cloud.pools[_find(cloud, pool)]["body"]

    def resize(self, pool: str, nodes_per_zone: int) -> None:
        """As the autoscaler does: only the instance groups show it."""
        with self._cloud() as cloud:
            found = cloud.pools[_find(cloud, pool)]
            found["sizes"] = dict.fromkeys(found["sizes"], nodes_per_zone)

    def delete(self, pool: str) -> None:
        with self._cloud() as cloud:
            cloud.forget(_find(cloud, pool))

    @contextmanager
    def _cloud(self) -> Iterator[Cloud]:
        with self._sandbox.state("gke") as state:
            yield Cloud(state)


def _find(cloud: Cloud, pool: str) -> str:
    found = [path for path in cloud.pools if path == pool or path.rsplit("/", 1)[1].startswith(pool)]
    if len(found) != 1:
        raise LookupError(f"{pool!r} names {len(found)} of the pools {sorted(cloud.pools)}")
    return found[0]
