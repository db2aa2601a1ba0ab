from dataclasses import replace
from types import SimpleNamespace

import pytest

from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.planning.fallbacks import fallbacks
from tests.support.planning import Deployment, positions

SXM, PCIE = "NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe"


def machine(deployment):
    return deployment.pool("a").offer.shape.name


@pytest.fixture
def before_variants():
    """A pod on the H100 PCIe, as a release planned it that called it `h100`."""
    plan = Deployment("runpod").up({"a": {"accelerators": "h100"}})
    pools = {
        id: replace(pool, offer=replace(pool.offer, shape=replace(pool.offer.shape, gpu="h100")))
        for id, pool in plan.pools.items()
    }
    return Deployment("runpod", replace(plan, pools=pools))


@pytest.mark.parametrize(("name", "expected"), [("h100", PCIE), ("h100-pcie", PCIE), ("h100-sxm", SXM)])
def test_a_plan_takes_the_cheapest_variant_that_the_name_covers(name, expected):
    deployment = Deployment("runpod")
    deployment.up({"a": {"accelerators": name}})
    assert machine(deployment) == expected


def test_a_plan_with_the_older_name_stays_as_it_is(before_variants):
    plan = before_variants.plan
    assert before_variants.up({"a": {"accelerators": "h100"}}) == plan


def test_naming_the_variant_that_a_pod_has_does_not_move_it(before_variants):
    before = positions(before_variants.plan)
    assert positions(before_variants.up({"a": {"accelerators": "h100-pcie"}})) == before


def test_naming_the_other_variant_moves_it(before_variants):
    before_variants.up({"a": {"accelerators": "h100-sxm"}})
    assert machine(before_variants) == SXM


@pytest.mark.parametrize("key", ["h100", "h100-sxm", "nvidia-h100-80gb"])
def test_a_name_with_variants_is_one_quota_on_gke(key):
    plan = Deployment().up({"a": {"accelerators": "h100"}}, section={"quota": {key: 8}})
    assert {limit.gpu for limit in plan.limits} == {"h100"}


@pytest.mark.parametrize(("name", "is_replaced"), [(SXM, False), ("h100-sxm", True)])
def test_a_pod_that_fell_back_to_another_variant_is_replaced_only_under_the_exact_name(name, is_replaced):
    deployment = Deployment("runpod")
    plan = deployment.up({"a": {"accelerators": name}})
    planned = SimpleNamespace(plan=plan, workloads=deployment.request.workloads, args=RunPodArgs())
    found = fallbacks(planned, deployment.request.catalog, None)["a"]
    assert (machine(deployment), found.types, PCIE in found.unfit) == (SXM, (), is_replaced)
