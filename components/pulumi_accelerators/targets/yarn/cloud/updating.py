"""Stop, drain, and then one write. Each step starts from what is stored, so it is safe to repeat."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pulumi_accelerators.provider.call import Call, mark_of
from pulumi_accelerators.provider.errors import StoppedError
from pulumi_accelerators.targets.yarn.cloud.client import Client, RefusedError
from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.cloud.writes import MARK, Store, TreeUpdate, Writes
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.describe import some

_ABOUT_THE_PAST = re.compile("cannot be deleted|Can ?not convert|can not be decreased|is moved from")


def converge(call: Call, client: Client, id: str, old: TreeInputs | None, wanted: TreeInputs) -> None:
    undo: Writes = {}

    def look() -> Store:
        return Store(client.configuration(), mark_of(id), imported=old if "://" in id else None)

    def stop() -> list[str]:
        store = look()
        change = store.change_to(wanted)
        if change.draining:
            _validate(client, store, change)
        if change.stops:
            undo.update(
                {key: store.keys.get(key, None if MARK in key else "RUNNING") for key in change.stops}
            )
            client.write(change.stops)
        return change.draining

    def finish() -> list[str]:
        store = look()
        change = store.change_to(wanted)
        if change.writes:
            _validate(client, store, change)
            client.write(change.writes)
        if change.writes.get(k.CALCULATOR):
            change.warnings.append(
                "vcores count only once the ResourceManager restarts with the new calculator"
            )
        return change.warnings

    with _restarting(call, client, undo):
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
