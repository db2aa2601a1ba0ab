import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.explain import weigh
from tests.support.planning import fresh, request_for


def refusals(target, workloads, **stated):
    with pytest.raises(IntentError) as error:
        fresh(target, workloads, **stated)
    return {problem.field: problem.message for problem in error.value.problems}


@pytest.mark.parametrize(
    ("need", "field", "words"),
    [
        ({"gpu_memory": "900GB"}, "gpu_memory", "900GB rules out every offer. The nearest is g4-standard-48"),
        (
            {"gpu_memory": "30GB", "accelerators": "t4"},
            "gpu_memory",
            "30GB rules out every offer that meets accelerators: t4. "
            "The nearest is n1-standard-4 (1 x t4), which gives gpu_memory: 15.6GB",
        ),
        ({"gpus": 9, "accelerators": "h100"}, "gpus", "a3-highgpu-8g (8 x h100), which gives gpus: 8"),
        (
            {"memory": "99GiB", "pin": {"machine": "g2-standard-4"}},
            "memory",
            "meets pin.machine: g2-standard-4",
        ),
        ({"compute_type": "cpu", "cpus": 500}, "cpus", "500 rules out every offer"),
        ({"accelerators": ["t4", "h10"]}, "accelerators", "Did you mean 'h100'?"),
        ({"replicas": 5000, "pin": {"machine": "g2-standard-4"}}, "replicas", "at most 1,000 of these"),
    ],
)
def test_when_nothing_fits_it_names_the_requirement_and_the_nearest_offer(need, field, words):
    assert words in refusals("gke", {"a": need, "fine": {}})[f"workloads.a.{field}"]


def test_a_misspelt_machine_gets_a_suggestion():
    found = refusals("runpod", {"a": {"pin": {"machine": "NVIDIA L40Z"}}})
    assert "Did you mean 'NVIDIA L40" in found["workloads.a.pin.machine"]


def test_all_problems_come_at_once():
    found = refusals("sagemaker", {"a": {"gpu_memory": "900GB"}, "b": {"capacity": "spot"}, "c": {}})
    assert set(found) == {"workloads.a.gpu_memory", "workloads.b.capacity"}


def test_the_budget_is_held_against_the_ceiling():
    workloads, prices = (
        {"a": {"max_replicas": 4, "pin": {"machine": "g2-standard-4"}}},
        {"g2-standard-4": 1.1},
    )
    assert fresh("gke", workloads, prices=prices, max_hourly_cost=4.4).plan.hourly_cost == 1.1
    assert (
        "Raise it to 4.40"
        in refusals("gke", workloads, prices=prices, max_hourly_cost=4.39)["max_hourly_cost"]
    )


def test_a_budget_refuses_a_machine_with_no_price():
    found = refusals("sagemaker", {"a": {"pin": {"machine": "ml.p5.4xlarge"}}}, max_hourly_cost=1000)
    assert "has no price" in found["max_hourly_cost"]


def test_spot_with_no_price_of_its_own_is_labelled_as_costed_at_the_list_price():
    workloads = {"a": {"capacity": "spot", "accelerators": "t4"}}
    assert "is costed at the list price" in fresh("gke", workloads).warnings[0]


def test_the_options_weighed_rise_in_cost_from_the_chosen_one():
    workloads = {"a": {"replicas": 14, "gpu_memory": "4GB", "accelerators": ["t4", "a100"]}}
    plan = fresh("gke", workloads).plan
    (weighed,) = weigh(request_for("gke", workloads), plan)
    assert [option.chosen for option in weighed.options] == [True, False, False, False, False]
    assert weighed.options[0].cost == plan.hourly_cost <= weighed.options[1].cost
    assert weighed.ruled_out["accelerators"] > 0
