"""The life of one node pool."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_snake

from pulumi_accelerators.intent.errors import IntentError, refuse
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.gke.cloud import observed, rules, updating
from pulumi_accelerators.targets.gke.cloud.inputs import (
    LEFT_TO_GKE,
    MARK_LABEL,
    UNFINISHED_LABEL,
    NodeRange,
    PoolInputs,
    PoolOutputs,
)
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.requests import request_body
from pulumi_accelerators.targets.gke.cloud.updating import RECREATES_NODES, at_rest, connect
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS, pool_path
from pulumi_accelerators.targets.gke.fields import Effect as TaintEffect

if TYPE_CHECKING:
    from pulumi_accelerators.targets.gke.cloud.client import Client

_NAME_LIMIT = 39


class NodePoolLifecycle(Lifecycle[PoolInputs, PoolOutputs]):
    """A GKE node pool. Size, autoscaling, labels, taints, sharing and driver change in place."""

    token = "accelerators:gke:NodePool"
    inputs = PoolInputs
    outputs = PoolOutputs
    timeout = 7200

    def check(self, call: Call, inputs: PoolInputs) -> None:
        found = rules.problems(rules.inconsistencies(inputs))
        found += rules.problems(rules.omissions(inputs, call.unknown))
        try:
            respelled(inputs.overrides)
        except IntentError as error:
            found += error.problems
        refuse(found)
        if call.unknown:  # Then `complete` is not called.
            _check_cluster(call, inputs)

    def complete(self, call: Call, old: PoolInputs | None, new: PoolInputs) -> PoolInputs:
        # A running pool is not held against its cluster again. An automatic upgrade could otherwise block
        # every update of the stack, and a preview with no changes would need credentials and the SDK.
        unchecked = {*NodeRange.model_fields, "returned_in"}
        if old is None or old.model_dump(exclude=unchecked) != new.model_dump(exclude=unchecked):
            _check_cluster(call, new)
        return new

    def review(
        self, call: Call, old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        same = {"planned", *(name for name in LEFT_TO_GKE if getattr(new, name) is None)}
        if observed.same_scopes(old.oauth_scopes or (), new.oauth_scopes or ()):
            same.add("oauth_scopes")
        if old.overrides != new.overrides and respelled(old.overrides) == respelled(new.overrides):
            same.add("overrides")
        # An import must match. The component's last step brings an adopted pool to its planned size.
        if call.importing and new.planned:
            same |= set(NodeRange.model_fields)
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
        return [
            pool_path(pool.name, inputs.cluster)
            for pool in connect(call).pools(inputs.cluster)
            if pool.config.labels.get(MARK_LABEL) == call.mark
            and UNFINISHED_LABEL in pool.config.labels
            and pool.status.name != "STOPPING"
        ]

    def start(self, call: Call, inputs: PoolInputs) -> str:
        from pulumi_accelerators.targets.gke.cloud.client import NameTakenError

        name = call.cloud_name(_NAME_LIMIT)
        id = pool_path(name, inputs.cluster)
        labels = inputs.labels | {MARK_LABEL: call.mark, UNFINISHED_LABEL: "true"}
        pool = inputs.model_copy(update={"labels": labels, "overrides": respelled(inputs.overrides)})
        client = connect(call)
        # A routes-based cluster has this limit anyway, and lets no pool state one.
        if pool.max_pods_per_node == USUAL_MAX_PODS:
            cluster = client.cluster(inputs.cluster)
            if cluster and not cluster.vpc_native:
                pool = pool.model_copy(update={"max_pods_per_node": None})
        body = request_body(pool, name, _first_nodes(call, client, inputs))
        try:
            call.shared(_create_operations)[id] = client.create(inputs.cluster, body)
        except NameTakenError:
            # An earlier attempt of this create got through after all.
            found = client.pool(id)
            if found is None or found.config.labels.get(MARK_LABEL) != call.mark:
                raise
        return id

    def update(self, call: Call, id: str, old: PoolInputs | None, new: PoolInputs) -> PoolOutputs:
        client, id = connect(call), pool_path(id)
        operation = call.shared(_create_operations).pop(id, None)
        failure = operation and client.outcome(id, operation, "create the pool")
        pool = at_rest(call, client, id)
        if pool is None:
            raise BrokenError(f"GKE failed to create the pool: {failure}" if failure else "the pool is gone")
        # A new pool is ready once it has the nodes that it started with, which may exceed its minimum.
        nodes = new.node_count
        if old is None and new.max_node_count is not None:
            nodes = min(max(nodes, updating.nodes_of(client, id)), new.max_node_count)
        if failure:
            updating.require_nodes(call, client, pool, nodes, creating=True)
            raise CloudError(f"GKE failed to create the pool: {failure}")
        updating.resize(client, id, pool, new, shrink=not new.planned)
        pool = client.pool(id) or pool
        updating.require_nodes(call, client, pool, nodes, creating=old is None)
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
        if (pool := client.pool(id)) is None:
            return None
        groups = client.groups(pool)
        size, outputs = observed.size_of(pool, groups), observed.outputs_of(pool)
        if known is None:
            outputs = outputs.model_copy(update={"nodes_at_import": sum(group.target for group in groups)})
        # While GKE upgrades a pool it adds nodes for a time, and those are not drift.
        if known and updating.in_motion(pool) and size.max_node_count is known.max_node_count is None:
            size = NodeRange(node_count=known.node_count)
        return Live(observed.inputs_of(id, pool, size, known), outputs)

    def delete(self, call: Call, id: str, inputs: PoolInputs) -> None:
        from pulumi_accelerators.targets.gke.cloud.client import MissingError

        client, id = connect(call), pool_path(id)
        if at_rest(call, client, id) is not None:
            with suppress(MissingError):
                client.change("delete_node_pool", id, {}, "delete the pool")


def _check_cluster(call: Call, pool: PoolInputs) -> None:
    if call.offline or not pool.cluster:
        return
    try:
        cluster = connect(call).cluster(pool.cluster)
    except CloudError as error:
        call.warn(f"the cluster's version and dataplane were not checked: {error}")
        return
    # A cluster that does not exist may be created earlier in this very update.
    if cluster:
        refuse(rules.problems(rules.against_cluster(pool, cluster)))


def _first_nodes(call: Call, client: "Client", inputs: PoolInputs) -> int:
    """An autoscaled pool starts with the nodes of the one that it replaces, whose Pods it must take."""
    if inputs.max_node_count is None or inputs.flex_start:
        return inputs.node_count
    # Under `--replace` the engine does not say what is being replaced, but that pool has our mark.
    marked = [p.name for p in client.pools(inputs.cluster) if p.config.labels.get(MARK_LABEL) == call.mark]
    replaced = {*map(pool_path, call.replaced_ids), *(pool_path(name, inputs.cluster) for name in marked)}
    live = max((updating.nodes_of(client, id) for id in replaced), default=0)
    return min(max(live, inputs.node_count), inputs.max_node_count)


def _create_operations(_: Call) -> dict[str, str]:
    """The operation of each create that is under way, by pool id. Only it says why a create left no pool."""
    return {}


def _in_place_disruptions(
    old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
) -> Iterator[Change]:
    changed = {to_snake(change.path[0]) for change in changes}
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
