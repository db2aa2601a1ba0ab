"""Works out, as the CapacityScheduler does, what a configuration lets each queue and its users do."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pulumi_accelerators.targets.yarn.args import YarnArgs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import (
    NONE,
    Amounts,
    decimal,
    is_absolute,
    number,
    pairs,
    total,
)

EVERYONE = "everyone"
_DEFAULT_MAX_APPLICATIONS = 10_000


@dataclass(frozen=True)
class Cluster:
    """What the limits depend on, apart from the scheduler's keys."""

    partitions: Mapping[str, Amounts]
    gpu: str
    version: tuple[int, ...]

    @classmethod
    def of(cls, args: YarnArgs) -> "Cluster":
        return cls(args.partitions, args.gpu_resource, args.version)

    def mixes_modes(self, keys: k.Keys) -> bool:
        """Whether the scheduler runs outside legacy mode, which releases before 3.4 cannot."""
        return k.allows_mixed_modes(keys) and self.version >= (3, 4, 0)


@dataclass
class Limits:
    """The effective limits of one queue. Amounts are by node label, for the partitions that it can run on."""

    is_leaf: bool
    submit: frozenset[str]
    """Those whom the queue or an ancestor lets submit, which includes the admins."""
    admins: frozenset[str]
    labels: frozenset[str]
    """The node labels that its applications may ask for."""
    default_label: str
    has_unique_name: bool
    """True if applications can name the queue by the last part of its path."""
    guarantee: dict[str, Amounts] = field(default_factory=dict)
    ceiling: dict[str, Amounts] = field(default_factory=dict)
    user_limit: dict[str, Amounts] = field(default_factory=dict)
    """The most that one user can hold. Only a leaf has it."""
    applications: int | None = None


class _Part(NamedTuple):
    """What a capacity key says about one resource."""

    unit: Literal["amount", "percent", "weight"]
    value: float


_Exact = Sequence[float]
"""Memory, vcores and GPUs before they are rounded down."""


def principals(path: str, acl: str | None) -> frozenset[str]:
    """Whom an ACL admits. With no ACL, root admits everyone and any other queue nobody."""
    users, _, groups = (acl or ("*" if path == k.ROOT else k.NOBODY)).partition(" ")
    if "*" in (users.strip(), groups.strip()):
        return frozenset([EVERYONE])
    return frozenset(
        [*(f"user {name}" for name in k.split_list(users)), *(f"group {g}" for g in k.split_list(groups))]
    )


def effective_limits(keys: k.Keys, cluster: Cluster) -> dict[str, Limits]:
    """The limits of each queue, by path. A value that Hadoop would refuse counts as not set."""
    queues, children = k.by_queue(keys), k.tree(keys)
    names = Counter(map(k.leaf_name, queues))
    found: dict[str, Limits] = {}
    for path, own in queues.items():
        is_leaf = not (children[path] or k.creates_queues(own))
        found[path] = _inherited(path, own, found.get(k.parent(path)), is_leaf, names[k.leaf_name(path)] == 1)

    mixed_modes = cluster.mixes_modes(keys)
    for label, size in cluster.partitions.items():
        exact: dict[str, tuple[_Exact, _Exact]] = {k.ROOT: (size, size)}
        for parent, below in children.items():
            if parent in exact:
                on_label = {
                    path: queues[path]
                    for path in below
                    if k.is_on_label(queues[path], label) or label in parents_labels(queues, path, cluster)
                }
                exact |= _divide(*exact[parent], on_label, label, cluster.gpu, mixed_modes)
        for path, (guarantee, ceiling) in exact.items():
            found[path].guarantee[label] = _rounded(guarantee)
            found[path].ceiling[label] = _rounded(ceiling)

    for path, limits in found.items():
        if limits.is_leaf:
            factor = _setting(
                queues[path].get(k.USER_LIMIT_FACTOR) or keys.get(k.PREFIX + k.USER_LIMIT_FACTOR), 1
            )
            limits.user_limit = {
                label: _user_limit(guarantee, limits.ceiling[label], factor)
                for label, guarantee in limits.guarantee.items()
            }
            limits.applications = _applications(keys, queues, path, limits, cluster)
    return found


def parents_labels(queues: Mapping[str, k.Keys], path: str, cluster: Cluster) -> list[str]:
    """The labels that a queue has a ceiling on merely because its parent has them.

    Before Hadoop 3.4, that goes for each absolute queue, whose applications then follow its share of a label.
    """
    if cluster.version >= (3, 4, 0) or not is_absolute(queues[path].get(k.CAPACITY)):
        return []
    return k.labels_in(queues[k.parent(path)])


def _setting(value: str | None, default: float) -> float:
    return default if (stated := decimal(value)) is None else stated


def _rounded(exact: _Exact) -> Amounts:
    return Amounts(*(int(each + 1e-6) for each in exact))


def _union(*people: frozenset[str]) -> frozenset[str]:
    joined = frozenset[str]().union(*people)
    return frozenset([EVERYONE]) if EVERYONE in joined else joined


