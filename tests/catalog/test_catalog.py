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
    assert ours == {
        (row["machine_type"], row["accelerator_type"], int(row["accelerator_count"])): (
            float(price) if (price := row["usd_per_hour_us_central1"]) else None
        )
        for row in rows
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
