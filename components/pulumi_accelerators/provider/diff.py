"""The property-level difference between two sets of inputs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from pulumi_accelerators.provider.properties import REPLACES, Properties, fields_of, nested_models


@dataclass(frozen=True)
class PropertyChange:
    path: tuple[str, ...]
    """The camelCase property names and map keys that lead to the value. A list is compared as a whole."""
    kind: Literal["add", "delete", "update"] = "update"
    replaces: bool = False

    @property
    def field(self) -> str:
        """The path in Pulumi's property path syntax."""
        steps = (
            f".{part}" if re.fullmatch(r"[A-Za-z_]\w*", part) else f"[{json.dumps(part, ensure_ascii=False)}]"
            for part in self.path
        )
        return "".join(steps).removeprefix(".")


def changes(old: Properties, new: Properties) -> list[PropertyChange]:
    found = _differences((), old.plain(), new.plain())
    return [PropertyChange(change.path, change.kind, replaces(type(new), change.path)) for change in found]


def _differences(path: tuple[str, ...], old: object, new: object) -> Iterator[PropertyChange]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from _differences((*path, key), old.get(key), new.get(key))
    else:
        yield PropertyChange(path, "add" if old is None else "delete" if new is None else "update")


def replaces(model: type[BaseModel], path: tuple[str, ...]) -> bool:
    """Whether a field on the path has `REPLACES`."""
    if not path or path[0] not in fields_of(model):
        return False
    _, field = fields_of(model)[path[0]]
    return REPLACES in field.metadata or any(replaces(m, path[1:]) for m in nested_models(field.annotation))
