"""Updates that fail more than once, and autoscaled pools that change in place, without the CLI."""

import pytest

from pulumi_accelerators.sandbox.gke import Gke
from tests.rollout.edits import SECTIONS, intent_of, workload
from tests.rollout.scenario import Scenario, Step
from tests.support.driver import Driver
from tests.support.engine import Update

pytestmark = pytest.mark.slow

CLUSTER = SECTIONS["gke"]["cluster"]


@pytest.fixture
def scenario(in_process_stack):
    return Scenario(in_process_stack, Update.interrupt)


@pytest.mark.parametrize("fault", ["no SageMaker endpoints", "new components crash"])
def test_a_create_that_failed_three_times_succeeds_once_the_outage_ends(scenario, fault):
    intent = intent_of(a=workload("a", "sagemaker", 1))
    for faults in ((fault,), (), ()):
        scenario.take(Step(intent, faults=faults))
    assert scenario.failures == 3
    scenario.take(Step(intent, recover=True))
    assert scenario.failures == 0


def test_a_pod_that_fell_back_stays_when_a_failed_edit_to_its_type_is_reverted(scenario):
    either = workload("a", "runpod", 1, accelerators=["rtx-4090", "l40s"])
    scenario.take(Step(intent_of(a=either), faults=("no pods of one type",)))
    edited = intent_of(a=either | {"gpu_memory": "30GB"}, b=workload("b", "gke", 1))
    scenario.take(Step(edited, faults=("GKE stock-out",)))
    scenario.take(Step(intent_of(a=either), faults=("no pods",)))
    assert (scenario.failures, scenario.met["a revert during an outage"]) == (0, 1)


def test_a_pool_that_is_carved_again_keeps_the_slots_that_the_autoscaler_has_added(scenario, sandbox):
    shared = workload("a", "gke", 3, max_replicas=24, isolation="none", pin={"machine": "g2-standard-8"})
    scenario.take(Step(intent_of(a=shared)))
    gke = Gke(sandbox)
    ((pool, body),) = gke.pools().items()
    clients = int(body["config"]["accelerators"][0]["gpuSharingConfig"]["maxSharedClientsPerGpu"])
    gke.resize(pool, 4)
    scenario.take(Step(intent_of(a=shared | {"gpu_memory": "20GB"})))
    assert (list(gke.pools()), gke.nodes(pool)) == ([pool], min(4 * clients, 24))


def test_a_pool_that_has_the_name_of_an_imported_original_is_not_taken_back(sandbox):
    gke, driver = Gke(sandbox), Driver("accelerators:gke:NodePool", sandbox)
    body = {"name": "gpu", "config": {"machineType": "e2-standard-2"}, "locations": ["us-central1-a"]}
    gke.create(CLUSTER, body | {"initialNodeCount": 1})
    inputs = driver.import_(f"{CLUSTER}/nodePools/gpu")
    driver.up(inputs | {"diskSizeGb": 200})
    gke.create(CLUSTER, body | {"initialNodeCount": 6})
    driver.up(inputs)
    assert (driver.id.endswith("/gpu"), gke.nodes("gpu")) == (False, 6)
