"""`accelerators report`, fed with previews that the real CLI makes of edits to one deployed stack."""

import codecs
import functools
import json

import pytest

from pulumi_accelerators.sandbox import Sandbox
from tests.support.command import accelerators
from tests.support.previews import GKE, IMAGE, SAGEMAKER, Deployed
from tests.support.stack import Stack

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("report")]

SLICE = {"pin": {"machine": "a2-highgpu-1g", "partition": "1g.5gb"}, "target": "gke"}
INTENT = {
    "workloads": {
        "chat": {"replicas": 12, **SLICE},
        "speech": {"replicas": 2, **SLICE},
        "rerank": {
            "replicas": 2,
            "pin": {"machine": "ml.g7e.2xlarge", "partition": "2g.48gb"},
            "container": {"image": IMAGE},
            "target": "sagemaker",
        },
        "tune": {
            "replicas": 3,
            "accelerators": "rtx-4090",
            "container": {"image": "a:1"},
            "target": "runpod",
        },
        "etl": {"replicas": 4, "gpus": 1, "queue": "ml.vision", "target": "yarn"},
        "sweep": {"replicas": 2, "gpus": 1, "queue": "ml.research", "target": "yarn"},
    },
    "gke": GKE,
    "yarn": {"hadoop_version": "3.4.2", "cluster": {"gpus": 8, "cpus": 64, "memory": "1TiB"}},
    "sagemaker": SAGEMAKER,
    "runpod": {},
    # Two nodes, one instance and three pods: $16 an hour.
    "prices": {"a2-highgpu-1g": 4, "ml.g7e.2xlarge": 5, "NVIDIA GeForce RTX 4090": 1},
}
EDITS = {
    "nothing": {},
    "growth": {"workloads": {"chat": {"replicas": 19}}},
    "ceiling": {"workloads": {"chat": {"max_replicas": 26, "team": "search"}}},
    "harm": {
        "gke": {"disk_size_gb": 300},
        "workloads": {
            "rerank": {"pin": {"partition": "1g.24gb"}},
            "tune": {"replicas": 2, "container": {"image": "a:2"}},
        },
    },
    "shrinking": {"workloads": {"chat": {"replicas": 5}, "tune": {"accelerators": "rtx-3090"}}},
    "queues": {"workloads": {"sweep": None, "etl": {"replicas": 6}}},
    "kept": {
        "sagemaker": {"keep_superseded": True},
        "workloads": {"rerank": {"pin": {"partition": "1g.24gb"}}},
    },
    "unpinned": {"workloads": {name: {"pin": None, "gpu_memory": "4GB"} for name in ("chat", "speech")}},
    "disk": {"gke": {"disk_size_gb": 300}},
    "migration": {"workloads": {"tune": {"target": "gke", "accelerators": "l4", "container": None}}},
    "quota": {"gke": {"quota": {"a100-40gb": 8}}, "workloads": {"chat": {"max_replicas": 26}}},
    "fallbacks": {
        "gke": {"max_fallbacks": 1},
        "workloads": {"extra": {"accelerators": ["l4", "a100-40gb"], "target": "gke"}},
    },
    "over budget": {"max_hourly_cost": 15},
}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with Sandbox() as sandbox:
        yield Deployed(Stack(tmp_path_factory.mktemp("report"), sandbox, "prod", "serving"), INTENT)


@pytest.fixture(scope="module")
def preview(deployed):
    @functools.cache
    def preview(edit, words=("--show-sames",), fails=False):
        deployed.edit(**EDITS[edit])
        return deployed.preview(*words, fails=fails)

    return preview


def report(preview, *words):
    return accelerators("report", *words, stdin=preview)


def harm(preview):
    """What the comment says under each list of workloads."""
    section = report(preview).out.partition("Disruptions\n")[2].partition("\n####")[0]
    entries = (entry.partition("**") for entry in section.split("\n- **")[1:])
    return {who.replace("`", ""): what.replace("`", "") for who, _, what in entries}


def test_fallbacks_add_the_cost_of_the_dearest_choices(preview):
    assert "dearest" not in report(preview("growth")).out
    # The new workload's L4 may become an A100 machine, at $4 an hour.
    assert (
        "| On the dearest fallbacks | $11,680 | $14,600 | **+$2,920** |" in report(preview("fallbacks")).out
    )


