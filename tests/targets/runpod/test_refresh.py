import pytest
import typer
from typer.testing import CliRunner

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.cli.refresh import refresh
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import RunPod
from tests.support.runpod import reply_violations

OWN = """\
# Measured on our own hosts.
gpus:
  l4: {usable_memory: 22GB, aliases: ["no", "3.10"]}  # less with ECC
runpod:
  NVIDIA L40S: {Price: {usd: 9}, cuda: true}
  Private GPU: {gpu: l4, price: {usd: 0.10}}

# Our discount.
gke:
  g2-standard-4: {price: {usd: 0.50}}
"""
CPU = {
    "id": "cpu9m",
    "name": "",
    "group": "",
    "vcpu": {"min": 3, "max": 12},
    "ramGbPerVcpu": 7.5,
    "price": {"securePerVcpu": 0.05, "serverlessPerVcpu": 0},
}


def gpu(id, memory=48, secure=1.5, community=0):
    return {
        "id": id,
        "name": id,
        "pool": None,
        "manufacturer": "NVIDIA",
        "memory": memory,
        "secure": True,
        "community": community > 0,
        "price": {"secure": secure, "community": community},
        "maxCount": {"secure": 4, "community": 2},
    }


@pytest.fixture
def file(tmp_path):
    return tmp_path / "catalog.yaml"


@pytest.fixture
def run(sandbox, file):
    app = typer.Typer()
    app.command()(refresh)

    def invoke(target="runpod", path=file):
        env = {"ACCELERATORS_SANDBOX": sandbox.url}
        return CliRunner().invoke(app, [target, "--output", str(path)], env=env, catch_exceptions=False)

    return invoke


def types(file):
    return Catalog(read_own_rows(file)).table(RunPodType)


def test_the_listings_in_these_tests_fit_runpods_schema():
    assert reply_violations("GET", "/v2/catalog/gpus", 200, {"gpus": [gpu("NVIDIA L4")]}) == []
    assert reply_violations("GET", "/v2/catalog/cpus", 200, {"cpus": [CPU]}) == []


def test_every_type_gets_a_dated_price_and_a_second_run_changes_nothing(run, file):
    assert "Wrote 60 RunPod types" in run().output
    assert {(row.price.basis, bool(row.price.date)) for row in types(file).values()} == {
        ("made up by the sandbox", True)
    }
    first = file.read_text()
    run()
    assert file.read_text() == first


def test_new_types_come_retired_ones_go_and_zero_is_no_price(run, file, sandbox):
    mig = "NVIDIA H200 MIG 1g.18gb"
    listed = [
        gpu("NVIDIA X: #1", 64, community=1),
        gpu("NVIDIA H200", secure=0),
        gpu(mig),
        gpu("Z MIG 1g.1gb"),
    ]
    RunPod(sandbox).set_catalogue([*listed, gpu("unknown", 0)], [CPU])
    run()
    rows = types(file)
    new = rows["NVIDIA X: #1"]
    assert (new.price.usd, new.community_price.usd, new.max_count, new.community_max_count) == (1.5, 1, 4, 2)
    assert Catalog(read_own_rows(file)).gpus[new.gpu].memory == 64 * 10**9
    assert (rows["NVIDIA H200"].price, rows["NVIDIA H200"].community_max_count) == (None, 0)
    assert (rows[mig].gpu, rows[mig].partition) == ("h200", "1g.18gb")
    assert rows["NVIDIA B200"].max_count == 0
    assert {name: row.price.usd for name, row in rows.items() if row.flavor == "cpu9m"} == {
        "cpu9m-4-30": 0.2,
        "cpu9m-8-60": 0.4,
    }
    assert not {"unknown", "Z MIG 1g.1gb"} & rows.keys()

    RunPod(sandbox).set_catalogue(listed[1:], [])
    run()
    rows = types(file)
    assert rows["NVIDIA X: #1"].max_count == rows["cpu9m-4-30"].max_count == 0


