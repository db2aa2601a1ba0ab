"""Compiles an intent to the CapacityScheduler's keys."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.targets.target import Planned, PoolSettings
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.access import mappings, write_acls
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts
from pulumi_accelerators.targets.yarn.planning.base import Base, default_base, ignored_settings, read_base
from pulumi_accelerators.targets.yarn.planning.coexistence import (
    application_limits,
    changes_to_the_base,
    keep_closed,
    obstacles,
    refuse_applications_when_closed,
)
from pulumi_accelerators.targets.yarn.planning.demand import Queue, approximations, queue_tree, unmet_needs
from pulumi_accelerators.targets.yarn.planning.describe import summary
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, Limits, effective_limits
from pulumi_accelerators.targets.yarn.planning.side_effects import differing
from pulumi_accelerators.targets.yarn.planning.sizing import PartitionSizer
from pulumi_accelerators.targets.yarn.planning.validation import faults, overruled_ceilings
from pulumi_accelerators.targets.yarn.planning.yarn_site import DEFAULT_MAX_ALLOCATION, cluster_wide_changes

MIN_APPLICATIONS = 100
"""The `maximum-applications` of a queue whose guarantee would earn it fewer."""


@dataclass(frozen=True)
class CompiledQueues:
    args: YarnArgs
    base: Base
    tree: Mapping[str, Queue]
    settings: k.Keys
    """The keys that belong to no queue, by their whole names."""
    mappings: Sequence[str]
    warnings: Sequence[Problem]

    @property
    def queues(self) -> dict[str, dict[str, str]]:
        return {path: queue.keys for path, queue in self.tree.items() if queue.keys}

    @property
    def shared(self) -> list[str]:
        """The paths in `queues` that the base already has."""
        return [path for path, queue in self.tree.items() if queue.keys and queue.base is not None]

    @property
    def merged(self) -> dict[str, str]:
        """Every key of capacity-scheduler.xml: the base's, with the intent's laid over them."""
        keys = self.base.keys | k.child_lists(self.base.keys, self.tree) | dict(self.settings)
        if self.mappings:
            keys[k.MAPPINGS] = ",".join(dict.fromkeys([*self.mappings, *k.split_list(keys.get(k.MAPPINGS))]))
        own = {k.key(path, name): value for path, q in self.tree.items() for name, value in q.keys.items()}
        return dict(sorted((keys | own).items()))


def compile_queues(planned: Planned[YarnArgs]) -> CompiledQueues:
    """Pool settings, warnings and outputs are asked for in turn, and share one reading of the base."""
    return planned.derived(_compile)


def _compile(planned: Planned[YarnArgs]) -> CompiledQueues:
    args = planned.args
    base = read_base(args.base) if args.base else default_base()
    settings = {name if name.startswith("yarn.") else k.PREFIX + name: v for name, v in args.settings.items()}
    refuse(_argument_problems(args, settings))
    warnings = list(ignored_settings(base, args.gpu_resource))
    cluster = Cluster.of(args)
    before = effective_limits(base.keys, cluster)
    leaves_legacy_mode = k.allows_mixed_modes(settings) and not k.allows_mixed_modes(base.keys)
    base.keys |= settings
    # Compiling rewrites some of the base's ceilings, after which their faults cannot be seen.
    base_faults = list(overruled_ceilings(base.keys, cluster))
    tree = queue_tree(args, planned.workloads, base)
    problems = [problem for queue in tree.values() for problem in unmet_needs(args, queue)]
    refused = bool(problems)
    for label in args.partitions:
        sizer = PartitionSizer(args, tree, base, label)
        sizer.run()
        # A replica that is too large is not reported a second time as a total that is too large.
        problems += [each for each in sizer.problems if not (refused and each.place == sizer.source)]
        warnings += sizer.warnings
    for queue in tree.values():
        _write_labels(queue)
        if not queue.children and queue.label in queue.ceiling and k.CAPACITY in queue.keys:
            _write_limits(args, queue, base, before.get(queue.path))
        if queue.children and queue.base_value(k.ORDERING_POLICY) and before[queue.path].is_leaf:
            # A leaf's policy on a parent stops the scheduler from loading. This is a parent's default.
            queue.keys[k.ORDERING_POLICY] = "utilization"
        if queue.base is None:
            # The state is always written, because deleting the key does not restart a stopped queue.
            queue.keys["state"] = "RUNNING"
        warnings += approximations(queue)
    write_acls(tree)
    for queue in tree.values():
        problems += _write_user_settings(queue)
    mapped = mappings(args, tree, problems)
    if mapped and base.keys.get(f"{k.PREFIX}mapping-rule-format", "").strip() == "json":
        message = "has its mapping rules as JSON, so Hadoop would ignore default_for. Add rules there instead"
        problems.append(base.problem(f"{k.PREFIX}mapping-rule-format", message))
    refuse(problems)
    compiled = CompiledQueues(args, base, tree, {k.CALCULATOR: k.DOMINANT} | settings, mapped, ())
    if base.path:
        keep_closed(args, tree, before, effective_limits(compiled.merged, cluster))
        if cluster.mixes_modes(base.keys):
            warnings += refuse_applications_when_closed(tree, base, before)
    theirs = {path: limits for path, limits in before.items() if not tree[path].sized_by_intent}
    for path, count in application_limits(compiled.merged, theirs, cluster, leaves_legacy_mode).items():
        tree[path].keys[k.MAX_APPLICATIONS] = count

    merged = compiled.merged
    after = effective_limits(merged, cluster)
    for key, message in dict.fromkeys([*base_faults, *faults(merged, after, cluster)]):
        warnings.append(_at_its_source(compiled, key, message))
    warnings += obstacles(args, tree, merged, after)
    if base.path:
        warnings += changes_to_the_base(tree, base, before, after)
        warnings += cluster_wide_changes(args, tree, base, before)
    return replace(compiled, warnings=warnings)


def _at_its_source(compiled: CompiledQueues, key: str, message: str) -> Problem:
    """A warning about a key, placed in the intent if that sets the key, and otherwise in the base."""
    path, name = k.split(key, compiled.tree)
    queue = compiled.tree.get(path)
    if queue and name in queue.options.settings:
        return Problem((*queue.place, "settings", name), message)
    if queue and queue.base is None:
        return Problem(queue.place, message)
    return compiled.base.problem(key, message) if compiled.base.path else Problem(("settings",), message)


def _argument_problems(args: YarnArgs, settings: k.Keys) -> Iterator[Problem]:
    if args.version < (3, 1, 0):
        message = f"{args.hadoop_version} has no absolute resources. They came with Hadoop 3.1.0"
        yield Problem(("hadoop_version",), message)
    for label, size in args.partitions.items():
        if not (size.memory and size.cpus):
            message = "needs cpus and memory: what the nodes offer to YARN in all, as its web page shows"
            yield Problem(("labels", label) if label else ("cluster",), message)
    for stated, name in zip(args.settings, settings, strict=False):
        if name.startswith(f"{k.PREFIX}{k.ROOT}."):
            yield Problem(("settings", stated), "is a queue's key. Put it in that queue's settings")
    for text, options in args.queues.items():
        for name in ("guarantee", "ceiling"):
            if getattr(getattr(options, name), "gpus", 0) and not args.counts_gpus:
                message = f"Hadoop {args.hadoop_version} silently drops GPUs. Use 3.2.4, or 3.3.1 or later"
                yield Problem(("queues", text, name, "gpus"), message)


def _write_labels(queue: Queue) -> None:
    """Lets a queue use the labels on which the intent puts it, or a queue below it."""
    used = {each.label for each in queue.subtree() if each.sized_by_intent}
    labels = [label for label in queue.guarantee if label and label in used]
    if queue.path == k.ROOT or not labels:
        return
    allowed = k.split_list(stated := queue.base_value(k.LABELS))
    if queue.base is None or (stated and "*" not in allowed):
        queue.keys[k.LABELS] = ",".join(dict.fromkeys([*allowed, *labels]))
    if queue.label and queue.sized_by_intent and not queue.children:
        queue.keys[k.DEFAULT_LABEL] = queue.label


def _write_limits(args: YarnArgs, queue: Queue, base: Base, before: Limits | None) -> None:
    """Raises a leaf's user and application limits, whose defaults would stop it short of its ceiling.

    A queue of the base gets them only to keep what it had `before`.
    """
    guarantee, ceiling = queue.guarantee[queue.label], queue.ceiling[queue.label]
    kept = None if queue.sized_by_intent else before
    keys = {}
    if not kept or (queue.path == k.DEFAULT and _one_user_can_fill(kept)):
        keys[k.USER_LIMIT_FACTOR] = _user_limit_factor(args, guarantee, ceiling)
    # The cluster's 10,000 applications are shared out by guarantee, so a small queue would get none.
    share = queue.guarantee.get("", NONE).memory / args.partitions[""].memory
    if share * 10_000 < MIN_APPLICATIONS and k.GLOBAL_MAX_APPLICATIONS not in base.keys:
        most = max(MIN_APPLICATIONS, queue.applications)
        if kept and queue.options.applications is None:
            most = min(most, kept.applications or 0)
        if most:
            keys[k.MAX_APPLICATIONS] = str(most)
    if queue.sized_by_intent:
        masters = args.master.times(queue.applications)
        needed = max(masters.memory / max(guarantee.memory, 1), masters.cpus / max(guarantee.cpus, 1))
        keys["maximum-am-resource-percent"] = f"{min(max(math.ceil(needed * 100), 10), 100) / 100:g}"
        if args.preemption and ceiling.above(guarantee):
            keys["disable_preemption"] = "false"
        if args.has_gpus and not ceiling.gpus:
            # A ceiling of 0 GPUs refuses no request for one: it waits for ever, or outside legacy mode is
            # granted. A maximum-allocation of 0 GPUs does refuse it.
            largest = queue.largest(args).at_least(args.master) if queue.workloads else DEFAULT_MAX_ALLOCATION
            largest = args.maximum_allocation.to_amounts(largest) if args.maximum_allocation else largest
            keys[k.ALLOCATION] = f"memory-mb={largest.memory},vcores={largest.cpus},{args.gpu_resource}=0"
    needed_by_intent = (k.USER_LIMIT_FACTOR, k.ALLOCATION) if queue.sized_by_intent else ()
    queue.keys |= {n: v for n, v in keys.items() if n in needed_by_intent or queue.base_value(n) is None}


def _one_user_can_fill(limits: Limits) -> bool:
    return bool(limits.guarantee[""].memory) and not differing(
        limits.user_limit.get("", NONE), limits.ceiling[""]
    )


def _user_limit_factor(args: YarnArgs, guarantee: Amounts, ceiling: Amounts) -> str:
    """The multiple of the guarantee that one user may take, chosen so that a user can reach the ceiling.

    No multiple of a guarantee of 0 is enough, so from Hadoop 3.4 the limit is then turned off with -1.
    """
    if args.version >= (3, 4, 0) and any(
        limit and not guaranteed for guaranteed, limit in zip(guarantee, ceiling, strict=True)
    ):
        return "-1"
    return str(
        max(
            math.ceil(limit / max(guaranteed, 1))
            for guaranteed, limit in zip(guarantee, ceiling, strict=True)
        )
    )


def _write_user_settings(queue: Queue) -> Iterator[Problem]:
    for name, value in queue.options.settings.items():
        place = (*queue.place, "settings", name)
        if name.startswith("yarn."):
            yield Problem(place, f"write only what follows the queue's path, such as {k.leaf_name(name)}")
        elif name == "queues":
            yield Problem(place, "follows from the queues' paths. Remove it")
        elif name in (k.CAPACITY, k.CEILING):
            yield Problem(place, "would skip the checks. Use the queue's guarantee or ceiling")
        queue.keys[name] = value


def pool_settings(planned: Planned[YarnArgs]) -> list[PoolSettings]:
    return [
        PoolSettings(
            path,
            list(queue.workloads),
            {k.key(path, n): v for n, v in queue.keys.items()},
            summary(queue.keys),
        )
        for path, queue in compile_queues(planned).tree.items()
        if queue.keys
    ]


def warnings(planned: Planned[YarnArgs]) -> Sequence[Problem]:
    return compile_queues(planned).warnings