def test_growth_gives_the_cost_the_gpus_the_workload_and_its_layout(preview):
    result = report(preview("growth"))
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith("<!-- accelerators:serving/prod -->\n")
    assert "| Monthly cost | $11,680 | $14,600 | **+$2,920** |" in result.out
    assert "| GPUs | 6 | 7 | **+1** |\n\n" in result.out
    assert "| `a100-40gb` | 2 → **3** | 2 → **3** |\n" in result.out
    assert "No workload, endpoint or queue is disrupted" in result.out
    assert "`replicas: 12 → 19`" in result.out
    assert f"+      2 GPUs {'[ chat  ]' * 7}\n" in result.out
    # A workload that does not change is named only in the folded table of costs.
    assert [line for line in result.out.splitlines() if "rerank" in line] == [
        "| `rerank` | $3,650 | $3,650 | none |"
    ]


def test_the_gpus_at_the_ceiling_stand_beside_their_quota(preview):
    assert "| `a100-40gb` | 2 | 2 → **4** | 4 of 8 a100-40gb GPUs |\n" in report(preview("quota")).out
    total = report(preview("quota"), "--json").json["gpu_totals"]["a100-40gb"]
    assert (total["count"], total["max_count"], total["limits"][0]["limit"]) == (2, 4, 8)


def test_the_json_has_the_same_facts(preview):
    found = report(preview("growth"), "--json").json
    assert found.pop("gpu_totals")["a100-40gb"] == {"count": 3, "max_count": 3, "limits": []}
    (chat,) = found.pop("workloads")
    costs = found.pop("workload_costs")
    assert [round(sum(each[side] for each in costs.values())) for side in ("before", "after")] == [
        11680,
        14600,
    ]
    assert found == {
        "format": 1,
        "stack": "serving/prod",
        "failed": False,
        "errors": [],
        "changed": True,
        "partial": False,
        "monthly_cost": {"before": 11680, "after": 14600, "change": 2920},
        "gpus": {
            "before": {"a100-40gb": 2, "rtx-4090": 3, "rtx-pro-6000": 1},
            "after": {"a100-40gb": 3, "rtx-4090": 3, "rtx-pro-6000": 1},
        },
        "disruptions": [],
        "queues": [],
        "pods": [],
        "monthly_ceiling_cost": {"before": 11680, "after": 14600, "change": 2920},
        "team_costs": {},
        "monthly_replan_saving": None,
        "other_resources": {"counts": {}, "deleted": [], "replaced": []},
        "warnings": [],
        "failed_gates": [],
    }
    assert (chat["workload"], chat["before"]["replicas"], chat["after"]["replicas"]) == ("chat", 12, 19)


@pytest.mark.parametrize(
    ("edit", "gate", "status"),
    [
        ("growth", ["--fail-on", "disruption"], 0),
        ("growth", ["--max-cost-increase", "2920"], 0),
        ("growth", ["--max-cost-increase", "$2919.99"], 1),
        ("ceiling", ["--fail-on", "disruption", "--max-cost-increase", "0"], 0),
        ("ceiling", ["--max-ceiling-increase", "5840"], 0),
        ("ceiling", ["--max-ceiling-increase", "5839"], 1),
        ("harm", [], 0),
        ("harm", ["--fail-on", "Disruption"], 1),
        ("harm", ["--max-cost-increase", "0"], 0),
    ],
)
def test_a_gate_that_fails_exits_with_1_and_still_gives_the_comment(preview, edit, gate, status):
    result = report(preview(edit), *gate)
    assert result.status == status
    assert "Monthly cost" in result.out
    assert ("Gate failed" in result.out, result.err.startswith("failed: --")) == (bool(status),) * 2
    assert len(report(preview(edit), "--json", *gate).json["failed_gates"]) == status


def test_the_comment_has_the_cost_of_each_team_and_each_workload(preview):
    lines = report(preview("ceiling")).out.splitlines()
    assert "| `search` | $0 | $5,006 | **+$5,006** | $0 → $10,846 |" in lines
    assert "| `(no team)` | $11,680 | $6,674 | **-$5,006** | $11,680 → $6,674 |" in lines
    assert "| `chat` | $5,006 | $5,006 | none | $5,006 → $10,846 |" in lines
    assert "| `rerank` | $3,650 | $3,650 | none |" in lines


