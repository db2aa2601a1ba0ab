"""Works out each queue's guarantee and ceiling on one partition, which is the nodes with one label.

The intent's queues are summed from the leaves up. The base's queues then share what is left, from root down.
"""

import re
from collections.abc import Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, is_absolute, read_amounts, total
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated

_SHARE = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(w?)")
_MIN_GUARANTEE = Amounts(memory=1)
"""A queue that is guaranteed no memory cannot burst before Hadoop 3.4, or outside its legacy mode."""


class PartitionSizer:
    """`run` writes the capacities for `label` into the queues, and collects problems and warnings."""

    def __init__(self, args: YarnArgs, queues: Mapping[str, Queue], base: Base, label: str) -> None:
        self.args, self.queues, self.base, self.label = args, queues, base, label
        self.size = args.partitions[label]
        self.source = ("labels", label) if label else ("cluster",)
        self.guarantee_key, self.ceiling_key = k.on_label(label, k.CAPACITY), k.on_label(label, k.CEILING)
        self.mixed_modes = k.allows_mixed_modes(base.keys) and args.version >= (3, 4, 0)
        self.gpu = args.gpu_resource if args.has_gpus and args.counts_gpus else None
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self._requested: dict[str, tuple[Amounts, Amounts]] = {}
        """The guarantee and ceiling that the intent asks for each queue, with those below it."""
        self._unconverted: list[Queue] = []

    def run(self) -> None:
        for queue in reversed(list(self.queues.values())):
            self._sum_requests(queue)
        root = self.queues[k.ROOT]
        root.guarantee[self.label] = root.ceiling[self.label] = self.size
        if self.label and k.ROOT in self._requested and root.base_value(self.guarantee_key) is None:
            root.keys[self.guarantee_key] = "100"
        for queue in self.queues.values():
            if queue.children and (self.label in queue.ceiling or queue.path in self._requested):
                self._size_children(queue)
        if self._unconverted:
            names = abbreviated([queue.path for queue in self._unconverted])
            message = (
                f"{names}: a percentage or weight cannot stand beside absolute amounts. "
                "Set convert: true to turn them into shares of what your queues leave, or, from Hadoop 3.4, "
                f"set {k.PREFIX}legacy-queue-mode.enabled to false"
            )
            self.problems.append(
                self.base.problem(k.key(self._unconverted[0].path, self.guarantee_key), message)
            )

    def _sum_requests(self, queue: Queue) -> None:
        child_requests = [
            self._requested[child.path] for child in queue.children if child.path in self._requested
        ]
        if child_requests:
            needed = total(each for each, _ in child_requests)
            ceiling = total(each for _, each in child_requests)
        elif queue.sized_by_intent and not queue.children and queue.label == self.label:
            needed, ceiling = queue.needs(self.args)
            ceiling = ceiling.plus(self.args.master.times(queue.applications))
        else:
            return
        guarantee = self._with_option(queue, "guarantee", needed)
        if excess := needed.above(guarantee):
            has, needs = guarantee.describe(*excess), needed.describe(*excess)
            message = f"is {has}, and what is in {queue.path} needs {needs}"
            self.problems.append(
                Problem((*queue.place, "guarantee"), f"{message}. Raise it, or lower replicas")
            )
        if not (child_requests or queue.workloads):
            # With no workload, nothing says how much memory and vcores go with the GPUs, so the ceiling
            # allows the whole partition of both.
            ceiling = Amounts(self.size.memory, self.size.cpus, guarantee.gpus)
        guarantee = guarantee.at_least(_MIN_GUARANTEE)
        ceiling = self._with_option(queue, "ceiling", ceiling.at_least(guarantee))
        self._requested[queue.path] = guarantee, ceiling

    def _with_option(self, queue: Queue, option: str, otherwise: Amounts) -> Amounts:
        """`otherwise`, overridden by what the queue's `guarantee` or `ceiling` option states."""
        stated = getattr(queue.options, option)
        return stated.to_amounts(otherwise) if stated and queue.label == self.label else otherwise

    def _absolute_in_base(self, queue: Queue, name: str) -> Amounts | None:
        value = queue.base_value(name)
        return read_amounts(value, self.args.gpu_resource) if value and is_absolute(value) else None

    def _size_children(self, parent: Queue) -> None:
        sharing = []
        for queue in parent.children:
            absolute = self._absolute_in_base(queue, self.guarantee_key)
            requested = self._requested.get(queue.path)
            if queue.sized_by_intent:
                if requested or not self.label or queue.base_value(self.guarantee_key):
                    self._assign(queue, parent, *(requested or (NONE, NONE)))
            elif queue.path == k.DEFAULT and not self.label and (absolute or not self.mixed_modes):
                sharing.append(queue)
            elif absolute is not None:
                self._keep_absolute(queue, parent, absolute)
            elif not self.mixed_modes and (
                requested or not self.label or queue.base_value(self.guarantee_key)
            ):
                sharing.append(queue)

        taken = total(
            [child.guarantee.get(self.label, NONE) for child in parent.children]
            + [self._requested[queue.path][0] for queue in sharing if queue.path in self._requested]
        )
        available = parent.guarantee.get(self.label, self.size)
        excess = taken.above(available)
        if excess and parent.path in self._requested and not parent.sized_by_intent:
            where = ".".join(self.source) if parent.path == k.ROOT else parent.path
            message = f"the queues in {parent.path} are guaranteed {taken.describe(*excess)}, and {where} has"
            message += f" {available.describe(*excess)}. "
            message += "Lower replicas, since max_replicas can borrow, or raise that"
            self.problems.append(Problem(self.source if parent.path == k.ROOT else parent.place, message))
        self._convert_shares(parent, sharing, available.minus(taken))

    def _keep_absolute(self, queue: Queue, parent: Queue, absolute: Amounts) -> None:
        """Leaves an absolute queue of the base as it is, except for what its options state."""
        guarantee = self._with_option(queue, "guarantee", absolute)
        ceiling = self._ceiling_in_base(queue, parent)
        if queue.label == self.label and (queue.options.guarantee or queue.options.ceiling):
            self._assign(
                queue, parent, guarantee, self._with_option(queue, "ceiling", ceiling.at_least(guarantee))
            )
        else:
            queue.guarantee[self.label], queue.ceiling[self.label] = guarantee, ceiling

    def _ceiling_in_base(self, queue: Queue, parent: Queue) -> Amounts:
        ceiling = parent.ceiling.get(self.label, self.size)
        if (absolute := self._absolute_in_base(queue, self.ceiling_key)) and absolute.memory:
            # Only outside legacy mode does a maximum of 0 mean the parent's.
            pairs = zip(absolute, ceiling, strict=True)
            return Amounts(*(own or other for own, other in pairs)) if self.mixed_modes else absolute
        percent = _SHARE.fullmatch((queue.base_value(self.ceiling_key) or "").strip())
        return ceiling.times(float(percent[1]) / 100) if percent else ceiling

    def _convert_shares(self, parent: Queue, sharing: Sequence[Queue], left: Amounts) -> None:
        """Divides `left` among the queues in `sharing`, in the proportions that the base gave them."""
        shares = {}
        for queue in sharing:
            value = (queue.base_value(self.guarantee_key) or "0").strip()
            if share := _SHARE.fullmatch(value):
                shares[queue.path] = float(share[1])
            elif not is_absolute(value):
                message = f"the capacity of {queue.path}, {value[:80]!r}, is no percentage, weight or amount"
                self.problems.append(self.base.problem(k.key(queue.path, self.guarantee_key), message))
        whole = sum(shares.values())
        parts = {path: left.times(share / whole) if whole else NONE for path, share in shares.items()}
        if not self.label and any(queue.path == k.DEFAULT for queue in sharing):
            parts[k.DEFAULT] = left.minus(total(part for path, part in parts.items() if path != k.DEFAULT))
        for queue in sharing:
            if queue.path != k.DEFAULT and not self.args.convert:
                self._unconverted.append(queue)
            elif reason := self._why_not_convertible(queue):
                self.problems.append(self.base.problem(k.key(queue.path, self.guarantee_key), reason))
            requested, ceiling = self._requested.get(queue.path, (NONE, NONE))
            guarantee = self._with_option(queue, "guarantee", parts.get(queue.path, NONE).plus(requested))
            ceiling = self._with_option(
                queue, "ceiling", self._ceiling_in_base(queue, parent).at_least(ceiling).at_least(guarantee)
            )
            if queue.path == k.DEFAULT:
                guarantee = guarantee.at_most(ceiling)
            self._assign(queue, parent, guarantee if guarantee.memory else NONE, ceiling)

    def _why_not_convertible(self, queue: Queue) -> str | None:
        if self._absolute_in_base(queue, self.guarantee_key):
            return None
        for name, value in (queue.base or {}).items():
            label = k.capacity_label(name)
            if label and label not in self.args.labels and not is_absolute(value):
                return f"{queue.path} has a share of the label {label}. Add its size to labels, to convert it"
            if (
                re.fullmatch(r"auto-(create-child-queue|queue-creation-v2)\.enabled", name)
                and "true" in value
            ):
                return (
                    f"{queue.path} creates queues from a template, which cannot be converted. From Hadoop "
                    f"3.4, set {k.PREFIX}legacy-queue-mode.enabled to false, and it can stay as it is"
                )
        return None

    def _assign(self, queue: Queue, parent: Queue, guarantee: Amounts, ceiling: Amounts) -> None:
        if (excess := guarantee.above(ceiling)) and queue.options.ceiling:
            allowed, guaranteed = ceiling.describe(*excess), guarantee.describe(*excess)
            message = f"is {allowed}, and {queue.path} is guaranteed {guaranteed}"
            self.problems.append(
                Problem((*queue.place, "ceiling"), f"{message}. Raise it, or lower replicas")
            )
        limit = parent.ceiling.get(self.label, self.size)
        if queue.workloads and queue.label == self.label:
            wanted = queue.needs(self.args)[1]
            reached = ceiling.at_most(limit)
            if excess := wanted.above(reached):
                gets, wants = reached.describe(*excess), wanted.describe(*excess)
                message = f"{queue.path} can reach {gets}, not the {wants} of"
                message += " max_replicas: the cluster, or a ceiling, allows no more"
                self.warnings.append(Problem(("workloads", next(iter(queue.workloads))), message))
        ceiling = ceiling.at_most(limit)
        queue.guarantee[self.label], queue.ceiling[self.label] = guarantee, ceiling
        queue.keys[self.guarantee_key] = guarantee.as_capacity(self.gpu)
        if ceiling.memory:
            queue.keys[self.ceiling_key] = ceiling.as_capacity(self.gpu)
