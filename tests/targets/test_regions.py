"""Plans through the real markets, with the regional tables that ship."""

import csv
from unittest import mock

import pytest
import yaml

from pulumi_accelerators.catalog import regions
from pulumi_accelerators.intent.errors import IntentError
from tests.support.command import accelerators
from tests.support.planning import Deployment, fresh

L4 = "g2-standard-4"
ON_L4 = {"accelerators": "l4"}
ON_DEMAND_AND_SPOT = {"web": ON_L4, "batch": ON_L4 | {"capacity": "spot"}}
NO_GPUS = {"gke": "africa-south1", "sagemaker": "ca-west-1"}


def table(target):
    lines = (regions.DATA / f"{target}.csv").read_text().splitlines()
    return {(r["region"], r["machine"]): r for r in csv.DictReader(x for x in lines if not x.startswith("#"))}


TABLES = {target: table(target) for target in NO_GPUS}


def listed(region, capacity, machine=L4):
    return float(TABLES["gke"][region, machine][capacity])


def selling(target, prefix):
    rows = TABLES[target].values()
    return sorted({r["region"] for r in rows if r["machine"].startswith(prefix) and r["sold"] == "yes"})


def where(target, region):
    if target == "gke":
        return {"section": {"cluster": f"projects/acme/locations/{region}/clusters/prod"}}
    return {"section": {"region": region}, "options": {"region": region}}


def planned(target, region, workloads, **stated):
    return fresh(target, workloads, **where(target, region), **stated)


def machine(deployment, name="w"):
    return deployment.pool(name).offer.shape.name


def usd(deployment, name="w"):
    return deployment.pool(name).offer.terms.price.usd


@pytest.fixture
def plan(tmp_path):
    def plan(workloads, location="us-central1-a", **top):
        gke = {"cluster": f"projects/acme/locations/{location}/clusters/prod"}
        (tmp_path / "intent.yaml").write_text(yaml.safe_dump({"workloads": workloads, "gke": gke, **top}))
        return accelerators("plan", tmp_path / "intent.yaml", "--json")

    return plan


@pytest.mark.parametrize(
    ("target", "usual", "region"),
    [("gke", "us-central1", "europe-west6"), ("sagemaker", "us-east-1", "eu-central-2")],
)
def test_the_planner_passes_over_a_cheaper_machine_that_the_region_does_not_sell(target, usual, region):
    workloads = {"w": {"gpu_memory": "10GB"}}
    cheapest, bought = (planned(target, each, workloads) for each in (usual, region))
    assert TABLES[target][region, machine(cheapest)]["sold"] == "no"
    assert TABLES[target][region, machine(bought)]["sold"] == "yes"
    assert bought.warnings == []


@pytest.mark.parametrize(
    ("target", "region", "gpu", "prefix"),
    [
        ("gke", "europe-west2", "a100-80gb", "a2-ultragpu"),
        ("gke", "europe-west6", "t4", "n1-standard-4+1xt4"),
        ("sagemaker", "eu-west-1", "l40s", "ml.g6e."),
        # No region lists ml.p5e, which has H200s too.
        ("sagemaker", "eu-west-1", "h200", "ml.p5en."),
    ],
)
def test_when_nothing_sold_there_fits_the_error_names_the_regions_that_would_do(target, region, gpu, prefix):
    workloads = {"w": {"accelerators": gpu}}
    with pytest.raises(IntentError, match=f"workloads.w.accelerators: {region} sells nothing") as refused:
        planned(target, region, workloads)
    others = selling(target, prefix)
    assert f"These regions do: {', '.join(others)}." in str(refused.value)
    assert machine(planned(target, others[0], workloads)).startswith(prefix)


@pytest.mark.parametrize(("target", "region"), NO_GPUS.items())
def test_a_region_without_gpus_is_refused_and_not_given_a_machine_that_no_region_lists(target, region):
    with pytest.raises(IntentError, match=f"{region} sells nothing .* These regions do"):
        planned(target, region, {"w": {"gpu_memory": "10GB"}})


