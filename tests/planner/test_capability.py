"""Compute capability, and the GPUs that are taken only by name."""

import pytest

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError
from tests.support.planning import fresh

GPUS = Catalog().gpus


def choices(deployment):
    pool = deployment.pool("a")
    return [offer.shape.gpu for offer in (pool.offer, *(each.offer for each in pool.fallbacks))]


@pytest.mark.parametrize("target", ["gke", "sagemaker"])
def test_the_bounds_hold_for_fallbacks_too(target):
    workload = {"min_compute_capability": "sm_80", "max_compute_capability": 8.9}
    gpus = choices(fresh(target, {"a": workload}, section={"max_fallbacks": 10}))
    assert len(set(gpus)) > 2
    assert all(8 <= GPUS[gpu].compute_capability <= 8.9 for gpu in gpus)


def test_a_p4_or_v100_is_taken_only_when_it_is_named():
    cheap = {
        "prices": {"n1-standard-4+1xp4": 0.01, "n1-standard-4+1xv100": 0.02},
        "section": {"max_fallbacks": 10},
    }
    assert not {"p4", "v100"} & set(choices(fresh("gke", {"a": {}}, **cheap)))
    for named in ({"accelerators": ["v100", "l4"]}, {"pin": {"machine": "n1-standard-4+1xv100"}}):
        assert choices(fresh("gke", {"a": named}, **cheap))[0] == "v100"


def test_a_pool_that_runs_on_a_p4_stays_without_the_name():
    deployment = fresh("gke", {"a": {"accelerators": "p4"}})
    deployment.up({"a": {}})
    assert choices(deployment) == ["p4"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"accelerators": "t4", "min_compute_capability": 8}, "which gives compute capability 7.5"),
        ({"max_compute_capability": 7}, "only p4 or v100 meets it"),
        ({"min_compute_capability": 9, "max_compute_capability": 8}, "is below min_compute_capability"),
        ({"min_compute_capability": 80}, "Write it like 8.0"),
    ],
)
def test_bounds_that_nothing_meets_are_refused(fields, expected):
    with pytest.raises(IntentError, match=expected):
        fresh("gke", {"a": fields})


def test_a_pin_of_a_machine_that_takes_several_gpus_names_none_of_them():
    workloads = {"a": {"pin": {"machine": "n1-standard-8"}}}
    pool = fresh("gke", workloads, section={"max_fallbacks": 4}).pool("a")
    assert {each.offer.shape.gpu for each in (pool, *pool.fallbacks)} == {"t4"}