def _inherited(path: str, own: k.Keys, parent: Limits | None, is_leaf: bool, is_unique: bool) -> Limits:
    """A queue's access and labels, which follow from its own keys and its parent's."""
    admins, submit = (principals(path, own.get(name)) for name in (k.ADMINISTER, k.SUBMIT))
    labels, default_label = frozenset("*"), own.get(k.DEFAULT_LABEL, "").strip()
    if parent:
        admins, submit = _union(admins, parent.admins), _union(submit, parent.submit)
        labels = frozenset(k.split_list(own[k.LABELS])) if k.LABELS in own else parent.labels
        labels = frozenset("*") if "*" in labels else labels
        if k.DEFAULT_LABEL not in own and labels >= parent.labels:
            default_label = parent.default_label
    return Limits(is_leaf, _union(submit, admins), admins, labels, default_label, is_unique)


def _part(text: str, plain: Literal["amount", "percent"]) -> _Part:
    if text.endswith(("w", "%")):
        return _Part("weight" if text.endswith("w") else "percent", max(_setting(text[:-1], 0), 0))
    return _Part(plain, max(_setting(text, number(text) or 0), 0))


def _parts(value: str, gpu: str) -> list[_Part]:
    value = re.sub(r"\s", "", value)
    if not value.startswith("["):
        return [_part(value, "percent")] * len(NONE)
    stated = dict(pairs(value))
    parts = [_part(stated.get(name, "0"), "amount") for name in ("memory", "vcores", gpu)]
    return parts if parts[0].value else [_Part("amount", 0)] * len(NONE)


def _divide(
    guarantee: _Exact, ceiling: _Exact, queues: Mapping[str, k.Keys], label: str, gpu: str, mixed_modes: bool
) -> dict[str, tuple[_Exact, _Exact]]:
    """The guarantee and ceiling of each of `queues`, from those of their parent."""
    stated = [_parts(own.get(k.on_label(label, k.CAPACITY), "0"), gpu) for own in queues.values()]
    by_resource = [
        _share_out(whole, [parts[index] for parts in stated]) for index, whole in enumerate(guarantee)
    ]
    found: dict[str, tuple[_Exact, _Exact]] = {}
    for (path, own), least in zip(queues.items(), zip(*by_resource, strict=True), strict=True):
        most = _ceiling(own, label, ceiling, gpu, mixed_modes)
        found[path] = (list(map(min, least, most)) if mixed_modes else least), most
    return found


def _share_out(whole: float, parts: Sequence[_Part]) -> list[float]:
    """Amounts are served first, then percentages of what is left, and weights share the rest."""
    amounts, percents, weights = (
        sum(part.value for part in parts if part.unit == unit) for unit in ("amount", "percent", "weight")
    )
    left = max(whole - amounts, 0)
    worth = {
        "amount": min(whole / amounts, 1) if amounts else 0,
        "percent": left / max(percents, 100),
        "weight": left * max(1 - percents / 100, 0) / weights if weights else 0,
    }
    return [part.value * worth[part.unit] for part in parts]


def ignores_ceiling(own: k.Keys, label: str) -> bool:
    """Whether legacy mode passes over a queue's ceiling, because only it or its guarantee is absolute."""
    guarantee, ceiling = (own.get(k.on_label(label, name)) for name in (k.CAPACITY, k.CEILING))
    return is_absolute(guarantee) != is_absolute(ceiling)


def _ceiling(own: k.Keys, label: str, parent: _Exact, gpu: str, mixed_modes: bool) -> _Exact:
    value = own.get(k.on_label(label, k.CEILING))
    if value is None or decimal(value) == -1 or (not mixed_modes and ignores_ceiling(own, label)):
        return parent
    parts = _parts(value, gpu)
    if parts[0] == ("amount", 0):
        return parent
    most = [
        min(part.value if part.unit == "amount" else limit * part.value / 100, limit)
        for part, limit in zip(parts, parent, strict=True)
    ]
    # Outside legacy mode, a ceiling of 0 in a resource means the parent's.
    return [limit if mixed_modes and each < 1 else each for each, limit in zip(most, parent, strict=True)]


def _user_limit(guarantee: Amounts, ceiling: Amounts, factor: float) -> Amounts:
    return ceiling if factor < 0 or not guarantee.memory else guarantee.times(factor).at_most(ceiling)


def _applications(
    keys: k.Keys, queues: Mapping[str, k.Keys], path: str, limits: Limits, cluster: Cluster
) -> int:
    """How many applications a leaf admits. Unless it says, they are shared out by guarantee."""
    own = queues[path]
    if (stated := _setting(own.get(k.MAX_APPLICATIONS), -1)) >= 0:
        return int(stated)
    most = _setting(keys.get(k.PREFIX + k.MAX_APPLICATIONS), _DEFAULT_MAX_APPLICATIONS)
    if (for_each_queue := _setting(keys.get(k.GLOBAL_MAX_APPLICATIONS), 0)) > 0:
        most = min(most, for_each_queue)
        if not is_absolute(own.get(k.CAPACITY)):
            return int(most)
    whole = total(cluster.partitions.values())

    def dominant(amounts: Amounts) -> float:
        return max((part / size for part, size in zip(amounts, whole, strict=True) if size), default=0)

    shares = {
        label: dominant(guarantee) / size
        for label, guarantee in limits.guarantee.items()
        if (size := dominant(cluster.partitions[label]))
    }
    if cluster.version >= (3, 4, 0):
        return int(most * max(shares.values(), default=0) + 1e-6)
    # Of several labels, Hadoop 3.3 takes the last in an order of its own, so the worst is assumed.
    return int(
        most * min(shares.get(label, 0) for label in parents_labels(queues, path, cluster) or [""]) + 1e-6
    )
