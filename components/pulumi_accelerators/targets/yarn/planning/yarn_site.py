"""The keys of yarn-site.xml and resource-types.xml that the queues need. They hold for every queue."""

from collections.abc import Iterator, Mapping

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.allocation import stated_maximum
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, is_absolute, pairs
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated
from pulumi_accelerators.targets.yarn.planning.limits import EVERYONE, Limits

DEFAULT_MAX_ALLOCATION = Amounts(8192, 4)
"""The largest container that Hadoop allows unless yarn-site.xml says otherwise."""

_MAXIMUM_KEYS = {
    "memory": "yarn.scheduler.maximum-allocation-mb",
    "cpus": "yarn.scheduler.maximum-allocation-vcores",
}
_PREEMPTION = "yarn.resourcemanager.scheduler.monitor.enable"
_ACLS = "yarn.acl.enable"

Tree = Mapping[str, Queue]


def resource_types(args: YarnArgs, base: Base) -> dict[str, str]:
    """The key replaces the cluster's own list, so it also has the other types that the base names."""
    if not args.has_gpus:
        return {}
    values = (value for key, value in base.keys.items() if key.endswith(k.CAPACITY) and is_absolute(value))
    named = (name for value in values for name, _ in pairs(value) if "/" in name)
    return {"yarn.resource-types": ",".join(dict.fromkeys([args.gpu_resource, *named]))}


def yarn_site(args: YarnArgs, tree: Tree) -> dict[str, str]:
    """Keys that would have Hadoop's default value are left out."""
    site = {_MAXIMUM_KEYS[name]: str(amount) for name, amount in _maximum_allocation(args, tree).items()}
    if args.maximum_allocation and (gpus := args.maximum_allocation.gpus):
        site[f"yarn.resource-types.{args.gpu_resource}.maximum-allocation"] = str(gpus)
    if args.minimum_allocation != GIB:
        site["yarn.scheduler.minimum-allocation-mb"] = str(max(args.minimum_allocation // MIB, 1))
    if args.preemption:
        site[_PREEMPTION] = "true"
    if args.labels:
        site["yarn.node-labels.enabled"] = "true"
    if any(queue.options.submit or queue.options.admins for queue in tree.values()):
        site[_ACLS] = "true"
    return site


def _largest_in_base(args: YarnArgs, tree: Tree) -> Amounts:
    found = NONE
    for queue in tree.values():
        found = found.at_least(Amounts(**stated_maximum(queue.base or {}, args.gpu_resource)))
    return found


def _maximum_allocation(args: YarnArgs, tree: Tree) -> dict[str, int]:
    """The memory and vcores of the cluster's largest container, where Hadoop's default will not do."""
    needed = args.master
    for queue in tree.values():
        needed = needed.at_least(queue.largest(args))
    # Hadoop does not start if a queue allows a larger container than the cluster does.
    largest = needed.at_least(_largest_in_base(args, tree))
    stated = args.maximum_allocation
    largest = stated.to_amounts(largest) if stated else largest
    return {
        name: getattr(largest, name)
        for name in _MAXIMUM_KEYS
        if name in needed.above(DEFAULT_MAX_ALLOCATION) or getattr(stated, name, None)
    }


def cluster_wide_changes(
    args: YarnArgs, tree: Tree, base: Base, before: Mapping[str, Limits]
) -> Iterator[Problem]:
    """Warnings about the settings that are needed for the intent's queues, and reach the base's too."""
    theirs = [path for path, old in before.items() if old.is_leaf and not tree[path].workloads]
    if not theirs:
        return
    names, maximum = abbreviated(theirs), _maximum_allocation(args, tree)
    if unstated := [name for name in maximum if not getattr(args.maximum_allocation, name, None)]:
        keys = " and ".join(f"{_MAXIMUM_KEYS[name]} to {maximum[name]}" for name in unstated)
        message = (
            f"is not stated, so yarn_site and the EMR and Dataproc exports set {keys}. That caps the "
            f"containers of every queue, also of {names}. State the largest that the cluster should allow"
        )
        yield Problem(("maximum_allocation",), message)
    in_base = _largest_in_base(args, tree)
    if args.maximum_allocation and (excess := in_base.above(args.maximum_allocation.to_amounts(in_base))):
        message = f"is below the {in_base.describe(*excess)} that a queue of the base allows a container"
        yield Problem(("maximum_allocation",), f"{message}, so Hadoop would not start with it. Raise it")

    site = yarn_site(args, tree)
    if _ACLS in site and (guarded := [path for path in theirs if EVERYONE not in before[path].submit]):
        message = (
            f"yarn_site sets {_ACLS}, which submit and admins need. If it was off, the ACLs of "
            f"{abbreviated(guarded)} begin to count. See that they are right"
        )
        yield base.problem(k.key(guarded[0], k.SUBMIT), message)
    # With one queue in the base, no queue had anything to lose to another.
    if len(theirs) > 1 and _PREEMPTION in site and "preemption" not in args.model_fields_set:
        message = (
            f"is on by default, so yarn_site sets {_PREEMPTION}. If it was off, containers of {names} can "
            "now be killed while their queue is over its guarantee. State true or false"
        )
        yield Problem(("preemption",), message)
    if base.keys.get(k.CALCULATOR, "").strip() != k.DOMINANT:
        message = (
            f"resource-calculator becomes the dominant one, so vcores begin to count against the limits of "
            f"{names}. See that the nodes offer enough, and then set it in the base"
        )
        yield base.problem(k.CALCULATOR, message)
