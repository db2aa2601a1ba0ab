"""Writes RunPod's current types and prices into a user's catalog file."""

import datetime
import math
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml

from pulumi_accelerators.catalog.catalog import Catalog, Rows, read_own_rows
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import Unquoted, fold
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.runpod.cloud.client import Client
from pulumi_accelerators.targets.runpod.cloud.replies import CpuType, GpuType

Row = dict[str, Any]
T = TypeVar("T")

_MAX_ATTEMPTS = 4
_TIMEOUT_SECONDS = 60


def _fetch(request: Callable[[], T], sandbox: str | None) -> T:
    """Retries as the provider does, but gives up sooner, because a person is waiting at the terminal."""
    call = Call(
        urn="catalog refresh",
        config=Config(),
        timeout=_TIMEOUT_SECONDS,
        timeout_advice="Try again later",
        log=lambda level, message: None,
        cancelled=threading.Event(),
        sandbox=sandbox,
    )
    return call.retry(request, _MAX_ATTEMPTS)


def refresh(path: Path, sandbox: str | None) -> int:
    """Returns the number of types that RunPod lists. The file is changed whole or not at all."""
    own = read_own_rows(path) if path.exists() else {}
    client = Client(sandbox)
    gpus, cpus = _fetch(client.gpu_types, sandbox).gpus, _fetch(client.cpu_types, sandbox).cpus
    if not gpus:
        raise CloudError("RunPod's catalogue lists no GPUs, which cannot be right. Try again later")

    catalog, models = Catalog(own), dict[str, Row]()
    basis = "made up by the sandbox" if sandbox else "RunPod's catalogue"
    listed = {
        gpu.id: row | _terms(gpu, basis)
        for gpu in gpus
        if gpu.memory > 0 and (row := _hardware(gpu, catalog, models))
    }
    listed |= {name: row for cpu in cpus for name, row in _cpu_rows(cpu, basis)}
    retired = {"max_count": 0, "community_max_count": 0}
    rows = own.get(RunPodType.table, {})
    # Only shipped and fetched rows are retired. A user's own row may be of a type that RunPod does not list.
    fetched = [
        name for name, row in catalog.table(RunPodType).items() if row.price and row.price.basis == basis
    ]
    fresh = dict.fromkeys([*Catalog().table(RunPodType), *fetched], retired) | listed
    merged = {
        Gpu.table: own.get(Gpu.table, {}) | models,
        RunPodType.table: rows | {name: _merged_row(rows.get(name), row) for name, row in fresh.items()},
    }
    _write(path, own, {table: entries for table, entries in merged.items() if entries != own.get(table, {})})
    return len(listed)


def _merged_row(old: Row | None, new: Row) -> Row:
    return {key: value for key, value in (old or {}).items() if fold(key) not in map(fold, new)} | new


def _price(usd: float, region: str, basis: str) -> Row | None:
    # RunPod gives 0 for what it does not sell, which must not read as free.
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    return {"usd": round(usd, 6), "date": today, "region": region, "basis": basis} if usd > 0 else None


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
        "max_count": int(gpu.max_count.secure) if gpu.secure else 0,
        "community_max_count": int(gpu.max_count.community) if gpu.community else 0,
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


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_unquoted(self, text: Unquoted) -> yaml.ScalarNode:
        """Writes a value as the user typed it. Giving it the tag that YAML would infer avoids quotes."""
        tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, str(text))


_Dumper.add_representer(Unquoted, _Dumper.represent_unquoted)


def _dump(tables: Rows) -> str:
    return yaml.dump(
        tables, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=200
    )


def _spliced(text: str, changed: Rows) -> str:
    """Rewrites only the changed tables in `text`, so that the other tables keep their comments."""
    for table, rows in changed.items():
        block = _dump({table: rows})
        old = re.search(rf"^{table} *:.*(?:(?:\n(?:#.*)?)*\n .*)*\n?", text, re.MULTILINE | re.IGNORECASE)
        text = (
            text[: old.start()] + block + text[old.end() :]
            if old
            else f"{text.rstrip()}\n{block}".lstrip("\n")
        )
    return text


def _write(path: Path, own: Rows, changed: Rows) -> None:
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".refresh-") as folder:
        draft = Path(folder, target.name)
        draft.write_text(_dump(own | changed), encoding="utf-8")
        try:
            wanted = read_own_rows(draft)
        except IntentError as error:
            first = error.problems[0]
            raise CloudError(f"RunPod's catalogue cannot be used: {first.field}: {first.message}") from None
        # A file in JSON or UTF-16, or with an anchor in a changed table, is rewritten whole as plain YAML.
        with suppress(IntentError, UnicodeError, FileNotFoundError):
            spliced = draft.with_name(f"spliced-{target.name}")
            spliced.write_text(_spliced(target.read_text(encoding="utf-8-sig"), changed), encoding="utf-8")
            draft = spliced if read_own_rows(spliced) == wanted else draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
