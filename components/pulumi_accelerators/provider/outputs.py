"""Combines the `Output`s in a nested value into one `Output`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pulumi import Output


@dataclass(frozen=True)
class _Opaque:
    """A wrapper that keeps Pulumi from traversing the value inside it."""

    value: object


@dataclass(frozen=True)
class Apart:
    """An `Output` that stays one inside a gathered value, so that its secrecy does not spread to the rest."""

    output: Output[Any]


def gathered(value: object) -> Output[Any]:
    """A faster `Output.from_input`, for dicts and lists whose `Output`s hold plain values.

    `Output.from_input` starts an asyncio task for every leaf value, which costs milliseconds per workload.
    """
    wrapped = [each.apply(_Opaque, run_with_unknowns=True) for each in _outputs_in(value)]
    return Output.all(*wrapped).apply(
        lambda resolved: _substitute(value, iter(resolved)), run_with_unknowns=True
    )


def _outputs_in(value: object) -> Iterator[Output[Any]]:
    if isinstance(value, Output):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _outputs_in(item)


def _substitute(value: object, resolved: Iterator[_Opaque]) -> object:
    if isinstance(value, Output):
        return next(resolved).value
    if isinstance(value, Apart):
        return value.output
    if isinstance(value, dict):
        return {key: _substitute(item, resolved) for key, item in value.items()}
    return [_substitute(item, resolved) for item in value] if isinstance(value, list) else value
