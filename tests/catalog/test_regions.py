"""The script that rebuilds the regional tables, and the tables that ship."""

import codecs
import csv
import json
import zipfile

import pytest
import yaml

from pulumi_accelerators.catalog import regions
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.catalog.regions import COLUMNS, DATA, Region
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.intent.workload import Capacity
from scripts.regions import HOSTING_TYPES, main

CATALOG = Catalog()
MACHINES = """\
NAME;CPUS;ZONE
g2-standard-4;4;moon-north1
g2-standard-8;8;moon-north1-ai1a
g4-standard-6;6;moon-north1
a4x-maxgpu-4g-metal;144;moon-north1
n1-standard-4;4;moon-north1
n1-standard-4;4;moon-east1
e2-standard-2;2;moon-south1
"""
ACCELERATORS = "NAME;ZONE\nnvidia-tesla-t4;moon-north1\nnvidia-tesla-t4;moon-south1\n"
COST = {"moon-north1": {"hour": 1.23456, "hour_spot": 0.5}, "moon-south1": {"hour": 2, "hour_spot": 0.1}}
PRICING = {
    "about": {"timestamp": 86400},
    "compute": {
        "instance": {name: {"cost": COST} for name in ("g2-standard-4", "g4-standard-6", "n1-standard-4")}
        | {"g2-standard-8": {"cost": {"moon-north1": {"hour": 3, "hour_spot": 0}}}}
    },
}
SOURCES = {"pricing.yml": yaml.safe_dump(PRICING), "machines.csv": MACHINES, "accelerators.csv": ACCELERATORS}


def rows(path):
    return list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))


def cells(path):
    return {(r["region"], r["machine"]): (r["sold"], r["on-demand"], r["spot"]) for r in rows(path)}


def build_gke(folder, sources=SOURCES, encode=str.encode):
    for name, text in sources.items():
        (folder / name).write_bytes(encode(text))
    main(["gke", *(str(folder / name) for name in SOURCES), "--date", "2026-01-02", "--out", str(folder)])
    return folder / "gke.csv"


def build_sagemaker(folder, by_region):
    wheel = folder / "cfn_lint-9.8.7-py3-none-any.whl"
    listed = {region: {"enum": types} for region, types in by_region.items()} | {"description": "made up"}
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HOSTING_TYPES, (2026, 3, 4, 0, 0, 0)), json.dumps(listed))
    main(["sagemaker", str(wheel), "--out", str(folder)])
    return folder / "sagemaker.csv"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_gke(tmp_path_factory.mktemp("sources"))


@pytest.mark.parametrize(
    ("region", "machine", "expected"),
    [
        pytest.param("moon-north1", "g2-standard-4", ("yes", "1.2346", "0.5"), id="sold and priced"),
        pytest.param("moon-south1", "g2-standard-4", ("no", "2.0", ""), id="priced and not sold"),
        pytest.param("moon-south1", "e2-standard-2", ("yes", "", ""), id="sold and not priced"),
        pytest.param("moon-north1", "g2-standard-8", ("yes", "3.0", ""), id="zero is no price"),
        pytest.param("moon-north1", "a2-highgpu-1g", ("", "", ""), id="unknown machine"),
        pytest.param("moon-north1", "g4-standard-6", ("yes", "", ""), id="part of a GPU, with no scale"),
        pytest.param("moon-north1", "a4x-maxgpu-4g-metal", ("yes", "", ""), id="unlisted bundled GPU"),
        pytest.param("moon-north1", "n1-standard-4+1xt4", ("yes", "", ""), id="N1 and its GPU"),
        pytest.param("moon-east1", "n1-standard-4+1xt4", ("no", "", ""), id="N1 without its GPU"),
        pytest.param("moon-south1", "n1-standard-4+1xt4", ("no", "", ""), id="the GPU without N1"),
        pytest.param("moon-north1", "n1-standard-4+1xp4", ("", "", ""), id="N1 and an unknown GPU"),
        pytest.param("moon-south1", "n1-standard-4+1xp4", ("no", "", ""), id="an unknown GPU without N1"),
    ],
)
def test_the_gke_table_says_only_what_its_sources_do(built, region, machine, expected):
    assert cells(built)[region, machine] == expected


