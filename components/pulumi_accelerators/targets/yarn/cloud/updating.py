"""Applies a tree in steps: open the new queues, stop those that leave, drain them, and write the rest.

Each step starts from what the ResourceManager has stored, so it is safe to repeat. An update in which no
queue must drain is a single write.
"""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager

from pulumi_accelerators.provider.call import Call, mark_of
from pulumi_accelerators.provider.errors import StoppedError
from pulumi_accelerators.targets.yarn.cloud.client import Client, RefusedError
from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.cloud.interim import interim_tree
from pulumi_accelerators.targets.yarn.cloud.writes import MARK, Store, TreeUpdate, Writes, applied
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.describe import some

_ABOUT_THE_PAST = re.compile("cannot be deleted|Can ?not convert|can not be decreased|is moved from")


def converge(call: Call, client: Client, id: str, old: TreeInputs | None, wanted: TreeInputs) -> None:
    undo: Writes = {}

    def look() -> Store:
        return Store(client.configuration(), mark_of(id), imported=old if "://" in id else None)

    def open_queues() -> bool:
        """Returns whether any queue must drain."""
        store = look()
        change = store.change_to(wanted)
        if not change.draining:
            return False
        _validate(client, store, change)
        if wanted.queues:
            interim = interim_tree(store, wanted, set(change.draining))
            try:
                _apply(call, client, store, store.change_to_interim(interim))
            except RefusedError as refusal:
                call.warn(
                    f"the new queues cannot stand beside {some(change.draining)}, so they accept "
                    f"applications only after the drain: {refusal}"
                )
        return True

    def stop() -> list[str]:
        store = look()
        change = store.change_to(wanted)
        if change.stops:
            undo.update(
                {key: store.keys.get(key, None if MARK in key else "RUNNING") for key in change.stops}
            )
            client.write(change.stops)
        return change.draining

    def finish() -> list[str]:
        store = look()
        change = store.change_to(wanted)
        _apply(call, client, store, change)
        return change.warnings

    with _restarting(call, client, undo):
        if call.retry(open_queues):
            _drain(call, client, call.retry(stop))
        for warning in call.retry(finish):
            call.warn(warning)


@contextmanager
def _restarting(call: Call, client: Client, undo: Writes) -> Iterator[None]:
    """A change that is refused leaves no queue stopped."""
    try:
        yield
    except RefusedError:
        if undo:
            call.retry(lambda: client.write(undo))
        raise


def _apply(call: Call, client: Client, store: Store, change: TreeUpdate) -> None:
    if not change.writes:
        return
    _validate(client, store, change)
    try:
        client.write(change.writes)
    except RefusedError:
        _remove_orphans(call, client, k.tree(applied(store.keys, change.writes)).keys() - store.queues.keys())
        raise
    if change.writes.get(k.CALCULATOR):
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


def _validate(client: Client, store: Store, change: TreeUpdate) -> None:
    """Hadoop validates against the file that it started from, with the stored keys laid over it.

    So it can refuse what is right: to remove a queue of that file, and then everything ever after. Where
    that may be the cause, the write is left to judge, and it rolls back what it refuses.
    """
    # With these keys it does not mind that the queues on their way out are still running.
    leaving = {
        key: "STOPPED"
        for path in change.draining
        if change.writes.get(key := k.key(path, "state"), "") is None
    }
    try:
        client.validate(change.writes | leaving)
    except RefusedError as refusal:
        if change.deletes_sizes or _ABOUT_THE_PAST.search(str(refusal)):
            return
        root_list = k.key(k.ROOT, "queues")
        try:
            client.validate({root_list: store.keys[root_list]})
        except RefusedError:
            return
        raise refusal from None


def _drain(call: Call, client: Client, paths: Sequence[str]) -> None:
    busy = list(paths)

    def empty() -> bool:
        running = client.running()
        queues = {path: running[path] for path in paths if path in running}
        busy[:] = [
            path for path, queue in queues.items() if queue.num_applications or queue.state == "DRAINING"
        ]
        return not busy

    try:
        if paths:
            call.wait(f"the applications in {some(paths)} to finish", empty)
    except StoppedError as error:
        raise StoppedError(
            f"{error}. No application was killed. Those in {some(busy)} run on, and new ones are refused "
            "there until the change is finished or reverted"
        ) from error
