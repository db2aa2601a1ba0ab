"""A pod gets a host that its image runs on, and a size that has its disk."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox.runpod import NO_CAPACITY, RunPod
from tests.support.driver import Driver
from tests.support.runpod import request_violations

pytestmark = pytest.mark.slow

GPU = {"gpuType": "NVIDIA L4", "image": "serve:2-cu130"}
CPU = {"computeType": "cpu", "cpuFlavor": "cpu3c", "image": "prep:1"}
AMD = "AMD Instinct MI300X OAM"


@pytest.fixture
def pod(sandbox):
    return Driver("accelerators:runpod:Pod", sandbox)


def sent(sandbox):
    return [logged.body for logged in sandbox.requests("createPod")]


def deployed_earlier(pod, sandbox, inputs, edit, **live):
    """A pod with inputs that a new one would not be created with as they are."""
    pod.up(inputs)
    pod.inputs, pod.state = pod.inputs | edit, pod.state | edit
    RunPod(sandbox).edit(pod.id, **live)
    return inputs | edit


@pytest.mark.parametrize(
    ("stated", "asked"),
    [
        ({}, {"minCudaVersion": "13.0"}),
        ({"image": "runpod/pytorch:1.0.2-cu1281-torch280"}, {"minCudaVersion": "12.8"}),
        ({"minCudaVersion": "12.4"}, {"minCudaVersion": "13.0"}),
        ({"minCudaVersion": "13.1"}, {"minCudaVersion": "13.1"}),
        ({"allowedCudaVersions": ["12.8", "13.0"]}, {"allowedCudaVersions": ["13.0"]}),
        ({"image": "serve:latest"}, {}),
        ({"gpuType": AMD, "image": "serve:cu121-rocm"}, {}),
    ],
)
def test_a_create_asks_for_the_cuda_that_the_tag_names(pod, sandbox, stated, asked):
    pod.up(GPU | stated)
    (body,) = sent(sandbox)
    assert {key: value for key, value in body["gpu"].items() if "Cuda" in key} == asked
    assert (request_violations("POST", "/v2/pods", body), pod.warnings) == ([], [])
    pod.refresh()
    assert pod.diff(GPU | stated) == {}


def test_a_fallback_asks_for_it_too_and_the_error_says_so(pod, sandbox):
    sandbox.inject("createPod", NO_CAPACITY, times=None)
    with pytest.raises(FailedError, match=r"whose tag names CUDA 13\.0"):
        pod.up(GPU | {"fallbackTypes": ["NVIDIA L40S"]})
    assert [body["gpu"]["minCudaVersion"] for body in sent(sandbox)] == ["13.0"] * 2


def test_a_list_of_older_versions_overrules_the_tag_with_a_warning(pod):
    older = GPU | {"allowedCudaVersions": ["12.8"]}
    pod.up(older | {"image": "serve:1"})
    assert pod.diff(older) == {"image": False}
    assert "will probably not start. Allow 13.0" in pod.warnings[0]


@pytest.mark.parametrize(("image", "action"), [("serve:2-cu128", "update"), ("serve:2-cu130", "replace")])
def test_an_image_that_the_host_is_too_old_for_gets_a_new_pod(pod, sandbox, image, action):
    pod.up(GPU | {"image": "serve:1"})
    assert (pod.up(GPU | {"image": image}), RunPod(sandbox).serving()) == (action, [pod.id])
    assert any("host has 12.8" in text for text in pod.warnings) == (action == "replace")


def test_a_pod_that_runs_on_an_older_host_stays_there(pod, sandbox):
    edit = {"image": "serve:2-cu129"}
    inputs = deployed_earlier(pod, sandbox, GPU | {"image": "serve:1"}, edit, **edit)
    pod.refresh()
    assert (pod.up(inputs), pod.diff(GPU | {"image": "serve:3-cu129"})) == ("same", {"image": False})


@pytest.mark.parametrize(
    ("flavor", "vcpus", "most"), [("cpu3c", 2, 20), ("cpu3g", 8, 80), ("cpu5c", 2, 30), ("cpu5c", 8, 120)]
)
def test_a_disk_over_the_sizes_limit_is_refused_at_preview(pod, flavor, vcpus, most):
    inputs = CPU | {"cpuFlavor": flavor, "vcpus": vcpus, "diskGb": most}
    refusal = f"disk_gb: is {most + 1}, and RunPod allows at most {most} .* takes {vcpus * 2} vCPUs"
    for _ in ("new", "deployed"):
        with pytest.raises(FailedError, match=refusal):
            pod.check(inputs | {"diskGb": most + 1})
        pod.up(inputs)


def test_a_flavour_with_no_known_limit_gets_a_warning(pod):
    pod.check(CPU | {"cpuFlavor": "cpu5m", "diskGb": 21})
    assert "the limit of cpu5m is not known" in pod.warnings[0]


def test_types_without_room_for_the_disk_are_not_tried(pod, sandbox):
    pod.up(CPU | {"diskGb": 30, "fallbackTypes": ["cpu3g", "cpu5c"]})
    assert [body["cpu"]["id"] for body in sent(sandbox)] == ["cpu5c"]
    assert "only fallback types are tried" in pod.warnings[0]


def test_a_pod_that_fell_back_is_replaced_when_its_type_lacks_the_new_disk(pod, sandbox):
    inputs = CPU | {"cpuFlavor": "cpu5c", "fallbackTypes": ["cpu3c"]}
    sandbox.inject("createPod", NO_CAPACITY)
    pod.up(inputs)
    assert (pod.up(inputs | {"diskGb": 30}), pod.values["obtainedType"]) == ("replace", "cpu5c")


def test_a_deployed_pod_over_the_limit_is_not_blocked(pod, sandbox):
    inputs = deployed_earlier(pod, sandbox, CPU, {"diskGb": 100}, disk=100)
    assert [pod.up(inputs), pod.up(inputs | {"image": "prep:2"})] == ["same", "update"]
