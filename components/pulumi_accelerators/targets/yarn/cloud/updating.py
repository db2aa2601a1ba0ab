"""Applies a tree in steps: open the new queues, stop those that leave, drain them, and write the rest.

Each step starts from what the ResourceManager has stored, so it is safe to repeat. An update in which no
queue must drain is a single write.
"""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import StoppedError
from pulumi_accelerators.targets.yarn.cloud.client import Client, RefusedError
from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.cloud.interim import interim_tree
from pulumi_accelerators.targets.yarn.cloud.writes import (
    MARK_PREFIX,
    StoredConfig,
    TreeUpdate,
    Writes,
    with_writes,
)
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated

_TRANSITION_ERRORS = re.compile("cannot be deleted|Can ?not convert|can not be decreased|is moved from")
"""Hadoop's messages about the step from one configuration to the next, as opposed to the result."""


def is_imported(id: str) -> bool:
    return "://" in id


def converge(
    call: Call, client: Client, id: str, old: TreeInputs | None, wanted: TreeInputs, holder: str | None = None
) -> None:
    restarts: Writes = {}

    def read_stored() -> StoredConfig:
        return StoredConfig(client.configuration(), id, old if is_imported(id) else None, holder)

    def open_queues() -> bool:
        """Returns whether any queue must drain."""
        store = read_stored()
        update = store.update_to(wanted)
        if not update.draining:
            return False
        _validate(client, store, update)
        if wanted.queues:
            interim = interim_tree(store, wanted, set(update.draining))
            try:
                _apply(call, client, store, store.unchecked_update_to(interim))
            except RefusedError as refusal:
                call.warn(
                    f"the new queues cannot stand beside {abbreviated(update.draining)}, so they accept "
                    f"applications only after the drain: {refusal}"
                )
        return True

    def stop() -> list[str]:
        store = read_stored()
        update = store.update_to(wanted)
        if update.stops:
            restarts.update(
                {key: store.keys.get(key, None if MARK_PREFIX in key else "RUNNING") for key in update.stops}
            )
            client.write(update.stops)
        return update.draining

    def finish() -> list[str]:
        store = read_stored()
        update = store.update_to(wanted)
        _apply(call, client, store, update)
        return update.warnings

    with _restarting_on_refusal(call, client, restarts):
        if call.retry(open_queues):
            _drain(call, client, call.retry(stop))
        for warning in call.retry(finish):
            call.warn(warning)


@contextmanager
def _restarting_on_refusal(call: Call, client: Client, restarts: Writes) -> Iterator[None]:
    """If Hadoop refuses a write inside the block, restarts the queues that the block has stopped."""
    try:
        yield
    except RefusedError:
        if restarts:
            call.retry(lambda: client.write(restarts))
        raise


def _apply(call: Call, client: Client, store: StoredConfig, update: TreeUpdate) -> None:
    if not update.writes:
        return
    _validate(client, store, update)
    try:
        client.write(update.writes)
    except RefusedError:
        added = k.tree(with_writes(store.keys, update.writes)).keys() - store.queues.keys()
        _remove_orphans(call, client, added)
        raise
    if update.writes.get(k.CALCULATOR):
        call.warn("vcores count only once the ResourceManager restarts with the new calculator")


def _remove_orphans(call: Call, client: Client, added: Set[str]) -> None:
    """Removes the queues that a refused write has left running.

    Hadoop checks queue mappings after it has started the new queues, and then rolls back only the stored
    keys. It refuses every later write, until one says that those queues are stopped.
    """
    running = call.retry(client.running)
    if orphans := [k.key(path, "state") for path in sorted(added) if path in running]:
        call.retry(lambda: client.write(dict.fromkeys(orphans, "STOPPED")))
        call.retry(lambda: client.write(dict.fromkeys(orphans)))


def _validate(client: Client, store: StoredConfig, update: TreeUpdate) -> None:
    """Asks Hadoop for a dry run, and raises its refusal unless that may be a false one.

    Hadoop validates against the file that it started from, with the stored keys laid over it. So it can
    refuse a correct update, such as the removal of a queue in that file, and every update after that one. In
    such cases the write itself decides, since Hadoop rolls back a write that it refuses.
    """
    # The dry run accepts the removal of a queue that is still running if a key says that it is stopped.
    leaving = {
        key: "STOPPED"
        for path in update.draining
        if update.writes.get(key := k.key(path, "state"), "") is None
    }
    try:
        client.validate(update.writes | leaving)
    except RefusedError as refusal:
        if update.deletes_capacities or _TRANSITION_ERRORS.search(str(refusal)):
            return
        root_list = k.key(k.ROOT, "queues")
        try:
            client.validate({root_list: store.keys[root_list]})
        except RefusedError:
            return
        raise refusal from None


def _drain(call: Call, client: Client, paths: Sequence[str]) -> None:
    """Waits until the queues at `paths` have no applications."""
    busy = list(paths)

    def is_drained() -> bool:
        running = client.running()
        queues = {path: running[path] for path in paths if path in running}
        busy[:] = [
            path for path, queue in queues.items() if queue.num_applications or queue.state == "DRAINING"
        ]
        return not busy

    try:
        if paths:
            call.wait(f"the applications in {abbreviated(paths)} to finish", is_drained)
    except StoppedError as error:
        raise StoppedError(
            f"{error}. No application was killed. Those in {abbreviated(busy)} run on, "
            "and new ones are refused there until the change is finished or reverted"
        ) from error
