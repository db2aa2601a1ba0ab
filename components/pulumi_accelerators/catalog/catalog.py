"""The hardware and price tables that ship with the package, merged with a user's own catalog file."""

import functools
import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.intent.document import read_document
from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.model import fold, parse

E = TypeVar("E", bound=Entry)
Rows = dict[str, dict[str, Any]]
"""Unvalidated rows, by table and name."""

_DATA = Path(__file__).parent / "data"


def tables() -> dict[str, type[Entry]]:
    """The row model of every table, by the table's name.

    Each `data/NAME.yaml` is a table, and its row model is in the module `NAME` beside this one.
    """
    for path in _DATA.glob("*.yaml"):
        importlib.import_module(f"{__package__}.{path.stem}")
    return {entry.table: entry for entry in sorted(Entry.__subclasses__(), key=lambda entry: entry.table)}


@functools.cache
def _shipped_rows(table: str) -> dict[str, Any]:
    return cast(dict[str, Any], read_document(_DATA / f"{table}.yaml").data)


def _merged(shipped: object, own: object) -> object:
    """Lays a user's rows over the shipped ones, field by field.

    A price is replaced whole, so that it does not keep the shipped date and basis.
    """
    if not (isinstance(shipped, Mapping) and isinstance(own, Mapping)) or "usd" in shipped:
        return own
    shipped_keys = {fold(key): key for key in shipped}
    merged = dict(shipped)
    for key, value in own.items():
        name = shipped_keys.get(fold(key), key)
        merged[name] = _merged(shipped.get(name), value)
    return merged


@dataclass(frozen=True)
class Catalog:
    own_rows: Rows = field(default_factory=dict)
    """The rows of the user's catalog file."""
    own_prices: Mapping[str, float] = field(default_factory=dict)
    """The user's `prices`: USD per machine-hour, by a row's name."""
    _tables: dict[str, dict[str, Entry]] = field(default_factory=dict, repr=False, compare=False)

    def table(self, entry: type[E]) -> dict[str, E]:
        """The rows of one table, by name."""
        if entry.table not in self._tables:
            rows, problems = {}, list[Problem]()
            merged = _merged(_shipped_rows(entry.table), self.own_rows.get(entry.table, {}))
            for name, row in cast(dict[str, object], merged).items():
                try:
                    rows[name] = parse(entry, row, (entry.table, name))
                except IntentError as error:
                    problems += error.problems
            refuse(problems)
            self._tables[entry.table] = dict(rows)
        return cast(dict[str, E], self._tables[entry.table])

    @property
    def gpus(self) -> dict[str, Gpu]:
        return self.table(Gpu)

    @functools.cached_property
    def _gpu_spellings(self) -> dict[str, frozenset[str]]:
        found: dict[str, frozenset[str]] = {}
        for name, gpu in self.gpus.items():
            for spelling in map(fold, (name, *gpu.aliases)):
                found[spelling] = found.get(spelling, frozenset()) | {name}
        return found

    def gpus_called(self, spelling: str) -> frozenset[str]:
        """The GPU models that a name or alias stands for: both A100s for `a100`, and none if unknown."""
        return self._gpu_spellings.get(fold(spelling), frozenset())

    def own_price(self, name: str) -> Price | None:
        """The price that the user's `prices` give the row `name`, if any."""
        return next((Price(usd=usd) for key, usd in self.own_prices.items() if fold(key) == fold(name)), None)

    def price_problems(self) -> list[Problem]:
        """Problems for the keys of `prices` that name no machine, and so would have no effect."""
        if not self.own_prices:
            return []
        names = [name for entry in tables().values() if entry is not Gpu for name in self.table(entry)]
        known = set(map(fold, names))
        return [
            Problem(("prices", key), f"no machine has this name. {choices(key, names)}")
            for key in self.own_prices
            if fold(key) not in known
        ]


def read_own_rows(path: Path) -> Rows:
    """Reads and checks a user's catalog file."""
    document = read_document(path)
    with document.locating():
        entries = tables()
        if not isinstance(document.data, dict | None):
            raise IntentError([Problem((), f"should be a mapping with the keys {', '.join(entries)}")])
        rows = {fold(table): table_rows or {} for table, table_rows in (document.data or {}).items()}
        refuse(Problem((t,), f"unknown table. {choices(t, entries)}") for t in rows if t not in entries)
        refuse(
            Problem((t,), "should be a mapping of names to rows")
            for t in rows
            if not isinstance(rows[t], dict)
        )
        catalog = Catalog(rows)
        refuse(
            Problem((table, name, "gpu"), f"{gpu!r} is not in gpus. {choices(gpu, catalog.gpus)}")
            for table in rows
            for name, row in catalog.table(entries[table]).items()
            if (gpu := getattr(row, "gpu", None)) and gpu not in catalog.gpus
        )
    return rows
