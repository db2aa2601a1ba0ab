"""Puts each workload in its queue, and adds up what the workloads of each queue need."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pulumi_accelerators.intent.errors import Place, Problem, choices, refuse
from pulumi_accelerators.intent.quantities import MIB
from pulumi_accelerators.intent.workload import ComputeType, Workload
from pulumi_accelerators.targets.yarn.args import QueueOptions, YarnArgs
from pulumi_accelerators.targets.yarn.fields import queue_path
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, total
from pulumi_accelerators.targets.yarn.planning.base import Base

_NO_OPTIONS = QueueOptions.model_construct()


@dataclass
class Queue:
    """A queue of the base or of the intent. Compiling fills in its capacities and keys."""

    path: str
    base: k.Keys | None = None
    """The queue's keys in the base, or None if the intent adds the queue."""
    place: Place = ("base",)
    """The place in the intent that first names this queue or one below it. Problems point there."""
    options: QueueOptions = _NO_OPTIONS
    workloads: dict[str, Workload] = field(default_factory=dict)
    children: list["Queue"] = field(default_factory=list)
    label: str = ""
    sized_by_intent: bool = False
    """True if the intent decides the queue's capacity, and false if the base does."""
    guarantee: dict[str, Amounts] = field(default_factory=dict)
    """The guarantee by node label, on the partitions where it is known as an absolute amount."""
    ceiling: dict[str, Amounts] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    """The keys to write for this queue, named without its path."""

    def base_value(self, name: str) -> str | None:
        return (self.base or {}).get(name)

    def subtree(self) -> list["Queue"]:
        """The queue and all queues below it."""
        found = [self]
        for queue in found:
            found += queue.children
        return found

    @property
    def applications(self) -> int:
        stated = self.options.applications
        return max(len(self.workloads), 1) if stated is None else stated

    def needs(self, args: YarnArgs) -> tuple[Amounts, Amounts]:
        """The total of the queue's workloads at `replicas`, and at `max_replicas`."""
        each = [(container(args, workload), workload) for workload in self.workloads.values()]
        return total(c.times(w.replicas) for c, w in each), total(c.times(w.ceiling) for c, w in each)

    def largest(self, args: YarnArgs) -> Amounts:
        """The most of each resource that any one container of the queue's workloads needs."""
        found = NONE
        for workload in self.workloads.values():
            found = found.at_least(container(args, workload))
        return found


