"""Many `Output`s as one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pulumi import Output


@dataclass(frozen=True)
class _Sealed:
    """Pulumi does not look inside it."""

    value: object


def gathered(value: object) -> Output[Any]:
    """As `Output.from_input`, for dicts and lists whose `Output`s hold plain values.

    That one makes a task of every leaf of every value, which takes milliseconds for each workload.
    """
    sealed = [each.apply(_Sealed, run_with_unknowns=True) for each in _outputs_in(value)]
    return Output.all(*sealed).apply(lambda found: _filled(value, iter(found)), run_with_unknowns=True)


def _outputs_in(value: object) -> Iterator[Output[Any]]:
    if isinstance(value, Output):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _outputs_in(item)


def _filled(value: object, found: Iterator[_Sealed]) -> object:
    if isinstance(value, Output):
        return next(found).value
    if isinstance(value, dict):
        return {key: _filled(item, found) for key, item in value.items()}
    return [_filled(item, found) for item in value] if isinstance(value, list) else value
