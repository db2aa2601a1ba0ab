"""Components whose names and workloads join to the same text."""

import json

import pulumi
import pytest

from pulumi_accelerators import Fleet, RunPodPods, SageMakerEndpoints, testing
from pulumi_accelerators.sandbox.runpod import NO_CAPACITY, RunPod

WORKLOAD = {"container": {"image": "serve:1"}}
POD = "accelerators:runpod:Pod"


def pod_names(*components):
    def program():
        for name, workloads in components:
            RunPodPods(name, workloads={key: WORKLOAD | {"replicas": n} for key, n in workloads.items()})

    return [pod.name for pod in testing.run(program).of_type(POD)]


def test_names_that_clash_are_told_apart_and_the_others_stay_as_they_are():
    names = pod_names(("a", {"b-c-d": 2}), ("a-b", {"c-d": 1, "e": 1}), ("a-b-c", {"d": 1}))
    assert len(set(names)) == 5
    assert {"a-b-c-d-0", "a-b-c-d-1", "a-b-e-0"} < set(names)


def test_a_workload_without_pods_takes_no_name():
    assert pod_names(("ml", {"eu-chat": 0}), ("ml-eu", {"chat": 1})) == ["ml-eu-chat-0"]


def test_components_under_parents_of_different_types_do_not_clash():
    def program():
        RunPodPods("ml", workloads={"eu-chat": WORKLOAD})
        team = pulumi.ComponentResource("acme:index:Team", "team")
        RunPodPods("ml-eu", pulumi.ResourceOptions(parent=team), workloads={"chat": WORKLOAD})

    assert [pod.name for pod in testing.run(program).of_type(POD)] == ["ml-eu-chat-0"] * 2


def test_the_pods_of_two_fleets_are_told_apart_and_roll_apart(tmp_path):
    def program():
        for name, workload in (("ml", "eu-runpod-chat"), ("ml-runpod-eu", "chat")):
            intent = {"workloads": {workload: WORKLOAD}, "runpod": {}}
            (file := tmp_path / f"{name}.yaml").write_text(json.dumps(intent))
            Fleet.from_file(name, file)

    pods = testing.run(program).of_type(POD)
    assert len({pod.name for pod in pods}) == 2
    assert [f"{pod.inputs['replicaSet']}-0" for pod in pods] == [pod.name for pod in pods]


def test_inference_components_are_told_apart():
    def program():
        role = "arn:aws:iam::123456789012:role/serving"
        workload = {"container": {"image": "123456789012.dkr.ecr.us-east-1.amazonaws.com/serve:1"}}
        for name, key in (("ml", "eu-chat"), ("ml-eu", "chat")):
            SageMakerEndpoints(name, region="us-east-1", role_arn=role, workloads={key: workload})

    children = [(each.type, each.name) for each in testing.run(program).resources]
    assert len(set(children)) == len(children)


def write(stack, *components):
    """Each component is its name, its workload, and perhaps its earlier name. The workload is the image."""
    stack.program(f"""
        from pulumi_accelerators import RunPodPods

        for name, workload, *earlier in {components!r}:
            options = pulumi.ResourceOptions(aliases=[pulumi.Alias(name=each) for each in earlier])
            RunPodPods(name, options, workloads={{workload: {{"container": {{"image": workload}}}}}})
    """)


def live(sandbox):
    return sorted((pod["image"], id, pod["resets"]) for id, pod in RunPod(sandbox).pods().items())


@pytest.mark.engine
@pytest.mark.parametrize("order", [1, pytest.param(-1, marks=pytest.mark.slow)])
def test_a_deployed_pod_keeps_its_urn_when_a_clash_is_added_before_it(stack, sandbox, order):
    newcomer, deployed = [("ml", "eu-chat"), ("ml-eu", "chat")][::order]
    write(stack, deployed)
    stack.up()
    (original,) = live(sandbox)

    write(stack, newcomer, deployed)
    sandbox.inject("createPod", NO_CAPACITY, times=None)
    stack.up(fails=True)
    sandbox.release()
    stack.up()
    both = live(sandbox)
    assert original in both
    assert [image for image, _, _ in both] == ["chat", "eu-chat"]
    urns = {pod["id"]: pod["urn"] for pod in stack.resources(":Pod")}
    assert urns[original[1]].endswith("::ml-eu-chat-0")

    write(stack, deployed, newcomer)
    assert stack.changes() == []
    write(stack, ("re-named", newcomer[1], newcomer[0]))
    stack.up()
    assert live(sandbox) == [each for each in both if each != original]


@pytest.mark.engine
def test_components_that_the_plugin_constructs_for_another_language_are_told_apart(stack, sandbox):
    stack.program("""
        for name, workload in (("ml", "eu-chat"), ("ml-eu", "chat")):
            inputs = {"workloads": {workload: {"container": {"image": workload}}}}
            pulumi.ComponentResource("accelerators:runpod:RunPodPods", name, inputs, remote=True)
    """)
    stack.up()
    assert ([image for image, _, _ in live(sandbox)], stack.changes()) == (["chat", "eu-chat"], [])
