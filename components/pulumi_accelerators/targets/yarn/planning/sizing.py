"""Works out each queue's guarantee and ceiling on one partition, which is the nodes with one label.

The intent's queues are summed from the leaves up. The base's queues then share what is left, from root down.
"""

from collections.abc import Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import (
    NONE,
    Amounts,
    decimal,
    is_absolute,
    read_amounts,
    total,
)
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, ignores_ceiling

MIN_GUARANTEE = Amounts(memory=1)
"""A queue that is guaranteed no memory cannot burst before Hadoop 3.4, or outside its legacy mode."""


class PartitionSizer:
    """`run` writes the capacities for `label` into the queues, and collects problems and warnings."""

    def __init__(self, args: YarnArgs, queues: Mapping[str, Queue], base: Base, label: str) -> None:
        self.args, self.queues, self.base, self.label = args, queues, base, label
        self.size = args.partitions[label]
        self.source = ("labels", label) if label else ("cluster",)
        self.guarantee_key, self.ceiling_key = k.on_label(label, k.CAPACITY), k.on_label(label, k.CEILING)
        self.mixed_modes = Cluster.of(args).mixes_modes(base.keys)
        self.needs_memory = args.version < (3, 4, 0)
        """Before 3.4, amounts with no memory count as a percentage, which cannot mix with amounts."""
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
        elif queue.sized_by_intent and self.needs_memory and self._is_on_partition(queue):
            needed = ceiling = MIN_GUARANTEE
        else:
            return
        guarantee = self._with_option(queue, "guarantee", needed)
        if excess := needed.above(guarantee):
            has, needs = guarantee.describe(*excess), needed.describe(*excess)
            message = f"is {has}, and what is in {queue.path} needs {needs}"
            self.problems.append(
                Problem((*queue.place, "guarantee"), f"{message}. Raise it, or lower replicas")
            )
        if queue.label == self.label and not (child_requests or queue.workloads):
            # With no workload, nothing says how much memory and vcores go with the GPUs, so the ceiling
            # allows the whole partition of both.
            ceiling = Amounts(self.size.memory, self.size.cpus, guarantee.gpus)
        guarantee = guarantee.at_least(MIN_GUARANTEE)
        ceiling = self._with_option(queue, "ceiling", ceiling.at_least(guarantee))
        self._requested[queue.path] = guarantee, ceiling

    def _with_option(self, queue: Queue, option: str, otherwise: Amounts) -> Amounts:
        """`otherwise`, overridden by what the queue's `guarantee` or `ceiling` option states."""
        stated = getattr(queue.options, option)
        return stated.to_amounts(otherwise) if stated and queue.label == self.label else otherwise

    def _is_on_partition(self, queue: Queue) -> bool:
        return k.is_on_label(queue.base or {}, self.label)

    def _absolute_in_base(self, queue: Queue, name: str) -> Amounts | None:
        value = queue.base_value(name)
        return read_amounts(value, self.args.gpu_resource) if value and is_absolute(value) else None

    def _size_children(self, parent: Queue) -> None:
        sharing = []
        for queue in parent.children:
            absolute = self._absolute_in_base(queue, self.guarantee_key)
            requested = self._requested.get(queue.path)
            if queue.sized_by_intent:
                if requested or self._is_on_partition(queue):
                    self._assign(queue, parent, *(requested or (NONE, NONE)))
            elif self._can_stay_closed(queue):
                continue
            elif queue.path == k.DEFAULT and not self.label and (absolute or not self.mixed_modes):
                sharing.append(queue)
            elif absolute is not None:
                self._keep_absolute(queue, parent, absolute)
            elif not self.mixed_modes and (
                requested or self._is_on_partition(queue) or self._would_gain(queue, parent)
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

    def _would_gain(self, queue: Queue, parent: Queue) -> bool:
        """Whether a queue needs keys to stay off this label. Before 3.4, it gets its parent's labels."""
        had_it = is_absolute(queue.base_value(k.CAPACITY)) and self._is_on_partition(parent)
        parent_has_it = self._is_on_partition(parent) or self.guarantee_key in parent.keys
        return self.needs_memory and parent_has_it and not had_it

    def _can_stay_closed(self, queue: Queue) -> bool:
        """Whether a queue has 0% and a ceiling of 0%, which Hadoop allows beside amounts, below root."""
        return (
            k.parent(queue.path) == k.ROOT
            and decimal(queue.base_value(k.CEILING)) == 0
            and all(
                k.is_zero(each.base_value(k.CAPACITY))
                and not (k.labels_in(each.base or {}) or each.sized_by_intent)
                and not (each.options.guarantee or each.options.ceiling)
                for each in queue.subtree()
            )
        )

    def _keep_absolute(self, queue: Queue, parent: Queue, absolute: Amounts) -> None:
        """Leaves an absolute queue of the base as it is, except for what its options state."""
        guarantee = self._with_option(queue, "guarantee", absolute)
        ceiling = self._ceiling_in_base(queue)
        if queue.label == self.label and (queue.options.guarantee or queue.options.ceiling):
            self._assign(
                queue, parent, guarantee, self._with_option(queue, "ceiling", ceiling.at_least(guarantee))
            )
        else:
            queue.guarantee[self.label], queue.ceiling[self.label] = guarantee, ceiling

    def _ceiling_in_base(self, queue: Queue) -> Amounts:
        """The ceiling that the base gives a queue. It does not follow a parent that grows for the intent."""
        if not self._is_on_partition(queue):
            return NONE
        parent = self.queues[k.parent(queue.path)]
        if parent.path == k.ROOT or parent.options.ceiling:
            ceiling = parent.ceiling.get(self.label, self.size)
        else:
            ceiling = self._ceiling_in_base(parent)
        if not self.mixed_modes and ignores_ceiling(queue.base or {}, self.label):
            return ceiling
        if (absolute := self._absolute_in_base(queue, self.ceiling_key)) and absolute.memory:
            # Only outside legacy mode does a maximum of 0 mean the parent's.
            pairs = zip(absolute, ceiling, strict=True)
            return Amounts(*(own or other for own, other in pairs)) if self.mixed_modes else absolute
        percent = decimal(queue.base_value(self.ceiling_key))
        if percent is None or percent < 0 or (self.mixed_modes and not percent):
            return ceiling
        return ceiling.times(percent / 100)

    def _convert_shares(self, parent: Queue, sharing: Sequence[Queue], left: Amounts) -> None:
        """Divides `left` among the queues in `sharing`, in the proportions that the base gave them."""
        shares = {}
        for queue in sharing:
            value = (queue.base_value(self.guarantee_key) or "0").strip()
            if (share := decimal(value.removesuffix("w"))) is not None and share >= 0:
                shares[queue.path] = share
            elif not is_absolute(value):
                message = f"the capacity of {queue.path} is no percentage, weight or amount. Correct it"
                self.problems.append(self.base.problem(k.key(queue.path, self.guarantee_key), message))
            elif not read_amounts(value).memory:
                shares[queue.path] = 0
        whole = sum(shares.values())
        # From 3.4, Hadoop still wants some memory in one child of a parent that has some.
        needs_memory = self.needs_memory or (left.memory and not whole and parent.path != k.ROOT)
        parts = {
            path: MIN_GUARANTEE.times(len(self.queues[path].subtree()) if needs_memory else 0)
            for path, share in shares.items()
            if not share
        }
        to_share = left.minus(total(parts.values()))
        parts |= {path: to_share.times(share / whole) for path, share in shares.items() if share}
        if not self.label and shares.get(k.DEFAULT) != 0 and any(q.path == k.DEFAULT for q in sharing):
            parts[k.DEFAULT] = left.minus(total(part for path, part in parts.items() if path != k.DEFAULT))
        for queue in sharing:
            has_share = self._is_on_partition(queue) or queue.path in self._requested
            if has_share and queue.path != k.DEFAULT and not self.args.convert:
                self._unconverted.append(queue)
            elif has_share and (reason := self._why_not_convertible(queue)):
                self.problems.append(self.base.problem(k.key(queue.path, self.guarantee_key), reason))
            requested, ceiling = self._requested.get(queue.path, (NONE, NONE))
            in_base = self._ceiling_in_base(queue)
            least = MIN_GUARANTEE.times(len(queue.subtree()) if needs_memory else 0)
            most = self._with_option(queue, "ceiling", in_base) if queue.path == k.DEFAULT else in_base
            part = parts.get(queue.path, NONE).at_most(most).at_least(least)
            guarantee = self._with_option(queue, "guarantee", part.plus(requested))
            ceiling = self._with_option(queue, "ceiling", in_base.at_least(ceiling).at_least(guarantee))
            self._assign(queue, parent, guarantee if guarantee.memory else NONE, ceiling)

    def _why_not_convertible(self, queue: Queue) -> str | None:
        if self._absolute_in_base(queue, self.guarantee_key):
            return None
        for label in k.labels_in(queue.base or {}):
            if label not in self.args.labels and not is_absolute(
                queue.base_value(k.on_label(label, k.CAPACITY))
            ):
                return f"{queue.path} has a share of the label {label}. Add its size to labels, to convert it"
        if k.creates_queues(queue.base or {}):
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
        stated = self._with_option(queue, "ceiling", NONE)
        if excess := stated.above(limit):
            where = ".".join(self.source) if parent.path == k.ROOT else f"the ceiling of {parent.path}"
            message = f"is {stated.describe(*excess)}, and {where} is {limit.describe(*excess)}, so "
            message += f"{queue.path} gets that. Lower this, or raise that"
            self.warnings.append(Problem((*queue.place, "ceiling"), message))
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
        queue.keys[self.guarantee_key] = guarantee.as_capacity(self.args.counted_gpu)
        if ceiling.memory:
            queue.keys[self.ceiling_key] = ceiling.as_capacity(self.args.counted_gpu)