def test_each_disruption_names_whom_it_hits_and_the_field_that_causes_it(preview):
    said = harm(preview("harm"))
    assert said.keys() == {"chat, speech", "rerank", "tune"}
    assert "disk_size_gb replaces the node pool" in said["chat, speech"]
    assert "pin.partition: 2g.48gb → 1g.24gb" in said["rerank"]
    assert "must leave endpoint ml-sagemaker-" in said["rerank"]
    assert "image resets the pod" in said["tune"]
    assert "loses its disk (ml-runpod-tune-2)" in said["tune"]


def test_a_queue_that_goes_is_a_disruption_and_each_queue_has_its_row(preview):
    (said,) = harm(preview("queues")).values()
    assert "root.ml.research" in said
    assert "running" in said
    queues = {row["queue"]: row for row in report(preview("queues"), "--json").json["queues"]}
    assert queues["root.ml.research"]["after"] is None
    assert "| `root.ml.vision` | 4 GPUs" in report(preview("queues")).out
    assert queues["root.ml.vision"]["after"].startswith("6 GPUs")


def test_a_disruption_is_not_repeated_as_a_warning(preview):
    assert b"replaces the node pool" in preview("harm")
    assert report(preview("harm"), "--json").json["warnings"] == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        lambda text: text.decode().encode("utf-16"),  # As PowerShell's `>` does.
    ],
)
def test_a_preview_saved_on_windows_reads_the_same(preview, saved, tmp_path):
    (tmp_path / "preview.json").write_bytes(saved(preview("harm")))
    assert accelerators("report", tmp_path / "preview.json") == report(preview("harm"))


def test_a_preview_cut_off_anywhere_is_a_failure(preview):
    whole = preview("growth")
    for end in [*range(0, len(whole), len(whole) // 20), len(whole) - 1]:
        result = report(whole[:end], "--stack", "prod")
        assert result.status == 2
        assert result.out.startswith("<!-- accelerators:prod -->\n")
        assert "The preview failed" in result.out


def test_a_preview_without_its_summary_is_a_failure(preview):
    stopped = {"steps": json.loads(preview("growth"))["steps"][:1]}
    assert report(json.dumps(stopped).encode(), "--json").json["failed"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b'"format": 2', b'"format": 99', "Upgrade"),
        (rb"\"pool\":\"", rb"\"pool\":\"x", "slot that the plan lacks"),
    ],
)
def test_a_plan_that_cannot_be_read_is_a_failure_under_the_stacks_own_marker(preview, old, new, said):
    result = report(preview("growth").replace(old, new))
    assert (result.status, result.out.splitlines()[0]) == (2, "<!-- accelerators:serving/prod -->")
    assert said in result.err


def test_a_one_line_edit_gives_a_short_diff_that_names_the_workload_and_the_cost(deployed):
    deployed.edit(**EDITS["growth"])
    lines = [line.strip() for line in deployed.stack.pulumi("preview", "--diff").splitlines()]
    assert {"~ hourlyCost: 8 => 12", "~ chat: {", "~ replicas: 12 => 19", "~ nodeCount: 2 => 3"} <= set(lines)
    # Later CLIs also show the change of the program's own export.
    assert len([line for line in lines if "=>" in line and "~ hourly_cost:" not in line]) <= 5
    assert len(lines) <= 40


@pytest.mark.slow
def test_no_changes_still_gives_the_cost(preview):
    result = report(preview("nothing"), "--fail-on", "disruption", "--max-cost-increase", "0")
    assert result.status == 0
    assert "**No changes.**" in result.out
    assert "| Monthly cost | $11,680 | $11,680 | none |" in result.out


@pytest.mark.slow
def test_a_shared_pool_that_shrinks_hits_the_neighbours_too(preview):
    said = harm(preview("shrinking"))
    assert "falls from 2 to 1 machine" in said["chat, speech"]
    assert "chat.replicas: 12 → 5" in said["chat, speech"]
    assert "replaces the pod, and its disk is lost" in said["tune"]
    assert "accelerators: [rtx-4090] → [rtx-3090]" in said["tune"]


