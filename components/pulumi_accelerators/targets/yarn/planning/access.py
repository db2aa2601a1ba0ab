"""Queue ACLs, and the mappings that give users and groups a default queue."""

from collections.abc import Mapping

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import People, YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.limits import EVERYONE, principals


def _acl(people: People) -> str:
    users, groups = ",".join(people.users), ",".join(people.groups)
    return f"{users} {groups}" if groups else users or k.NOBODY


def is_open(path: str, acl: str | None) -> bool:
    return EVERYONE in principals(path, acl)


def write_acls(queues: Mapping[str, Queue]) -> None:
    """Adds the ACL keys to `queues`.

    Hadoop admits anyone whom the queue or any of its ancestors admits, and root admits everyone by default.
    So every ancestor of a guarded queue is closed, and the other children of those ancestors are opened.
    """
    submit = {path: q.options.submit for path, q in queues.items() if q.options.submit}
    admins = {path: q.options.admins for path, q in queues.items() if q.options.admins}
    # An admin may submit too, so a queue that everyone administers is open to everyone.
    for name, stated, guarded in ((k.SUBMIT, submit, {*submit}), (k.ADMINISTER, admins, {*submit, *admins})):
        closed = {step for path in guarded for step in k.lineage(path)}
        was_open: set[str] = set()
        for path, queue in queues.items():
            parent, own = k.parent(path), queue.base_value(name)
            if is_open(path, own) or (parent in was_open and parent not in stated):
                was_open.add(path)
            loses_access = parent in closed and parent in was_open and parent not in stated
            if path in stated:
                queue.keys[name] = _acl(stated[path])
            elif path in closed:
                if is_open(path, own):
                    queue.keys[name] = k.NOBODY
            elif own is None and loses_access and (name == k.SUBMIT or queue.base is not None):
                # A queue with an ACL of its own keeps that, which did nothing below an open parent.
                queue.keys[name] = "*"


def mappings(args: YarnArgs, queues: Mapping[str, Queue], problems: list[Problem]) -> list[str]:
    """The entries of `queue-mappings`. Hadoop uses the first that matches, so users come before groups."""
    found: dict[str, str] = {}
    for kind in ("users", "groups"):
        for path, queue in queues.items():
            for name in getattr(queue.options.default_for, kind, ()):
                if (other := found.setdefault(f"{kind[0]}:{name}", path)) != path:
                    message = f"{name} already goes to {other}. Keep one"
                    problems.append(Problem((*queue.place, "default_for", kind), message))
    return [f"{who}:{args.address(path)}" for who, path in found.items()]
