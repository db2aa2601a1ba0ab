"""The tree that is in force while queues drain: the wanted queues beside those that are on their way out.

The interim tree lowers no absolute guarantee or ceiling, so running containers keep their claim to the
cluster. A new queue gets its ceiling and a token guarantee, and runs on idle capacity until the final write.
"""

import math
from collections.abc import Iterator, Set
from contextlib import suppress

from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.cloud.writes import StoredConfig
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.access import is_open
from pulumi_accelerators.targets.yarn.planning.amounts import (
    NONE,
    Amounts,
    gpu_resource_in,
    is_absolute,
    read_amounts,
)
from pulumi_accelerators.targets.yarn.planning.settings import MIN_APPLICATIONS

_TOKEN_SHARE = 0.001
"""A new queue's part of its partition's memory. Hadoop 3.3.0 ignores `maximum-applications` on an absolute
queue and shares 10,000 applications out by guarantee, so this admits about ten."""
_MAX_OVERCOMMIT = 0.01
"""The share of all tokens together. They overcommit root, so Hadoop scales every queue's memory down."""
_MIN_TOKEN_MIB = 16
"""A queue needs effective memory to burst. The scaling rounds down at each level, so 1 MiB would become 0."""
_UNLIMITED_FACTOR = 100_000
"""A `user-limit-factor` that leaves only the ceiling in the way. Older releases do not understand -1."""


def interim_tree(store: StoredConfig, wanted: TreeInputs, draining: Set[str]) -> TreeInputs:
    """As much of `wanted` as Hadoop can hold while the queues in `draining` still exist."""
    postponed = {
        path for path in wanted.own - store.queues.keys() if not draining.isdisjoint(k.lineage(path))
    }
    future_leaves = wanted.queues.keys() - set(map(k.parent, wanted.queues))
    # A parent that is to become a leaf runs nothing until its children are gone.
    still_parents = {
        path for path in future_leaves if store.children.get(path) and set(store.children[path]) <= draining
    }
    above_draining = {ancestor for path in draining for ancestor in k.lineage(path)[:-1]}

    queues: dict[str, dict[str, str]] = {}
    for path in sorted((store.queues.keys() | wanted.own) - postponed):
        written, final = store.written(path), wanted.queues.get(path, {})
        # A queue that was created and is no longer wanted may stay for someone else's queue in it.
        is_unwanted = path in store.marks and store.marks[path].created and path not in wanted.queues
        if path in draining or path in still_parents or is_unwanted:
            queues[path] = written
        else:
            queues[path] = {name: value for name, value in final.items() if not k.is_capacity(name)}
            queues[path] |= {name: value for name, value in written.items() if k.is_capacity(name)}
        if path in above_draining and k.ADMINISTER in written and is_open(path, final.get(k.ADMINISTER)):
            # An open ACL here would let everyone kill the applications of a guarded queue below.
            queues[path][k.ADMINISTER] = written[k.ADMINISTER]
        if k.LABELS in final or k.LABELS in written:
            labels = k.split_list(f"{store.queues.get(path, {}).get(k.LABELS, '')},{final.get(k.LABELS, '')}")
            queues[path][k.LABELS] = "*" if "*" in labels else ",".join(labels) or k.NOBODY

    labels_in_use = {k.capacity_label(name) for keys in wanted.queues.values() for name in keys}
    for label in sorted(label for label in labels_in_use if label is not None):
        for path, name, value in list(_capacities(store, wanted, queues.keys(), label)):
            queues[path][name] = value
    for path in future_leaves - still_parents - postponed - draining:
        queues[path] |= _loosened_limits(store, path, queues[path], wanted.queues[path])

    managed = {*wanted.queues, *store.marks}
    queues = {path: keys for path, keys in queues.items() if keys or path in managed}
    changes = {
        "queues": queues,
        "shared": tuple(sorted(queues.keys() - wanted.own)),
        "settings": store.written(k.NO_QUEUE) | wanted.settings,
        "mappings": tuple(_mappings(store, wanted, postponed | still_parents)),
    }
    return wanted.model_copy(update=changes)