@pytest.mark.slow
def test_a_machine_with_no_price_is_never_free_and_fails_the_cost_gate(preview):
    result = report(preview("shrinking"), "--max-cost-increase", "1000000")
    assert (result.status, result.err) == (1, "failed: --max-cost-increase: the change in cost is unknown\n")
    assert "| Monthly cost | $11,680 | $6,570 + unknown | **unknown** |" in result.out
    assert "No price is known for `NVIDIA GeForce RTX 3090`" in result.out


@pytest.mark.slow
def test_a_workload_is_followed_to_another_target(preview):
    said = harm(preview("migration"))["tune"]
    assert "target: runpod → gke" in said
    assert "loses its disk" in said


@pytest.mark.slow
def test_an_endpoint_that_is_kept_for_its_callers_costs_more_and_disrupts_nothing(preview):
    result = report(preview("kept"), "--fail-on", "disruption")
    assert result.status == 0
    assert "| Monthly cost | $11,680 | $15,330 | **+$3,650** |" in result.out


@pytest.mark.slow
def test_the_saving_is_the_gap_to_a_fresh_plan(preview, deployed):
    unpinned = preview("unpinned")
    fresh = accelerators("plan", deployed.stack.folder / "accelerators.yaml", "--json").json["hourly_cost"]
    found = report(unpinned, "--json").json
    assert (found["monthly_cost"]["change"], found["disruptions"]) == (0, [])
    assert found["monthly_replan_saving"] == pytest.approx((16 - fresh) * 730, abs=0.01)
    assert "give `replan` a new value in `ml-gke`" in report(unpinned).out


@pytest.mark.slow
def test_without_show_sames_totals_are_partial_and_the_change_is_still_right(preview):
    assert "| Monthly cost (partial) | $5,840 | $8,760 | **+$2,920** |" in report(preview("growth", ())).out

    result = report(preview("disk", ()), "--fail-on", "disruption")
    assert result.status == 1
    assert "--show-sames" in result.out
    assert "$0" not in result.out


@pytest.mark.slow
def test_refresh_and_replacement_steps_change_nothing(preview):
    noisy = preview("harm", ("--show-sames", "--refresh", "--show-replacement-steps"))
    assert report(noisy) == report(preview("harm"))


@pytest.mark.slow
def test_a_forced_replacement_is_a_disruption(preview):
    pod = next(s["urn"] for s in json.loads(preview("growth"))["steps"] if s["urn"].endswith("tune-1"))
    said = harm(preview("nothing", ("--show-sames", "--replace", pod)))
    assert said.keys() == {"tune"}
    assert "loses its disk (ml-runpod-tune-1)" in said["tune"]


@pytest.mark.slow
def test_a_failed_preview_gives_its_error_and_no_figures(preview):
    failed = preview("over budget", fails=True)
    result = report(failed)
    assert result.status == 2
    assert result.out.startswith("<!-- accelerators:serving/prod -->\n")
    assert "The preview failed" in result.out
    assert "max_hourly_cost" in result.out
    assert "max_hourly_cost" in result.err
    assert "No changes" not in result.out
    assert report(failed, "--json").json.keys() == {"format", "stack", "failed", "errors"}


def test_an_operation_that_a_later_cli_brings_is_not_called_no_change(preview):
    renamed = json.loads(preview("growth"))
    for step in renamed["steps"]:
        step["op"] = "same" if step["op"] == "same" else "migrate"
    result = report(json.dumps(renamed).encode())
    assert "to migrate" in result.out
    assert "No changes" not in result.out


def test_a_new_fleet_is_in_the_comment_with_the_quota_that_it_needs(sandbox, tmp_path):
    chat = {"max_replicas": 6, "accelerators": "l4", "container": {"image": IMAGE}}
    intent = {"workloads": {"chat": chat}, "sagemaker": SAGEMAKER}
    deployed = Deployed(Stack(tmp_path, sandbox), intent)
    need = 'the quota "ml.g6.xlarge for endpoint usage" must allow up to 12 instances'
    for edit in ({"workloads": {"chat": {"max_replicas": 12}}}, {"sagemaker": {"kms_key": "alias/new"}}):
        deployed.edit(**edit)
        said = report(deployed.preview("--show-sames")).out
        assert "moves to a new fleet" in said
        assert need in said
