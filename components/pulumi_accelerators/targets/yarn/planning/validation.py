"""Finds the keys that stop the CapacityScheduler from loading a configuration, or that it overrules.

These are warnings and not errors, because a vendor's Hadoop may allow more than Apache's.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import decimal, is_absolute, read_amounts, total
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, Limits, ignores_ceiling

Finding = tuple[str, str]
"""A full key, and what is wrong with it."""

_REFUSED = "so Hadoop will not load the scheduler"
_PARENT_POLICIES = ("utilization", "priority-utilization")
_LEAF_POLICIES = ("fifo", "fair", "fifo-with-partitions", "fifo-for-pending-apps")
_WHOLE_NUMBERS = (
    *(k.MAX_APPLICATIONS, f"{k.ALLOCATION}-mb", f"{k.ALLOCATION}-vcores", "max-parallel-apps", "priority"),
    *("default-application-priority", "default-application-lifetime", "maximum-application-lifetime"),
)
_NUMBERS = (k.USER_LIMIT_FACTOR, "minimum-user-limit-percent", "maximum-am-resource-percent")
_SUM_TOLERANCE = 0.05


def faults(keys: k.Keys, limits: Mapping[str, Limits], cluster: Cluster) -> Iterator[Finding]:
    queues, children = k.by_queue(keys), k.tree(keys)
    is_legacy = not cluster.mixes_modes(keys)
    for path, own in queues.items():
        found = [
            *_values(own, limits[path].is_leaf),
            *_inheritance(path, queues, limits),
            *(_modes(own) if is_legacy and path != k.ROOT else ()),
            *(_sums(own, [queues[child] for child in children[path]], path, cluster) if is_legacy else ()),
        ]
        yield from ((k.key(path, name), f"{name} of {path} {text}") for name, text in found)
    yield from overruled_ceilings(keys, cluster)
    if keys.get(f"{k.PREFIX}mapping-rule-format", "").strip() != "json":
        yield from _mappings(keys, queues, limits)


def _values(own: k.Keys, is_leaf: bool) -> Iterator[Finding]:
    for name, value in own.items():
        # Hadoop fills in ${...} from keys and properties that are not known here.
        if "${" not in value and (allowed := _expected(name, value, is_leaf)):
            yield name, f"is not {allowed}, {_REFUSED}. Correct or remove it"


def _expected(name: str, value: str, is_leaf: bool) -> str | None:
    """What a key may hold, if its value is something else."""
    if name == k.ORDERING_POLICY:
        policies, kind = (_LEAF_POLICIES, "leaf") if is_leaf else (_PARENT_POLICIES, "parent")
        is_allowed = value.strip() in policies or "." in value
        return None if is_allowed else f"a {kind} queue's policy ({', '.join(policies)}, or a class)"
    if name == "state":
        return None if value.upper() in ("RUNNING", "STOPPED") else "RUNNING or STOPPED, with no spaces"
    if name in _WHOLE_NUMBERS:
        return None if re.fullmatch(r"\s*[-+]?([0-9]+|0[xX][0-9a-fA-F]+)\s*", value) else "a whole number"
    if name in _NUMBERS:
        return None if decimal(value) is not None else "a number"
    if k.is_capacity(name) and not value.startswith("["):
        is_weight = value.endswith("w") and not name.endswith(k.CEILING)
        share = decimal(value.removesuffix("w") if is_weight else value)
        least, most = -1 if name == k.CEILING else 0, 10_000 if is_weight else 100
        if share is None or share < least or (share > most and name != k.CEILING):
            return "a percentage from 0 to 100, a weight such as 2w, or amounts that start with ["
    return None


def _inheritance(path: str, queues: Mapping[str, k.Keys], limits: Mapping[str, Limits]) -> Iterator[Finding]:
    if path == k.ROOT:
        return
    own, labels, above = queues[path], limits[path].labels, limits[k.parent(path)].labels
    if own.get("state", "").upper() == "RUNNING":
        for ancestor in k.lineage(path)[:-1]:
            if queues[ancestor].get("state", "").upper() == "STOPPED":
                yield (
                    "state",
                    f"is RUNNING below the stopped {ancestor}, {_REFUSED}. Start that, or move this",
                )
    if "*" not in above and (extra := sorted(labels - above)):
        yield k.LABELS, f"has {', '.join(extra)}, which its parent lacks, {_REFUSED}. Add it there"
    if limits[path].is_leaf and (label := limits[path].default_label) and labels.isdisjoint(("*", label)):
        yield k.DEFAULT_LABEL, f"is not in its {k.LABELS}, {_REFUSED}. Add it there"
    usual, longest = (decimal(own.get(f"{each}-application-lifetime")) for each in ("default", "maximum"))
    if usual and longest and 0 < longest < usual:
        yield "default-application-lifetime", f"is above its maximum, {_REFUSED}. Lower it"


def _modes(own: k.Keys) -> Iterator[Finding]:
    absolute = is_absolute(own.get(k.CAPACITY))
    for label in ("", *k.labels_in(own)):
        name = k.on_label(label, k.CAPACITY)
        if is_absolute(own.get(name)) != absolute:
            kind = "amounts" if absolute else "a share"
            yield name, f"is not {kind}, as its capacity is, {_REFUSED}. Correct it, or add {label} to labels"


def _sums(own: k.Keys, children: Sequence[k.Keys], path: str, cluster: Cluster) -> Iterator[Finding]:
    for label in dict.fromkeys(["", *k.labels_in(own)]) if children else ():
        name, where = k.on_label(label, k.CAPACITY), f" on {label}" if label else ""
        values = [child.get(name, "0") for child in children]
        percents = [percent for value in values if (percent := decimal(value)) is not None]
        if len(percents) == len(values) and min(sum(percents), abs(sum(percents) - 100)) > _SUM_TOLERANCE:
            yield "queues", f"have {sum(percents):g}%{where} in all, and not 100%, {_REFUSED}. Correct them"
        elif path != k.ROOT and is_absolute(own.get(name)):
            has = read_amounts(own[name], cluster.gpu)
            needs = total(read_amounts(value, cluster.gpu) for value in values)
            if has.memory and (excess := needs.above(has)):
                text = f"is {has.describe(*excess)}, and its queues have {needs.describe(*excess)} in all"
                yield name, f"{text}. Hadoop refuses that, or scales them down. Raise it"


def overruled_ceilings(keys: k.Keys, cluster: Cluster) -> Iterator[Finding]:
    """The ceilings that do not hold as they are written."""
    yield from _ceilings_out_of_order(keys, cluster.gpu)
    if not cluster.mixes_modes(keys):
        yield from _ignored_ceilings(keys)


def _ignored_ceilings(keys: k.Keys) -> Iterator[Finding]:
    for path, own in k.by_queue(keys).items():
        for label in ("", *k.labels_in(own)) if path != k.ROOT else ():
            name = k.on_label(label, k.CEILING)
            if ignores_ceiling(own, label) and decimal(own.get(name, "100")) not in (100, -1):
                kind = "a percentage" if is_absolute(own[name]) else "amounts"
                advice = f"Write it as {kind}, like the queue's capacity"
                yield k.key(path, name), f"{name} of {path} is ignored by Hadoop. {advice}"


def _ceilings_out_of_order(keys: k.Keys, gpu: str) -> Iterator[Finding]:
    """Absolute ceilings that are below the queue's guarantee, or above the ceiling of an ancestor.

    Hadoop compares only the dominant share, so it passes some of these, and the lower ceiling then holds.
    """
    queues = k.by_queue(keys)
    for path, own in queues.items():
        for name, value in own.items():
            label = k.capacity_label(name, k.CEILING)
            if label is None or not is_absolute(value) or not (ceiling := read_amounts(value, gpu)).memory:
                continue
            guarantee = read_amounts(own.get(k.on_label(label, k.CAPACITY), ""), gpu)
            if excess := guarantee.above(ceiling):
                text = f"{ceiling.describe(*excess)}, below its guarantee of {guarantee.describe(*excess)}"
                yield k.key(path, name), f"{name} of {path} is {text}. Raise it"
            for ancestor in reversed(k.lineage(path)[1:-1]):
                limit = read_amounts(queues[ancestor].get(name, ""), gpu)
                if limit.memory and (excess := ceiling.above(limit)):
                    text = f"{ceiling.describe(*excess)}, and that of {ancestor} is {limit.describe(*excess)}"
                    outcome = "Hadoop refuses that, or holds the queue to the lower one. Correct one of them"
                    yield k.key(path, name), f"{name} of {path} is {text}. {outcome}"
                    break


def _mappings(keys: k.Keys, queues: Mapping[str, k.Keys], limits: Mapping[str, Limits]) -> Iterator[Finding]:
    if any(map(k.creates_queues, queues.values())):
        return
    leaves = [path for path, each in limits.items() if each.is_leaf]
    names = {*leaves, *(k.leaf_name(path) for path in leaves if limits[path].has_unique_name)}
    names |= {".".join(path.split(".")[-2:]) for path in leaves}
    for position, mapping in enumerate(k.split_list(keys.get(k.MAPPINGS)), start=1):
        queue = mapping.rpartition(":")[2].strip()
        if queue not in names and not re.search("[%$]", queue):
            text = f"entry {position} of queue-mappings does not name exactly one leaf, {_REFUSED}"
            yield k.MAPPINGS, f"{text}. Write a leaf's whole path"
