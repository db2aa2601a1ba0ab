"""The base class and field types of user input. Keys match in any spelling, and unknown keys are refused."""

import functools
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapValidator, model_validator
from pydantic_core import ErrorDetails

from pulumi_accelerators.intent.errors import IntentError, Place, Problem, choices, variable_position

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@functools.lru_cache(maxsize=1024)
def fold(word: str) -> str:
    """`word` in lower case without spaces, `_` or `-`, so that its spellings compare equal."""
    return re.sub(r"[\s_-]", "", word).lower()


def key_without_value(key: str) -> str:
    """YAML takes all of `name:value` for a key if the space is left out, and the value may be a secret."""
    return re.sub(r"([:=]).+", r"\1…", key, flags=re.S)


def repeated_keys(keys: Iterable[object]) -> list[Problem]:
    """A problem for each key that is another spelling of an earlier one."""
    first: dict[str, str] = {}
    return [
        Problem((key,), f"is the same as {earlier}. Keep one")
        for key in map(str, keys)
        if (earlier := first.setdefault(fold(key), key)) != key
    ]


class Keyword(StrEnum):
    """An enum that parses from text in any letter case, with `_`, `-` or nothing between words."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next(
            (member for member in cls if isinstance(value, str) and fold(member) == fold(value)), None
        )


@dataclass(frozen=True)
class _BadKey:
    """Replaces the value of an unknown or repeated key, so that pydantic reports it with the other errors."""

    message: str


@functools.cache
def _fields_by_folded_name(model: type[BaseModel]) -> dict[str, str]:
    return {fold(name): name for name in model.model_fields}


if TYPE_CHECKING:
    _Base = BaseModel
else:

    class _RaisesIntentError(type(BaseModel)):
        def __call__(cls, **fields):
            return parse(cls, fields)

    class _Base(BaseModel, metaclass=_RaisesIntentError):
        pass


class Model(_Base):
    """Frozen, refuses unknown fields, and takes `gpu_memory`, `GPU-Memory` and `gpuMemory` alike.

    A field that is `None` or left empty has its default.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, data: object) -> object:
        if not isinstance(data, Mapping):
            return data
        field_names = _fields_by_folded_name(cls)
        fields: dict[str, object] = {}
        for key, value in data.items():
            name = field_names.get(fold(str(key)))
            if name is None:
                shown = key_without_value(str(key))
                fields[shown] = _BadKey(f"unknown field. {choices(shown, field_names.values())}")
            elif name in fields:
                fields[f"{name} (as {key})"] = _BadKey("is given twice. Keep one")
            elif value is not None:
                fields[name] = value
        return fields


def parse(model: type[M], data: object, place: Place = ()) -> M:
    """Validates `data`, or raises one `IntentError` with every problem in it."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise IntentError(problem.under(*place) for problem in problems_in(error)) from None


def problems_in(error: ValidationError) -> list[Problem]:
    found = []
    for detail in error.errors(include_url=False):
        place = tuple(part for part in detail["loc"] if part != "[key]")
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, IntentError):
            found += [problem.under(*place) for problem in cause.problems]
        else:
            found.append(
                Problem(place, str(cause) if cause and not is_pending(detail["input"]) else _describe(detail))
            )
    return found


def _describe(detail: ErrorDetails) -> str:
    value = detail["input"]
    if isinstance(value, _BadKey):
        return value.message
    if is_pending(value):
        return "must be a plain value and not an Output, because the plan is made from it during preview"
    kind, place = detail["type"], detail["loc"]
    if kind == "missing":
        return "is required"
    if variable_position(place) == len(place) - 1 and value is None:
        return "a variable has no value. Write NAME: value, and quote a value that has a comma, & or #"
    # A container's settings may be secret, even those of the wrong type.
    is_shown = is_scalar(value) and {"container", "env", "command"}.isdisjoint(place)
    shown = _SHORT_REPR.repr(plain(value)) if is_shown else kind_of(value)
    if kind in ("enum", "literal_error"):
        allowed = re.findall(_QUOTED, detail["ctx"]["expected"])
        if is_shown:
            return f"{shown} is not known. {choices(str(value), allowed)}"
        return f"should be one of {', '.join(allowed) or detail['ctx']['expected']}, and is {shown}"
    if expected := _EXPECTED.get(kind):
        return f"should be {expected}, and is {shown}"
    return f"{detail['msg'].removeprefix('Input ')}, and is {shown}"


def is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float | Fraction)


def kind_of(value: object) -> str:
    """What sort of value this is, in the words of YAML and not of Python. It never shows the value."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple | set | frozenset):
        return "a list"
    return "one value" if is_scalar(value) else "empty" if value is None else f"a {type(value).__name__}"


