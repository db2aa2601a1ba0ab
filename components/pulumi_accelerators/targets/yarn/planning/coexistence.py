"""Keeps the base's queues as they were where that can be done, and warns of what the two do to each other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.allocation import stated_maximum
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, is_absolute, pairs
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, Limits, effective_limits, parents_labels
from pulumi_accelerators.targets.yarn.planning.side_effects import differing, sentence, side_effects

EMR_MASTER_LABEL = "CORE"
"""The label that EMR gives its core nodes, to which it can confine application masters."""

_CLOSED = Amounts(memory=1)
"""The least ceiling that Hadoop does not take for "not set". No container fits in it."""

Tree = Mapping[str, Queue]
ByQueue = Mapping[str, Limits]


def keep_closed(args: YarnArgs, tree: Tree, before: ByQueue, after: ByQueue) -> None:
    """Gives a ceiling that still holds to each queue whose ceiling of 0 would no longer be read as 0."""
    for path, old in before.items():
        queue = tree[path]
        if queue.options.ceiling or any(each.sized_by_intent for each in queue.subtree()):
            continue
        for label, ceiling in old.ceiling.items():
            if (
                not ceiling.memory
                and k.is_on_label(queue.base or {}, label)
                and differing(ceiling, after[path].ceiling.get(label, NONE))
            ):
                queue.keys[k.on_label(label, k.CEILING)] = _CLOSED.as_capacity(args.counted_gpu)


def refuse_applications_when_closed(tree: Tree, base: Base, before: ByQueue) -> Iterator[Problem]:
    """Keeps applications out of the leaves that `keep_closed` has closed outside legacy mode.

    There the ceiling is small only in memory. The scheduler then offers each node to a waiting application,
    takes the offer back, and never gets to the queues that come after it. Yields a warning for each leaf that
    must go on admitting applications, because it is open on another partition or its options say so.
    """
    for path, old in before.items():
        queue = tree[path]
        closed = [
            name
            for label, ceiling in old.ceiling.items()
            if not ceiling.memory and (name := k.on_label(label, k.CEILING)) in queue.keys
        ]
        if not (closed and old.applications) or queue.sized_by_intent or queue.options.ceiling:
            continue
        if len(closed) == len(old.ceiling) and k.MAX_APPLICATIONS not in queue.options.settings:
            queue.keys[k.MAX_APPLICATIONS] = "0"
        else:
            message = (
                f"{closed[0]} of {path} cannot be 0 outside legacy mode, so it is 1MiB. An application that "
                "waits for those nodes there can hold up other queues. Use convert: true in legacy mode, or "
                "see that none asks for them"
            )
            yield base.problem(k.key(path, closed[0]), message)


def application_limits(
    keys: k.Keys, before: ByQueue, cluster: Cluster, leaves_legacy_mode: bool
) -> dict[str, str]:
    """The `maximum-applications`, by path, of the leaves for which Hadoop would work out too few, or none.

    Hadoop 3.3 holds an absolute queue to its share of a label that its parent has. And a ResourceManager that
    leaves legacy mode takes every weight for a share of 0, until it restarts.

    A queue in `before` keeps what it had, and a new one gets its share of the nodes that it runs on.
    """
    queues = k.by_queue(keys)

    def has_weight(path: str) -> bool:
        return any(k.is_capacity(name) and value.endswith("w") for name, value in queues[path].items())

    paths = [
        path
        for path, own in queues.items()
        if path != k.ROOT and k.MAX_APPLICATIONS not in own
        if parents_labels(queues, path, cluster)
        or (leaves_legacy_mode and any(map(has_weight, k.lineage(path))))
    ]
    if not paths:
        return {}
    now, fair = (effective_limits(keys, each) for each in (cluster, replace(cluster, version=(3, 4, 0))))
    wanted = {path: before.get(path, fair[path]).applications for path in paths if now[path].is_leaf}
    return {
        path: str(count)
        for path, count in wanted.items()
        if count is not None and (leaves_legacy_mode or path not in before or count != now[path].applications)
    }


def changes_to_the_base(tree: Tree, base: Base, before: ByQueue, after: ByQueue) -> Iterator[Problem]:
    """A warning for each queue of the base whose limits or access change in a way that is not stated."""
    taken_over = {
        path
        for path, queue in tree.items()
        if queue.sized_by_intent and any(each.workloads for each in queue.subtree())
    }
    for path, effects in side_effects(before, after, taken_over).items():
        options = tree[path].options
        stated = {
            k.CAPACITY: options.guarantee,
            k.CEILING: options.ceiling,
            k.SUBMIT: options.submit,
            k.ADMINISTER: options.admins,
            **options.settings,
        }
        if unasked := [each for each in effects if not stated.get(each.key)]:
            advice = "To choose a limit or an ACL yourself, state it in that queue's options"
            yield base.problem(k.key(path, k.CAPACITY), f"{sentence(path, unasked)}. {advice}")
    for path, queue in tree.items():
        for name, value in queue.keys.items():
            if k.is_capacity(name) and is_absolute(old := queue.base_value(name) or ""):
                kept = dict(pairs(value))
                for resource in (each for each, _ in pairs(old) if "/" in each and each not in kept):
                    message = (
                        f"{name} of {path} loses its {resource}, which is not counted. If that is the "
                        "cluster's GPU, name it in gpu_resource, and give cluster its gpus"
                    )
                    yield base.problem(k.key(path, name), message)


def obstacles(args: YarnArgs, tree: Tree, merged: k.Keys, after: ByQueue) -> Iterator[Problem]:
    """Warnings about what the intent's leaves inherit or lack, and that would stop their applications."""
    keys = k.by_queue(merged)
    has_master_label = any(k.is_on_label(own, EMR_MASTER_LABEL) for own in keys.values())
    for path, queue in tree.items():
        if not (queue.sized_by_intent and after[path].is_leaf):
            continue
        if not (after[path].submit or any(tree[each].options.submit for each in k.lineage(path))):
            message = f"the base's ACLs let nobody but YARN's admins submit to {path}. Give it a submit"
            yield Problem(queue.place, message)
        if (label := after[path].default_label) and not k.is_on_label(keys[path], label):
            message = (
                f"applications in {path} ask for the label {label} by default, and it has none of that. "
                f"Give the queue label: {label}, or move it"
            )
            yield Problem(queue.place, message)
        elif has_master_label and not k.is_on_label(keys[path], EMR_MASTER_LABEL):
            message = (
                f"{path} has none of the label {EMR_MASTER_LABEL}. If application masters must run there, as "
                f"EMR's node labels have it, its applications never start. Then give it label: "
                f"{EMR_MASTER_LABEL}, or take the label out of base and labels and use the EMR export"
            )
            yield Problem(queue.place, message)
        largest = allowed = queue.largest(args)
        for ancestor in k.lineage(path):
            stated = stated_maximum(keys[ancestor], args.gpu_resource)
            allowed = allowed._replace(**stated)
        if excess := largest.above(allowed):
            message = (
                f"a replica needs {largest.describe(*excess)}, and the {k.ALLOCATION} in force in {path} is "
                f"{allowed.describe(*excess)}. Raise it in the queue's settings"
            )
            yield Problem(queue.place, message)
