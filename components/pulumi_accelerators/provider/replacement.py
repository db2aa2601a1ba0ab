"""Lets a revert take back the object that a failed update has replaced.

Pulumi records a replacement before it knows whether the update will succeed, and deletes the original only at
the end of one that does. A revert in between is a second replacement to Pulumi, and would buy a third object.
So each replacement keeps a note of its originals in state, and a create first looks for one that fits its
inputs. `provider.keeping` then spares that object the deletion which Pulumi still has pending for it.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange, changes
from pulumi_accelerators.provider.keeping import CREATION
from pulumi_accelerators.provider.lifecycle import In, Lifecycle, Live, Out
from pulumi_accelerators.provider.properties import REPLACES, STABLE, Properties, keys_with, stored
from pulumi_accelerators.provider.values import PropertyMap, reveal

UNFINISHED = "unfinished"
"""In state: `create`, `update` or `broken`. The engine's own record of a failure is lost on refresh."""

ORIGINALS = "replacedObjects"
"""In state: the objects that this one has replaced, newest first.

Each has its `id`. One that became ready also has the `inputs` that it cannot change, and one whose name this
release did not choose has an `identity`, since someone may later give that name to another object.
"""

_MAX_ORIGINALS = 10


@dataclass(frozen=True)
class Originals(Generic[In, Out]):
    """What has become of the objects in a note."""

    fitting: tuple[str, Live[In, Out]] | None
    """The id and the state of one that an update can bring in line with the new inputs."""
    others: list[PropertyMap]
    """The note for the new entry in state, without the fitting object and those that are known to be gone."""


def may_be_serving(state: PropertyMap) -> bool:
    """False for an object that never became ready, or is broken beyond repair."""
    return state.get(UNFINISHED) not in ("create", "broken")


def note_for_replacement(kind: Lifecycle[In, Out], id: str, state: PropertyMap) -> list[PropertyMap]:
    """The object in `state`, and those that it replaced in turn."""
    own: PropertyMap = {"id": id}
    if may_be_serving(state):
        own["inputs"] = _with_marker(kind.inputs, REPLACES, state)
        if CREATION not in state:
            own["identity"] = _with_marker(kind.outputs, STABLE, state)
    note = [own, *state.get(ORIGINALS, ())]
    ready = [entry for entry in note if "inputs" in entry][:_MAX_ORIGINALS]
    return ready + [entry for entry in note if "inputs" not in entry]


def returns_to_original(kind: Lifecycle[In, Out], state: PropertyMap, news: PropertyMap) -> bool:
    """Whether the new inputs are those of an original, in all that an update cannot change."""
    fixed = _with_marker(kind.inputs, REPLACES, news)
    return any(entry.get("inputs") == fixed for entry in state.get(ORIGINALS, ()))


def may_undo_replacement(
    kind: Lifecycle[In, Out], edits: Sequence[PropertyChange], reviewed: Sequence[PropertyChange]
) -> bool:
    """Whether the edits loosen what may have forced a replacement, and the present object meets them.

    Pulumi would then keep the present object and delete the original, although the user may be reverting.
    """
    loosened = (edit for edit in edits if edit not in reviewed)
    return not any(change.replaces for change in reviewed) and any(
        edit.replaces or edit.path[0] in kind.constraints for edit in loosened
    )


def look_up_originals(
    kind: Lifecycle[In, Out],
    call: Call,
    news: PropertyMap,
    note: Sequence[PropertyMap],
    in_use: Collection[str],
) -> Originals[In, Out]:
    """An object that is `in_use` is being replaced or belongs to another resource, and is not taken back."""
    new, fixed = stored(kind.inputs, news), keys_with(kind.inputs, REPLACES)
    changeable = {key: value for key, value in news.items() if key not in fixed}
    fitting, others = None, []
    for entry in note:
        if "inputs" not in entry:
            others += [entry] if kind.read(call, entry["id"], new) else []
            continue
        known = None
        # The new inputs may contradict what the original cannot change, and then it does not fit.
        with suppress(IntentError):
            known = stored(kind.inputs, changeable | entry["inputs"])
        if known is None or fitting or entry["id"] in in_use:
            others.append(entry)
        elif (live := kind.read(call, entry["id"], known)) and _is_same_object(entry, live):
            found = kind.review(
                replace(call, outputs=live.outputs), live.inputs, new, changes(live.inputs, new)
            )
            if any(change.replaces for change in found):
                others.append(entry)
            else:
                fitting = entry["id"], live
    return Originals(fitting, others)


def _is_same_object(entry: PropertyMap, live: Live[In, Out]) -> bool:
    outputs = live.outputs.bag()
    return all(outputs.get(key) == value for key, value in reveal(entry.get("identity", {})).items())


def _with_marker(model: type[Properties], marker: Any, bag: PropertyMap) -> PropertyMap:
    keys = keys_with(model, marker)
    return {key: value for key, value in bag.items() if key in keys}
