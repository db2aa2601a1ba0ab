"""What a step in a preview does to each YARN queue, in words."""

from collections.abc import Mapping
from typing import Any

from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.rollout.change import QueueChange
from pulumi_accelerators.targets.yarn.planning.describe import capacity, setting, summary
from pulumi_accelerators.targets.yarn.planning.keys import is_capacity

Inputs = Mapping[str, Any] | None
"""The inputs of a `QueueTree` as a preview prints them. None where the resource does not exist."""

_NOT_SHOWN = "not shown in the preview"
_NOT_MANAGED = "as the cluster has it"


def queue_changes(old_inputs: Inputs, new_inputs: Inputs) -> list[QueueChange]:
    old, new = _queues(old_inputs), _queues(new_inputs)
    if old is None or new is None:
        return [QueueChange("all queues", _NOT_SHOWN, _NOT_SHOWN)]
    found = []
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path), new.get(path)
        if before is None or after is None:
            absent = _NOT_MANAGED if _is_shared(new_inputs if before is None else old_inputs, path) else None
            said = (absent if keys is None else summary(keys) for keys in (before, after))
            found.append(QueueChange(path, *said))
        elif before != after:
            names = sorted(
                name for name in before.keys() | after.keys() if before.get(name) != after.get(name)
            )
            found.append(QueueChange(path, _words(before, names), _words(after, names)))
    return found


def _queues(inputs: Inputs) -> dict[str, dict[str, str]] | None:
    """None if a secret, or a value that is not known yet, stands for a mapping."""
    queues = inputs.get("queues", {}) if inputs else {}
    if not (isinstance(queues, dict) and all(isinstance(keys, dict) for keys in queues.values())):
        return None
    return {
        path: {name: "[unknown]" if value == UNKNOWN else str(value) for name, value in keys.items()}
        for path, keys in queues.items()
    }


def _is_shared(inputs: Inputs, path: str) -> bool:
    shared = inputs and inputs.get("shared")
    return isinstance(shared, list) and path in shared


def _words(keys: dict[str, str], changed: list[str]) -> str:
    sized = [capacity(keys)] if any(map(is_capacity, changed)) else []
    others = [setting(name, keys.get(name)) for name in changed if not is_capacity(name)]
    return "; ".join(filter(None, sized + others)) or _NOT_MANAGED
