import codecs
import json
import os
import subprocess
import sys
import textwrap

import pytest
import yaml

from pulumi_accelerators.intent.document import MAX_BYTES
from tests.support.command import accelerators
from tests.support.stack import SCRIPTS

INTENT = """\
workloads:
  chat:
    replicas: 9
    gpu_memory: 4GB
    accelerators: [a100-40gb]
    target: gke
  speech: {replicas: 2, gpu_memory: 4GB, accelerators: [a100-40gb], target: gke}
  prep: {compute_type: cpu, cpus: 4, target: runpod, container: {image: a, env: {TOKEN: s3cret}}}
gke: {cluster: projects/acme/locations/us-central1/clusters/prod, zone: us-central1-a}
runpod: {}
prices: {a2-highgpu-1g: 3, cpu3c-4-8: 0.5}
"""


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(content, *words):
        content = textwrap.dedent(content).encode() if isinstance(content, str) else content
        (tmp_path / "accelerators.yaml").write_bytes(content)
        return accelerators("plan", *words)

    return plan


def rows(result):
    return [" ".join(line.split()) for line in result.out.splitlines()]


def test_it_draws_each_gpus_slices_and_gives_the_cost_beside_dedicated_gpus(plan):
    result = plan(INTENT)
    assert (result.status, result.err) == (0, "")
    assert {
        "GKE $6.00/h",
        f"1 GPU {'[ chat ]' * 7}",
        f"1 GPU {'[ chat ]' * 2}{'[ speech ]' * 2}{'[ · ]' * 3}",
        "RunPod $0.50/h",
        "This plan $6.50/h $4,745/month proven cheapest among priced machines",
        "Dedicated GPUs $33.50/h $24,455/month this plan saves 81%",
    } <= set(rows(result))


def test_the_json_holds_the_costs_and_each_pools_request(plan):
    result = plan(INTENT, "--json")
    found = result.json
    gke, runpod = found.pop("pools")
    costs = {"hourly_cost": 6.5, "lower_bound": 6.5, "dedicated_hourly_cost": 33.5}
    costs |= {"ceiling_hourly_cost": 6.5, "dearest_hourly_cost": 6.5, "quota_hourly_cost": 0}
    workloads, gpus = found.pop("workloads"), {"a100-40gb": {"count": 2, "max_count": 2, "limits": []}}
    assert {"cpu3c-8-16", "cpu3c-4-8"} & set(found.pop("unpriced_machines")) == {"cpu3c-8-16"}
    assert found == {"format": 1, **costs, "gpus": gpus, "teams": {}, "warnings": [], "notes": []}
    assert sum(each["hourly_cost"] for each in workloads.values()) == pytest.approx(6.5)
    assert [gke[key] for key in ("target", "machine", "count", "workloads")] == [
        *("gke", "a2-highgpu-1g", 2),
        ["chat", "speech"],
    ]
    (accelerator,) = gke["settings"]["nodePool"]["config"]["accelerators"]
    assert accelerator["gpuPartitionSize"] == "1g.5gb"
    assert (runpod["target"], runpod["count"], runpod["hourly_cost"]) == ("runpod", 1, 0.5)
    assert gke["name"] != runpod["name"]
    assert "s3cret" not in result.out


def test_explain_adds_the_options_and_leaves_the_plan_as_it_is(plan):
    plain, explained = plan(INTENT).out, plan(INTENT, "--explain").out
    assert explained.startswith(plain)
    assert "a2-highgpu-1g" in explained.removeprefix(plain)
    found = plan(INTENT, "--explain", "--json").json
    assert found.pop("explain")
    assert found == plan(INTENT, "--json").json


def test_a_machine_with_no_price_makes_the_cost_unknown_and_not_zero(plan):
    intent = INTENT.replace(", cpu3c-4-8: 0.5", "")
    assert plan(intent, "--json").json["hourly_cost"] is None
    assert {"GKE $6.00/h", "RunPod unknown", "This plan unknown"} <= set(rows(plan(intent)))


def test_the_ceiling_is_shown_and_the_budget_is_held_against_it_over_all_targets(plan):
    intent = INTENT.replace("replicas: 9", "replicas: 9\n    max_replicas: 19")
    assert "At max_replicas $9.50/h $6,935/month" in rows(plan(f"{intent}max_hourly_cost: 9.5"))
    result = plan(f"{intent}max_hourly_cost: 9.4", "--json")
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("error: accelerators.yaml:13: max_hourly_cost: ")


def test_queues_are_listed_and_cost_nothing(plan):
    intent = """
        workloads: {etl: {replicas: 4, gpus: 1, queue: ml.vision}}
        yarn: {hadoop_version: 3.4.2, cluster: {gpus: 8, cpus: 64, memory: 1TiB}}
    """
    assert rows(plan(intent))[0].endswith("buys nothing")
    assert "ml.vision (etl)" in plan(intent).out
    found = plan(intent, "--json").json
    (queue,) = (pool for pool in found["pools"] if pool["workloads"] == ["etl"])
    assert (found["hourly_cost"], queue["target"], queue["machine"]) == (0, "yarn", None)


def test_a_warning_has_its_line_and_goes_to_standard_error_or_into_the_json(plan):
    intent = INTENT.replace("cpus: 4", "cpus: 4, gpu_memory: 1GB")
    (warning,) = plan(intent, "--json").json["warnings"]
    assert warning.startswith("accelerators.yaml:8: workloads.prep")
    assert (plan(intent).status, plan(intent).err) == (0, f"warning: {warning}\n")


