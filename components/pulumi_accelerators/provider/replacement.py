"""Lets a revert take back the object that a failed update has replaced.

Pulumi records a replacement before it knows whether the update will succeed, and deletes the original only at
the end of one that does. A revert in between is a second replacement to Pulumi, and would buy a third object.
So each replacement keeps a note of its originals in state, and a create first looks for one that fits its
inputs. `provider.keeping` then spares that object the deletion which Pulumi still has pending for it.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange, changes
from pulumi_accelerators.provider.lifecycle import In, Lifecycle, Live, Out
from pulumi_accelerators.provider.properties import REPLACES, keys_with, stored
from pulumi_accelerators.provider.values import PropertyMap

ORIGINALS = "replacedObjects"
"""In state: the objects that this one has replaced, newest first, each with the inputs that it cannot change.
"""

_MOST_ORIGINALS = 10


@dataclass(frozen=True)
class Originals(Generic[In, Out]):
    """What has become of the objects in a note."""

    fitting: tuple[str, Live[In, Out]] | None
    """The id and the state of one that an update can bring in line with the new inputs."""
    others: list[PropertyMap]
    """The note for the new entry in state, without the fitting object and those that are known to be gone."""


def note_for_replacement(
    kind: Lifecycle[In, Out], id: str, state: PropertyMap, *, usable: bool
) -> list[PropertyMap]:
    """The object in `state`, and those that it replaced in turn.

    One that never became ready is not `usable`.
    """
    fixed = keys_with(kind.inputs, REPLACES)
    own = {"id": id, "inputs": {key: value for key, value in state.items() if key in fixed}}
    return [*([own] if usable else []), *state.get(ORIGINALS, ())][:_MOST_ORIGINALS]


def may_undo_replacement(
    kind: Lifecycle[In, Out], edits: Sequence[PropertyChange], reviewed: Sequence[PropertyChange]
) -> bool:
    """Whether the edits loosen what may once have forced a replacement, and the present object still meets
    them.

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
    current: Collection[str],
) -> Originals[In, Out]:
    """The `current` object is the one being replaced, so it is never taken back."""
    new, fixed = stored(kind.inputs, news), keys_with(kind.inputs, REPLACES)
    changeable = {key: value for key, value in news.items() if key not in fixed}
    fitting, others = None, []
    for entry in note:
        known = None
        # The new inputs may contradict what the original cannot change, and then it does not fit.
        with suppress(IntentError):
            known = stored(kind.inputs, changeable | entry.get("inputs", {}))
        if known is None or fitting or entry["id"] in current:
            others.append(entry)
        elif live := kind.read(call, entry["id"], known):
            found = kind.review(
                replace(call, outputs=live.outputs), live.inputs, new, changes(live.inputs, new)
            )
            if any(change.replaces for change in found):
                others.append(entry)
            else:
                fitting = entry["id"], live
    return Originals(fitting, others)
