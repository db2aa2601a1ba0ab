"""Plans that the release of format 1 wrote, each before and after one edit."""

import json
from pathlib import Path

import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.sagemaker.planning.details import AdoptedComponent, SageMakerDetails
from tests.support.planning import Deployment, from_state, positions

CASES = json.loads(Path(__file__).with_name("format-1-plans.json").read_text())


def upgraded(name):
    case = CASES[name]
    return Deployment(case["target"], from_state(case["target"], case["after"]["plan"]))


def intent(name, when):
    stated = CASES[name][when]["intent"]
    return {"retain_departed" if key == "keep_superseded" else key: value for key, value in stated.items()}


@pytest.mark.parametrize("name", CASES)
def test_an_upgrade_changes_no_pool_and_no_revision(name):
    deployment, stored = upgraded(name), CASES[name]["after"]["plan"]
    plan = deployment.up(**intent(name, "after"))
    assert (plan.revision, plan.pools.keys()) == (stored.get("revision", 1), stored["pools"].keys())
    assert {n: (a.pool, a.partition, a.replicas, a.max_replicas) for n, a in plan.allocations()} == {
        n: (p["pool"], p.get("partition"), p["replicas"], p["max_replicas"])
        for n, p in stored["placements"].items()
    }


@pytest.mark.parametrize("first_an_upgrade_alone", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_reverting_an_edit_from_before_the_upgrade_restores_its_placement(name, first_an_upgrade_alone):
    deployment, case = upgraded(name), CASES[name]
    if first_an_upgrade_alone:
        deployment.up(**intent(name, "after"))
    original = from_state(case["target"], case["before"]["plan"])
    restored = deployment.up(**intent(name, "before"))
    assert (positions(restored), restored.pools) == (positions(original), original.pools)


def test_a_pool_that_a_workload_left_before_the_upgrade_is_not_carved_again():
    deployment, edit = upgraded("left a shared pool"), intent("left a shared pool", "after")
    shared = deployment.pool_id("b")
    edit["workloads"] = edit["workloads"] | {"b": {"gpu_memory": "10GB", "accelerators": "t4"}}
    assert shared not in deployment.up(**edit).pools


def test_an_adopted_pool_gets_its_true_cost_and_a_budget_refuses_only_its_next_change():
    name = "adopted over three zones"
    deployment, stated = upgraded(name), intent(name, "after") | {"max_hourly_cost": 2}
    assert deployment.up(**stated).hourly_cost == 3
    assert "the plan costs $3.00 an hour" in deployment.warnings[0]
    found = GkeDetails.of(deployment.pool("a").offer).adopted
    assert (found.disk_size_gb, found.labels, len(found.taints)) == (250, {"team": "ml"}, 1)
    with pytest.raises(IntentError, match=r"the plan costs \$3.00 an hour"):
        deployment.up(**stated | {"workloads": {"a": {"replicas": 2}}})


def test_an_adopted_endpoint_keeps_its_driver_and_which_component_is_whose():
    assert SageMakerDetails.of(upgraded("adopted endpoint").pool("a").offer) == SageMakerDetails(
        ami="al2023-ami-sagemaker-inference-gpu-4-1",
        adopted={"a": AdoptedComponent(name="prod-a", has_model=True), "b": AdoptedComponent(name="prod-b")},
    )


def test_a_digest_covers_only_the_fields_that_are_stated():
    """Stacks hold these digests. A new field of `Need` must leave them as they are."""
    assert Need().stated() == {}
    assert Need(gpu_memory=4 * 10**9, isolation=0).digest() == "5ae03a222d"
