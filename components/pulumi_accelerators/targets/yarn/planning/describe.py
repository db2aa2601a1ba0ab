"""Describes a queue's keys for people, in plans, previews and messages."""

from collections.abc import Sequence

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import is_absolute, read_amounts

_ACLS = {k.SUBMIT: "submit", k.ADMINISTER: "admins"}
_MAX_NAMED = 10


def abbreviated(items: Sequence[str]) -> str:
    """Joins the first few items with commas, and counts the rest."""
    more = f" and {len(items) - _MAX_NAMED:,} more" if len(items) > _MAX_NAMED else ""
    return ", ".join(items[:_MAX_NAMED]) + more


def _amount(value: str) -> str:
    if not is_absolute(value):
        return f"{value}%" if value[-1:].isdigit() else value
    amounts = read_amounts(value)
    # Memory is rounded to GiB, or the 1 MiB of a burst-only queue would clutter every ancestor's sum.
    if amounts.memory >= 10 * 1024 or amounts.memory % 1024 < 100:
        amounts = amounts._replace(memory=round(amounts.memory / 1024) * 1024)
    return amounts.describe() if any(amounts) else "nothing"


def capacity(keys: k.Keys) -> str:
    """The guarantee and ceiling on each partition, or an empty string if `keys` has no guarantee."""
    parts = []
    for name, value in keys.items():
        if (label := k.capacity_label(name)) is not None:
            ceiling = keys.get(k.on_label(label, k.CEILING))
            text = f"{_amount(value)} guaranteed" + (f", up to {_amount(ceiling)}" if ceiling else "")
            parts.append(f"on {label}: {text}" if label else text)
    return "; ".join([text for text in parts if text != "nothing guaranteed"] or parts)


def setting(name: str, value: str | None) -> str:
    if value is not None and name in _ACLS:
        users, _, groups = value.partition(" ")
        people = [*k.split_list(users), *(f"group {group}" for group in k.split_list(groups))]
        value = "everyone" if value.strip() == "*" else ", ".join(people) or "nobody"
    return f"{_ACLS.get(name, name)}: {value or 'not set'}"


def summary(keys: k.Keys) -> str:
    return capacity(keys) or "; ".join(setting(name, value) for name, value in keys.items())
