"""The hardware and price tables that ship with the package, merged with a user's own catalog file."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from pulumi_accelerators.catalog.entry import REGIONS_SUFFIX, Entry, Price
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.intent.document import read_document
from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.model import fold, parse, repeated_keys
from pulumi_accelerators.intent.supply import Prices, for_capacity
from pulumi_accelerators.intent.workload import Capacity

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


def _with_inherited(rows: dict[str, object]) -> dict[str, object]:
    """The rows of `gpus`, with each variant laid over the row that it is a variant of."""

    def field_of(row: object, name: str) -> object:
        fields = row.items() if isinstance(row, Mapping) else ()
        return next((value for key, value in fields if fold(key) == fold(name)), None)

    bases = {name: str(base).lower() for name, row in rows.items() if (base := field_of(row, "variant_of"))}
    allowed = [name for name in rows if name not in bases]
    refuse(
        Problem(
            (Gpu.table, name, "variant_of"),
            f"{base!r} should be a row of gpus that is no variant itself. {choices(base, allowed)}",
        )
        for name, base in bases.items()
        if base not in allowed
    )
    no_names = {"aliases": None, "exact_aliases": None}
    return rows | {name: _merged(_merged(rows[base], no_names), rows[name]) for name, base in bases.items()}


def prices_of(own_prices: Mapping[str, Prices], name: str) -> Prices:
    """The entry of `prices` for the row `name`, in any spelling. It is an empty mapping if there is none."""
    return next((prices for key, prices in own_prices.items() if fold(key) == fold(name)), {})


@dataclass(frozen=True)
class Catalog:
    own_rows: Rows = field(default_factory=dict)
    """The rows of the user's catalog file."""
    own_prices: Mapping[str, Prices] = field(default_factory=dict)
    """The user's `prices`: USD per machine-hour, by a row's name."""
    _tables: dict[str, dict[str, Entry]] = field(default_factory=dict, repr=False, compare=False)

    def table(self, entry: type[E]) -> dict[str, E]:
        """The rows of one table, by name."""
        if entry.table not in self._tables:
            rows, problems = {}, list[Problem]()
            own = self.own_rows.get(entry.table, {})
            merged = cast(dict[str, object], _merged(_shipped_rows(entry.table), own))
            for name, row in (_with_inherited(merged) if entry is Gpu else merged).items():
                try:
                    rows[name] = parse(entry, row, (entry.table, name))
                except IntentError as error:
                    problems += error.problems
            refuse(problems)
            for name, parsed in rows.items() if own else ():
                if (gpu := getattr(parsed, "gpu", None)) and (exact := self.exact_gpu(name, gpu)) != gpu:
                    rows[name] = parsed.model_copy(update={"gpu": exact})
            self._tables[entry.table] = dict(rows)
        return cast(dict[str, E], self._tables[entry.table])

    @property
    def gpus(self) -> dict[str, Gpu]:
        return self.table(Gpu)

    @functools.cached_property
    def _gpu_spellings(self) -> dict[str, frozenset[str]]:
        found: dict[str, frozenset[str]] = {}
        for name, gpu in self.gpus.items():
            shared = (gpu.variant_of, *self.gpus[gpu.variant_of].aliases) if gpu.variant_of else ()
            for spelling in map(fold, (name, *gpu.aliases, *gpu.exact_aliases, *shared)):
                found[spelling] = found.get(spelling, frozenset()) | {name}
        return found

    def gpus_called(self, spelling: str) -> frozenset[str]:
        """The GPU models that a name or alias stands for: every A100 for `a100`, and none if unknown."""
        return self._gpu_spellings.get(fold(spelling), frozenset())

    @functools.cached_property
    def _gpus_with_variants(self) -> frozenset[str]:
        return frozenset(gpu.variant_of for gpu in self.gpus.values() if gpu.variant_of)

    def exact_gpu(self, machine: str, gpu: str) -> str:
        """The row of `gpus` for a machine that is said to have `gpu`.

        Deployed plans and refreshed catalog files may say `h100` of RunPod's H100 PCIe, which is `h100-pcie`.
        """
        if gpu not in self._gpus_with_variants:
            return gpu
        shipped = _shipped_rows("runpod").get(machine, {}).get("gpu")
        return str(shipped) if shipped and self.gpus[shipped].variant_of == gpu else gpu

    def own_price(self, name: str, capacity: Capacity = Capacity.ON_DEMAND) -> Price | None:
        """The price that the user's `prices` give the row `name`, if any."""
        usd = for_capacity(prices_of(self.own_prices, name), capacity)
        return None if usd is None else Price(usd=usd)

    def has_own_price(self, table: str, name: str) -> bool:
        """Whether the user's catalog file gives this row a price."""
        rows = self.own_rows.get(table, {})
        return any("price" in map(fold, rows[key] or ()) for key in rows if fold(key) == fold(name))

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


def only_region(rows: Rows, region: str | None) -> Rows:
    """The rows without what they say of other regions, which a plan neither reads nor has to store."""
    return {
        table: {key: row for key, row in each.items() if key.lower() == region}
        if table.endswith(REGIONS_SUFFIX)
        else each
        for table, each in rows.items()
    }


def _repeated_at_any_depth(node: object) -> Iterator[Problem]:
    """Every key of a catalog file matches in any spelling, but for the names of reservations."""
    if isinstance(node, Mapping):
        yield from repeated_keys(node)
        for key, value in node.items():
            if fold(key) != "reservations":
                yield from (problem.under(key) for problem in _repeated_at_any_depth(value))


def read_own_rows(path: Path) -> Rows:
    """Reads and checks a user's catalog file."""
    document = read_document(path)
    with document.locating():
        entries = tables()
        if not isinstance(document.data, dict | None):
            raise IntentError([Problem((), f"should be a mapping with the keys {', '.join(entries)}")])
        refuse(_repeated_at_any_depth(document.data))
        names = [*entries, *(entry.regions_table() for entry in entries.values() if entry.has_regions)]
        spellings = {fold(name): name for name in names}
        rows = {
            spellings.get(fold(t)) or str(t): table_rows or {}
            for t, table_rows in (document.data or {}).items()
        }
        refuse(Problem((t,), f"unknown table. {choices(t, names)}") for t in rows if t not in names)
        refuse(
            Problem((t,), "should be a mapping of names to rows")
            for t in rows
            if not isinstance(rows[t], dict)
        )
        catalog = Catalog(rows)
        refuse(
            Problem((table, name, "gpu"), f"{gpu!r} is not in gpus. {choices(gpu, catalog.gpus)}")
            for table in rows
            if table in entries
            for name, row in catalog.table(entries[table]).items()
            if (gpu := getattr(row, "gpu", None)) and gpu not in catalog.gpus
        )
        for table in rows.keys() - entries.keys():
            from pulumi_accelerators.catalog.regions import AccountRegion

            for region, row in rows[table].items():
                parse(AccountRegion, row or {}, (table, region))
    return rows