def test_an_odd_entry_costs_no_other_type_and_is_not_taken_for_retired(run, file, sandbox):
    odd_gpus = [gpu("NVIDIA L40S", memory="48 GB"), gpu("Huge", memory=10**30), gpu(" "), gpu("!"), None, 7]
    odd_cpus = [CPU | {"id": "cpu3c", "vcpu": None}, CPU | {"id": "cpu0", "ramGbPerVcpu": 1e300}]
    RunPod(sandbox).set_catalogue([*odd_gpus, gpu("NVIDIA L4")], [*odd_cpus, CPU])
    assert "Wrote 3 RunPod types" in run().output
    rows = types(file)
    assert (rows["NVIDIA L4"].price.usd, rows["cpu9m-4-30"].price.usd) == (1.5, 0.2)
    assert [rows[name].max_count for name in ("NVIDIA L40S", "cpu3c-2-4", "NVIDIA B200")] == [None, None, 0]


def test_types_and_their_slices_are_mapped_to_the_right_variant(run, file, sandbox):
    file.write_text("runpod: {NVIDIA H100 PCIe: {gpu: h100}}")
    expected = {
        "NVIDIA H100 PCIe": "h100-pcie",
        "NVIDIA H100 80GB HBM3": "h100",
        "NVIDIA H100 PCIe MIG 1g.10gb": "h100-pcie",
        "NVIDIA H200 NVL MIG 1g.18gb": "h200-nvl",
        "NVIDIA RTX PRO 4500 Blackwell Server Edition": "rtx-pro-4500",
    }
    RunPod(sandbox).set_catalogue(list(map(gpu, expected)), [])
    run()
    written = read_own_rows(file)["runpod"]
    assert {name: written[name]["gpu"] for name in expected} == expected


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_the_users_other_rows_stay(run, file, encoding, newline):
    file.write_text(OWN, encoding=encoding, newline=newline)
    file.chmod(0o640)
    before = read_own_rows(file)
    run()
    after = read_own_rows(file)
    assert (after["gpus"], after["gke"]) == (before["gpus"], before["gke"])
    assert after["runpod"]["Private GPU"] == before["runpod"]["Private GPU"]
    assert (types(file)["NVIDIA L40S"].price.usd, after["runpod"]["NVIDIA L40S"]["cuda"]) == (1.09, "true")
    assert file.stat().st_mode & 0o777 == 0o640
    if encoding != "utf-16":
        assert file.read_text().startswith(OWN[: OWN.index("runpod:")])
        assert file.read_text().endswith(OWN[OWN.index("\n# Our discount") :])


@pytest.mark.parametrize("fault", [Failure.EXPIRED_CREDENTIALS, Failure.ERROR_BEFORE, "empty"])
def test_a_failure_leaves_the_file_as_it_was(run, file, sandbox, fault):
    file.write_text(OWN)
    if fault == "empty":
        RunPod(sandbox).set_catalogue([], [])
    else:
        sandbox.inject("listCpuTypes", fault, times=None)
    with pytest.raises(IntentError, match="was not written"):
        run()
    assert (file.read_text(), list(file.parent.iterdir())) == (OWN, [file])


def test_a_throttled_request_is_sent_again(run, sandbox):
    sandbox.inject("listGpuTypes", Failure.THROTTLE)
    assert run().exit_code == 0


def test_a_request_that_keeps_failing_is_sent_four_times(run, sandbox):
    sandbox.inject("listGpuTypes", Failure.ERROR_BEFORE, times=None)
    with pytest.raises(IntentError, match="RunPod answered 500"):
        run()
    assert len(sandbox.requests()) == 4


def test_a_rate_limit_that_lasts_over_a_minute_is_not_waited_for(run, sandbox):
    RunPod(sandbox).set_rate_limit(0, 600)
    with pytest.raises(IntentError, match=r"429.*Try again later"):
        run()
    assert len(sandbox.requests()) == 1


def test_a_file_that_is_no_catalog_is_not_overwritten(run, file):
    file.write_text("workloads: {chat: {}}\n")
    with pytest.raises(IntentError, match="unknown table"):
        run()
    assert file.read_text() == "workloads: {chat: {}}\n"


def test_bad_arguments_are_named(run, tmp_path):
    with pytest.raises(IntentError, match="Allowed: gke, sagemaker, runpod"):
        run("yarn")
    with pytest.raises(IntentError, match="No such file"):
        run(path=tmp_path / "absent" / "catalog.yaml")
