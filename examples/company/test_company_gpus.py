"""These run the real planner and the real preview checks, under mocks."""

import pytest
from company_gpus import CompanyGpus

from pulumi_accelerators import testing

NODE_POOL = "accelerators:gke:NodePool"


def deploy(environment, overrides=None, previous=None):
    return testing.run(lambda: CompanyGpus("gpus", environment, overrides).team_costs, previous=previous)


@pytest.mark.parametrize("environment", ["dev", "prod"])
def test_every_workload_has_a_team_and_every_node_its_environment(environment):
    deployed = deploy(environment)
    assert deployed.result.keys() == {"risk", "search", "speech"}
    assert {pool.inputs["labels"]["environment"] for pool in deployed.of_type(NODE_POOL)} == {environment}
    assert deployed.warnings == []


def test_dev_costs_less_than_a_third_of_prod():
    assert sum(deploy("dev").result.values()) < sum(deploy("prod").result.values()) / 3


def test_a_team_cannot_scale_past_its_budget():
    with pytest.raises(testing.RefusedError, match=r"teams\.speech\.max_hourly_cost"):
        deploy("prod", {"workloads": {"transcribe": {"max_replicas": 80}}})


def test_one_more_replica_keeps_every_pool():
    before = deploy("prod")
    after = deploy("prod", {"workloads": {"embed": {"replicas": 7}}}, previous=before)
    assert [pool.name for pool in after.of_type(NODE_POOL)] == [
        pool.name for pool in before.of_type(NODE_POOL)
    ]


def test_an_unknown_environment_is_refused():
    with pytest.raises(testing.RefusedError, match="staging has no file"):
        deploy("staging")
