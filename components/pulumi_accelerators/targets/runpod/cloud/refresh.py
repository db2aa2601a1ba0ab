"""Writes RunPod's current types and prices into a user's catalog file."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.catalog.writing import write_tables
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import fold, parse
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.account_reading import TERMINAL_ATTEMPTS, terminal_call
from pulumi_accelerators.targets.account_refresh import SANDBOX_BASIS, today
from pulumi_accelerators.targets.runpod.cloud.client import Client
from pulumi_accelerators.targets.runpod.cloud.replies import CpuType, GpuType, Unreadable

Row = dict[str, Any]


def refresh(path: Path, sandbox: str | None) -> int:
    """Returns the number of types that RunPod lists. The file is changed whole or not at all."""
    own = read_own_rows(path) if path.exists() else {}
    client = Client(sandbox)
    gpus = terminal_call(sandbox).retry(client.gpu_types, TERMINAL_ATTEMPTS).gpus
    cpus = terminal_call(sandbox).retry(client.cpu_types, TERMINAL_ATTEMPTS).cpus

    catalog, models = Catalog(own), dict[str, Row]()
    basis = SANDBOX_BASIS if sandbox else "RunPod's catalogue"
    listed: dict[str, Row] = {}
    odd: set[str] = set()
    for entry in (*gpus, *cpus):
        try:
            rows, new_models = _rows(entry, catalog, basis)
        except (IntentError, ValueError, OverflowError):
            odd.add(entry.id)
        else:
            listed, models = listed | rows, models | new_models
    if not any("gpu" in row for row in listed.values()):
        raise CloudError("RunPod's catalogue lists no GPUs, which cannot be right. Try again later")
    retired = {"max_count": 0, "community_max_count": 0}
    rows = own.get(RunPodType.table, {})
    # Only shipped and fetched rows are retired. A user's own row may be of a type that RunPod does not list.
    fetched = [
        name for name, row in catalog.table(RunPodType).items() if row.price and row.price.basis == basis
    ]
    # A type whose entry cannot be used is still sold, so its rows stay as they are.
    known = catalog.table(RunPodType)
    gone = [
        name for name in (*Catalog().table(RunPodType), *fetched) if (known[name].flavor or name) not in odd
    ]
    fresh = dict.fromkeys(gone, retired) | listed
    merged = {
        Gpu.table: own.get(Gpu.table, {}) | models,
        RunPodType.table: rows | {name: _merged_row(rows.get(name), row) for name, row in fresh.items()},
    }
    write_tables(path, own, merged)
    return len(listed)


def _rows(
    entry: GpuType | CpuType | Unreadable, catalog: Catalog, basis: str
) -> tuple[dict[str, Row], dict[str, Row]]:
    """An entry's rows, and those of the GPU models that it adds. Raises if they are not valid."""
    if isinstance(entry, Unreadable) or not entry.id.strip():
        raise ValueError("the entry cannot be read")
    rows, models = dict[str, Row](), dict[str, Row]()
    if isinstance(entry, CpuType):
        rows = dict(_cpu_rows(entry, basis))
    elif entry.memory > 0 and (row := _hardware(entry, catalog, models)):
        rows = {entry.id: row | _terms(entry, basis)}
    for kind, table in ((RunPodType, rows), (Gpu, models)):
        for row in table.values():
            parse(kind, row)
    return rows, models


def _merged_row(old: Row | None, new: Row) -> Row:
    return {key: value for key, value in (old or {}).items() if fold(key) not in map(fold, new)} | new


def _price(usd: float, region: str, basis: str) -> Row | None:
    # RunPod gives 0 for what it does not sell, which must not read as free.
    return {"usd": round(usd, 6), "date": today(), "region": region, "basis": basis} if usd > 0 else None


def _hardware(gpu: GpuType, catalog: Catalog, models: dict[str, Row]) -> Row | None:
    """The fields of a type's row that name its GPU, or None for a MIG slice of unknown geometry.

    A GPU model that the catalog lacks is added to `models`.
    """
    if known := catalog.table(RunPodType).get(gpu.id):
        return {"gpu": known.gpu}
    if sliced := re.fullmatch(r"(.+) MIG (\S+)", gpu.id):
        parents = [name for name in catalog.gpus_called(sliced[1]) if sliced[2] in catalog.gpus[name].mig]
        return {"gpu": min(parents), "partition": sliced[2]} if parents else None
    named = catalog.gpus_called(gpu.id)
    model = min(named) if len(named) == 1 else re.sub(r"[^a-z0-9.]+", "-", gpu.id.lower()).strip("-")
    if model not in catalog.gpus:
        models[model] = {"memory": f"{gpu.memory}GB", "aliases": [gpu.id]}
    return {"gpu": model, "cuda": gpu.manufacturer == "NVIDIA"}


def _terms(gpu: GpuType, basis: str) -> Row:
    return {
        "price": _price(gpu.price.secure if gpu.secure else 0, "Secure Cloud", basis),
        "community_price": _price(gpu.price.community if gpu.community else 0, "Community Cloud", basis),
        "max_count": max(gpu.max_count.secure, 0) if gpu.secure else 0,
        "community_max_count": max(gpu.max_count.community, 0) if gpu.community else 0,
    }


def _cpu_rows(cpu: CpuType, basis: str) -> Iterator[tuple[str, Row]]:
    for vcpus in (2**power for power in range(1, cpu.vcpu.max.bit_length())):
        memory = math.floor(vcpus * cpu.ram_gb_per_vcpu)
        if vcpus >= cpu.vcpu.min and memory > 0:
            shape = {"flavor": cpu.id, "vcpus": vcpus, "memory": f"{memory}GB"}
            price = _price(cpu.price.secure_per_vcpu * vcpus, "Secure Cloud", basis)
            yield (
                f"{cpu.id}-{vcpus}-{memory}",
                shape | {"price": price, "max_count": 1, "community_max_count": None},
            )
