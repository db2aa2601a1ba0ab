"""Reads a stream of YAML or JSON documents, as kubectl, Helm and Kustomize print them.

These are far larger than an intent file, so only the lines of whole objects are kept, and not of each value.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import yaml

from pulumi_accelerators.intent.errors import IntentError, Problem

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_BETWEEN_JSON = re.compile(r"(\s|---)*+")
_NO_KEY: Any = object()


@dataclass
class Stream:
    name: str
    documents: list[object] = field(default_factory=list)
    lines: dict[int, int] = field(default_factory=dict)
    """By `id`: the line of each document and of each item of a list, where it is known."""

    def source(self, value: object) -> str:
        return f"{self.name}:{self.lines[id(value)]}" if id(value) in self.lines else self.name

    def refusal(self, message: str, line: int | None = None) -> IntentError:
        return IntentError([Problem((), message, f"{self.name}:{line}" if line else self.name)])


def read_stream(name: str, file: BinaryIO) -> Stream:
    """A YAML scalar is kept as text, and the field that receives it decides its type."""
    stream, content = Stream(name), file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise stream.refusal(f"is over the limit of {MAX_BYTES // 2**20} MiB. Give fewer kinds or namespaces")
    try:
        text = content.decode(json.detect_encoding(content))
        del content
        stream.documents += _json(stream, text) if _JSON_START.match(text) else _yaml(stream, text)
    except UnicodeDecodeError as error:
        raise stream.refusal(f"is not UTF-8 or UTF-16 text at byte {error.start}. Save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        reason = " ".join(filter(None, (error.problem, error.context)))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise stream.refusal(f"is not valid YAML: {reason}", line) from None
    except yaml.reader.ReaderError as error:
        raise stream.refusal(f"is not valid YAML: {error.reason} at byte {error.position}") from None
    return stream


def _json(stream: Stream, text: str) -> Iterator[object]:
    decoder, position, line, counted = json.JSONDecoder(), 0, 1, 0
    while (position := _BETWEEN_JSON.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise stream.refusal(f"is not valid JSON: {error.msg}", error.lineno) from None
        except (RecursionError, ValueError):
            raise stream.refusal("is nested too deeply, or has too long a number", line) from None
        stream.lines[id(document)] = line
        yield document


def _yaml(stream: Stream, text: str) -> Iterator[object]:
    """One flat loop, since a dump of a cluster has millions of events."""
    next_event: Callable[[], Any] = yaml.CSafeLoader(text).get_event
    scalar, mapping_start, sequence_start = yaml.ScalarEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent
    mapping_end, sequence_end = yaml.MappingEndEvent, yaml.SequenceEndEvent
    anchors: dict[str, tuple[object, int]] = {}
    above: list[tuple[Any, Any, Any, int]] = []
    parent: Any = None
    key, values, aliased = _NO_KEY, 0, 0
    value: Any
    while event := next_event():
        kind = type(event)
        if kind is scalar:
            value = event.value
            if value in _NULLS and not event.style:
                value = None
            values += 1
            if event.anchor:
                anchors[event.anchor] = value, 1
        elif kind is mapping_start or kind is sequence_start:
            if len(above) >= MAX_DEPTH:
                raise stream.refusal(f"is nested deeper than the limit of {MAX_DEPTH}", _line(event))
            if key is _NO_KEY and type(parent) is dict:
                message = (
                    "has a key that is not text. If this is a Helm chart, run `helm template` on it first"
                )
                raise stream.refusal(message, _line(event))
            above.append((parent, key, event.anchor, values))
            parent, key, values = {} if kind is mapping_start else [], _NO_KEY, values + 1
            if len(above) <= 3:
                stream.lines[id(parent)] = _line(event)
            continue
        elif kind is mapping_end or kind is sequence_end:
            value = parent
            if kind is mapping_end and "<<" in value:
                _merge(value)
            parent, key, anchor, before = above.pop()
            if anchor:
                anchors[anchor] = value, values - before
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors or (key is _NO_KEY and type(parent) is dict):
                raise stream.refusal("has a YAML alias with no anchor before it, or as a key", _line(event))
            value, size = anchors[event.anchor]
            values, aliased = values + size, aliased + size
            if aliased > MAX_ALIASED_VALUES:
                message = f"has YAML aliases that stand for more than {MAX_ALIASED_VALUES:,} values"
                raise stream.refusal(message, _line(event))
        else:
            continue
        if type(parent) is dict:
            if key is _NO_KEY:
                key = value
            else:
                parent[key], key = value, _NO_KEY
        elif parent is not None:
            parent.append(value)
        elif value is not None:
            yield value


def _merge(mapping: dict[str, object]) -> None:
    merged = mapping.pop("<<")
    for other in merged if isinstance(merged, list) else [merged]:
        for key, value in other.items() if isinstance(other, dict) else ():
            mapping.setdefault(key, value)


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
