import csv

import pytest

from pulumi_accelerators.catalog.catalog import Catalog, tables
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.intent.errors import IntentError
from tests.support.programs import outside_file


def test_every_shipped_price_has_a_date_and_a_basis_and_every_gpu_is_known():
    catalog = Catalog()
    for entry in set(tables().values()) - {Gpu}:
        for name, row in catalog.table(entry).items():
            assert getattr(row, "gpu", None) in (None, *catalog.gpus), name
            if price := getattr(row, "price", None):
                assert price.date, name
                assert price.basis != "your own", name


def test_every_gke_machine_still_sold_is_there_at_its_price():
    machines = Catalog().table(GkeMachine).values()
    ours = {
        (m.machine_type, m.accelerator_type, m.gpu_count): m.price and m.price.usd for m in machines if m.gpu
    }
    with outside_file("gke-machines.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "support ended" not in row["note"]]
    theirs = {
        (row["machine_type"], row["accelerator_type"], int(row["accelerator_count"])): row for row in rows
    }
    assert ours.keys() == theirs.keys()
    quoted = {key: float(usd) for key, row in theirs.items() if (usd := row["usd_per_hour_us_central1"])}
    assert {key: ours[key] for key in quoted} == quoted
    # The file has no price of their own for these. It has what theirs follow from.
    by_type = {key[0]: usd for key, usd in quoted.items()}
    [a4] = (row for row in rows if row["machine_type"] == "a4-highgpu-8g")
    assert {key[0]: usd for key, usd in ours.items() if usd and key not in quoted} == {
        "g4-standard-12": 2 * by_type["g4-standard-6"],
        "g4-standard-24": 4 * by_type["g4-standard-6"],
        "a3-edgegpu-8g": by_type["a3-highgpu-8g"],
        "a4-highgpu-8g": float(a4["note"].partition("calendar ")[2]),
    }


def test_a_profiles_name_is_not_its_capacity():
    assert Catalog().gpus["h200"].slice_memory("1g.18gb") < 18 * 10**9


def test_gpus_answer_to_the_clouds_spellings():
    catalog = Catalog()
    assert catalog.gpus_called("NVIDIA-Tesla-T4") == {"t4"}
    assert catalog.gpus_called("A100") >= {"a100-40gb", "a100-80gb"}
    assert catalog.gpus_called("z9000") == set()


def test_a_users_row_corrects_only_the_fields_that_it_names(own):
    catalog = own(
        "gpus: {h100: {mig: {1g.10gb: {Usable_Memory: 9GB}}}}\nGKE: {g2-standard-4: {price: {usd: 0.5}}}"
    )
    assert catalog.gpus["h100"].slice_memory("1g.10gb") == 9 * 10**9
    assert catalog.gpus["h100"].mig["2g.20gb"] == Catalog().gpus["h100"].mig["2g.20gb"]
    machine = catalog.table(GkeMachine)["g2-standard-4"]
    assert (machine.vcpus, machine.price.usd, machine.price.basis, machine.price.date) == (
        4,
        0.5,
        "your own",
        None,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpu: {}", "Did you mean 'gpus'"),
        ("gpus: [a]", "mapping of names to rows"),
        ("gke:\n  new:\n    vcpus: 4", r"catalog.yaml:2: gke.new.machine_type: is required"),
        ("gke:\n  g2-standard-4:\n    gpu: l44", r"catalog.yaml:3: .*Did you mean 'l4'"),
    ],
)
def test_mistakes_in_a_users_catalog_have_their_line(own, text, message):
    with pytest.raises(IntentError, match=message):
        own(text)


def test_a_price_for_no_machine_is_a_problem():
    [problem] = Catalog(own_prices={"g2-standrd-4": 1, "G2-STANDARD-8": 1}).price_problems()
    assert "Did you mean 'g2-standard-4'" in problem.message
