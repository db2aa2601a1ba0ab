"""Renders the hardware catalog as terminal tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.intent.quantities import GIB, about
from pulumi_accelerators.report.styled import text
from pulumi_accelerators.report.text import hourly


@dataclass(frozen=True)
class CatalogView:
    tables: Mapping[str, Mapping[str, Entry]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        for name, rows in self.tables.items():
            yield text(name, "bold")
            gpus = {key: row for key, row in rows.items() if isinstance(row, Gpu)}
            yield from _gpus(gpus) if gpus else _machines(rows)
            yield Text()


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, header_style="dim")
    for column in columns:
        numeric = column in ("Memory", "Usable", "vCPUs", "RAM", "Price")
        table.add_column(column, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return table


def _gpus(gpus: Mapping[str, Gpu]) -> Iterator[RenderableType]:
    rows = [
        (
            name,
            about(gpu.memory),
            "~" * (gpu.usable_memory is None) + about(gpu.usable),
            ", ".join(
                f"{key} ({'~' * (profile.usable_memory is None)}{about(gpu.slice_memory(key))})"
                for key, profile in gpu.mig.items()
            ),
        )
        for name, gpu in gpus.items()
    ]
    yield _table(("Name", "Memory", "Usable", "MIG profiles (usable memory)"), rows)
    yield text(" ~ An estimate, where no figure has been reported.", "dim")


def _machines(machines: Mapping[str, Entry]) -> Iterator[RenderableType]:
    sources: dict[str, int] = {}
    rows = []
    for name, machine in machines.items():
        row = dict(machine)
        price: Price | None = row.get("price")
        source = price and ", ".join(filter(None, (price.basis, price.region, price.date)))
        rows.append(
            (
                name,
                " x ".join(str(part) for part in (row.get("gpu_count"), row.get("gpu")) if part),
                str(row.get("vcpus") or ""),
                f"{row['memory'] / GIB:,.0f}GiB" if row.get("memory") else "",
                hourly(price.usd if price else None),
                f"[{sources.setdefault(source, len(sources) + 1)}]" if source else "",
            )
        )
    yield _table(("Name", "GPUs", "vCPUs", "RAM", "Price", "Basis"), rows)
    for source, number in sources.items():
        yield text(f" [{number}] {source}", "dim")
