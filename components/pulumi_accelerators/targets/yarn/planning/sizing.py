"""Each queue's guarantee and ceiling on one partition: the intent's summed upwards, the base's shared out."""

import re
from collections.abc import Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts, is_absolute, read_amounts, total
from pulumi_accelerators.targets.yarn.planning.base import Base
from pulumi_accelerators.targets.yarn.planning.demand import Queue
from pulumi_accelerators.targets.yarn.planning.describe import some

_SHARE = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(w?)")
_TOKEN = Amounts(memory=1)
"""With no memory at all, a queue cannot burst before Hadoop 3.4, or outside its legacy mode."""


class Sizing:
    def __init__(self, args: YarnArgs, queues: Mapping[str, Queue], base: Base, label: str) -> None:
        self.args, self.queues, self.base, self.label = args, queues, base, label
        self.size = args.partitions[label]
        self.source = ("labels", label) if label else ("cluster",)
        self.capacity, self.ceiling = k.on_label(label, k.CAPACITY), k.on_label(label, k.CEILING)
        self.mixed = k.mixes_modes(base.keys) and args.version >= (3, 4, 0)
        self.gpu = args.gpu_resource if args.has_gpus and args.counts_gpus else None
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self._asked: dict[str, tuple[Amounts, Amounts]] = {}
        """What the intent wants of a queue and those below it, as guarantee and ceiling."""
        self._unconverted: list[Queue] = []

    def run(self) -> None:
        for queue in reversed(list(self.queues.values())):
            self._ask(queue)
        root = self.queues[k.ROOT]
        root.guarantee[self.label] = root.ceiling[self.label] = self.size
        if self.label and k.ROOT in self._asked and root.inherited(self.capacity) is None:
            root.keys[self.capacity] = "100"
        for queue in self.queues.values():
            if queue.children and (self.label in queue.ceiling or queue.path in self._asked):
                self._divide(queue)
        if self._unconverted:
            names = some([queue.path for queue in self._unconverted])
            message = (
                f"{names}: a percentage or weight cannot stand beside absolute amounts. "
                "Set convert: true to turn them into shares of what your queues leave, or, from Hadoop 3.4, "
                f"set {k.PREFIX}legacy-queue-mode.enabled to false"
            )
            self.problems.append(self.base.problem(k.key(self._unconverted[0].path, self.capacity), message))

    def _ask(self, queue: Queue) -> None:
        below = [self._asked[child.path] for child in queue.children if child.path in self._asked]
        if below:
            needed, ceiling = total(each for each, _ in below), total(each for _, each in below)
        elif queue.sized and not queue.children and queue.label == self.label:
            needed, ceiling = queue.needs(self.args)
            ceiling = ceiling.plus(self.args.master.times(queue.applications))
        else:
            return
        guarantee = self._stated(queue, "guarantee", needed)
        if over := needed.above(guarantee):
            message = f"is {guarantee.words(*over)}, and what is in {queue.path} needs {needed.words(*over)}"
            self.problems.append(
                Problem((*queue.place, "guarantee"), f"{message}. Raise it, or lower replicas")
            )
        if not (below or queue.workloads):
            # Nothing says how much memory and vcores go with the GPUs, so those that are left out are open.
            ceiling = Amounts(self.size.memory, self.size.cpus, guarantee.gpus)
        guarantee = guarantee.at_least(_TOKEN)
        self._asked[queue.path] = guarantee, self._stated(queue, "ceiling", ceiling.at_least(guarantee))

    def _stated(self, queue: Queue, option: str, otherwise: Amounts) -> Amounts:
        stated = getattr(queue.options, option)
        return stated.over(otherwise) if stated and queue.label == self.label else otherwise

    def _fixed(self, queue: Queue, name: str) -> Amounts | None:
        value = queue.inherited(name)
        return read_amounts(value, self.args.gpu_resource) if value and is_absolute(value) else None

    def _divide(self, above: Queue) -> None:
        sharing = []
        for queue in above.children:
            fixed = self._fixed(queue, self.capacity)
            asked = self._asked.get(queue.path)
            if queue.sized:
                if asked or not self.label or queue.inherited(self.capacity):
                    self._set(queue, above, *(asked or (NONE, NONE)))
            elif queue.path == k.DEFAULT and not self.label and (fixed or not self.mixed):
                sharing.append(queue)
            elif fixed is not None:
                self._keep(queue, above, fixed)
            elif not self.mixed and (asked or not self.label or queue.inherited(self.capacity)):
                sharing.append(queue)

        taken = total(
            [child.guarantee.get(self.label, NONE) for child in above.children]
            + [self._asked[queue.path][0] for queue in sharing if queue.path in self._asked]
        )
        room = above.guarantee.get(self.label, self.size)
        if (over := taken.above(room)) and (above.path in self._asked) and not above.sized:
            where = ".".join(self.source) if above.path == k.ROOT else above.path
            message = f"the queues in {above.path} are guaranteed {taken.words(*over)}, and {where} has"
            message += f" {room.words(*over)}. Lower replicas, since max_replicas can borrow, or raise that"
            self.problems.append(Problem(self.source if above.path == k.ROOT else above.place, message))
        self._share(above, sharing, room.less(taken))

    def _keep(self, queue: Queue, above: Queue, fixed: Amounts) -> None:
        """A queue of the base with absolute amounts stays as it is, but for what its options state."""
        guarantee = self._stated(queue, "guarantee", fixed)
        most = self._ceiling_in_base(queue, above)
        if queue.label == self.label and (queue.options.guarantee or queue.options.ceiling):
            self._set(queue, above, guarantee, self._stated(queue, "ceiling", most.at_least(guarantee)))
        else:
            queue.guarantee[self.label], queue.ceiling[self.label] = guarantee, most

    def _ceiling_in_base(self, queue: Queue, above: Queue) -> Amounts:
        most = above.ceiling.get(self.label, self.size)
        if (fixed := self._fixed(queue, self.ceiling)) and fixed.memory:
            # Only outside legacy mode does a maximum of 0 mean the parent's.
            pairs = zip(fixed, most, strict=True)
            return Amounts(*(own or other for own, other in pairs)) if self.mixed else fixed
        percent = _SHARE.fullmatch((queue.inherited(self.ceiling) or "").strip())
        return most.times(float(percent[1]) / 100) if percent else most

    def _share(self, above: Queue, sharing: Sequence[Queue], left: Amounts) -> None:
        """Divides what is left as the base divided the whole."""
        shares = {}
        for queue in sharing:
            value = (queue.inherited(self.capacity) or "0").strip()
            if share := _SHARE.fullmatch(value):
                shares[queue.path] = float(share[1])
            elif not is_absolute(value):
                message = f"the capacity of {queue.path}, {value[:80]!r}, is no percentage, weight or amount"
                self.problems.append(self.base.problem(k.key(queue.path, self.capacity), message))
        whole = sum(shares.values())
        parts = {path: left.times(share / whole) if whole else NONE for path, share in shares.items()}
        if not self.label and any(queue.path == k.DEFAULT for queue in sharing):
            parts[k.DEFAULT] = left.less(total(part for path, part in parts.items() if path != k.DEFAULT))
        for queue in sharing:
            if queue.path != k.DEFAULT and not self.args.convert:
                self._unconverted.append(queue)
            elif obstacle := self._obstacle(queue):
                self.problems.append(self.base.problem(k.key(queue.path, self.capacity), obstacle))
            asked, most = self._asked.get(queue.path, (NONE, NONE))
            guarantee = self._stated(queue, "guarantee", parts.get(queue.path, NONE).plus(asked))
            most = self._stated(
                queue, "ceiling", self._ceiling_in_base(queue, above).at_least(most).at_least(guarantee)
            )
            if queue.path == k.DEFAULT:
                guarantee = guarantee.at_most(most)
            self._set(queue, above, guarantee if guarantee.memory else NONE, most)

    def _obstacle(self, queue: Queue) -> str | None:
        if self._fixed(queue, self.capacity):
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

    def _set(self, queue: Queue, above: Queue, guarantee: Amounts, ceiling: Amounts) -> None:
        if (over := guarantee.above(ceiling)) and queue.options.ceiling:
            message = f"is {ceiling.words(*over)}, and {queue.path} is guaranteed {guarantee.words(*over)}"
            self.problems.append(
                Problem((*queue.place, "ceiling"), f"{message}. Raise it, or lower replicas")
            )
        limit = above.ceiling.get(self.label, self.size)
        if queue.workloads and queue.label == self.label:
            wanted = queue.needs(self.args)[1]
            reached = ceiling.at_most(limit)
            if over := wanted.above(reached):
                message = f"{queue.path} can reach {reached.words(*over)}, not the {wanted.words(*over)} of"
                message += " max_replicas: the cluster, or a ceiling, allows no more"
                self.warnings.append(Problem(("workloads", next(iter(queue.workloads))), message))
        ceiling = ceiling.at_most(limit)
        queue.guarantee[self.label], queue.ceiling[self.label] = guarantee, ceiling
        queue.keys[self.capacity] = guarantee.spelt(self.gpu)
        if ceiling.memory:
            queue.keys[self.ceiling] = ceiling.spelt(self.gpu)
