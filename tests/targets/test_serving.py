"""What components give sized workloads: their server's settings, their autoscaling and their shares."""

import pulumi
import pytest

from pulumi_accelerators import GkeNodePools, RunPodPods, SageMakerEndpoints, testing
from tests.support.previews import GKE, IMAGE, SAGEMAKER
from tests.support.programs import ROOT

CHAT = {"model": str(ROOT / "examples/models/qwen2.5-7b-instruct"), "load": 4, "accelerators": "l40s"}
LMI = "763104351884.dkr.ecr.us-east-1.amazonaws.com/djl-inference:0.36.0-lmi20.0.0-cu128"


def inference_component(workload, **arguments):
    def program():
        SageMakerEndpoints("ml", **SAGEMAKER, **arguments, workloads={"chat": workload()})

    [found] = testing.run(program).of_type("accelerators:sagemaker:InferenceComponent")
    return found.inputs


def test_a_flag_that_is_an_output_is_not_taken_for_the_model():
    def program():
        container = {"image": "a:1", "command": [pulumi.Output.concat("--api-key=", "k")]}
        return RunPodPods("ml", workloads={"chat": CHAT | {"container": container}}).allocations

    [allocation] = testing.run(program).result["chat"]
    assert (allocation["arguments"][0], allocation["arguments"][-1]) == (
        "Qwen/Qwen2.5-7B-Instruct",
        "--api-key=k",
    )


def test_an_lmi_image_that_is_an_output_gets_lmis_variables():
    found = inference_component(lambda: CHAT | {"container": {"image": pulumi.Output.from_input(LMI)}})
    assert found["env"]["HF_MODEL_ID"] == "Qwen/Qwen2.5-7B-Instruct"


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        ({}, range(30, 257)),
        ({"target_concurrency": 5}, [5]),
        ({"per_workload": {"chat": {"target_concurrency": 7}}}, [7]),
    ],
)
def test_autoscaling_aims_at_the_planned_load_unless_a_target_is_stated(arguments, allowed):
    found = inference_component(lambda: CHAT | {"max_load": 40, "container": {"image": IMAGE}}, **arguments)
    assert found["targetConcurrency"] in allowed


def test_a_part_that_is_left_with_no_replica_gets_no_traffic():
    def program(replicas):
        workloads = {"a": {"replicas": replicas, "accelerators": ["l4", "t4"], "split": True}}
        return GkeNodePools("ml", **GKE, quota={"t4": 4, "l4": 20}, workloads=workloads).allocations

    first = testing.run(lambda: program(10))
    second = testing.run(lambda: program(1), previous=first)
    assert [[each["share"] for each in run.result["a"]] for run in (first, second)] == [[0.6, 0.4], [1, 0]]
