"""`size`, and what `plan`, `render` and `compare` say of sized workloads."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.command import accelerators
from tests.support.previews import GKE, IMAGE, SAGEMAKER
from tests.support.programs import ROOT

CHAT = {"model": {"name": "models/qwen2.5-7b-instruct", "time_per_token": "50ms"}, "load": 40}
YARN = {"hadoop_version": "3.4.2", "cluster": {"gpus": 64, "cpus": 1024, "memory": "4TiB"}}


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "examples/models", tmp_path / "models")

    def run(words, workloads, **sections):
        (tmp_path / "intent.yaml").write_text(json.dumps({"workloads": workloads, **sections}))
        return accelerators(*words.split(), tmp_path / "intent.yaml")

    return run


def option(entries, gpu, gpus=1, partition=None):
    return next(e for e in entries if (e["gpu"], e["gpus"], e["partition"]) == (gpu, gpus, partition))


def test_size_needs_no_section_and_lists_what_fits_and_what_does_not(run):
    entries = run("size --json", {"chat": CHAT, "plain": {}}).json["workloads"]["chat"]
    h100, t4, sliced = option(entries, "h100"), option(entries, "t4"), option(entries, "h100", 0, "3g.40gb")
    assert (h100["fits"], h100["basis"], sliced["basis"]) == (True, "estimated", "unvalidated")
    assert h100["million_token_cost"] == pytest.approx(
        h100["hourly_cost"] / 3600 / h100["planned_throughput"] / 250e-6
    )
    assert (t4["fits"], t4["throughput"], "15.2GB of weights" in t4["reason"]) == (False, None, True)
    assert "attention heads" in option(entries, "h100", 8)["reason"]
    costs = [each["unit_cost"] for each in entries if each["unit_cost"]]
    assert costs == sorted(costs)


def test_size_keeps_to_what_the_workload_allows_and_to_its_targets_prices(run):
    workload = {"load": 900, "throughput": {"l4": 140, "h100": 900, "t4": 50}, "min_compute_capability": 8}
    entries = run("size --json", {"a": workload}, gke=GKE, prices={"g2-standard-4": 0.36}).json["workloads"][
        "a"
    ]
    assert [(each["gpu"], each["basis"], each["target"]) for each in entries] == [
        ("l4", "measured", "gke"),
        ("h100", "measured", "gke"),
    ]
    assert entries[0]["unit_cost"] == pytest.approx(0.0001 / 140)


def test_size_draws_a_table_and_a_chart_and_keeps_users_text_as_text(run):
    out = run("size", {"[bold]chat": CHAT}).out
    assert all(each in out for each in ("[bold]chat", "1M tokens", "by the time for each (estimated)", "└──"))


def test_size_says_when_there_is_nothing_to_size(run):
    result = run("size", {"a": {}})
    assert (result.status, "has none with a model" in result.err) == (2, True)


def test_plan_marks_estimates_and_explains_the_arithmetic(run):
    said = " ".join(run("plan --explain", {"chat": CHAT}, gke=GKE).out.split())
    assert "requests a second (estimated)" in said
    assert "headroom that is" in said
    assert "so a load of 40 takes" in said
    assert "These defaults are used: context 8,192" in said


@pytest.mark.parametrize(("fields", "is_said"), [({}, True), ({"accelerators": "t4"}, False)])
def test_plan_says_what_a_t4_lacks_when_nobody_asked_for_one(run, fields, is_said):
    result = run("plan", {"a": fields}, gke=GKE)
    assert ("x t4" in result.out, result.out.count("T4 lacks bfloat16"), result.err) == (True, is_said, "")


def test_the_parts_of_a_split_workload_are_its_allocations(run):
    workload = {"load": 110, "throughput": {"l4": 10, "a100-40gb": 100}, "split": True}
    plan = run("plan --json --explain", {"a": workload}, gke=GKE).json
    assert [(each["name"], round(each["share"], 2)) for each in plan["workloads"]["a"]["allocations"]] == [
        ("a", 0.91),
        ("a-part2", 0.09),
    ]
    assert (list(plan["workloads"]), plan["workloads"]["a"]["hourly_cost"]) == (["a"], plan["hourly_cost"])
    assert "its 9% of the load, 10," in plan["explain"]["a-part2"]["sizing"][-1]


def test_a_pod_gets_the_gpus_host_replicas_and_arguments_of_its_model(run):
    big = {"model": "models/qwen3-32b", "accelerators": "l4", "container": {"command": "--max_num_seqs=3"}}
    pod = yaml.safe_load(run("render --format kubernetes", {"big": big}, gke=GKE).out)["big"]
    assert (pod["resources"]["requests"]["nvidia.com/gpu"], pod["replicas"]) == ("4", 1)
    assert pod["resources"]["requests"]["memory"] == "25Gi"
    assert pod["resources"]["limits"] == {"memory": "178731Mi", "nvidia.com/gpu": "4"}
    assert (pod["args"][0], pod["args"][-1], "--max-num-seqs" in pod["args"]) == (
        "Qwen/Qwen3-32B",
        "--max_num_seqs=3",
        False,
    )


def test_a_stated_disk_wins_and_is_warned_of_if_the_model_needs_more(run):
    def plan(**section):
        found = run("plan --json", {"big": {"model": "models/qwen3-32b"}}, gke=GKE | section).json
        return found["pools"][0]["settings"]["nodePool"]["config"]["diskSizeGb"], " ".join(found["warnings"])

    assert plan() == (150, "")
    assert plan(per_workload={"big": {"disk_size_gb": 500}}) == (500, "")
    size, warned = plan(disk_size_gb=100)
    assert (size, "needs about 150" in warned) == (100, True)


def test_a_command_that_is_not_vllms_is_left_alone_with_a_warning(run):
    workload = CHAT | {"container": {"image": "a:1", "command": "bash -c start"}}
    plan = run("plan --json", {"chat": workload}, runpod={}).json
    assert plan["workloads"]["chat"]["allocations"][0]["arguments"] == ["bash", "-c", "start"]
    assert "Pass them yourself: Qwen/Qwen2.5-7B-Instruct" in plan["warnings"][0]


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        ("-tp 2 --pipeline-parallel-size=2", {}, "uses 4 GPUs, and a replica is planned with 1 GPU"),
        ("--max-model-len 9000000", {}, "State it as model.context"),
        ("--port 80", {"disk": "10GB"}, "to download, and disk is 10GB"),
    ],
)
def test_the_users_settings_that_cannot_start_are_warned_of(run, command, options, said):
    workload = CHAT | {"gpus": 1, "container": {"image": "a:1", "command": command}}
    [warning] = run("plan --json", {"chat": workload}, runpod=options).json["warnings"]
    assert said in warning


def test_size_leaves_out_what_gpu_memory_or_a_pinned_machine_rules_out(run):
    workloads = {
        "large": CHAT | {"gpu_memory": "70GB"},
        "pinned": CHAT | {"pin": {"machine": "a2-highgpu-1g"}},
    }
    found = run("size --json", workloads, gke=GKE).json["workloads"]
    large, pinned = ({each["gpu"] for each in found[name]} for name in workloads)
    assert ("h100" in large, "l4" in large, pinned) == (True, False, {"a100-40gb"})


def test_sagemaker_gets_variables_and_the_gpu_count(run):
    workload = {"model": "models/qwen3-32b", "accelerators": "l4", "container": {"image": IMAGE}}
    [pool] = run("plan --json", {"big": workload}, sagemaker=SAGEMAKER).json["pools"]
    spec = pool["settings"]["workloads"]["big"]["CreateInferenceComponent"]["Specification"]
    assert spec["ComputeResourceRequirements"]["NumberOfAcceleratorDevicesRequired"] == 4
    assert "SM_VLLM_TENSOR_PARALLEL_SIZE" in spec["Container"]["Environment"]


def test_yarn_takes_the_gpu_count_of_the_gpus_that_the_workload_names(run):
    big = {"model": "models/qwen3-32b", "replicas": 3}
    plan = run("plan --json", {"big": big | {"accelerators": "a100-40gb"}}, yarn=YARN).json
    assert [(each["gpus"], each["replicas"]) for each in plan["workloads"]["big"]["allocations"]] == [(2, 3)]
    assert "gpu=6" in json.dumps(plan["pools"])
    assert "accelerators: is required" in run("plan", {"big": big}, yarn=YARN).err


def test_yarn_needs_a_measurement_for_every_gpu_that_a_replica_may_land_on(run):
    workload = {"load": 100, "throughput": {"h100": 100}, "accelerators": ["h100", "t4"]}
    assert "throughput: is not known on t4" in run("plan", {"a": workload}, yarn=YARN).err


def test_explain_says_when_replicas_and_not_the_load_decides(run):
    workload = {"load": 10, "replicas": 5, "throughput": {"l4": 9}}
    *_, load, least = run("plan --json --explain", {"a": workload}, gke=GKE).json["explain"]["a"]["sizing"]
    assert (load.endswith("takes 2 replicas."), least.startswith("It gets 5")) == (True, True)


def test_compare_sizes_a_workload_on_every_target(run):
    quotes = run("compare --json", {"chat": CHAT | {"accelerators": "h100"}}).json["workloads"]["chat"]
    assert [each["possible"] for each in quotes.values()] == [True] * 4


def test_a_plan_with_no_model_loads_none_of_the_sizing(tmp_path):
    (tmp_path / "intent.yaml").write_text(json.dumps({"workloads": {"a": {}}, "gke": GKE}))
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from pulumi_accelerators.cli.main import main; main(['plan', 'intent.yaml'])"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    ).stderr
    assert "pulumi_accelerators.planner.planner" in loaded
    assert not [
        name for name in loaded.split() if name.startswith(("huggingface", "pulumi_accelerators.sizing"))
    ]
