"""Reads YAML or JSON with line numbers and limits, and refuses duplicate keys."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from pulumi_accelerators.intent.errors import (
    IntentError,
    Place,
    Problem,
    located_by,
    refuse,
    variable_position,
)
from pulumi_accelerators.intent.json_events import json_events
from pulumi_accelerators.intent.merging import as_stated
from pulumi_accelerators.intent.model import Unquoted, fold, key_without_value

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 1_000_000
"""The most values in a document, counted with every YAML alias expanded."""

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_SYNTAX_HINTS = {
    b"\n\t": "YAML is indented with spaces, not tabs",
    "\N{NO-BREAK SPACE}".encode(): "the file has no-break spaces, which YAML does not take for spaces",
    b"```": "take away the ``` lines around it",
}


@dataclass(frozen=True)
class Document:
    """A parsed file: nested mappings, lists and strings, with the line of each place.

    Unquoted scalars are kept as `Unquoted` strings, and the field that receives one decides its type.
    """

    path: Path
    data: object
    lines: dict[Place, int]

    def locate(self, problem: Problem) -> Problem:
        """Adds the file's name and the nearest line to a problem."""
        found, node = nearest(self.data, problem.place)
        # A variable with no value may be the end of a secret that YAML has cut at a comma.
        place = problem.place[: variable_position(found)] if node is None else problem.place
        return replace(problem, place=place, source=problem.source or self.source_of(found))

    def source_of(self, place: Place) -> str:
        """The file's name and a line. What an alias stands for has no lines of its own."""
        lines = (self.lines.get(place[:length]) for length in range(len(place), 0, -1))
        return f"{self.path}:{line}" if (line := next(filter(None, lines), None)) else str(self.path)

    def locating(self) -> AbstractContextManager[None]:
        return located_by(self.locate)


def nearest(data: object, place: Place) -> tuple[Place, object]:
    """The longest start of `place` that `data` has, as `data` spells it, and the value there."""
    found: Place = ()
    for part in place:
        data = as_stated(data)
        # Any key but a workload's name matches in any spelling.
        if (key := _key_in(data, part, exactly=place[: len(found)] == ("workloads",))) is None:
            break
        found, data = (*found, key), data[key]  # type: ignore[index]
    return found, data


def _key_in(node: object, part: str | int, *, exactly: bool) -> str | int | None:
    if not isinstance(node, Mapping):
        return part if isinstance(node, list) and part in range(len(node)) else None
    if part in node or exactly:
        return part if part in node else None
    spellings = ((key, (fold(str(key)), fold(key_without_value(str(key))))) for key in node)
    return next((key for key, folded in spellings if fold(str(part)) in folded), None)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise IntentError([Problem((), f"cannot be read: {error.strerror}", str(path))]) from None
    if len(content) > MAX_BYTES:
        raise IntentError([Problem((), f"is over the limit of {MAX_BYTES // 2**20} MiB", str(path))])
    as_json = json_events(content)
    try:
        reader = _Reader(path, as_json or yaml.parse(content, Loader=yaml.CSafeLoader))
        return Document(path, reader.document(), reader.lines)
    except yaml.MarkedYAMLError as error:
        source = f"{path}:{error.problem_mark.line + 1}" if error.problem_mark else str(path)
        reason = " ".join(filter(None, (error.problem, error.context)))
        hint = "".join(f" ({hint_text})" for marker, hint_text in _SYNTAX_HINTS.items() if marker in content)
        message = f"is not valid JSON: {reason}" if as_json else f"is not valid YAML: {reason}{hint}"
        raise IntentError([Problem((), message, source)]) from None
    except yaml.reader.ReaderError as error:
        message = f"is not UTF-8 or UTF-16 text: {error.reason} at byte {error.position}. Save it as UTF-8"
        raise IntentError([Problem((), message, str(path))]) from None


class _Reader:
    """Builds a document from PyYAML's events, and holds expanded aliases to the limits too."""

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self.path = path
        self.events = events
        self.lines: dict[Place, int] = {}
        self.anchors: dict[str | None, tuple[object, int, int]] = {}
        """Each anchor's value, the number of values in it, and how deeply it nests."""
        self.values = 0
        self.deepest = 0
        self.duplicates: list[Problem] = []

    def document(self) -> object:
        data = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                found = self._node(event, ())
                if data is not None and found is not None:
                    raise IntentError([self._problem(event, (), "a second document starts here. Keep one")])
                data = data if found is None else found
        refuse(self.duplicates)
        return data

    def _node(self, event: yaml.Event, place: Place) -> object:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                # The alias is not named, since it may be a secret that starts with a star.
                message = "is a YAML alias with no anchor before it. Quote text that starts with *"
                raise IntentError([self._problem(event, place, message)])
            value, size, height = self.anchors[event.anchor]
            self._count(event, size, len(place) + height)
            return value
        values, deepest = self.values, self.deepest
        self.deepest = 0
        self._count(event, 1, len(place))
        if (getattr(event, "tag", None) or "").startswith("!"):
            raise IntentError(
                [self._problem(event, place, "YAML tags are not read. Quote text that starts with !")]
            )
        if isinstance(event, yaml.ScalarEvent):
            quoted = event.style or event.tag
            value = event.value if quoted else None if event.value in _NULLS else Unquoted(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._child(item, item, (*place, index)) for index, item in enumerate(self._members())]
        else:
            value = self._mapping(place)
        if anchor := getattr(event, "anchor", None):
            self.anchors[anchor] = value, self.values - values, self.deepest - len(place)
        self.deepest = max(self.deepest, deepest)
        return value

    def _mapping(self, place: Place) -> dict[str, object]:
        entries: dict[str, object] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise IntentError([self._problem(key, place, "a key should be text. Quote it")])
            here = (*place, key.value)
            if key.value in entries:
                message = f"is given twice, first on line {self.lines[here]}. Keep one"
                self.duplicates.append(self._problem(key, here, message))
            entries[key.value] = self._child(key, next(self.events), here)
        merged = entries.get("<<")
        parents = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(parent, dict) for parent in parents):
            return entries
        del entries["<<"]
        return {key: value for parent in reversed(parents) for key, value in parent.items()} | entries

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _child(self, start: yaml.Event, event: yaml.Event, place: Place) -> object:
        self.lines[place] = _line(start)
        return self._node(event, place)

    def _count(self, event: yaml.Event, values: int, depth: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise IntentError([self._problem(event, (), f"is nested deeper than the limit of {MAX_DEPTH}")])
        if self.values > MAX_VALUES:
            message = f"holds more than the limit of {MAX_VALUES:,} values, counting what aliases stand for"
            raise IntentError([self._problem(event, (), message)])

    def _problem(self, event: yaml.Event, place: Place, message: str) -> Problem:
        return Problem(place, message, f"{self.path}:{_line(event)}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
