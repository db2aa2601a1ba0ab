"""The checks of the stateful test can fail. Each test here does by hand what a faulty rollout would."""

import httpx
import pytest

from pulumi_accelerators.sandbox.gke import STOCKOUT, Gke
from pulumi_accelerators.sandbox.runpod import START_FAILS
from tests.rollout.edits import SECTIONS, intent_of, workload
from tests.rollout.leftovers import leftovers
from tests.rollout.scenario import Scenario, Step
from tests.support.engine import Update

pytestmark = pytest.mark.slow

CLUSTER = SECTIONS["gke"]["cluster"]
SHARED = {"isolation": "none", "pin": {"machine": "g2-standard-4", "sharing": "time-sharing", "clients": 2}}


@pytest.fixture
def deploy(in_process_stack):
    """Deploys workloads and gives the outputs. The observer then sees the start of an update with `then`."""

    def deploy(then=None, **workloads):
        Scenario(in_process_stack, Update.interrupt).take(Step(intent_of(**workloads)))
        in_process_stack.sandbox.observer.begin(workloads | (then or {}))
        return in_process_stack.outputs()["fleet"]

    return deploy


@pytest.fixture
def cloud(sandbox):
    headers = {"Authorization": "Bearer dummy", "User-Agent": "tests"}
    with httpx.Client(base_url=sandbox.url, headers=headers, trust_env=False) as client:
        yield client


def finish(cloud, started):
    started.raise_for_status()
    for _ in range(3):
        cloud.get(f"/v1/{CLUSTER}/nodePools")


def create_pool(cloud, name, machine):
    pool = {"name": name, "locations": ["us-central1-a"], "initialNodeCount": 1}
    body = {"nodePool": pool | {"config": {"machineType": machine}}}
    return cloud.post(f"/v1/{CLUSTER}/nodePools", json=body).raise_for_status()


def reset(cloud, id):
    image = workload("a", "runpod", 1)["container"]["image"]
    cloud.patch(f"/v2/pods/{id}", json={"image": image}).raise_for_status()


def test_a_slot_of_a_shared_pool_serves_only_one_workload(deploy, sandbox, cloud):
    deploy(a=workload("a", "gke", 2, **SHARED), b=workload("b", "gke", 2, **SHARED))
    (pool,) = Gke(sandbox).pools()
    cloud.post(f"/v1/{pool}:setSize", json={"nodeCount": 1})
    assert "a and b: 2 of 4 slots are ready" in sandbox.violations[0]


def test_a_workload_that_is_scaled_down_keeps_only_its_new_replicas(deploy, sandbox, cloud):
    deploy(a=workload("a", "gke", 4, **SHARED), then={"a": workload("a", "gke", 2, **SHARED)})
    (pool,) = Gke(sandbox).pools()
    finish(cloud, cloud.post(f"/v1/{pool}:setSize", json={"nodeCount": 1}))
    assert (sandbox.violations, sandbox.observer.intact) == ([], False)
    cloud.post(f"/v1/{pool}:setSize", json={"nodeCount": 0})
    assert "a: 0 of 2 slots are ready" in sandbox.violations[0]


def test_a_pool_that_is_carved_anew_loses_a_workload_that_is_on_its_way_elsewhere(deploy, sandbox, cloud):
    deploy(a=workload("a", "gke", 1, **SHARED), then={"a": workload("a", "runpod", 1)})
    (pool,) = Gke(sandbox).pools()
    whole = {"acceleratorType": "nvidia-l4", "acceleratorCount": 1}
    finish(cloud, cloud.put(f"/v1/{pool}", json={"accelerators": [whole]}))
    assert "a: 0 of 1 slots are ready" in sandbox.violations[0]


@pytest.mark.parametrize("successor", ["ready", "being created", "out of stock", "too small"])
def test_a_pool_may_go_only_once_its_successor_is_ready_and_fits(deploy, sandbox, cloud, successor):
    deploy(a=workload("a", "gke", 1), then={"a": workload("a", "gke", 1, "30GB")})
    (old,) = Gke(sandbox).pools()
    if successor == "out of stock":
        sandbox.inject("CreateNodePool", STOCKOUT)
    if successor == "being created":
        sandbox.hold("CreateNodePool")
    finish(cloud, create_pool(cloud, "new", "g2-standard-4" if successor == "too small" else "a2-highgpu-1g"))
    assert sandbox.violations == []
    cloud.delete(f"/v1/{old}").raise_for_status()
    assert ["a: 0 of 1 slots" in each for each in sandbox.violations] == (
        [] if successor == "ready" else [True]
    )


def test_copies_are_lost_as_soon_as_sagemaker_accepts_a_lower_count(deploy, sandbox, cloud):
    name = deploy(a=workload("a", "sagemaker", 2))["sagemaker"]["endpoints"]["a"]["InferenceComponentName"]
    headers = {
        "X-Amz-Target": "SageMaker.UpdateInferenceComponentRuntimeConfig",
        "Authorization": "AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/sagemaker/aws4_request",
    }
    body = {"InferenceComponentName": name, "DesiredRuntimeConfig": {"CopyCount": 1}}
    cloud.post("/", json=body, headers=headers).raise_for_status()
    assert "a: 1 of 2 slots are ready" in sandbox.violations[0]


@pytest.mark.parametrize(("replicas", "at_once"), [(3, 1), (8, 2)])
def test_only_a_quarter_of_the_pods_may_be_reset_at_once(deploy, sandbox, cloud, replicas, at_once):
    ids = deploy(a=workload("a", "runpod", replicas))["runpod"]["pod_ids"]["a"]
    for id in ids[:at_once]:
        reset(cloud, id)
    assert sandbox.violations == []
    reset(cloud, ids[at_once])
    assert len(sandbox.violations) == 1


def test_a_pod_that_a_fault_destroys_is_excused_and_one_that_is_deleted_is_not(deploy, sandbox, cloud):
    broken, healthy = deploy(a=workload("a", "runpod", 2))["runpod"]["pod_ids"]["a"]
    sandbox.inject("updatePod", START_FAILS)
    reset(cloud, broken)
    assert [cloud.get(f"/v2/pods/{broken}").json()["status"] for _ in range(3)][-1] == "ERROR"
    cloud.delete(f"/v2/pods/{broken}").raise_for_status()
    assert sandbox.violations == []
    cloud.delete(f"/v2/pods/{healthy}").raise_for_status()
    assert "a: 1 of 2 slots are ready" in sandbox.violations[0]


def test_what_a_smaller_intent_does_not_need_is_left_over(deploy, sandbox, cloud):
    targets = {"a": "gke", "b": "sagemaker", "c": "runpod"}
    two, one = ({name: workload(name, on, count, "20GB") for name, on in targets.items()} for count in (2, 1))
    outputs = deploy(**two)
    assert leftovers(sandbox, intent_of(**two), outputs) == []
    create_pool(cloud, "stray", "g2-standard-4")
    found = leftovers(sandbox, intent_of(**one), outputs)
    expected = [
        "has 2 nodes",
        "no workload uses the node pool stray",
        "has 2 copies",
        "no replica uses the pod",
    ]
    assert all(words in sentence for words, sentence in zip(expected, found, strict=True))
