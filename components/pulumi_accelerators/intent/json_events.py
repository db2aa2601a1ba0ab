"""Gives a JSON file to the document reader as YAML events, so that it gets the same lines and limits.

A YAML parser cannot read all JSON: it refuses surrogate pairs such as `\\ud83d\\ude42`, and some characters.
"""

import json
import re
from collections.abc import Iterator

import yaml

from pulumi_accelerators.intent.model import JsonNumber

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\r\n?|[][{}\n]|[^][{}",:\s]++')
_HALF_OF_A_PAIR = re.compile("[\ud800-\udfff]")


def json_events(content: bytes) -> Iterator[yaml.Event] | None:
    """None if `content` is not JSON."""
    try:
        text = content.decode(json.detect_encoding(content))
        json.loads(text)
    except (ValueError, RecursionError):
        return None
    return _events(text)


def _events(text: str) -> Iterator[yaml.Event]:
    mark = _start_of_line(0)
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] in "\r\n":
            mark = _start_of_line(mark.line + 1)
        elif token == "{":
            yield yaml.MappingStartEvent(None, None, True, mark)
        elif token == "[":
            yield yaml.SequenceStartEvent(None, None, True, mark)
        elif token in ("}", "]"):
            yield yaml.CollectionEndEvent(mark)
        elif token in ("true", "false", "null"):
            yield yaml.ScalarEvent(None, None, (True, False), token, mark)
        else:
            yield yaml.ScalarEvent(None, None, (False, True), _value(token, mark), mark, style='"')


def _value(token: str, mark: yaml.Mark) -> str:
    if token[0] != '"':
        return JsonNumber(token)
    if "\\" not in token:
        return token[1:-1]
    text: str = json.loads(token)
    if _HALF_OF_A_PAIR.search(text):
        problem = "an escape is half of a surrogate pair, and so no character"
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
    return text


def _start_of_line(line: int) -> yaml.Mark:
    return yaml.Mark("", 0, line, 0, None, 0)
