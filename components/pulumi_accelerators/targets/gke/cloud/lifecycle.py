"""The life of one node pool."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_snake

from pulumi_accelerators.intent.errors import IntentError, refuse
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.gke.cloud import observed, rules, serving, updating, zones
from pulumi_accelerators.targets.gke.cloud.capacity_check import check_capacity
from pulumi_accelerators.targets.gke.cloud.creation import replaced_pools, resource_id, send_create
from pulumi_accelerators.targets.gke.cloud.falling_back import FallbackUpdate
from pulumi_accelerators.targets.gke.cloud.inputs import (
    LEFT_TO_GKE,
    MARK_LABEL,
    OWNER_LABEL,
    POOL_LABEL,
    UNFINISHED_LABEL,
    MachineFacts,
    NodeRange,
    PoolInputs,
    PoolOutputs,
)
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.preview import check_changes
from pulumi_accelerators.targets.gke.cloud.shortage import is_shortage
from pulumi_accelerators.targets.gke.cloud.siblings import (
    Siblings,
    delete_pool,
    fallback_pools,
    running_nodes,
)
from pulumi_accelerators.targets.gke.cloud.updating import RECREATES_NODES, at_rest, connect
from pulumi_accelerators.targets.gke.fields import NAME_LIMIT, cluster_of, pool_path
from pulumi_accelerators.targets.gke.fields import Effect as TaintEffect
from pulumi_accelerators.targets.gke.workload_labels import is_workload_label

if TYPE_CHECKING:
    from google.cloud import container_v1 as gke

    from pulumi_accelerators.targets.gke.cloud.client import Client


class NodePoolLifecycle(Lifecycle[PoolInputs, PoolOutputs]):
    """A GKE node pool. Size, autoscaling, labels, taints, sharing and driver change in place."""

    token = "accelerators:gke:NodePool"
    inputs = PoolInputs
    outputs = PoolOutputs
    timeout = 7200

    def check(self, call: Call, inputs: PoolInputs) -> None:
        found = rules.of_every_choice(inputs, rules.inconsistencies)
        found += rules.of_every_choice(inputs, lambda choice: rules.omissions(choice, call.unknown))
        try:
            respelled(inputs.overrides)
        except IntentError as error:
            found += error.problems
        refuse(found)
        if call.unknown:  # Then `complete` is not called.
            check_changes(call, None, inputs)
            check_capacity(call, None, inputs)

    def complete(self, call: Call, old: PoolInputs | None, new: PoolInputs) -> PoolInputs:
        check_changes(call, old, new)
        check_capacity(call, old, new)
        return new

    def review(
        self, call: Call, old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        same = {"planned", *MachineFacts.model_fields}
        same |= {name for name in LEFT_TO_GKE if getattr(new, name) is None}
        if observed.same_scopes(old.oauth_scopes or (), new.oauth_scopes or ()):
            same.add("oauth_scopes")
        if old.overrides != new.overrides and respelled(old.overrides) == respelled(new.overrides):
            same.add("overrides")
        # An import must match. The component's last step gives an adopted pool its size and labels.
        if call.importing and new.planned:
            same |= set(NodeRange.model_fields)
        # State has an adopted pool as it was found, until its first update.
        if new.planned and not old.planned and _user_labels(old) == _user_labels(new):
            same.add("labels")
        if new.any_zone and set(old.zones) < set(new.zones):
            changes = [replace(each, replaces=False) if each.path == ("zones",) else each for each in changes]
        outputs = call.outputs
        if isinstance(outputs, PoolOutputs) and outputs.serving is not None:
            unseen = list(serving.changes_in_use(old, new, outputs))
            changes = [*(each for each in changes if replace(each, replaces=True) not in unseen), *unseen]
            stays = serving.LEAVES_FALLBACK not in changes and not any(each.replaces for each in changes)
            if call.id and stays and serving.is_on_fallback(outputs):
                call.warn(serving.advice(old, outputs))
        return [change for change in changes if to_snake(change.path[0]) not in same]

    def disruptions(
        self, old: PoolInputs, new: PoolInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        if new is None:
            return [Change(Effect.DELETE, "The node pool is deleted, and the Pods on it lose their nodes.")]
        if forcing := ", ".join(dict.fromkeys(to_snake(c.path[0]) for c in changes if c.replaces)):
            said = f"A change of {forcing} replaces the node pool, and its Pods lose their nodes."
            return [Change(Effect.REPLACE, said)]
        return list(_in_place_disruptions(old, new, changes))

    def unfinished(self, call: Call, inputs: PoolInputs) -> Sequence[str]:
        return sorted(
            {
                resource_id(pool, inputs.cluster)
                for pool in connect(call).pools(inputs.cluster)
                if pool.config.labels.get(MARK_LABEL) == call.mark
                and UNFINISHED_LABEL in pool.config.labels
                and pool.status.name != "STOPPING"
            }
        )

    def start(self, call: Call, inputs: PoolInputs) -> str:
        name = call.cloud_name(NAME_LIMIT)
        id = pool_path(name, inputs.cluster)
        # With fallbacks, `update` creates each pool that it needs, and the first choice may be refused.
        if not inputs.fallbacks:
            client = connect(call)
            nodes = _first_nodes(call, client, inputs, id)
            if operation := send_create(call, client, inputs, name, nodes, unfinished=True):
                call.shared(_create_operations)[id] = operation
        return id

    def update(self, call: Call, id: str, old: PoolInputs | None, new: PoolInputs) -> PoolOutputs:
        client, id = connect(call), pool_path(id)
        if new.fallbacks:
            return FallbackUpdate(call, client, id, old, new).run()
        operation = call.shared(_create_operations).pop(id, None)
        failure = operation and client.outcome(id, operation, "create the pool")
        pool = at_rest(call, client, id)
        if fallback_pools(client, id, pool):
            return FallbackUpdate(call, client, id, old, new).run()
        if pool is None:
            raise BrokenError(f"GKE failed to create the pool: {failure}" if failure else "the pool is gone")
        # A planned pool in one zone may have more, if an update that added them failed and was reverted.
        if old and (new.any_zone or (new.planned and MARK_LABEL in pool.config.labels)):
            pool = zones.set_zones(client, id, pool, new.zones, old.zones, new.node_count)
        size = _size_over_zones if new.any_zone else _size_evenly
        pool = size(call, client, id, pool, new, creating=old is None, failure=failure)
        if old:
            updating.keep_autoscaled_slots(call, client, id, pool, old, new)
        updating.reconfigure(client, id, pool, old, new)
        return observed.outputs_of(pool)

    def read(self, call: Call, id: str, known: PoolInputs | None) -> Live[PoolInputs, PoolOutputs] | None:
        try:
            id = pool_path(id)
        except ValueError as error:
            raise CloudError(str(error)) from None
        client = connect(call)
        pool = client.pool(id)
        if known and (known.fallbacks or fallback_pools(client, id, pool)):
            pools = Siblings(call, client, id, known, serving.names_in(call.outputs))
            return serving.read(pools, known, call.outputs) if pools.live else None
        if pool is None:
            return None
        groups = client.groups(pool)
        size, outputs = observed.size_of(pool, groups, known), observed.outputs_of(pool)
        if known is None:
            outputs = outputs.model_copy(update={"nodes_at_import": sum(group.target for group in groups)})
        # While GKE upgrades a pool it adds nodes for a time, and those are not drift.
        if known and updating.in_motion(pool) and size.max_node_count is known.max_node_count is None:
            size = NodeRange(node_count=known.node_count)
        return Live(observed.inputs_of(id, pool, size, known), outputs)

    def delete(self, call: Call, id: str, inputs: PoolInputs) -> None:
        client, id = connect(call), pool_path(id)
        first = at_rest(call, client, id)
        for pool in fallback_pools(client, id, first):
            path = pool_path(pool.name, cluster_of(id))
            delete_pool(client, at_rest(call, client, path), path)
        delete_pool(client, first, id)


def _size_evenly(
    call: Call,
    client: "Client",
    id: str,
    pool: "gke.NodePool",
    new: PoolInputs,
    *,
    creating: bool,
    failure: str | None,
) -> "gke.NodePool":
    # A new pool is ready once it has the nodes that it started with, which may exceed its minimum.
    nodes = new.node_count
    if creating and new.max_node_count is not None:
        nodes = min(max(nodes, updating.nodes_of(client, id)), new.max_node_count)
    if failure:
        updating.require_nodes(call, client, pool, nodes, creating=True)
        raise CloudError(f"GKE failed to create the pool: {failure}")
    updating.resize(client, id, pool, new, shrink=not new.planned)
    pool = client.pool(id) or pool
    updating.require_nodes(call, client, pool, nodes, creating=creating)
    return pool


def _size_over_zones(
    call: Call,
    client: "Client",
    id: str,
    pool: "gke.NodePool",
    new: PoolInputs,
    *,
    creating: bool,
    failure: str | None,
) -> "gke.NodePool":
    if creating:
        updating.refuse_broken(pool)
    if failure and not is_shortage(failure):
        raise CloudError(f"GKE failed to create the pool: {failure}")
    size = updating.raise_bounds if new.planned else updating.scale_down
    size(client, id, pool, new, any_zone=True)
    zones.fill(call, client, id, pool, _first_nodes(call, client, new, id) if creating else new.node_count)
    return client.pool(id) or pool


def _first_nodes(call: Call, client: "Client", inputs: PoolInputs, own: str) -> int:
    """An autoscaled pool starts with the nodes of the one that it replaces, whose Pods it must take."""
    if inputs.max_node_count is None or inputs.flex_start:
        return inputs.node_count
    replaced = replaced_pools(call, client, inputs) - {own}
    live = max((running_nodes(call, client, id, inputs) for id in replaced), default=0)
    return min(max(live, inputs.node_count), inputs.max_node_count)


def _create_operations(_: Call) -> dict[str, str]:
    """The operation of each create that is under way, by pool id. Only it says why a create left no pool."""
    return {}


def _user_labels(inputs: PoolInputs) -> dict[str, str]:
    ours = (POOL_LABEL, OWNER_LABEL)
    return {key: value for key, value in inputs.labels.items() if not (key in ours or is_workload_label(key))}


def _in_place_disruptions(
    old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
) -> Iterator[Change]:
    changed = {to_snake(change.path[0]) for change in changes}
    if serving.LEAVES_FALLBACK.path[0] in changed:
        said = "The pool leaves a fallback once other nodes are ready, and the Pods on it lose their nodes."
        yield Change(Effect.MOVE, said)
    if new.accelerator_type and (fields := ", ".join(name for name in RECREATES_NODES if name in changed)):
        said = f"A change of {fields} recreates every node in turn, and the Pods on them restart."
        yield Change(Effect.RESTART, said)
    # A planned pool is shrunk by its component's `Trim`, which reports that itself.
    if not new.planned and not changed.isdisjoint(NodeRange.model_fields):
        before, after = (size.max_node_count or size.node_count for size in (old, new))
        if after < before:
            field = "max_node_count" if "max_node_count" in changed else "node_count"
            said = f"A change of {field} shrinks the pool from {before} to {after} nodes, which evicts Pods."
            yield Change(Effect.SHRINK, said)
    if any(taint.effect is TaintEffect.NO_EXECUTE and taint not in old.taints for taint in new.taints):
        yield Change(Effect.STOP, "A new NoExecute taint in taints evicts the Pods that do not tolerate it.")
