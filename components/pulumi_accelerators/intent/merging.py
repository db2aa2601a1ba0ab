"""Merges one part of an intent over another, before either has been validated."""

import functools
from collections.abc import Mapping
from typing import Any, get_args, get_origin

from pulumi_accelerators.intent.model import Model, fold, is_scalar
from pulumi_accelerators.intent.serving import ServedModel

Fields = dict[str, object]

_KEYS_IN_ANY_SPELLING = frozenset({"prices", "quota", "throughput", "teams"})
"""The fields whose keys name hardware or teams. The keys of other mappings, as in `env`, match exactly."""


def spelling_in(fields: Mapping[str, object], name: str) -> str:
    """The key under which `fields` has the field `name`, or `name` itself if it is absent."""
    return name if name in fields else next((key for key in fields if fold(str(key)) == fold(name)), name)


def field_in(fields: object, name: str) -> object:
    """The value of a field in any spelling. None if it is absent, or `fields` is not a mapping."""
    if isinstance(fields, Model):
        return getattr(fields, name) if name in fields.model_fields_set else None
    return fields.get(spelling_in(fields, name)) if isinstance(fields, Mapping) else None


def as_stated(value: object) -> object:
    """A model as the fields that it was given, in a form that parses again. Anything else stays as it is."""
    if not isinstance(value, Model):
        return value
    stated = {name: getattr(value, name) for name in value.model_fields_set}
    scalars = {name for name, each in stated.items() if is_scalar(each)}
    return stated | value.model_dump(mode="json", include=scalars)


def merged(base: object, override: object, kind: Any, *, any_spelling: bool = False) -> object:
    """Merges mappings at any depth. A list or a single value replaces what was there, and `None` removes it.

    `kind` is the annotation of the field that the two are values of.
    """
    model, item_kind = _contents(kind)
    if model is ServedModel and base is not None:
        base, override = _as_model_fields(base, override)
    if not (isinstance(base, Mapping | Model) and isinstance(override, Mapping | Model)):
        return override
    earlier: Any = as_stated(base)
    later: Any = as_stated(override)
    key_of = {fold(str(key)): key for key in earlier} if model or any_spelling else {}
    kept, changed = dict(earlier), {}
    for name, value in later.items():
        key = key_of.get(fold(str(name)), name)
        # A model's field stays `None`, which also sets aside what `defaults` says of it.
        if value is None and key in kept and not model:
            del kept[key]
            continue
        inner = _annotations(model).get(fold(str(name))) if model else item_kind
        loose = any_spelling or (model is not None and fold(str(name)) in _KEYS_IN_ANY_SPELLING)
        changed[name] = merged(kept.pop(key, None), value, inner, any_spelling=loose)
    return kept | changed


def _as_model_fields(base: object, override: object) -> tuple[object, object]:
    """A text stands for a model's name. A revision belongs to the model that it was given for."""
    base, override = ({"name": each} if is_scalar(each) else as_stated(each) for each in (base, override))
    if isinstance(base, Mapping) and field_in(override, "name") not in (None, field_in(base, "name")):
        base = {key: value for key, value in base.items() if fold(str(key)) != "revision"}
    return base, override


@functools.cache
def _annotations(model: type[Model]) -> dict[str, Any]:
    return {fold(name): field.annotation for name, field in model.model_fields.items()}


def _contents(kind: Any) -> tuple[type[Model] | None, Any]:
    """The model that an annotation stands for, or else the annotation of its mapping's values."""
    if get_origin(kind) in (dict, Mapping):
        return None, get_args(kind)[1]
    if isinstance(kind, type) and issubclass(kind, Model):
        return kind, None
    return next((found for found in map(_contents, get_args(kind)) if any(found)), (None, None))
