"""Asks a resource's lifecycle what a step in a preview does to running work."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_snake

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import Properties, fields_of, validate
from pulumi_accelerators.provider.values import UNKNOWN, has_unknown
from pulumi_accelerators.report.preview import Step
from pulumi_accelerators.rollout.change import OWED_CHANGES, Change, Effect
from pulumi_accelerators.targets import registry

if TYPE_CHECKING:
    from pulumi_accelerators.provider.operations import AnyLifecycle

_MASKED = "[secret]"
_EFFECTS = {"update": Effect.RESTART, "replace": Effect.REPLACE, "delete": Effect.DELETE}
"""The operations that can disrupt, each with the effect that is assumed when the lifecycle cannot tell."""


class _OwedChange(BaseModel):
    model_config = ConfigDict(defer_build=True)

    change: Change


class ResourceChanges:
    """Reads the steps of one preview."""

    def __init__(self) -> None:
        self._validated: dict[tuple[type[Properties], str], Properties] = {}

    def of(self, step: Step) -> Sequence[Change]:
        owed = step.after.inputs.get(OWED_CHANGES, ()) if step.after and step.op != "same" else ()
        return [*self._of_lifecycle(step), *(parse(_OwedChange, {"change": each}).change for each in owed)]

    def _of_lifecycle(self, step: Step) -> Sequence[Change]:
        if step.op not in _EFFECTS or step.before is None:
            return ()
        if step.op == "delete" and step.before.retain_on_delete:
            return ()
        from pulumi_accelerators.provider.replacement import ORIGINALS

        changes = _property_changes(step)
        try:
            kind = _lifecycle(step)
            # The plugin compares with the outputs, which hold the inputs that the cloud really has. After an
            # import or a failed update, the recorded inputs differ from those.
            had = step.before.outputs or step.before.inputs
            old = self._inputs(kind.inputs, had, {})
            new = self._inputs(kind.inputs, step.after.inputs, had) if step.after else None
            if (
                step.op == "replace"
                and step.after
                and _undoes_failed_replacement(kind, had, step.after.inputs)
            ):
                return ()
            forcing = {change.path[0] for change in changes if change.replaces}
            if step.op == "replace" and forcing.isdisjoint(fields_of(kind.inputs)):
                # `--replace`, `replace_on_changes` or another provider forces it. The old object goes.
                deletion = kind.disruptions(old, None, ())
                why = (
                    "Gives way to the original that a failed update replaced"
                    if ORIGINALS in forcing
                    else "Replaced by force"
                )
                return [replace(each, description=f"{why}. {each.description}") for each in deletion]
            return kind.disruptions(old, new, changes)
        except (IntentError, LookupError, AttributeError, TypeError):
            # A secret hides what the rule needs, or another release made the preview. Assume the worst.
            fields = list(dict.fromkeys(to_snake(change.path[0]) for change in changes))
            cause = f" for a change of {some(fields)}" if fields else ""
            description = (
                f"Is {step.op}d{cause}. The preview does not show enough to say that this is harmless."
            )
            return [Change(_EFFECTS[step.op], description)]

    def _inputs(
        self, model: type[Properties], printed: Mapping[str, Any], earlier: Mapping[str, Any]
    ) -> Properties:
        """Validates equal inputs only once, since all of a workload's pods have the same."""
        printed = {key: printed[key] for key in fields_of(model) if key in printed}
        if UNKNOWN in (text := json.dumps(printed)):
            text = json.dumps(
                {key: _known(value, earlier.get(key, UNKNOWN)) for key, value in printed.items()}
            )
        if (model, text) not in self._validated:
            self._validated[model, text] = _validated(model, json.loads(text))
        return self._validated[model, text]


def _lifecycle(step: Step) -> "AnyLifecycle":
    """Lifecycles are slow to import, so a preview that only creates does not load them."""
    known = registry.module(step.target, "lifecycles").LIFECYCLES if step.target in registry.NAMES else ()
    found: AnyLifecycle = {kind.token: kind for kind in known}[step.type]
    return found


def _undoes_failed_replacement(kind: "AnyLifecycle", state: dict[str, Any], news: dict[str, Any]) -> bool:
    """The original is then taken back, and what is deleted never served. A masked secret may hide an edit."""
    from pulumi_accelerators.provider.replacement import ORIGINALS, may_be_serving, returns_to_original

    visible = _MASKED not in json.dumps(state.get(ORIGINALS))
    return visible and not may_be_serving(state) and returns_to_original(kind, state, news)


def _known(value: object, earlier: object) -> object:
    """Puts the earlier value in place of each part that is not known yet.

    A new entry with such a part is dropped.
    """
    if not has_unknown(value):
        return value
    if isinstance(value, dict) and isinstance(earlier, dict):
        kept = {key: item for key, item in value.items() if key in earlier or not has_unknown(item)}
        return {key: _known(item, earlier.get(key)) for key, item in kept.items()}
    return earlier


def _validated(model: type[Properties], known: Mapping[str, Any]) -> Properties:
    """A secret is printed as a mask. Where the mask is not a valid value, the field has its default."""
    fields = fields_of(model)
    try:
        return validate(model, dict(known)).inputs
    except IntentError:
        masked = {key for key, value in known.items() if _MASKED in json.dumps(value)}
        required = {key: UNKNOWN for key in masked if fields[key][1].is_required()}
        return validate(model, {key: known[key] for key in known.keys() - masked} | required).inputs


def _property_changes(step: Step) -> list[PropertyChange]:
    """They come from the engine's diff and not from the inputs, in which a masked secret looks unchanged."""
    if not step.detailed_diff:
        forcing = step.replace_reasons or []
        return [
            PropertyChange((key,), replaces=key in forcing) for key in {*forcing, *(step.diff_reasons or ())}
        ]
    found = []
    for field, diff in step.detailed_diff.items():
        parts = re.findall(r'\[("(?:[^"\\]|\\.)*")\]|([^.\[\]]+)', field)
        path = tuple(json.loads(quoted) if quoted else bare for quoted, bare in parts)
        kind, _, replaces = str(diff.get("kind")).partition("-")
        how = "add" if kind == "add" else "delete" if kind == "delete" else "update"
        found.append(PropertyChange(path, how, bool(replaces)))  # type: ignore[arg-type]
    return found
