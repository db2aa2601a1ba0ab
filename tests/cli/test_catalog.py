from pulumi_accelerators.catalog.catalog import tables
from tests.support.command import accelerators


def test_every_row_is_listed_and_every_price_has_its_basis():
    found, shown = accelerators("catalog", "--json").json, accelerators("catalog").out
    assert found.keys() == tables().keys()
    assert all(f" {name} " in shown for rows in found.values() for name in rows)
    dates = {row["price"]["date"] for rows in found.values() for row in rows.values() if row.get("price")}
    assert dates
    assert all(date in shown for date in dates)


def test_gpus_show_usable_memory_and_mark_estimates():
    rows = {
        line.split()[0]: line for line in accelerators("catalog", "--table", "GPUs").out.splitlines() if line
    }
    assert "1g.5gb (5.1GB)" in rows["a100-40gb"]
    assert ("~" in rows["t4"], "~" in rows["p4"]) == (False, True)
    assert "g2-standard-4" not in rows


def test_your_own_catalog_is_laid_over_it(tmp_path):
    (tmp_path / "own.yaml").write_text("gke: {g2-standard-4: {price: {usd: 0.25, basis: our contract}}}")
    shown = accelerators("catalog", "--table", "gke", "--catalog", tmp_path / "own.yaml").out
    assert "g2-standard-4 1 x l4 4 16GiB $0.25/h [1]" in " ".join(shown.split())
    assert "[1] our contract" in shown


def test_the_json_is_a_catalog_file_that_changes_nothing(tmp_path):
    printed = accelerators("catalog", "--json").out
    (tmp_path / "own.json").write_text(printed)
    assert accelerators("catalog", "--json", "--catalog", tmp_path / "own.json").out == printed


def test_an_unknown_table_gets_the_nearest():
    result = accelerators("catalog", "--table", "sagemkaer")
    assert result.status == 2
    assert "Did you mean 'sagemaker'" in result.err
