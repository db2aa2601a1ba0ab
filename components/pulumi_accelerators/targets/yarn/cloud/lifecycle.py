"""Previews, updates, reads and deletes a `QueueTree` on a ResourceManager."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl

from pydantic import Field

from pulumi_accelerators.planner.renames import likely_renames
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import CloudError, TransientError
from pulumi_accelerators.provider.lifecycle import Live, Record
from pulumi_accelerators.provider.properties import Properties, validate
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.yarn.cloud import readback
from pulumi_accelerators.targets.yarn.cloud.client import connect
from pulumi_accelerators.targets.yarn.cloud.inputs import Connection, TreeInputs
from pulumi_accelerators.targets.yarn.cloud.updating import converge, is_imported
from pulumi_accelerators.targets.yarn.cloud.writes import MARK_PREFIX, StoredConfig, held_tree, with_writes
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import is_absolute, read_amounts
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated


class TreeOutputs(Properties):
    holder: str | None = Field(None, description="The mark by which the ResourceManager knows this resource.")


class QueueTreeLifecycle(Record[TreeInputs, TreeOutputs]):
    """Some of the queues of YARN's CapacityScheduler. Other people's queues are left alone."""

    token = "accelerators:yarn:QueueTree"
    inputs = TreeInputs
    outputs = TreeOutputs
    timeout = 1800

    def complete(self, call: Call, old: TreeInputs | None, new: TreeInputs) -> TreeInputs:
        """Checks the tree against the server at preview, and adds no input.

        The check cannot be in `check`, because only `old` tells which unmarked queues this tree deployed.
        """
        if new.url and not call.offline:
            with connect(new, call.sandbox) as client:
                try:
                    keys, running, version = client.configuration(), client.running(), client.version()
                except TransientError as error:
                    call.warn(f"the queues were not checked against the ResourceManager: {error}")
                    return new
            store = StoredConfig(keys, held_tree(keys, call.mark, old or new) or _new_id(call))
            deployed = old if old and old.url else TreeInputs()
            store.check_compatible(new, deployed.queues)
            after = with_writes(keys, store.unchecked_update_to(new).writes)
            for warning in readback.effects_on_others(keys, after, running, version, new.own | deployed.own):
                call.warn(warning)
        return new

    def review(
        self, call: Call, old: TreeInputs, new: TreeInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        """A rename by alias is an update, which tells the ResourceManager that the former name is free."""
        for hint in _rename_hints(old, new):
            call.warn(hint)
        recorded = isinstance(call.outputs, TreeOutputs) and call.outputs.holder
        if new.url and call.id and not is_imported(call.id) and (recorded or call.id) != call.mark:
            return [*changes, PropertyChange(("holder",))]
        return changes

    def start(self, call: Call, inputs: TreeInputs) -> str:
        if inputs.url:
            with connect(inputs, call.sandbox) as client:
                if id := held_tree(client.configuration(), call.mark, inputs):
                    return id
        return _new_id(call)

    def disruptions(
        self, old: TreeInputs, new: TreeInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        if new is None and not old.url:
            return ()
        return list(_disruptions(old, new or TreeInputs()))

    def update(self, call: Call, id: str, old: TreeInputs | None, new: TreeInputs) -> TreeOutputs:
        holder = None if is_imported(id) else call.mark
        if old and old.url and old.url != new.url:
            call.warn("url has changed. If the earlier one is another cluster, its queues stay there")
        if new.url:
            with connect(new, call.sandbox) as client:
                wanted, warnings = readback.keep_maximum_allocations(new, call.retry(client.running))
                converge(call, client, id, old, wanted, holder)
                running = call.retry(client.running)
            if dropped := readback.dropped_resources(new, running):
                raise CloudError(
                    f"the ResourceManager dropped part of what it was sent: {abbreviated(dropped)}. "
                    "It counts GPUs only in Hadoop 3.2.4, or 3.3.1 and later, and only if "
                    "yarn.resource-types names them"
                )
            for warning in (*warnings, *readback.ineffective_settings(new, running)):
                call.warn(warning)
        return TreeOutputs(holder=holder)

    def read(self, call: Call, id: str, known: TreeInputs | None) -> Live[TreeInputs, TreeOutputs] | None:
        if known is None:
            return _imported(call, id)
        outputs = call.outputs if isinstance(call.outputs, TreeOutputs) else TreeOutputs()
        if not known.url:
            return Live(known, outputs)
        with connect(known, call.sandbox) as client:
            keys = call.retry(client.configuration)
        store, mapped = StoredConfig(keys, id), k.split_list(keys.get(k.MAPPINGS))
        found = {
            "queues": {
                p: _stored_keys(store, p, own) for p, own in known.queues.items() if p in store.queues
            },
            "settings": {name: keys[name] for name in known.settings if name in keys},
            "mappings": tuple(each for each in mapped if each in known.mappings),
        }
        return Live(known.model_copy(update=found), outputs)

    def delete(self, call: Call, id: str, inputs: TreeInputs) -> None:
        if inputs.url:
            with connect(inputs, call.sandbox) as client:
                converge(call, client, id, inputs, TreeInputs())


def _new_id(call: Call) -> str:
    """The URN alone will not do, since a resource that was renamed keeps the id that it had."""
    return f"{call.mark}-{call.suffix}"


def _stored_keys(store: StoredConfig, path: str, known: k.Keys) -> dict[str, str]:
    """The stored values of the keys that the stack knows for one queue."""
    found = {name: store.queues[path][name] for name in known if name in store.queues[path]}
    if k.ALLOCATION in known and path in store.marks:
        # A maximum-allocation that Hadoop would not lower is not drift: no update could fix it.
        written = k.ALLOCATION in store.marks[path].was
        if not written or readback.covers(found.get(k.ALLOCATION, ""), known[k.ALLOCATION]):
            found[k.ALLOCATION] = known[k.ALLOCATION]
    return found


def _imported(call: Call, id: str) -> Live[TreeInputs, TreeOutputs] | None:
    """Reads the queues named by an import id, `URL?user=NAME#root.ml,root.etl`.

    An id with no paths names every queue but `default`.
    """
    address, _, named = id.partition("#")
    url, _, query = address.partition("?")
    connection = validate(Connection, {"url": url, **dict(parse_qsl(query))}).inputs
    with connect(connection, call.sandbox) as client:
        keys = call.retry(client.configuration)
    stored = k.by_queue(keys)
    subtrees = set(k.split_list(named) or set(k.tree(keys)[k.ROOT]) - {k.DEFAULT})
    if missing := sorted(subtrees - (stored.keys() - {k.ROOT})):
        raise CloudError(
            f"{abbreviated(missing)} is not a queue below root. Write whole paths, such as root.ml"
        )
    queues = {
        path: {
            name: value
            for name, value in own.items()
            if name != "queues" and not name.startswith(MARK_PREFIX) and re.fullmatch("[!-~]+", name)
        }
        for path, own in stored.items()
        if not subtrees.isdisjoint(k.lineage(path))
    }
    return Live(TreeInputs.model_validate({**dict(connection), "queues": queues}), TreeOutputs())


def _rename_hints(old: TreeInputs, new: TreeInputs) -> Iterator[str]:
    """A workload that states no `queue` has one of its own name."""

    def leaves(tree: TreeInputs, other: TreeInputs) -> dict[str, str]:
        paths = tree.own - other.queues.keys() - set(map(k.parent, tree.queues))
        return {path.removeprefix(f"{k.ROOT}."): repr(sorted(tree.queues[path].items())) for path in paths}

    for was, now in likely_renames(leaves(old, new), leaves(new, old)):
        yield (
            f"the queue {now} looks like {was} under a new name. If the workload {was} was renamed, "
            f"set its renamed_from to {was}, and it keeps its queue"
        )


def _disruptions(old: TreeInputs, new: TreeInputs) -> Iterator[Change]:
    if removed := sorted(old.own - new.queues.keys()):
        yield Change(
            Effect.DELETE,
            f"queues: new applications are refused in {abbreviated(removed)}, "
            "and removal waits for running ones.",
        )
    new_parents = set(map(k.parent, new.queues)) - set(map(k.parent, old.queues))
    if becoming_parents := sorted(new_parents & old.own):
        yield Change(
            Effect.STOP,
            f"queues: {abbreviated(becoming_parents)} must be empty to get queues below it, "
            "and then runs nothing itself.",
        )
    smaller = [
        path
        for path in sorted((old.own & new.own) - set(map(k.parent, old.queues)))
        if any(
            read_amounts(value).above(read_amounts(new.queues[path].get(name, "")))
            for name, value in old.queues[path].items()
            if k.capacity_label(name) is not None and is_absolute(value)
        )
    ]
    if smaller:
        yield Change(
            Effect.SHRINK,
            f"queues: the guarantee of {abbreviated(smaller)} falls, "
            "so containers beyond it may be preempted.",
        )
