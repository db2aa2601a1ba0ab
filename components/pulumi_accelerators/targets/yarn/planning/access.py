"""Who may use each queue, and whose applications go there."""

from collections.abc import Iterator, Mapping

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import People, YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue


def _acl(people: People) -> str:
    users, groups = ",".join(people.users), ",".join(people.groups)
    return f"{users} {groups}" if groups else users or k.NOBODY


def is_open(path: str, acl: str | None) -> bool:
    return path == k.ROOT if acl is None else "*" in acl.replace(",", " ").split()


def write_acls(queues: Mapping[str, Queue], base: Base) -> Iterator[Problem]:
    """Hadoop admits whoever any queue on the way from root admits, and root admits everyone.

    So the way to a guarded queue is closed, and the queues beside it are opened again. Yields warnings.
    """
    submit = {path: q.options.submit for path, q in queues.items() if q.options.submit}
    admins = {path: q.options.admins for path, q in queues.items() if q.options.admins}
    # An admin may submit too, so a queue that everyone administers is open to everyone.
    for name, stated, guarded in ((k.SUBMIT, submit, {*submit}), (k.ADMINISTER, admins, {*submit, *admins})):
        closed = {step for path in guarded for step in k.lineage(path)}
        was_open: set[str] = set()
        for path, queue in queues.items():
            above, own = k.parent(path), queue.inherited(name)
            if is_open(path, own) or (above in was_open and above not in stated):
                was_open.add(path)
            if path in stated:
                queue.keys[name] = _acl(stated[path])
            elif path in closed:
                if is_open(path, own):
                    queue.keys[name] = k.NOBODY
            elif above in closed and above in was_open and above not in stated and not is_open(path, own):
                if own is not None:
                    message = f"{name} of {path} did nothing while {above} was open to all. Now it counts"
                    yield base.problem(k.key(path, name), message)
                elif name == k.SUBMIT or queue.base is not None:
                    queue.keys[name] = "*"


def mappings(args: YarnArgs, queues: Mapping[str, Queue], problems: list[Problem]) -> list[str]:
    """The first that matches wins, so users come before groups."""
    found: dict[str, str] = {}
    for kind in ("users", "groups"):
        for path, queue in queues.items():
            for name in getattr(queue.options.default_for, kind, ()):
                if (other := found.setdefault(f"{kind[0]}:{name}", path)) != path:
                    message = f"{name} already goes to {other}. Keep one"
                    problems.append(Problem((*queue.place, "default_for", kind), message))
    return [f"{who}:{args.address(path)}" for who, path in found.items()]
