"""The cost of each workload and each team, and the teams' budgets."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_accelerators import Fleet, GkeNodePools, RunPodPods, Team, testing
from pulumi_accelerators.planner.costs import NO_TEAM, At, costs_of
from pulumi_accelerators.targets.fresh_plan import plan_intent
from pulumi_accelerators.targets.intent_file import read_intent
from tests.support.command import accelerators
from tests.support.previews import GKE, IMAGE, SAGEMAKER, patched

SLICE = {"pin": {"machine": "a2-highgpu-1g", "partition": "1g.5gb"}}
SHARED = {
    "workloads": {
        "chat": SLICE | {"team": "search", "replicas": 3, "max_replicas": 9},
        "rank": SLICE | {"team": "ads", "replicas": 1},
    },
    "prices": {"a2-highgpu-1g": 4, "ml.g6e.xlarge": 3},
    "gke": GKE,
}


@pytest.fixture
def plan(tmp_path):
    def run(*words, **edit):
        (tmp_path / "a.json").write_text(json.dumps(patched(SHARED, edit), indent=1))
        return accelerators("plan", tmp_path / "a.json", *words)

    return run


def test_a_shared_gpu_is_divided_by_the_slots_taken_with_the_idle_ones(plan):
    found = plan("--json", teams={"search": {"max_hourly_cost": 8}, "ads": {}}).json
    assert [(pool["count"], pool["max_count"]) for pool in found["pools"]] == [(1, 2)]
    assert {name: each["hourly_cost"] for name, each in found["workloads"].items()} == {"chat": 3, "rank": 1}
    assert found["teams"] == {
        "ads": {"hourly_cost": 1, "ceiling_hourly_cost": 0.8, "max_hourly_cost": None},
        "search": {"hourly_cost": 3, "ceiling_hourly_cost": 7.2, "max_hourly_cost": 8},
    }
    assert found["warnings"] == []


def test_the_terminal_shows_each_workload_and_each_team(plan):
    lines = [line.split() for line in plan(teams={"search": {"max_hourly_cost": 8}}).out.splitlines()]
    assert ["chat", "$3.00/h", "$7.20/h", "search"] in lines
    assert ["search", "$3.00/h", "$7.20/h", "budget", "$8.00/h"] in lines


WORKLOAD = st.fixed_dictionaries(
    {
        "replicas": st.integers(0, 9),
        "max_replicas": st.integers(9, 20),
        "gpu_memory": st.sampled_from(["3GB", "9GB", "18GB", "35GB"]),
        "team": st.sampled_from(["a", "A", "b", None]),
        "target": st.sampled_from(["gke", "sagemaker", "runpod"]),
    }
)


@settings(max_examples=15)
@given(st.lists(WORKLOAD, min_size=1, max_size=5))
def test_the_parts_add_up_to_the_whole(stated):
    workloads = {
        f"w{index}": each | ({"max_replicas": None} if each["target"] == "runpod" else {})
        for index, each in enumerate(stated)
    }
    sections = {"gke": GKE | {"max_fallbacks": 1}, "sagemaker": SAGEMAKER, "runpod": {}}
    fresh = plan_intent(read_intent({"workloads": workloads, **sections}))
    for at, whole in zip(At, (fresh.hourly_cost, fresh.ceiling_cost, fresh.dearest_cost), strict=True):
        costs = costs_of(fresh.with_teams, at)
        assert costs.by_workload.keys() == workloads.keys()
        assert min(costs.by_workload.values()) >= 0
        assert sum(costs.by_workload.values()) == pytest.approx(whole, abs=1e-9)
        if any(each["team"] for each in stated):
            assert sum(costs.by_team.values()) == pytest.approx(whole, abs=1e-9)
            assert not {"a", "A"} <= costs.by_team.keys()


def test_a_machine_with_no_price_leaves_only_its_own_workloads_unknown(plan, tmp_path):
    row = {"machine_type": "c3-standard-22", "vcpus": 22, "memory": "88GiB"}
    (tmp_path / "own.json").write_text(
        json.dumps({"gke": {"mine": row | {"machine_type": "x9-standard-22"}}})
    )
    edit = {"workloads": {"etl": {"compute_type": "cpu", "pin": {"machine": "mine"}, "team": "data"}}}
    found = plan("--json", catalog="own.json", **edit).json
    assert {team: each["hourly_cost"] for team, each in found["teams"].items()} == {
        "ads": 1,
        "data": None,
        "search": 3,
    }
    assert "cannot be held" in plan(catalog="own.json", teams={"data": {"max_hourly_cost": 9}}, **edit).err


def test_a_teams_budget_is_held_at_the_ceiling_while_it_shares_the_gpu(plan):
    assert plan(teams={"Search": {"max_hourly_cost": 7.2}}).status == 0
    refused = plan(teams={"Search": {"max_hourly_cost": 7.19}})
    assert refused.status == 2
    assert "teams.Search.max_hourly_cost: is $7.19, and the team's workloads cost $7.20" in refused.err


def test_a_team_that_is_not_listed_gets_one_warning(plan):
    edit = {"workloads": {"chat": {"team": "serach"}, "rank": {"team": "serach"}}, "teams": {"search": {}}}
    [warning] = plan("--json", **edit).json["warnings"]
    assert "workloads.chat.team: serach is not in teams" in warning
    assert "Did you mean 'search'" in warning


def test_a_fleet_holds_a_teams_budget_over_all_targets_before_any_buys():
    model = {"target": "sagemaker", "team": "search", "pin": {"machine": "ml.g6e.xlarge"}}
    others = {"model": model | {"container": {"image": IMAGE}}, "idle": SLICE | {"replicas": 0}}
    intent = patched(SHARED, {"defaults": {"target": "gke"}, "sagemaker": SAGEMAKER, "workloads": others})

    def program(budget):
        fleet = Fleet("ml", intent, teams={"search": Team(max_hourly_cost=budget), "ads": None})
        return [fleet.workload_costs, fleet.team_costs, fleet.components["gke"].team_costs]

    assert testing.run(lambda: program(10.2)).result == [
        {"chat": 3, "idle": 0, "model": 3, "rank": 1},
        {NO_TEAM: 0, "ads": 1, "search": 6},
        {NO_TEAM: 0, "ads": 1, "search": 3},
    ]
    with pytest.raises(testing.RefusedError, match=r"is \$10.00, and the team's workloads cost \$10.20"):
        testing.run(lambda: program(10))


def test_a_component_takes_teams_too():
    arguments = {"workloads": SHARED["workloads"], "prices": SHARED["prices"], **GKE}
    with pytest.raises(testing.RefusedError, match=r"teams\.ads\.max_hourly_cost"):
        testing.run(lambda: GkeNodePools("ml", teams={"ads": {"max_hourly_cost": 0.5}}, **arguments))


def test_pods_fall_back_only_within_their_teams_budget():
    def fallbacks(**teams):
        workloads = {name: {"team": name, "container": {"image": "app"}} for name in ("a", "b")}
        deployed = testing.run(lambda: RunPodPods("ml", workloads=workloads, teams=teams).team_costs)
        pods = deployed.of_type("accelerators:runpod:Pod")
        return deployed.result["a"], [len(each.inputs.get("fallbackTypes", ())) for each in pods]

    cost, (_, unlimited) = fallbacks()
    _, (of_a, of_b) = fallbacks(a={"max_hourly_cost": cost * 2}, b={})
    assert 0 < of_a < of_b == unlimited


def test_a_teams_budget_is_also_held_before_the_others_have_grown(plan):
    idle = {"chat": {"replicas": 0, "max_replicas": 50}}
    result = plan(workloads=idle, teams={"ads": {"max_hourly_cost": 3}, "search": {}})
    assert "the team's workloads cost $4.00 an hour at replicas" in " ".join(result.err.split())


def test_a_budget_in_the_only_section_is_shown(plan):
    found = plan("--json", gke={"teams": {"search": {"max_hourly_cost": 100}, "ads": {}}}).json
    assert found["teams"]["search"]["max_hourly_cost"] == 100
