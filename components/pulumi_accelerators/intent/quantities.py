"""Sizes, shares, CPUs, times and money as people type them. Sizes and shares are exact, never floats."""

import math
import re
from fractions import Fraction
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from pulumi_accelerators.intent.model import is_not, is_scalar

MIB = 2**20
GIB = 2**30
GB = 10**9

_DIGITS = r"[0-9]{1,16}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}"
_BEFORE_UNIT = rf"({_DIGITS})"
_NUMBER = rf"((?:{_DIGITS})(?:[eE][-+]?[0-9]{{1,2}})?)"
_UNITS = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}
# Pulumi carries numbers as floats, which are exact up to here.
_LARGEST = 2**53


def _text(value: object) -> str:
    return str(value).strip()[:80] if is_scalar(value) else ""


class _Parsed(int):
    """Bytes that `parse_size` has read. It takes them again, although it refuses a number with no unit."""


def parse_size(value: object) -> int:
    """Bytes. `10GB` and `10G` are decimal, `10GiB` and `10Gi` binary."""
    if isinstance(value, _Parsed):
        return value
    text = _text(value)
    match = re.fullmatch(rf"{_BEFORE_UNIT}\s*([a-z]*)", text.lower())
    if match and not match[2]:
        raise ValueError(f"{text} has no unit. Write {text}GB (decimal) or {text}GiB (binary)")
    if not match or match[2] not in _UNITS:
        raise ValueError(
            f"{is_not(value, 'a size')}. Write a number and MB, GB, TB, MiB, GiB or TiB, as in 1.5GB"
        )
    size = math.ceil(Fraction(match[1]) * _UNITS[match[2]])
    if not 0 < size <= _LARGEST:
        raise ValueError(f"{text!r} should be more than 0 and at most 8PiB")
    return _Parsed(size)


def format_size(size: int) -> str:
    """The shortest exact spelling, which `parse_size` reads back."""
    units = ("TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "B")
    exact = (f"{size // _UNITS[unit.lower()]}{unit}" for unit in units if size % _UNITS[unit.lower()] == 0)
    return min(exact, key=lambda text: sum(map(str.isdigit, text)))


def about(size: int) -> str:
    """A size for reading. It is rounded down, so that a need copied from it is met."""
    return f"{size // 10**8 / 10:g}GB" if size >= GB else f"{size // 10**6}MB"


def parse_share(value: object) -> Fraction:
    text = _text(value)
    match = re.fullmatch(rf"{_NUMBER}\s*(?:(%)|/\s*([1-9][0-9]{{0,24}}))?", text)
    share = Fraction(match[1]) / (100 if match[2] else int(match[3] or 1)) if match else 0
    if not 0 < share <= 1:
        raise ValueError(
            f"{is_not(value, 'a share of one GPU')}. Write 0.25, 25% or 2/7, or use gpus for several"
        )
    return Fraction(share)


def parse_cpus(value: object) -> float:
    text = _text(value)
    match = re.fullmatch(rf"{_NUMBER}\s*(m?)", text)
    millicpus = math.ceil(round(Fraction(match[1]) * (1 if match[2] else 1000), 6)) if match else 0
    if not 0 < millicpus <= 10**10:
        raise ValueError(
            f"{is_not(value, 'a number of CPUs')}. Write 2, 0.5 or 500m, above 0 and up to 10 million"
        )
    return millicpus / 1000


def parse_dollars(value: object) -> float:
    text = _text(value)
    match = re.fullmatch(rf"\$?\s*{_NUMBER}", text)
    if not match or float(match[1]) > 10**9:
        raise ValueError(f"{is_not(value, 'an amount of USD')}. Write a number such as 8.60, up to a billion")
    return float(match[1])


def parse_seconds(value: object) -> float:
    text = _text(value)
    match = re.fullmatch(rf"{_BEFORE_UNIT}\s*(ms|s)?", text.lower())
    if match and not match[2]:
        raise ValueError(f"{text} has no unit. Write {text}ms or {text}s")
    if not match or not float(match[1]):
        raise ValueError(f"{is_not(value, 'a time')}. Write a number above 0 and ms or s, as in 50ms")
    return float(Fraction(match[1]) / (1000 if match[2] == "ms" else 1))


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1000:.12f}".rstrip("0").rstrip(".") + "ms"


def parse_portion(value: object) -> float:
    text = _text(value)
    match = re.fullmatch(rf"{_NUMBER}\s*(%)?", text)
    portion = Fraction(match[1]) / (100 if match[2] else 1) if match else 1
    if portion >= 1 or float(portion) == 1:
        raise ValueError(f"{is_not(value, 'a part of a whole')}. Write a number below 1, such as 0.2, or 20%")
    return float(portion)


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})

Bytes = Annotated[
    int, PlainValidator(parse_size), PlainSerializer(format_size), WithJsonSchema({"type": "string"})
]
Share = Annotated[Fraction, PlainValidator(parse_share), PlainSerializer(str), _NUMBER_OR_TEXT]
Cpus = Annotated[float, PlainValidator(parse_cpus), PlainSerializer(float), _NUMBER_OR_TEXT]
Dollars = Annotated[float, PlainValidator(parse_dollars), PlainSerializer(float), _NUMBER_OR_TEXT]
Seconds = Annotated[
    float, PlainValidator(parse_seconds), PlainSerializer(format_seconds), WithJsonSchema({"type": "string"})
]
Portion = Annotated[float, PlainValidator(parse_portion), PlainSerializer(float), _NUMBER_OR_TEXT]