def container(args: YarnArgs, workload: Workload) -> Amounts:
    """The size of the container that YARN grants to one replica."""
    gpus = 0 if workload.compute_type is ComputeType.CPU else max(workload.whole_gpus, 1)
    return args.rounded(Amounts(-(-workload.memory // MIB), math.ceil(workload.cpus), gpus))


def queue_tree(args: YarnArgs, workloads: Mapping[str, Workload], base: Base) -> dict[str, Queue]:
    """The base's queues and the intent's, by path. Parents come first."""
    queues = {path: Queue(path, keys) for path, keys in k.by_queue(base.keys).items()}
    problems: list[Problem] = []

    def ensure_queue(text: str, place: Place, advice: str = "") -> Queue:
        try:
            path = queue_path(text)
        except ValueError as error:
            problems.append(Problem(place, f"{error}{advice}"))
            return Queue(text)
        for ancestor in k.lineage(path):
            if ancestor not in queues:
                queues[ancestor] = Queue(ancestor)
            if queues[ancestor].place == ("base",):
                queues[ancestor].place = place
        return queues[path]

    for text, options in args.queues.items():
        queue = ensure_queue(text, ("queues", text))
        if queue.options is not _NO_OPTIONS:
            problems.append(Problem(("queues", text), f"{queue.path} is given twice. Keep one"))
        queue.options, queue.place = options, ("queues", text)
    for name, workload in workloads.items():
        advice = "" if workload.queue else ". With no queue, the workload's name is its path"
        path = workload.queue or workload.renamed_from or name
        ensure_queue(path, ("workloads", name, "queue"), advice).workloads[name] = workload

    ordered = dict(sorted(queues.items()))
    for path, queue in ordered.items():
        if parent := ordered.get(k.parent(path)):
            parent.children.append(queue)
        queue.label = queue.options.label or (parent.label if parent else "")
    for queue in reversed(ordered.values()):
        queue.sized_by_intent = queue.path not in (k.ROOT, k.DEFAULT) and (
            all(child.sized_by_intent for child in queue.children)
            if queue.children
            else bool(queue.base is None or queue.workloads or queue.options.guarantee)
        )
    problems += [
        problem for queue in ordered.values() for problem in _structure_problems(args, queue, ordered)
    ]
    refuse([*problems, *_duplicate_leaf_names(args, ordered)])
    return ordered


def _structure_problems(args: YarnArgs, queue: Queue, queues: Mapping[str, Queue]) -> Iterator[Problem]:
    path, options = queue.path, queue.options
    if queue.workloads or (queue.base is None and not queue.children):
        place = ("workloads", next(iter(queue.workloads)), "queue") if queue.workloads else queue.place
        if queue.children or path == k.ROOT:
            message = f"{path} has queues below it, and only a leaf runs applications. Use {path}.general"
            yield Problem(place, message)
        elif f"{path}.".startswith(f"{k.DEFAULT}.") and (path != k.DEFAULT or queue.base is not None):
            yield Problem(place, f"{k.DEFAULT} gets what the other queues leave. Name another queue")
        elif path == k.DEFAULT:
            yield Problem(place, f"the base has no {k.DEFAULT}. Add it there, or name another queue")
        elif not (queue.workloads or options.guarantee or options.ceiling):
            used = (each.removeprefix("root.") for each, other in queues.items() if other.workloads)
            hint = choices(path.removeprefix("root."), used)
            yield Problem(place, f"has no workload, guarantee or ceiling. {hint}".removesuffix(" Allowed: "))
    if options.label and options.label not in args.labels:
        message = f"{options.label!r} is not in labels. Add it there, with the size of its nodes in all"
        yield Problem((*queue.place, "label"), message)
    if options.default_for and queue.children:
        yield Problem((*queue.place, "default_for"), f"{path} has queues below it. Map people to a leaf")
    if path in (k.ROOT, k.DEFAULT):
        for name in ("guarantee", "label", *(("ceiling",) if path == k.ROOT else ())):
            if getattr(options, name):
                yield Problem((*queue.place, name), f"follows from cluster for {path}. Remove it")


def _duplicate_leaf_names(args: YarnArgs, queues: Mapping[str, Queue]) -> Iterator[Problem]:
    first: dict[str, Queue] = {}
    for path, queue in queues.items():
        if not queue.children and (other := first.setdefault(args.address(path), queue)) is not queue:
            message = f"{other.path} and {path} end alike, which needs Hadoop 3.3 or later. Rename one"
            yield Problem(queue.place if queue.base is None else other.place, message)


def unmet_needs(args: YarnArgs, queue: Queue) -> Iterator[Problem]:
    """Errors for the needs of a queue's workloads that YARN cannot meet."""
    partition_size = args.partitions[queue.label]
    for name, workload in queue.workloads.items():
        place, size = ("workloads", name), container(args, workload)
        if size.gpus and not args.counts_gpus:
            message = (
                f"needs GPUs, and Hadoop {args.hadoop_version} silently drops them from a queue's capacity. "
                "Use 3.2.4, or 3.3.1 or later, or write compute_type: cpu"
            )
            yield Problem(place, message)
        limits = {f"labels.{queue.label}" if queue.label else "cluster": partition_size}
        if args.maximum_allocation:
            limits["maximum_allocation"] = args.maximum_allocation.to_amounts(partition_size)
        for what, limit in limits.items():
            if excess := size.above(limit):
                cpu = ", or write compute_type: cpu" if "gpus" in excess and not limit.gpus else ""
                message = (
                    f"a replica needs {size.describe(*excess)}, and {what} has {limit.describe(*excess)}"
                )
                yield Problem(place, f"{message}. Correct one of them{cpu}")
                break
        if workload.gpu_direct:
            message = "YARN does not set up GPU networking. Remove it, and give the queue such nodes' label"
            yield Problem((*place, "gpu_direct"), message)
        # A sized workload's `accelerators` say what the cluster has, and do not choose among its nodes.
        chooses = workload.accelerators and not workload.is_sized
        for need, stated in (("accelerators", chooses), ("pin", workload.pin.machine)):
            if stated and not queue.label:
                message = f"YARN tells hardware apart only by node labels. Give {queue.path} a label"
                yield Problem((*place, need), f"{message}, or remove this")


def approximations(queue: Queue) -> Iterator[Problem]:
    """Warnings for the needs of a queue's workloads that YARN rounds up or cannot check."""
    for name, workload in queue.workloads.items():
        place = ("workloads", name)
        if workload.compute_type is ComputeType.GPU and not workload.whole_gpus:
            yield Problem(
                place, "YARN counts whole GPUs, so each replica's part of a GPU is rounded up to one"
            )
        if workload.min_compute_capability or workload.max_compute_capability:
            yield Problem(place, "YARN does not know GPUs' compute capability. See that its nodes will do")
        elif workload.gpu_memory or workload.pin.machine or (workload.accelerators and not workload.is_sized):
            yield Problem(
                place, "YARN does not know GPUs' models or memory. See that the queue's nodes will do"
            )
