"""Rebuilds the tables of what each region sells, and at what price, from local copies of their sources.

GKE, from Nils Knieling's Google Cloud price calculator:

    git clone https://github.com/Cyclenerd/google-cloud-pricing-cost-calculator gcp
    python scripts/regions.py gke gcp/pricing.yml gcp/tools/machinetyperegion.csv \\
        gcp/tools/acceleratortyperegion.csv --date "$(git -C gcp log -1 --format=%cs tools)"

SageMaker, from AWS's cfn-lint. Releases 1.63.0 and 1.64.0 list every type in every region, and are refused:

    pip download --no-deps cfn-lint==1.60.1
    python scripts/regions.py sagemaker cfn_lint-1.60.1-py3-none-any.whl
"""

import argparse
import csv
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.catalog.regions import COLUMNS, DATA
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance

CALCULATOR = "Cyclenerd/google-cloud-pricing-cost-calculator"
PRICED_AS = {"a3-edgegpu-8g": "a3-highgpu-8g"}
"""The calculator lacks these. With one price for all regions, they would look cheaper than their twins."""
HOSTING_TYPES = "cfnlint/data/schemas/extensions/aws_sagemaker_hosting/instancetype_enum.json"


class Row(NamedTuple):
    region: str
    machine: str
    sold: bool | None
    on_demand: float | None = None
    spot: float | None = None
    source: int = 1


class Rates(NamedTuple):
    """USD per machine-hour."""

    on_demand: float | None = None
    spot: float | None = None


def gke_table(pricing: Path, machine_list: Path, accelerator_list: Path, listed_on: date) -> str:
    priced_on, rates = _read_rates(pricing)
    machines, accelerators = _read_regions(machine_list), _read_regions(accelerator_list)
    catalog = Catalog().table(GkeMachine)
    rows = []
    for region in sorted(set().union(*machines.values())):
        for name, machine in catalog.items():
            sold = _is_in(machines, machine.machine_type, region)
            is_attached = name != machine.machine_type
            if is_attached and sold is not False:
                has_gpu = _is_in(accelerators, machine.accelerator_type or "", region)
                sold = sold if has_gpu else has_gpu
            # The source prices N1 without its GPUs.
            on_demand, spot = (
                Rates() if is_attached else rates.get((PRICED_AS.get(name, name), region), Rates())
            )
            is_part = machine.gpu_fraction < 1
            if is_part:
                markup = _markup(machine, rates)
                on_demand, spot = (usd * markup if usd and markup else None for usd in (on_demand, spot))
            source = 2 if is_part else 3 if name in PRICED_AS else 1
            # Spot rates follow demand, so those of a region with no such machines say nothing.
            has_spot = sold and _is_in(machines, PRICED_AS.get(name, machine.machine_type), region)
            rows.append(Row(region, name, sold, on_demand, spot if has_spot else None, source))
    if not any(row.sold for row in rows):
        raise SystemExit(f"{machine_list} lists none of the catalog's machines")
    if not any(row.on_demand for row in rows):
        raise SystemExit(f"{pricing} prices none of the catalog's machines")
    comments = [
        f"Derived from {CALCULATOR}, copyright Nils Knieling, Apache-2.0.",
        f"sold: {listed_on}: its lists of Compute Engine's machine types and accelerator types by region",
        f"source 1: {priced_on}: Google's list price as {CALCULATOR} works it out",
        f"source 2: {priced_on}: an estimate from that of a whole GPU, scaled to the quoted price of a part",
        f"source 3: {priced_on}: that of the machine that GKE's autoscaler prices alike",
    ]
    return _table(comments, rows)


def _markup(machine: GkeMachine, rates: Mapping[tuple[str, str], Rates]) -> float | None:
    """The source prices a part of a GPU pro rata. The reference price says how much more Google charges."""
    if machine.price is None:
        return None
    pro_rata = rates.get((machine.machine_type, machine.price.region or ""), Rates()).on_demand
    return pro_rata and machine.price.usd / pro_rata