def _capacities(
    store: StoredConfig, wanted: TreeInputs, paths: Set[str], label: str
) -> Iterator[tuple[str, str, str]]:
    """The guarantees and ceilings to write on one partition, each as path, key name and value."""
    guarantee_key, ceiling_key = k.on_label(label, k.CAPACITY), k.on_label(label, k.CEILING)
    tokens = _token_guarantees(store, wanted, paths, guarantee_key)
    # Hadoop refuses a parent with less than the sum of its children's guarantees, or than any one ceiling.
    child_guarantees: dict[str, Amounts] = {}
    child_ceilings: dict[str, Amounts] = {}
    for path in sorted(paths, reverse=True):
        stored, final = store.queues.get(path, {}), wanted.queues.get(path, {})
        guarantee, ceiling = NONE, child_ceilings.get(path, NONE)
        old, new = stored.get(guarantee_key), final.get(guarantee_key)
        if is_absolute(old) or is_absolute(new):
            # A percentage or weight cannot stand beside the new absolute queues, so it is converted now.
            converts = old not in (None, "0") and not is_absolute(old)
            guarantee = _amounts(final if converts else stored, guarantee_key)
            guarantee = guarantee.at_least(child_guarantees.get(path, NONE)).at_least(tokens.get(path, NONE))
            if not is_absolute(old) or guarantee != _amounts(stored, guarantee_key):
                yield path, guarantee_key, guarantee.as_capacity(gpu_resource_in(old, new))
        elif new and not old:
            # Percentages must add up to 100, and the queues that are leaving still hold their part.
            yield path, guarantee_key, new if path == k.ROOT else "0w" if new.endswith("w") else "0"

        old, new = stored.get(ceiling_key), final.get(ceiling_key)
        if is_absolute(old) or is_absolute(new):
            for floor in (_amounts(stored, ceiling_key), _amounts(final, ceiling_key), guarantee):
                ceiling = ceiling.at_least(floor)
            if ceiling != _amounts(stored, ceiling_key):
                yield path, ceiling_key, ceiling.as_capacity(gpu_resource_in(old, new))
        elif new and not old:
            yield path, ceiling_key, new

        parent = k.parent(path)
        child_guarantees[parent] = child_guarantees.get(parent, NONE).plus(guarantee)
        child_ceilings[parent] = child_ceilings.get(parent, NONE).at_least(ceiling)


def _token_guarantees(
    store: StoredConfig, wanted: TreeInputs, paths: Set[str], name: str
) -> dict[str, Amounts]:
    """The least guarantee under the key `name` with which each queue can run applications, by path."""
    stored = {path: _amounts(store.queues.get(path, {}), name).memory for path in paths}
    final = {path: _amounts(wanted.queues.get(path, {}), name).memory for path in paths}
    new = {path for path in paths if final[path] and not stored[path]}
    if not new:
        return {}
    new_leaves = new - set(map(k.parent, new))
    partition = max(sum(each[path] for path in paths if k.parent(path) == k.ROOT) for each in (stored, final))
    token = int(partition * min(_TOKEN_SHARE, _MAX_OVERCOMMIT / len(new_leaves)))
    return {
        path: Amounts(memory=max(min(token, final[path]) if path in new_leaves else 0, _MIN_TOKEN_MIB))
        for path in paths
        if stored[path] or final[path]
    }


def _amounts(keys: k.Keys, name: str) -> Amounts:
    """The absolute amounts under a key. A percentage, a weight or a missing key counts as nothing."""
    return read_amounts(keys[name]) if is_absolute(keys.get(name)) else NONE


def _loosened_limits(store: StoredConfig, path: str, interim: k.Keys, final: k.Keys) -> dict[str, str]:
    """Makes up for a leaf's missing guarantee in the limits that Hadoop derives from the guarantee."""
    in_force = {**store.queues.get(path, {}), **interim}
    shortfall = max(
        (_shortfall(in_force, final, name) for name in final if k.capacity_label(name) is not None), default=1
    )
    limits = {}
    # A factor that is no number is left for Hadoop to refuse.
    with suppress(ValueError, OverflowError):
        if shortfall > 1 and (factor := float(final.get(k.USER_LIMIT_FACTOR, 1))) > 0:
            limits[k.USER_LIMIT_FACTOR] = str(min(math.ceil(factor * shortfall), _UNLIMITED_FACTOR))
    # Hadoop shares the cluster's applications out by guarantee, so a token would admit few or none.
    is_capped = k.MAX_APPLICATIONS in final or k.GLOBAL_MAX_APPLICATIONS in store.keys
    if shortfall >= _UNLIMITED_FACTOR and not is_capped:
        limits[k.MAX_APPLICATIONS] = str(MIN_APPLICATIONS)
    return limits


def _shortfall(in_force: k.Keys, final: k.Keys, name: str) -> float:
    """How many times the guarantee in force must grow to reach the final one, in its scarcest resource."""
    if not is_absolute(final[name]):
        is_placeholder = in_force.get(name) in ("0", "0w") and in_force[name] != final[name]
        return _UNLIMITED_FACTOR if is_placeholder else 1
    pairs = zip(_amounts(in_force, name), _amounts(final, name), strict=True)
    return max((goal / now if now else _UNLIMITED_FACTOR for now, goal in pairs if goal > now), default=1)


def _mappings(store: StoredConfig, wanted: TreeInputs, unready: Set[str]) -> Iterator[str]:
    """Hadoop refuses a mapping to anything but a leaf, so people keep their old queue until theirs is one."""
    unready_names = {*unready, *map(k.leaf_name, unready)}
    deployed = store.marks[k.NO_QUEUE].mappings if k.NO_QUEUE in store.marks else []
    for mapping in wanted.mappings:
        who, _, queue = mapping.rpartition(":")
        if queue in unready_names:
            yield from (each for each in deployed if each.rpartition(":")[0] == who)
        else:
            yield mapping
