"""Fits the queues to the node label that EMR's own capacity-scheduler.xml names.

EMR lays a cluster's configurations over keys that give `root` and `default` 100% of the label CORE. Hadoop
refuses that percentage on a queue with absolute amounts. And where EMR confines application masters to CORE,
a queue with none of it starts no application.
"""

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, is_absolute, total
from pulumi_accelerators.targets.yarn.planning.coexistence import EMR_MASTER_LABEL, application_limits
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, effective_limits
from pulumi_accelerators.targets.yarn.planning.settings import CompiledQueues
from pulumi_accelerators.targets.yarn.planning.sizing import MIN_GUARANTEE

_GUARANTEE, _CEILING = (k.on_label(EMR_MASTER_LABEL, name) for name in (k.CAPACITY, k.CEILING))


def with_core_label(compiled: CompiledQueues) -> dict[str, str]:
    """The scheduler's keys for an EMR cluster."""
    cluster, keys = Cluster.of(compiled.args), compiled.merged | _core_capacities(compiled)
    on_emr = {k.key(k.ROOT, _GUARANTEE): "100"} | keys
    limits = application_limits(
        on_emr, effective_limits(compiled.merged, cluster), cluster, leaves_legacy_mode=False
    )
    return dict(sorted((keys | {k.key(path, k.MAX_APPLICATIONS): n for path, n in limits.items()}).items()))


def _core_capacities(compiled: CompiledQueues) -> dict[str, str]:
    args, tree, merged = compiled.args, compiled.tree, k.by_queue(compiled.merged)
    is_stated = any(k.is_on_label(own, EMR_MASTER_LABEL) for own in merged.values())
    shares = {} if is_stated else _mirrored(tree[k.ROOT])
    keys = {k.key(k.ROOT, _GUARANTEE): "100"} if shares else {}
    for path, (guarantee, ceiling) in shares.items():
        keys[k.key(path, _GUARANTEE)] = guarantee.as_capacity(args.counted_gpu)
        keys[k.key(path, _CEILING)] = ceiling.as_capacity(args.counted_gpu)
        if (labels := merged[path].get(k.LABELS)) and "*" not in labels:
            keys[k.key(path, k.LABELS)] = ",".join([*k.split_list(labels), EMR_MASTER_LABEL])

    default = merged.get(k.DEFAULT)
    if default is None or _GUARANTEE in default:
        return keys
    if is_absolute(default.get(k.CAPACITY)):
        queue = tree[k.DEFAULT]
        guarantee = queue.guarantee.get("", NONE)
        if size := args.partitions.get(EMR_MASTER_LABEL):
            taken = total(each.guarantee.get(EMR_MASTER_LABEL, NONE) for each in tree[k.ROOT].children)
            guarantee = size.minus(taken)
        elif _CEILING not in default and is_absolute(default.get(k.CEILING)):
            keys[k.key(k.DEFAULT, _CEILING)] = default[k.CEILING]
        keys[k.key(k.DEFAULT, _GUARANTEE)] = guarantee.at_least(MIN_GUARANTEE).as_capacity(args.counted_gpu)
    elif k.is_zero(default.get(k.CAPACITY)):
        keys[k.key(k.DEFAULT, _GUARANTEE)] = "0"
    return keys


def _mirrored(parent: Queue) -> dict[str, tuple[Amounts, Amounts]]:
    """The intent's leaves get on CORE what they have on their own nodes, and their ancestors the sums.

    The size of CORE is not known. Where it is smaller, Hadoop scales the guarantees down in proportion.
    """
    found: dict[str, tuple[Amounts, Amounts]] = {}
    for queue in parent.children:
        if not queue.sized_by_intent and "*" not in (queue.base_value(k.LABELS) or "*"):
            # The base keeps this queue, and all below it, off CORE.
            continue
        found |= (below := _mirrored(queue))
        if parts := [below[child.path] for child in queue.children if child.path in below]:
            found[queue.path] = total(each for each, _ in parts), total(each for _, each in parts)
        elif queue.sized_by_intent:
            found[queue.path] = queue.guarantee[queue.label], queue.ceiling[queue.label]
    return found
