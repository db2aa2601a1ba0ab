"""What a preview's step does to each YARN queue, in words."""

from dataclasses import dataclass

from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.report.preview import State, Step
from pulumi_accelerators.targets.yarn.planning.describe import capacity, setting, summary
from pulumi_accelerators.targets.yarn.planning.keys import is_capacity

QUEUES_TYPE = "accelerators:yarn:QueueTree"

_NOT_SHOWN = "not shown in the preview"
_NOT_MANAGED = "as the cluster has it"


@dataclass(frozen=True)
class QueueChange:
    queue: str
    before: str | None
    """None for a new queue."""
    after: str | None
    """None for one that is removed."""


def queue_changes(step: Step) -> list[QueueChange]:
    if step.type != QUEUES_TYPE or (step.op == "delete" and step.state.retain_on_delete):
        return []
    old, new = _queues(step.before), _queues(step.after)
    if old is None or new is None:
        return [QueueChange("all queues", _NOT_SHOWN, _NOT_SHOWN)]
    found = []
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path), new.get(path)
        if before is None or after is None:
            absent = _NOT_MANAGED if _is_shared(step.after if before is None else step.before, path) else None
            said = (absent if keys is None else summary(keys) for keys in (before, after))
            found.append(QueueChange(path, *said))
        elif before != after:
            names = sorted(
                name for name in before.keys() | after.keys() if before.get(name) != after.get(name)
            )
            found.append(QueueChange(path, _words(before, names), _words(after, names)))
    return found


def _queues(state: State | None) -> dict[str, dict[str, str]] | None:
    """None if a secret, or a value that is not known yet, stands for a mapping."""
    queues = state.inputs.get("queues", {}) if state else {}
    if not (isinstance(queues, dict) and all(isinstance(keys, dict) for keys in queues.values())):
        return None
    return {
        path: {name: "[unknown]" if value == UNKNOWN else str(value) for name, value in keys.items()}
        for path, keys in queues.items()
    }


def _is_shared(state: State | None, path: str) -> bool:
    shared = state and state.inputs.get("shared")
    return isinstance(shared, list) and path in shared


def _words(keys: dict[str, str], changed: list[str]) -> str:
    sized = [capacity(keys)] if any(map(is_capacity, changed)) else []
    others = [setting(name, keys.get(name)) for name in changed if not is_capacity(name)]
    return "; ".join(filter(None, sized + others)) or _NOT_MANAGED
