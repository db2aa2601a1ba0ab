"""The base class and field types of user input. Keys match in any spelling, and unknown keys are refused."""

import functools
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapValidator, model_validator
from pydantic_core import ErrorDetails

from pulumi_accelerators.intent.errors import IntentError, Place, Problem, choices

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@functools.lru_cache(maxsize=1024)
def fold(word: str) -> str:
    """`word` in lower case without spaces, `_` or `-`, so that its spellings compare equal."""
    return re.sub(r"[\s_-]", "", word).lower()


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
                fields[str(key)] = _BadKey(f"unknown field. {choices(str(key), field_names.values())}")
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
            found.append(Problem(place, str(cause) if cause else _describe(detail)))
    return found


def _describe(detail: ErrorDetails) -> str:
    value = detail["input"]
    if isinstance(value, _BadKey):
        return value.message
    if is_pending(value):
        return "must be a plain value and not an Output, because the plan is made from it during preview"
    # Mappings and lists are not shown, since they may hold secrets. Nor is any value under a container's env,
    # even one of the wrong type.
    hidden = not isinstance(value, str | int | float | None) or "env" in detail["loc"]
    shown = f"a {type(value).__name__}" if hidden else _SHORT_REPR.repr(plain(value))
    match detail["type"]:
        case "missing":
            return "is required"
        case "enum" | "literal_error":
            return (
                f"{shown} is not known. {choices(str(value), re.findall(_QUOTED, detail['ctx']['expected']))}"
            )
        case "model_type" | "dict_type":
            return f"should be a mapping of names to values, and is {shown}"
    return f"{detail['msg'].removeprefix('Input ')}, and is {shown}"


_QUOTED = re.compile(r"'([^']*)'")
_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxstring = 80


class Unquoted(str):
    """An unquoted YAML scalar. Its field decides its type, so `3.10` and `no` can stay text."""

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
    return str(value)


def is_pending(value: object) -> bool:
    """Whether `value` is a Pulumi `Output` or an awaitable. This layer must not import Pulumi."""
    return hasattr(type(value), "apply") or hasattr(type(value), "__await__")


def listed(value: object) -> object:
    """Wraps a single value in a list, so that a list field also accepts one item."""
    return [value] if isinstance(value, str | int | float | Mapping | BaseModel) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a whole number, and is {value}")
    return value


def _scalar_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


Many = Annotated[tuple[T, ...], BeforeValidator(listed)]
Count = Annotated[int, BeforeValidator(_not_boolean)]
Text = Annotated[str, BeforeValidator(_scalar_text)]
"""Text that may be given as a number or boolean: a label's or an environment variable's value."""
FreeForm = Annotated[dict[str, Any], BeforeValidator(plain)]
"""A mapping of a cloud API's own fields. It is checked later, against that API's types."""

if TYPE_CHECKING:
    from pulumi import Input
else:
    Input = Annotated[T, WrapValidator(lambda value, check: value if is_pending(value) else check(value))]
    """A `T`, or an `Output` of one. The resource that receives it checks it once it is known."""

__all__ = [
    "Count",
    "FreeForm",
    "Input",
    "Keyword",
    "Many",
    "Model",
    "Text",
    "Unquoted",
    "fold",
    "is_pending",
    "listed",
    "parse",
    "plain",
    "problems_in",
]