def test_a_part_of_a_gpu_is_scaled_to_its_reference_price(tmp_path):
    reference = CATALOG.table(GkeMachine)["g4-standard-6"].price
    cost = {reference.region: {"hour": reference.usd / 2}, "moon-north1": {"hour": 1, "hour_spot": 0.25}}
    pricing = PRICING | {"compute": {"instance": {"g4-standard-6": {"cost": cost}}}}
    table = build_gke(tmp_path, SOURCES | {"pricing.yml": yaml.safe_dump(pricing)})
    assert cells(table)["moon-north1", "g4-standard-6"] == ("yes", "2.0", "0.5")
    assert {row["source"] for row in rows(table) if row["on-demand"]} == {"2"}


def test_the_table_has_the_regions_of_the_list_and_credits_its_source(built):
    assert {region for region, _ in cells(built)} == {"moon-north1", "moon-east1", "moon-south1"}
    assert "Nils Knieling, Apache-2.0" in built.read_text()
    assert "# sold: 2026-01-02" in built.read_text()


def test_the_catalog_reads_a_rebuilt_table_with_the_date_of_its_prices(built, monkeypatch):
    monkeypatch.setattr(regions, "DATA", built.parent)
    for cached in ("_lines", "_shipped"):
        monkeypatch.setattr(regions, cached, getattr(regions, cached).__wrapped__)
    price = Region(CATALOG, GkeMachine, "moon-north1").price("g2-standard-4", Capacity.SPOT)
    assert (price.usd, price.date, price.region, price.capacity) == (0.5, "1970-01-02", "moon-north1", "spot")
    assert "Cyclenerd" in price.basis


def test_sources_with_crlf_and_a_bom_give_the_same_table(built, tmp_path):
    table = build_gke(tmp_path, encode=lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert table.read_bytes() == built.read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("pricing.yml", "404: Not Found", "cannot be read"),
        ("pricing.yml", yaml.safe_dump(PRICING | {"compute": {"instance": {}}}), "prices none"),
        ("machines.csv", "NAME,ZONE\na,b\n", "cannot be read"),
        ("machines.csv", ACCELERATORS, "lists none"),
        ("accelerators.csv", "", "cannot be read"),
    ],
)
def test_a_wrong_source_is_named_and_the_old_table_is_kept(tmp_path, name, text, words):
    (tmp_path / "gke.csv").write_text("old")
    with pytest.raises(SystemExit, match=f"{name} {words}"):
        build_gke(tmp_path, SOURCES | {name: text})
    assert (tmp_path / "gke.csv").read_text() == "old"


def test_a_sagemaker_type_that_no_region_lists_stays_unknown(tmp_path):
    table = build_sagemaker(tmp_path, {"xx-east-1": ["ml.g5.xlarge"], "xx-west-1": ["ml.m5.large"]})
    sold = {key: each[0] for key, each in cells(table).items()}
    assert [sold[region, "ml.g5.xlarge"] for region in ("xx-east-1", "xx-west-1")] == ["yes", "no"]
    assert [sold[region, "ml.g7.2xlarge"] for region in ("xx-east-1", "xx-west-1")] == ["", ""]
    assert "cfn-lint 9.8.7" in table.read_text()
    assert "# sold: 2026-03-04" in table.read_text()


def test_a_sagemaker_list_that_is_the_same_in_every_region_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="the same GPU instances in every region"):
        build_sagemaker(tmp_path, {"xx-east-1": ["ml.g5.xlarge"], "xx-west-1": ["ml.g5.xlarge"]})


@pytest.mark.parametrize("entry", [GkeMachine, SageMakerInstance])
def test_a_shipped_table_has_every_machine_once_in_every_region(entry):
    """If this fails after a machine was added to the catalog, run scripts/regions.py."""
    found = rows(DATA / f"{entry.table}.csv")
    names = sorted({row["region"] for row in found})
    assert len(names) > 30
    assert tuple(found[0]) == COLUMNS
    assert sorted((row["region"], row["machine"]) for row in found) == [
        (region, machine) for region in names for machine in sorted(CATALOG.table(entry))
    ]
    for machine in CATALOG.table(entry):
        assert {row["sold"] for row in found if row["machine"] == machine} in ({"yes", "no"}, {"yes"}, {""})


def test_shipped_regional_prices_are_near_the_catalogs_own():
    """The two have separate sources. A price that lacked its GPU would be far below."""
    priced = [row for row in rows(DATA / "gke.csv") if row["on-demand"]]
    assert len(priced) > 1000
    for row in priced:
        usd, own = float(row["on-demand"]), CATALOG.table(GkeMachine)[row["machine"]].price
        if row["region"] == own.region:
            assert usd == pytest.approx(own.usd, abs=2e-4), row
        assert 0.95 < usd / own.usd < 1.7, row
        assert not row["spot"] or 0.08 < float(row["spot"]) / usd < 0.7, row
