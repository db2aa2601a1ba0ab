"""The files and mappings that one intent is merged from, and which of them a problem is in."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from pulumi_accelerators.intent.document import Document, nearest
from pulumi_accelerators.intent.errors import Place, Problem, located_by
from pulumi_accelerators.intent.model import Model

MAX_LAYERS = 1000
_MAX_SOURCES_SHOWN = 3


@dataclass(frozen=True)
class Layer:
    data: object
    folder: Path
    """What the paths in it are relative to."""
    document: Document | None = None
    """None for a mapping from the program."""

    def source_of(self, place: Place) -> str:
        return self.document.source_of(place) if self.document else "the program"

    def locate(self, problem: Problem) -> Problem:
        return self.document.locate(problem) if self.document else problem


@dataclass(frozen=True)
class Layers:
    layers: Sequence[Layer]
    """Later ones are merged over earlier ones."""

    def stating(self, place: Place) -> list[tuple[Layer, Place]]:
        """The layer that gives a place its value, with the place in it. A mapping may come from several."""
        places = [place]
        if place[:1] == ("workloads",) and place[2:]:
            places.insert(0, ("defaults", *place[2:]))
        best, found = -1, list[tuple[Layer, Place]]()
        for wanted, layer in ((wanted, layer) for wanted in places for layer in self.layers):
            spelled, value = nearest(layer.data, wanted)
            if wanted is not place and len(spelled) < 2:
                continue
            # A single value or a list replaces all that earlier layers have below it.
            is_merged = isinstance(value, Mapping | Model) or (value is None and len(spelled) < 2)
            depth = len(spelled) + len(place) - len(wanted) if is_merged else len(place)
            if depth >= best:
                best, found = depth, [*(found if is_merged and depth == best else ()), (layer, spelled)]
        return found

    def locate(self, problem: Problem) -> Problem:
        """Adds the file and the line to a problem."""
        if problem.source or not any(layer.document for layer in self.layers):
            return problem
        stating = self.stating(problem.place)
        sources = list(dict.fromkeys(layer.source_of(place) for layer, place in stating))
        shown = sources if len(sources) <= _MAX_SOURCES_SHOWN else [sources[0], "…", sources[-1]]
        return stating[-1][0].locate(replace(problem, source=", ".join(shown)))

    def locating(self) -> AbstractContextManager[None]:
        return located_by(self.locate)
