import json
import shutil

import pulumi
import pytest
import yaml

from pulumi_accelerators import Fleet, testing
from pulumi_accelerators.sandbox.gke import STOCKOUT
from tests.support.command import accelerators
from tests.support.engine import InProcessStack
from tests.support.previews import GKE, IMAGE, SAGEMAKER, Deployed, patched
from tests.support.programs import ROOT

DEMO = ROOT / "accelerators.yaml"
TWO_TARGETS = {
    "workloads": {
        "chat": {"target": "gke", "replicas": 2, "max_replicas": 4, "pin": {"machine": "g2-standard-4"}},
        "rank": {"target": "sagemaker", "pin": {"machine": "ml.g6e.xlarge"}, "container": {"image": IMAGE}},
    },
    "gke": GKE,
    "sagemaker": SAGEMAKER,
    "prices": {"g2-standard-4": 1, "ml.g6e.xlarge": 3},
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "intent.json").write_text(json.dumps(TWO_TARGETS))
    return tmp_path / "intent.json"


def test_the_cost_is_that_of_all_targets_and_is_what_plan_prints():
    deployed = testing.run(lambda: Fleet.from_file("ml", DEMO).hourly_cost)
    assert deployed.result == accelerators("plan", DEMO, "--json").json["hourly_cost"]
    assert {each.type.split(":")[1] for each in deployed.resources} >= {"gke", "sagemaker", "yarn", "runpod"}


def test_one_budget_holds_the_sum_at_max_replicas_before_any_target_buys(path):
    assert testing.run(lambda: Fleet.from_file("ml", path, max_hourly_cost=7).hourly_cost).result == 5

    registered = []
    options = pulumi.ResourceOptions(transformations=[lambda args: registered.append(args.type_)])
    with pytest.raises(testing.RefusedError, match=r"max_hourly_cost: is \$6.00, and the plan costs \$7.00"):
        testing.run(lambda: Fleet.from_file("ml", path, options, max_hourly_cost=6))
    kinds = {each.rpartition(":")[2] for each in registered}
    assert kinds == {"Fleet", "GkeNodePools", "SageMakerEndpoints", "Plan"}


def test_values_from_python_are_merged_over_the_file(path):
    other = "projects/acme/locations/us-central1/clusters/other"

    def program():
        secret = {"rank": {"container": {"env": {"TOKEN": pulumi.Output.secret("hunter2")}}}}
        Fleet.from_file("ml", path, gke={"cluster": pulumi.Output.from_input(other)}, workloads=secret)

    deployed = testing.run(program)
    [pool] = deployed.of_type("accelerators:gke:NodePool")
    [model] = deployed.of_type("accelerators:sagemaker:InferenceComponent")
    assert (pool.inputs["cluster"], pool.inputs["zones"]) == (other, [GKE["zone"]])
    assert (model.inputs["image"], model.inputs["env"]) == (IMAGE, {"TOKEN": "hunter2"})
    assert "hunter2" not in str(deployed.of_type("accelerators:index:Plan"))


def test_a_mistake_in_the_file_is_refused_with_its_line(tmp_path):
    (tmp_path / "intent.yaml").write_text("workloads:\n  chat: {replcas: 2}\nrunpod: {}\n")
    with pytest.raises(testing.RefusedError, match=r"intent\.yaml:2: workloads\.chat\.replcas"):
        testing.run(lambda: Fleet.from_file("ml", tmp_path / "intent.yaml"))


@pytest.mark.engine
@pytest.mark.slow
def test_the_demo_goes_up_stays_put_moves_a_workload_between_targets_and_comes_down(stack, sandbox):
    for name in ("__main__.py", "accelerators.yaml"):
        shutil.copy(ROOT / name, stack.folder)
    shutil.copytree(ROOT / "examples/models", stack.folder / "examples/models")
    stack.up()
    assert all(stack.outputs().values())
    assert "GKE node pools for chat, embed, speech" in stack.outputs()["summary"]
    assert stack.changes() == []

    intent = yaml.safe_load(DEMO.read_text())
    intent["workloads"]["embed"] |= {"target": "runpod", "replicas": 1, "container": {"image": "embed:1"}}
    stack.write("accelerators.yaml", yaml.safe_dump(intent))
    sandbox.clear_requests()
    stack.up()
    writes = [each.operation for each in sandbox.requests() if each.request.method != "GET"]
    assert [each for each in writes if not each.startswith("Describe")] == [
        "createPod",
        "updatePod",
        "DeleteNodePool",
    ]
    assert stack.outputs()["runpod_pods"].keys() == {"embed", "notebook"}
    assert stack.changes() == []

    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.engine
@pytest.mark.slow
def test_no_target_trims_when_another_fails_to_grow(stack, sandbox):
    deployed = Deployed(stack, TWO_TARGETS)
    before = set(sandbox.existing())
    sandbox.clear_requests()
    sandbox.inject("CreateNodePool", STOCKOUT)
    deployed.edit(
        workloads={
            "chat": {"replicas": 1, "max_replicas": 1},
            "rank": {"target": "gke", "pin": {"machine": "g2-standard-8"}},
        }
    )
    stack.up(fails=True)
    assert before < set(sandbox.existing())
    writes = {each.operation for each in sandbox.requests() if each.request.method != "GET"}
    assert {each for each in writes if not each.startswith("Describe")} == {"CreateNodePool"}


def test_a_move_warns_when_the_fleets_budget_has_no_room_for_the_old_and_the_new(sandbox, tmp_path):
    stack = InProcessStack(tmp_path, sandbox)
    stack.program(f"from pulumi_accelerators import Fleet\nFleet.from_file('ml', r'{tmp_path / 'a.json'}')")
    prices = TWO_TARGETS["prices"] | {"g2-standard-8": 1}

    def up(machine, budget):
        edit = {"workloads": {"chat": {"pin": {"machine": machine}}}, "prices": prices}
        stack.write("a.json", json.dumps(patched(TWO_TARGETS, edit | {"max_hourly_cost": budget})))
        return stack.up()

    assert "max_hourly_cost" not in up("g2-standard-4", 10)
    # GKE alone would need $8 at most. SageMaker's $3 is what takes the sum past the budget.
    assert "is $10.00, and this update can cost $11.00 an hour" in up("g2-standard-8", 10)
    assert "max_hourly_cost" not in up("g2-standard-4", 11)