def sagemaker_table(wheel: Path) -> str:
    with _reading(wheel, "a wheel of cfn-lint"), zipfile.ZipFile(wheel) as archive:
        version, built_on = wheel.name.split("-")[1], date(*archive.getinfo(HOSTING_TYPES).date_time[:3])
        listed = json.loads(archive.read(HOSTING_TYPES))
        # Beside the regions, the file has keys such as `description`.
        by_region = {region: set(listed[region]["enum"]) for region in sorted(listed) if "-" in region}
    regions = {
        name: {region for region, types in by_region.items() if name in types}
        for name in Catalog().table(SageMakerInstance)
    }
    if all(len(each) in (0, len(by_region)) for each in regions.values()):
        raise SystemExit(f"{wheel} lists the same GPU instances in every region. Use another release")
    comments = [
        f"Derived from cfn-lint {version}, copyright Amazon.com, Inc. or its affiliates, MIT-0.",
        f"sold: {built_on}: its list of hosting instance types by region, from AWS's Price List",
    ]
    return _table(comments, (Row(r, name, _is_in(regions, name, r)) for r in by_region for name in regions))


def _is_in(regions: Mapping[str, Set[str]], name: str, region: str) -> bool | None:
    """None if the source lists the name nowhere, as for a type that is newer than the source."""
    return region in regions[name] if regions.get(name) else None


def _read_regions(path: Path) -> dict[str, set[str]]:
    """The regions of each machine type or accelerator type. The source calls their column `ZONE`."""
    found = defaultdict(set)
    with _reading(path, "a list with the columns NAME and ZONE"):
        for row in csv.DictReader(path.read_text(encoding="utf-8-sig").lower().splitlines(), delimiter=";"):
            # The source fails to cut the name of a zone such as us-central1-ai1a down to its region.
            found[row["name"]].add("-".join(row["zone"].split("-")[:2]))
        if not found:
            raise ValueError("it has no rows")
    return dict(found)


def _read_rates(path: Path) -> tuple[date, dict[tuple[str, str], Rates]]:
    """The day of the prices, and the prices by machine type and region."""
    with _reading(path, "the calculator's pricing.yml"):
        document = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return datetime.fromtimestamp(document["about"]["timestamp"], UTC).date(), {
            (name, region): Rates(*(float(cost.get(key) or 0) or None for key in ("hour", "hour_spot")))
            for name, machine in document["compute"]["instance"].items()
            for region, cost in machine.get("cost", {}).items()
        }


@contextmanager
def _reading(path: Path, expected: str) -> Iterator[None]:
    unreadable = OSError, ValueError, yaml.YAMLError, zipfile.BadZipFile
    try:
        yield
    except (*unreadable, LookupError, TypeError, AttributeError) as error:
        raise SystemExit(f"{path} cannot be read as {expected}: {error}") from error


def _table(comments: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    text.writelines(f"# {line}\n" for line in ("Written by scripts/regions.py. Do not edit.", *comments))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in rows:
        prices = [usd and round(usd, 4) for usd in (row.on_demand, row.spot)]
        sold = {True: "yes", False: "no", None: ""}[row.sold]
        writer.writerow((row.region, row.machine, sold, *prices, row.source if any(prices) else None))
    return text.getvalue()


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tables = parser.add_subparsers(dest="table", required=True)
    gke, sagemaker = tables.add_parser("gke"), tables.add_parser("sagemaker")
    gke.add_argument("pricing", type=Path, help="pricing.yml")
    gke.add_argument("machines", type=Path, help="machinetyperegion.csv")
    gke.add_argument("accelerators", type=Path, help="acceleratortyperegion.csv")
    gke.add_argument("--date", type=date.fromisoformat, required=True, help="the day of the two lists")
    sagemaker.add_argument("wheel", type=Path, help="a wheel of cfn-lint")
    for each in (gke, sagemaker):
        each.add_argument("--out", type=Path, default=DATA, help="the folder to write the table to")
    args = parser.parse_args(words)
    if args.table == "gke":
        text = gke_table(args.pricing, args.machines, args.accelerators, args.date)
    else:
        text = sagemaker_table(args.wheel)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / f"{args.table}.csv").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