def is_not(value: object, expected: str) -> str:
    """Starts the error about a value that does not parse. Lists and mappings may hold secrets."""
    if is_scalar(value):
        return f"{str(value).strip()[:80]!r} is not {expected}"
    return f"should be {expected}, and is {kind_of(value)}"


_EXPECTED = {
    **dict.fromkeys(("model_type", "dict_type", "mapping_type"), "a mapping of names to values"),
    **dict.fromkeys(("tuple_type", "list_type"), "a list"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    "string_type": "text",
}
_QUOTED = re.compile(r"'([^']*)'")
_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxstring = 80


class Unquoted(str):
    """An unquoted YAML scalar. Its field decides its type, so `3.10` and `no` can stay text."""

    __slots__ = ()


class JsonNumber(Unquoted):
    """A number in a JSON file, as it was written. In YAML, `12e3` may as well be a commit's id."""

    __slots__ = ()


def plain(value: Any) -> Any:
    """Converts the `Unquoted` scalars in a free-form value to booleans, numbers and strings."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", value):
        return float(value) if "." in value else int(value)
    return _whole_if_possible(value) if isinstance(value, JsonNumber) and _has_exponent(value) else str(value)


def _has_exponent(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,20})?[eE][-+]?[0-9]{1,2}", text))


def _whole_if_possible(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def is_pending(value: object) -> bool:
    """Whether `value` is a Pulumi `Output` or an awaitable. This layer must not import Pulumi."""
    return hasattr(type(value), "apply") or hasattr(type(value), "__await__")


def listed(value: object) -> object:
    """Wraps a single value in a list, so that a list field also accepts one item."""
    return [value] if isinstance(value, str | int | float | Mapping | BaseModel) else value


def _count(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a whole number, and is {value}")
    return _whole_if_possible(value) if isinstance(value, str) and _has_exponent(value) else value


def _scalar_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


Many = Annotated[tuple[T, ...], BeforeValidator(listed)]
Count = Annotated[int, BeforeValidator(_count)]
Text = Annotated[str, BeforeValidator(_scalar_text)]
"""Text that may be given as a number or boolean: a label's or an environment variable's value."""
FreeForm = Annotated[dict[str, Any], BeforeValidator(plain)]
"""A mapping of a cloud API's own fields. It is checked later, against that API's types."""


def unless_pending(value: object, check: Callable[[object], object]) -> object:
    return value if is_pending(value) else check(value)


if TYPE_CHECKING:
    from pulumi import Input
else:
    Input = Annotated[T, WrapValidator(unless_pending)]
    """A `T`, or an `Output` of one. The resource that receives it checks it once it is known."""

__all__ = [
    "Count",
    "FreeForm",
    "Input",
    "JsonNumber",
    "Keyword",
    "Many",
    "Model",
    "Text",
    "Unquoted",
    "fold",
    "is_not",
    "is_pending",
    "is_scalar",
    "key_without_value",
    "kind_of",
    "listed",
    "parse",
    "plain",
    "problems_in",
    "repeated_keys",
    "unless_pending",
]
