"""A queue's keys, said in words."""

from collections.abc import Sequence

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import is_absolute, read_amounts

_ACLS = {k.SUBMIT: "submit", k.ADMINISTER: "admins"}
_MOST_NAMED = 10


def some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


def _amount(value: str) -> str:
    if not is_absolute(value):
        return f"{value}%" if value[-1:].isdigit() else value
    amounts = read_amounts(value)
    # The odd MiB that a burst-only queue holds would make every sum above it hard to read.
    if amounts.memory >= 10 * 1024 or amounts.memory % 1024 < 100:
        amounts = amounts._replace(memory=round(amounts.memory / 1024) * 1024)
    return amounts.words() if any(amounts) else "nothing"


def capacity(keys: k.Keys) -> str:
    """Empty for keys that say nothing of it."""
    said = []
    for name, value in keys.items():
        if (label := k.capacity_label(name)) is not None:
            most = keys.get(k.on_label(label, k.CEILING))
            text = f"{_amount(value)} guaranteed" + (f", up to {_amount(most)}" if most else "")
            said.append(f"on {label}: {text}" if label else text)
    return "; ".join([text for text in said if text != "nothing guaranteed"] or said)


def setting(name: str, value: str | None) -> str:
    if value is not None and name in _ACLS:
        users, _, groups = value.partition(" ")
        people = [*k.listed(users), *(f"group {group}" for group in k.listed(groups))]
        value = "everyone" if value.strip() == "*" else ", ".join(people) or "nobody"
    return f"{_ACLS.get(name, name)}: {value or 'not set'}"


def summary(keys: k.Keys) -> str:
    return capacity(keys) or "; ".join(setting(name, value) for name, value in keys.items())