def test_all_mistakes_come_at_once_with_their_lines(plan):
    result = plan(INTENT.replace("replicas: 9", "replcas: 9").replace("cpus: 4", "memory: 4") + "gek: {}")
    assert (result.status, result.out) == (2, "")
    misspelt, no_unit, section = result.err.splitlines()
    assert misspelt.startswith("error: accelerators.yaml:3: workloads.chat.replcas: ")
    assert "Did you mean 'replicas'" in misspelt
    assert no_unit.startswith("error: accelerators.yaml:8: workloads.prep.memory: ")
    assert "Did you mean 'gke'" in section


def test_what_no_target_can_meet_comes_at_once_too(plan):
    result = plan(
        INTENT.replace("gpu_memory: 4GB\n", "gpu_memory: 4TB\n").replace("cpus: 4", "capacity: spot")
    )
    assert result.status == 2
    assert [line.split(": ")[2].split(".")[1] for line in result.err.splitlines()] == ["chat", "prep"]


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(codecs.BOM_UTF8 + INTENT.replace("\n", "\r\n").encode(), id="notepad"),
        pytest.param(INTENT.encode("utf-16"), id="powershell"),
        pytest.param(json.dumps(yaml.safe_load(INTENT), indent="\t"), id="json"),
        pytest.param(INTENT.replace("4GB", "4 gb").replace("[a100-40gb]", "A100-40GB"), id="typed"),
        pytest.param(INTENT.replace("gpu_memory", "gpuMemory").replace("gke", "GKE"), id="spelt"),
        pytest.param(f"---\n{INTENT}...\n", id="marked"),
    ],
)
def test_a_file_as_people_save_it_plans_like_a_clean_one(plan, saved):
    assert plan(saved, "--json").json == plan(INTENT, "--json").json


def test_a_catalog_file_is_found_beside_the_intent_and_its_mistakes_have_their_own_lines(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "workloads: {a: {pin: {machine: g2-standard-4}}}\ngke:\ncatalog: own.yaml"
    )
    (tmp_path / "own.yaml").write_text("gke:\n  g2-standard-4:\n    price: {usd: 0.25}")
    assert accelerators("plan", tmp_path / "a.yaml", "--json").json["hourly_cost"] == 0.25
    (tmp_path / "own.yaml").write_text("gke:\n  g2-standard-4:\n    prise: {usd: 0.25}")
    assert accelerators("plan", tmp_path / "a.yaml").err.startswith(f"error: {tmp_path}/own.yaml:3: ")


def bomb():
    levels = (f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    return "x-0: &a0 1\n" + "".join(levels)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: b"#" * (MAX_BYTES + 1), "limit of 8 MiB"),
        (bomb, "limit of 1,000,000 values"),
        (lambda: "x-a: " + "[" * 100, "limit of 32"),
        (lambda: "workloads: {a: {replicas: 100001}}\ngke:", "equal to 100000"),
        (lambda: "gke:\nworkloads:\n" + "".join(f"  w{n}:\n" for n in range(20_001)), "20,000"),
        (lambda: INTENT + "runpod: {}", "is given twice, first on line 10"),
        (lambda: INTENT.replace("chat", "café").encode("cp1252"), "Save it as UTF-8"),
        (lambda: INTENT.replace("    replicas", "\treplicas"), "not tabs"),
        (lambda: INTENT.replace("replicas: 9", "replicas:\xa09"), "no-break spaces"),
        (lambda: f"```yaml\n{INTENT}```", "take away the ``` lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_or_past_reading_gets_one_line(plan, content, said):
    result = plan(content())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert said in result.err


def test_a_file_that_is_missing_or_a_folder_is_named(tmp_path):
    assert accelerators("plan", tmp_path / "a").err.startswith(
        f"error: {tmp_path}/a: cannot be read: No such"
    )
    assert accelerators("plan", tmp_path).status == 2


def test_a_large_plan_is_a_short_drawing_and_whole_json(plan):
    workloads = {f"w{n}": {"gpu_memory": "4GB", "accelerators": "a100-40gb"} for n in range(700)}
    intent = json.dumps({"workloads": workloads, "gke": {}})
    assert len(rows(plan(intent))) < 100
    assert "more workloads. --json has them all" in plan(intent).out
    assert sum(len(pool["workloads"]) for pool in plan(intent, "--json").json["pools"]) == 700


def test_names_are_neither_markup_nor_terminal_codes(plan):
    assert "[red]:cat:[/] 9 replicas" in " ".join(rows(plan(INTENT.replace("chat", '"[red]:cat:[/]"'))))
    result = plan(INTENT.replace("chat", '"\\e[2J"'))
    assert result.status == 2
    assert "\x1b" not in result.err


def test_it_loads_neither_pulumi_nor_a_clouds_sdk_and_survives_a_closed_pipe(tmp_path):
    (tmp_path / "accelerators.yaml").write_text(INTENT + "sagemaker: {region: us-east-1}")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", SCRIPTS / "accelerators", "plan"]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=env, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0, done.stderr[-2000:]
    assert "pydantic" in loaded
    assert loaded.isdisjoint({"pulumi", "grpc", "botocore", "httpx", "google"})