def test_a_gpu_that_no_region_lists_is_planned_for_a_workload_that_names_it():
    assert selling("sagemaker", "ml.p6e-gb200") == []
    assert machine(planned("sagemaker", "us-east-1", {"w": {"accelerators": "gb200"}})).startswith("ml.p6e")


@pytest.mark.parametrize(("target", "region"), [("gke", "moon-north1"), ("sagemaker", "us-east-9")])
def test_a_region_that_the_tables_lack_is_taken_to_sell_everything(target, region):
    deployment = planned(target, region, {"w": ON_L4})
    assert (deployment.pool("w").offer.shape.gpu, deployment.warnings) == ("l4", [])


@pytest.mark.parametrize(
    ("target", "pinned"), [("gke", L4), ("sagemaker", "ml.g6.xlarge"), ("sagemaker", "ml.p5e.48xlarge")]
)
def test_a_pin_gets_a_warning_and_not_a_refusal(target, pinned):
    deployment = planned(target, NO_GPUS[target], {"w": {"pin": {"machine": pinned}}})
    assert machine(deployment) == pinned
    (warning,) = deployment.warnings
    assert f"workloads.w.pin.machine: {pinned} is not known to be sold in {NO_GPUS[target]}" in warning


@pytest.mark.parametrize(("target", "name"), [("gke", L4), ("sagemaker", "ml.p5e.48xlarge")])
def test_what_the_users_catalog_says_is_sold_wins_over_the_table(target, name):
    rows = {f"{target}_regions": {NO_GPUS[target]: {"sold": {name: True}}}}
    deployment = planned(target, NO_GPUS[target], {"w": {}}, rows=rows)
    assert (machine(deployment), deployment.warnings) == (name, [])


def test_a_machine_that_the_users_catalog_rules_out_is_not_tried():
    rows = {"sagemaker_regions": {"us-east-1": {"sold": {"ml.p6e-gb200.36xlarge": False}}}}
    with pytest.raises(IntentError, match="No region is known to"):
        planned("sagemaker", "us-east-1", {"w": {"accelerators": "gb200"}}, rows=rows)


@pytest.mark.parametrize("region", ["us-central1", "europe-west6"])
def test_each_pool_has_the_price_of_its_region_and_capacity_type(region):
    deployment = planned("gke", region, ON_DEMAND_AND_SPOT)
    assert usd(deployment, "web") == listed(region, "on-demand")
    assert usd(deployment, "batch") == listed(region, "spot") < usd(deployment, "web")
    assert {pool.offer.terms.price.region for pool in deployment.plan.pools.values()} == {region}
    assert deployment.warnings == []


def test_a_zonal_cluster_has_the_prices_of_its_region(plan):
    assert plan({"w": ON_L4}, "europe-west6-b").json["hourly_cost"] == listed("europe-west6", "on-demand")


def test_a_spot_machine_with_no_spot_price_is_costed_on_demand_with_a_warning():
    deployment = planned("gke", "us-central1", {"w": {"accelerators": "t4", "capacity": "spot"}})
    assert usd(deployment) == usd(planned("gke", "us-central1", {"w": {"accelerators": "t4"}}))
    assert deployment.warnings == [
        "spot n1-standard-4+1xt4 is costed at the list price. Give yours in prices"
    ]


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        ({"on-demand": 0.62, "spot": 0.25}, (0.62, 0.25)),
        ({"spot": 0.25}, (listed("europe-west6", "on-demand"), 0.25)),
        ({"on-demand": 0.62}, (0.62, listed("europe-west6", "spot"))),
    ],
)
def test_prices_takes_a_price_for_each_capacity_type(prices, expected):
    deployment = planned("gke", "europe-west6", ON_DEMAND_AND_SPOT, prices={L4: prices})
    assert (usd(deployment, "web"), usd(deployment, "batch")) == expected
    assert deployment.warnings == []


