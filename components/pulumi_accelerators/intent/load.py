"""The types of a workload's `load`, `throughput` and compute capability, as people type them."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import is_not

MAX_WORK = 10**12
MAX_MEASUREMENTS = 200

_HARDWARE = re.compile(r"(?:([0-9]{1,4})\s*[x\u00d7*]\s*)?([^/]+?)\s*(?:/\s*(?:mig-)?([^/\s]+))?")


class Hardware(NamedTuple):
    """What one replica runs on: whole GPUs of one model, or one MIG slice."""

    gpu: str
    partition: str | None = None
    gpus: int = 1
    """Whole GPUs. It is 0 for a slice."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """The GPU stays as it is spelled, since only the catalog knows its names."""
        match = _HARDWARE.fullmatch(text.strip().lower()) if len(text) <= 100 else None
        if not match or (match[1] and not int(match[1])):
            raise ValueError("is not hardware. Write it like l4, a100-80gb/1g.10gb or 2 x h100")
        count, gpu, partition = int(match[1] or 1), match[2], match[3]
        if partition and count > 1:
            raise ValueError("a replica can have only one MIG slice. Leave out the count")
        return cls(gpu, partition, 0 if partition else count)

    def __str__(self) -> str:
        if self.partition:
            return f"{self.gpu}/{self.partition}"
        return f"{self.gpus} x {self.gpu}" if self.gpus > 1 else self.gpu


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if number == 0 or 1 / MAX_WORK <= number <= MAX_WORK else None


def parse_work(value: object) -> float:
    if (work := _number(value.strip().removesuffix("/s") if isinstance(value, str) else value)) is None:
        raise ValueError(f"{is_not(value, 'work a second')}. Write a number such as 40 or 0.5, from 0 up")
    return work


def _measurement(value: object) -> float:
    if not (work := parse_work(value)):
        raise ValueError("should be above 0. Leave out hardware that the workload cannot use")
    return work


def parse_throughput(value: object) -> float | dict[str, float]:
    """One figure for any slot, or figures by hardware. The keys get their one spelling."""
    if not isinstance(value, Mapping):
        return _measurement(value)
    if not 0 < len(value) <= MAX_MEASUREMENTS:
        raise ValueError(f"should have 1 to {MAX_MEASUREMENTS} entries, as in {{l4: 140, 2 x h100: 900}}")
    found: dict[str, float] = {}
    problems = []
    for key, work in value.items():
        try:
            if (name := str(Hardware.parse(str(key)))) in found:
                raise ValueError("is given twice. Keep one")
            found[name] = _measurement(work)
        except ValueError as error:
            problems.append(Problem((str(key),), str(error)))
    if problems:
        raise IntentError(problems)
    return dict(sorted(found.items()))


def parse_capability(value: object) -> float:
    """Takes NVIDIA's `sm_89` as well as `8.9`."""
    if isinstance(value, str) and (match := re.fullmatch(r"sm_?([0-9]{2,3})a?", value.strip().lower())):
        return int(match[1]) / 10
    if (number := _number(value)) is None or not 1 <= number < 30:
        raise ValueError(f"{is_not(value, 'a compute capability')}. Write it like 8.0 or 8.9")
    return number


_NUMBER_OR_TEXT = {"type": ["number", "string"]}

Work = Annotated[float, PlainValidator(parse_work), PlainSerializer(float), WithJsonSchema(_NUMBER_OR_TEXT)]
Capability = Annotated[
    float, PlainValidator(parse_capability), PlainSerializer(float), WithJsonSchema(_NUMBER_OR_TEXT)
]
if TYPE_CHECKING:
    Throughput = float | dict[str, float]
else:
    Throughput = Annotated[
        Any,
        PlainValidator(parse_throughput),
        WithJsonSchema(
            {"anyOf": [_NUMBER_OR_TEXT, {"type": "object", "additionalProperties": _NUMBER_OR_TEXT}]}
        ),
    ]
