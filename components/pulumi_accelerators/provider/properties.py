"""A resource's inputs and outputs are pydantic models. Checks, diffs and the schema derive from them."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Generic, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.model import problems_in
from pulumi_accelerators.provider.values import PropertyMap, has_secret, has_unknown, reveal, secret


class PropertyFlag(Enum):
    """A flag for a field's `Annotated[...]`. It goes outside any union: `Annotated[str | None, REPLACES]`."""

    REPLACES = "a change of this input makes a new object"
    SECRET = "always secret, however it was given"
    STABLE = "an output that no update changes, so previews know it"


REPLACES, SECRET, STABLE = PropertyFlag.REPLACES, PropertyFlag.SECRET, PropertyFlag.STABLE


class Properties(BaseModel):
    """The base of input and output models. Names are sent in camelCase, and read in snake_case too.

    Diffs compare validated values, so a difference that a validator sorts or normalizes away is not a change.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    def plain(self) -> PropertyMap:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    def bag(self) -> PropertyMap:
        secret_keys = keys_with(type(self), SECRET)
        return {
            key: secret(value) if key in secret_keys and value else value
            for key, value in self.plain().items()
        }


P = TypeVar("P", bound=Properties)


def fields_of(model: type[BaseModel]) -> dict[str, tuple[str, FieldInfo]]:
    """Maps each field's camelCase name to its Python name and its definition."""
    return _fields_of(model)


@functools.cache
def _fields_of(model: type[BaseModel]) -> dict[str, tuple[str, FieldInfo]]:
    return {field.alias or name: (name, field) for name, field in model.model_fields.items()}


def keys_with(model: type[BaseModel], flag: PropertyFlag) -> set[str]:
    return {key for key, (_, field) in fields_of(model).items() if flag in field.metadata}


def nested_models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from nested_models(argument)


@dataclass(frozen=True)
class Checked(Generic[P]):
    inputs: P
    unknown: Mapping[str, object]
    """The fields that a preview does not know yet, by camelCase name, as the engine sent them."""

    def bag(self) -> PropertyMap:
        return self.inputs.bag() | dict(self.unknown)


def validate(model: type[P], properties: PropertyMap, stand_in: PropertyMap | None = None) -> Checked[P]:
    """Validates the known properties. An unknown one takes its value from `stand_in`, or else is None."""
    fields = fields_of(model)
    given = {
        to_camel(key) if key not in fields else key: value
        for key, value in properties.items()
        if value is not None
    }
    unknown = {key: value for key, value in given.items() if key in fields and has_unknown(value)}
    known = {key: reveal(value) for key, value in given.items() if key in fields and key not in unknown}
    problems = [
        Problem((key,), f"unknown property. {choices(key, fields)}")
        for key in given
        # The engine adds properties of its own, such as `__defaults`.
        if key not in fields and not key.startswith("__")
    ]
    try:
        inputs = _validate_known(model, known, {key: (stand_in or {}).get(key) for key in unknown})
    except IntentError as error:
        secret_keys = keys_with(model, SECRET) | {key for key, value in given.items() if has_secret(value)}
        problems += [
            _without_value(p) if p.place[:1] and p.place[0] in secret_keys else p for p in error.problems
        ]
    refuse(problems)
    return Checked(inputs, unknown)


def _without_value(problem: Problem) -> Problem:
    """Removes the quoted value from a problem's message, for a field that holds a secret."""
    rule, quotes_value, _ = problem.message.partition(", and is ")
    return Problem(problem.place, rule) if quotes_value else problem


def _validate_known(model: type[P], known: PropertyMap, placeholders: PropertyMap) -> P:
    try:
        if not placeholders:
            return model.model_validate(known)
    except ValidationError as error:
        raise IntentError(problems_in(error)) from None
    # Rules that span several fields cannot run until every field is known, so each field is validated on its
    # own.
    values: dict[str, Any] = {}
    problems: list[Problem] = []
    for key, (name, field) in fields_of(model).items():
        value = known.get(key, placeholders.get(key))
        if value is not None:
            try:
                values[name] = _adapter(model, key).validate_python(value)
            except ValidationError as error:
                problems += [problem.under(key) for problem in problems_in(error)]
        elif key in placeholders:
            values[name] = None
        elif field.is_required():
            problems.append(Problem((key,), "is required"))
    refuse(problems)
    return cast(P, model.model_construct(**values))


@functools.cache
def _adapter(model: type[BaseModel], key: str) -> TypeAdapter[Any]:
    _, field = fields_of(model)[key]
    annotation: Any = Annotated[field.annotation, *field.metadata, None]
    return TypeAdapter(annotation)


def stored(model: type[P], state: PropertyMap) -> P:
    """Parses the fields of `model` out of a resource's state, which holds both inputs and outputs."""
    return validate(model, {key: value for key, value in state.items() if key in fields_of(model)}).inputs