def test_a_plain_number_covers_every_capacity_type_and_warns_when_a_plan_has_two():
    both = planned("gke", "us-central1", ON_DEMAND_AND_SPOT, prices={L4: 0.25})
    assert (usd(both, "web"), usd(both, "batch")) == (0.25, 0.25)
    (warning,) = both.warnings
    assert f"prices.{L4}: is one price for on-demand and spot machines" in warning
    spot = planned("gke", "us-central1", {"w": ON_DEMAND_AND_SPOT["batch"]}, prices={L4: 0.25})
    assert (usd(spot), spot.warnings) == (0.25, [])


def test_a_spot_price_does_not_take_on_demand_machines_under_a_budget(plan):
    workloads = ON_DEMAND_AND_SPOT | {"web": ON_L4 | {"replicas": 10}}
    prices = {L4: {"spot": 0.2}}
    refused = plan(workloads, prices=prices, max_hourly_cost=3)
    assert refused.status != 0
    assert "the plan costs $7.27" in " ".join(refused.err.split())
    assert plan(workloads, prices=prices, max_hourly_cost=7.27).status == 0


def test_a_budget_is_held_at_the_regions_price(plan):
    assert plan({"w": ON_L4}, "us-central1-a", max_hourly_cost=0.8).status == 0
    assert "max_hourly_cost" in plan({"w": ON_L4}, "europe-west6-b", max_hourly_cost=0.8).err


def deployed_without_tables(target, region, workloads):
    with mock.patch.object(regions, "_shipped", return_value={}):
        return planned(target, region, workloads)


@pytest.mark.parametrize(
    ("target", "region", "workloads"),
    [
        pytest.param("gke", "europe-west6", ON_DEMAND_AND_SPOT, id="other prices"),
        pytest.param("gke", "europe-west6", {"w": {"gpu_memory": "10GB"}}, id="another machine"),
        pytest.param("gke", NO_GPUS["gke"], {"w": ON_L4}, id="nothing on GKE"),
        pytest.param("gke", NO_GPUS["gke"], {"w": {"pin": {"machine": L4}}}, id="a pin"),
        pytest.param("sagemaker", NO_GPUS["sagemaker"], {"w": ON_L4}, id="nothing on SageMaker"),
    ],
)
def test_the_tables_do_not_change_a_deployed_plan(target, region, workloads):
    before = deployed_without_tables(target, region, workloads).plan
    after = Deployment(target, before)
    assert after.up(workloads, **where(target, region)) == before
    assert not [warning for warning in after.warnings if "sold" in warning]


@pytest.mark.parametrize(("target", "region"), NO_GPUS.items())
def test_a_deployed_pool_that_the_tables_do_not_list_can_still_grow(target, region):
    deployment = deployed_without_tables(target, region, {"w": ON_L4})
    positions = deployment.positions()
    deployment.up({"w": ON_L4 | {"replicas": 3}}, **where(target, region))
    assert (deployment.positions(), deployment.pool("w").count) == (positions, 3)
    assert deployment.saving() is None


def test_a_deployed_plan_is_held_to_its_budget_at_the_prices_it_was_planned_at():
    deployment = deployed_without_tables("gke", "europe-west6", {"w": ON_L4})
    before = deployment.plan
    assert before.hourly_cost < 0.8 < listed("europe-west6", "on-demand")
    assert deployment.up({"w": ON_L4}, max_hourly_cost=0.8, **where("gke", "europe-west6")) == before


def test_replan_takes_the_tables_prices():
    deployment = deployed_without_tables("gke", "europe-west6", {"w": ON_L4})
    deployment.up({"w": ON_L4}, replan="now", **where("gke", "europe-west6"))
    assert usd(deployment) == listed("europe-west6", "on-demand")
