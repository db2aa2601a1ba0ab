"""The last step of a rollout on GKE.

Updating a planned pool never shrinks it. A `Trim` resource scales down after all new capacity is ready. It
runs only when everything before it has succeeded, so its state records the last plan that was rolled out to
its end.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from pydantic import Field

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.provider.lifecycle import Live, Nothing, Record
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.rollout.change import OWED_CHANGES, Change, Effect
from pulumi_accelerators.rollout.handover import Handover
from pulumi_accelerators.rollout.plan_diff import shrink
from pulumi_accelerators.targets.gke.cloud import observed
from pulumi_accelerators.targets.gke.cloud.inputs import PoolSize, ServingPool
from pulumi_accelerators.targets.gke.cloud.siblings import Siblings, fallback_pools, running_nodes
from pulumi_accelerators.targets.gke.cloud.updating import (
    at_rest,
    connect,
    grow_to,
    in_motion,
    no_smaller,
    resize,
    scale_down,
    set_stable_labels,
)
from pulumi_accelerators.targets.gke.fields import cluster_of, pool_path

if TYPE_CHECKING:
    from google.cloud import container_v1 as gke

    from pulumi_accelerators.targets.gke.cloud.client import Client

_AT_ONCE = 16


class TrimmedPool(PoolSize):
    pool: str = Field(description="The node pool's id.")
    labels: dict[str, str] | None = Field(None, description="The labels that stable selectors select it by.")


class TrimInputs(Properties):
    revision: int = Field(description="The plan's revision.")
    pools: dict[str, TrimmedPool] = Field({}, description="The planned size of each pool.")
    handovers: tuple[Handover, ...] = Field((), description="The moves of workloads that autoscale.")
    homes: dict[str, str] = Field({}, description="By workload: the id of its pool in the plan.")
    serving: dict[str, tuple[ServingPool, ...]] | None = Field(
        None, description="By pool with fallbacks: the choices in use. When they change, others give way."
    )
    owed_changes: tuple[Change, ...] = Field((), description="The shrinks of pools that were just adopted.")


class TrimLifecycle(Record[TrimInputs, Nothing]):
    """Brings a component's node pools down to their planned size. GkeNodePools registers it itself."""

    token = "accelerators:gke:Trim"
    inputs = TrimInputs
    outputs = Nothing
    timeout = 7200

    def review(
        self, call: Call, old: TrimInputs, new: TrimInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        # The revision changes along with these, and is shown only if no size says more.
        shown = [change for change in changes if change.path[0] not in ("handovers", "homes", OWED_CHANGES)]
        return [change for change in shown if change.path != ("revision",)] or shown

    def disruptions(
        self, old: TrimInputs, new: TrimInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        if new is None:
            return ()
        shrinks = [
            shrink(id, was.node_count, was.ceiling, new.pools[id].ceiling)
            for id, was in old.pools.items()
            if new.pools.get(id, was).ceiling < was.ceiling
        ]
        # A pool that is deleted reports that itself. Nothing else sees a workload leave one that stays.
        moves = [
            Change(Effect.MOVE, f"{name} leaves the pool {id}.", (name,), pool=id, repeats_plan=True)
            for name, id in old.homes.items()
            if id in new.pools and new.homes.get(name, id) != id
        ]
        return [*moves, *shrinks]

    def update(self, call: Call, id: str, old: TrimInputs | None, new: TrimInputs) -> Nothing:
        first_nodes = _nodes_to_take_over(call, old, new) if old else {}

        def take_over(wanted: TrimmedPool) -> None:
            client, nodes = connect(call), first_nodes[wanted.pool]
            if pools := _siblings(call, client, new, wanted, client.pool(wanted.pool)):
                pools.wait_for_rest()
                pools.top_up(nodes)
            else:
                grow_to(call, client, wanted.pool, nodes, any_zone=bool(wanted.any_zone))

        def label(wanted: TrimmedPool) -> None:
            client = connect(call)
            first = at_rest(call, client, wanted.pool)
            for pool in filter(None, (first, *fallback_pools(client, wanted.pool, first))):
                path = pool_path(pool.name, cluster_of(wanted.pool))
                set_stable_labels(client, path, pool, wanted.labels or {})

        def trim(wanted: TrimmedPool) -> None:
            client = connect(call)
            pool = at_rest(call, client, wanted.pool)
            if pools := _siblings(call, client, new, wanted, pool):
                pools.trim()
            elif pool is not None and (wanted.any_zone or wanted.fallbacks):
                scale_down(client, wanted.pool, pool, wanted, any_zone=bool(wanted.any_zone))
            elif pool is not None:
                resize(client, wanted.pool, pool, wanted, shrink=True)

        _for_each([wanted for wanted in new.pools.values() if wanted.pool in first_nodes], take_over)
        # This comes before any pool shrinks, so that an evicted Pod cannot land in a pool that it has left.
        had_labels = {id for id, was in old.pools.items() if was.labels} if old else set()
        _for_each([each for id, each in new.pools.items() if each.labels or id in had_labels], label)
        _for_each(new.pools.values(), trim)
        return Nothing()

    def read(self, call: Call, id: str, known: TrimInputs | None) -> Live[TrimInputs, Nothing] | None:
        """A pool that was enlarged outside is drift here too, since only this resource shrinks it."""
        if known is None:
            return None
        pools = {}
        for name, wanted in known.pools.items():
            client = connect(call)
            pool = client.pool(wanted.pool)
            if siblings := _siblings(call, client, known, wanted, pool):
                pools[name] = wanted.model_copy(update=dict(no_smaller(siblings.found_size(), wanted)))
            elif pool is not None and not in_motion(pool):
                size = no_smaller(observed.size_of(pool, client.groups(pool), wanted), wanted)
                pools[name] = wanted.model_copy(update=dict(size))
        return Live(known.model_copy(update={"pools": known.pools | pools}), Nothing())


def _siblings(
    call: Call, client: "Client", inputs: TrimInputs, wanted: TrimmedPool, first: "gke.NodePool | None"
) -> Siblings | None:
    """None for a pool that no other stands in for."""
    if not fallback_pools(client, wanted.pool, first):
        return None
    in_use = [each.name for pools in (inputs.serving or {}).values() for each in pools]
    return Siblings(call, client, wanted.pool, wanted, in_use)


def _nodes_to_take_over(call: Call, rolled_out: TrimInputs, planned: TrimInputs) -> dict[str, int]:
    """By node pool: the nodes that it needs for the Pods that an autoscaler has made room for elsewhere."""
    autoscaled = {id: pool for id, pool in planned.pools.items() if pool.max_node_count is not None}
    nodes = {
        id: running_nodes(call, connect(call), was.pool, was)
        for id, was in rolled_out.pools.items()
        if id in autoscaled and was.pool != autoscaled[id].pool
    }
    extra = Counter[str]()
    for move in planned.handovers:
        source = rolled_out.pools.get(move.source)
        if not (source and move.is_due(rolled_out.revision) and move.destination in autoscaled):
            continue
        # The spare slots of a pool at its fewest nodes are no sign of more Pods.
        if (live := running_nodes(call, connect(call), source.pool, source)) > source.node_count:
            extra[move.destination] += move.extra_replicas(live)
            needed = -(-(move.destination_replicas + extra[move.destination]) // move.destination_slots)
            nodes[move.destination] = max(needed, nodes.get(move.destination, 0))
    return {autoscaled[id].pool: count for id, count in nodes.items() if count > autoscaled[id].node_count}


def _for_each(pools: Iterable[TrimmedPool], work: Callable[[TrimmedPool], None]) -> None:
    """Works on pools side by side.

    Draining can take an hour, and one failure must not keep the rest billing.
    """
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        steps = [(pool, threads.submit(work, pool)) for pool in pools]
    for pool, step in steps:
        try:
            step.result()
        except CloudError as error:
            raise CloudError(f"{pool.pool}: {error}") from error
