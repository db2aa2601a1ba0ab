"""Names what a new configuration changes for the queues that were there before it."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, Amounts
from pulumi_accelerators.targets.yarn.planning.describe import abbreviated
from pulumi_accelerators.targets.yarn.planning.limits import Limits

_ROUNDING_MIB = 32
"""Less memory than this is what rounding and the 1 MiB guarantees move, and holds no container."""


@dataclass(frozen=True)
class SideEffect:
    key: str
    """The queue's key that governs what changes."""
    text: str


def side_effects(
    before: Mapping[str, Limits], after: Mapping[str, Limits], ours: Set[str]
) -> dict[str, list[SideEffect]]:
    """The changes to each queue that is not in `ours`, by path."""
    found = {
        path: list(_changes(path, old, after[path]))
        for path, old in before.items()
        if path in after and path not in ours and path != k.ROOT
    }
    if found.keys() == {k.DEFAULT} and before[k.DEFAULT].guarantee[""].memory:
        # A cluster's only queue has to give up what the new ones are guaranteed, so that is no news.
        given_up = (k.CAPACITY, k.MAX_APPLICATIONS) if after[k.DEFAULT].applications else ()
        found[k.DEFAULT] = [each for each in found[k.DEFAULT] if each.key not in given_up]
    return {path: effects for path, effects in found.items() if effects}


def sentence(path: str, effects: list[SideEffect]) -> str:
    return f"{path} changes: {'; '.join(each.text for each in effects)}"


def differing(old: Amounts, new: Amounts) -> list[str]:
    """The names of the resources that differ by more than rounding."""
    slack = Amounts(memory=_ROUNDING_MIB)
    return [*old.above(new.plus(slack)), *new.above(old.plus(slack))]


def _changes(path: str, old: Limits, new: Limits) -> Iterator[SideEffect]:
    if old.is_leaf and not new.is_leaf:
        yield SideEffect("queues", "it gets queues below it, and so accepts no applications")
    amounts = [
        (k.CAPACITY, "its guarantee", old.guarantee, new.guarantee),
        (k.CEILING, "its ceiling", old.ceiling, new.ceiling),
    ]
    if old.is_leaf and new.is_leaf:
        amounts.append((k.USER_LIMIT_FACTOR, "one user's limit", old.user_limit, new.user_limit))
        if old.applications != new.applications:
            text = f"its applications, from about {old.applications:,} to {new.applications:,} at most"
            yield SideEffect(k.MAX_APPLICATIONS, text)
        if old.has_unique_name and not new.has_unique_name:
            text = f"its short name, {k.leaf_name(path)}, is ambiguous, so applications need its whole path"
            yield SideEffect("queues", text)
    for key, what, olds, news in amounts:
        for label in sorted({*olds, *news}):
            was, now = olds.get(label, NONE), news.get(label, NONE)
            if names := differing(was, now):
                where = f" on {label}" if label else ""
                yield SideEffect(key, f"{what}{where}, from {was.describe(*names)} to {now.describe(*names)}")
    for key, what, were, are in (
        (k.SUBMIT, "who may submit", old.submit, new.submit),
        (k.ADMINISTER, "who administers it", old.admins, new.admins),
        (k.LABELS, "its labels", old.labels, new.labels),
        (k.DEFAULT_LABEL, "its default label", {old.default_label} - {""}, {new.default_label} - {""}),
    ):
        if were != are:
            first, then = (abbreviated(sorted(each)) or "none" for each in (were, are))
            yield SideEffect(key, f"{what}, from {first} to {then}")
