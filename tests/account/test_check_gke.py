import functools

import pytest

from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.sandbox import ANY, Failure
from tests.account.runs import Run, pool

A100 = "NVIDIA_A100_GPUS"
t4 = functools.partial(pool, machine="n1-standard-8", gpu="nvidia-tesla-t4", gpus=1)
l4 = functools.partial(pool, machine="g2-standard-8", gpu="nvidia-l4", gpus=1)
h100 = functools.partial(pool, machine="a3-highgpu-8g", gpu="nvidia-h100-80gb", gpus=8)


@pytest.fixture
def run(sandbox):
    return Run(sandbox)


def asked(sandbox):
    return [each.operation for each in sandbox.requests() if each.operation != "GetCluster"]


def said(run):
    [warning] = run.warnings
    return warning


@pytest.mark.parametrize(
    "inputs",
    [
        pool(),
        t4(spot=True),
        h100(reservation="projects/host/reservations/block/reservationBlocks/b1"),
        pool(machine="c4-standard-8", gpu=None, zones=["us-central1-ai1a", "us-central1-f"]),
        t4(machine="n1-custom-8-30720"),
    ],
)
def test_the_sandboxs_own_account_has_room_for_anything(run, sandbox, inputs):
    assert (run.check("a", inputs), run.warnings) == ("", [])
    assert asked(sandbox)


@pytest.mark.parametrize(("lacking", "inputs"), [("a2-highgpu-2g", pool), ("nvidia-tesla-t4", t4)])
def test_hardware_that_a_zone_lacks_is_refused_with_the_zones_that_have_it(run, google, lacking, inputs):
    google.set_zones(lacking, ["us-central1-b", "us-central1-f", "us-east4-a"])
    error = run.check("a", inputs(zones=["us-central1-a", "us-central1-b"]))
    assert error.endswith(f"{lacking} in us-central1-a. It is in us-central1-b, us-central1-f")


def test_only_an_added_zone_is_checked_on_a_running_pool(run, google):
    google.set_zones("a2-highgpu-2g", ["us-east4-a"])
    assert run.check("a", pool(3), old=pool(2)) == ""
    error = run.check("b", pool(zones=["us-central1-a", "us-central1-b"]), old=pool())
    assert error.endswith("in us-central1-b. It is in us-east4")


def test_a_zone_that_does_not_answer_is_no_reason_to_refuse(run, google):
    google.set_unreachable("us-central1-a")
    assert (run.check("a", pool()), "does not say what us-central1-a has" in said(run)) == ("", True)


@pytest.mark.parametrize(
    ("metric", "inputs", "name"),
    [
        (A100, pool(4), A100),
        ("PREEMPTIBLE_NVIDIA_A100_GPUS", pool(4, spot=True), "PREEMPTIBLE_NVIDIA_A100_GPUS"),
        ("NVIDIA_L4_GPUS", l4(8), "NVIDIA_L4_GPUS"),
        ("NVIDIA_H100", h100(1), "GPUS_PER_GPU_FAMILY (gpu_family NVIDIA_H100)"),
        ("GPUS_ALL_REGIONS", pool(4), "GPUS_ALL_REGIONS"),
    ],
)
def test_a_guarantee_above_the_limit_is_refused_by_the_quotas_name(sandbox, google, metric, inputs, name):
    google.set_quota(metric, 8)
    assert ((run := Run(sandbox)).check("a", inputs), run.warnings) == ("", [])
    google.set_quota(metric, 7)
    error = Run(sandbox).check("a", inputs)
    assert (name in error, error.endswith("Raise it to at least 8")) == (True, True)


def test_too_little_left_at_todays_usage_is_a_warning(run, google):
    google.set_quota(A100, 8, usage=6)
    assert (run.check("a", pool(3), old=pool(2)), run.warnings) == ("", [])
    assert run.check("b", pool(1)) == ""
    assert "with 6 in use, and this resource, with 1 more that grow, adds 4" in said(run)
    assert said(run).endswith("at least 10")


def test_a_ceiling_above_the_quota_is_a_warning(run, google):
    google.set_quota(A100, 8)
    assert run.check("a", pool(1, maxNodeCount=5)) == ""
    assert said(run).endswith("may scale to 10. Scaling will stop short. Raise it to at least 10")


def test_the_pools_of_a_run_add_up_and_each_fact_is_read_once(run, sandbox, google):
    google.set_quota(A100, 8)
    errors = [run.check(name, pool(2)) for name in "aabc"]
    assert (errors[:3], errors[3].endswith("needs 12. Raise it to at least 12")) == ([""] * 3, True)
    assert sorted(asked(sandbox)) == ["GetProject", "GetRegion", "ListMachineTypes"]


@pytest.mark.parametrize("edit", [{"diskSizeGb": 500}, {"machineType": "a3-edgegpu-8g"}])
def test_a_replacement_needs_room_for_old_and_new(run, google, edit):
    """Cloud Quotas reports no usage, so only the old inputs can tell."""
    google.set_quota("NVIDIA_H100", 24)
    assert run.check("a", h100(2) | edit, old=h100(2)) == run.check("a", h100(2) | edit) == ""
    assert said(run).endswith("at least 32")


def test_a_pool_that_does_not_grow_sends_no_request_and_is_never_blocked(run, sandbox, google):
    google.set_quota(A100, 0)
    google.set_zones("a2-highgpu-2g", [])
    for new in (pool(4), pool(3), pool(4, labels={"team": "ml"})):
        assert run.check("a", new, old=pool(4)) == ""
    assert Run(sandbox, offline=True).check("a", pool(4)) == ""
    assert (asked(sandbox), run.warnings) == ([], [])


def test_spot_with_no_preemptible_quota_draws_on_the_standard_one(run, google):
    google.set_quota("PREEMPTIBLE_NVIDIA_A100_GPUS", 0)
    google.set_quota(A100, 4)
    assert (run.check("a", pool(2, spot=True)), run.warnings) == ("", [])
    assert (run.check("b", pool(1, spot=True)), f" {A100} " in said(run)) == ("", True)


def test_fallbacks_turn_zone_and_quota_into_warnings_and_do_not_count_against_others(run, google):
    google.set_quota(A100, 2)
    google.set_zones("a2-highgpu-2g", [])
    fallback = {"machineType": "g2-standard-8", "acceleratorType": "nvidia-l4", "nodeCount": 4}
    assert (run.check("a", pool(2, fallbacks=[fallback])), len(run.warnings)) == ("", 2)
    assert run.check("b", pool(1, machine="a2-highgpu-1g", gpus=1)) == ""


def test_a_pool_with_an_unknown_input_may_be_running_so_it_is_only_warned(run, sandbox, google):
    google.set_quota(A100, 2)
    assert (run.check("a", pool(cluster=UNKNOWN)), asked(sandbox)) == ("", [])
    assert (run.check("a", pool(serviceAccount=UNKNOWN)), A100 in said(run)) == ("", True)


@pytest.mark.parametrize(
    ("held", "error"),
    [
        ({"machine": "a2-highgpu-4g"}, "holds a2-highgpu-4g, and not a2-highgpu-2g"),
        ({"zone": "us-central1-b"}, "is in us-central1-b, and not in us-central1-a"),
        ({"count": 1}, "allows 1 machine, and this resource needs 2"),
    ],
)
def test_a_reservation_that_cannot_hold_the_pool_is_refused(run, google, held, error):
    google.add_reservation("block", **{"machine": "a2-highgpu-2g", "count": 2, **held})
    assert f"the reservation block {error}" in run.check("a", pool(reservation="block"))


def test_a_reservation_of_n1_must_have_the_pools_gpus(run, google):
    google.add_reservation("block", "n1-standard-8", 2)
    assert "with no GPUs, and not with 1 nvidia-tesla-t4" in run.check("a", t4(reservation="block"))


@pytest.mark.parametrize(
    ("held", "warning"),
    [
        ({"name": "other"}, "was not found in project host"),
        ({"in_use": 1}, "with 1 in use"),
        ({"status": "CREATING"}, "has the status CREATING"),
        ({"specificReservationRequired": False}, "is open to any matching machine"),
    ],
)
def test_a_reservation_that_may_yet_do_is_a_warning_and_needs_no_quota(run, google, held, warning):
    google.set_quota(A100, 0)
    google.add_reservation(**{"name": "block", "machine": "a2-highgpu-2g", "count": 2, **held})
    assert run.check("a", pool(reservation="projects/host/reservations/block")) == ""
    assert warning in said(run)


def test_missing_permissions_are_one_warning_and_the_rest_is_still_checked(run, sandbox, google):
    google.deny("compute.machineTypes.list", "compute.projects.get")
    google.set_quota(A100, 4)
    assert [bool(run.check(name, pool())) for name in "ab"] == [False, True]
    assert ("compute.machineTypes.list" in said(run), "compute.projects.get" in said(run)) == (True, True)
    assert len(asked(sandbox)) == 3


def test_l4_is_not_refused_on_one_of_its_two_quotas(run, google):
    google.deny("cloudquotas.quotas.get")
    google.set_quota("NVIDIA_L4_GPUS", 1)
    assert run.check("a", l4(2)) == ""
    assert ["NVIDIA_L4_GPUS" in run.warnings[0], "cloudquotas.quotas.get" in run.warnings[1]] == [True, True]


def test_a_cloud_that_does_not_answer_is_asked_twice_in_a_run(run, sandbox):
    sandbox.inject(ANY, Failure.DROP_BEFORE, times=None, match="/compute/")
    assert [run.check(name, pool()) for name in "abc"] == [""] * 3
    assert ("not fully checked" in said(run), len(asked(sandbox))) == (True, 2)


def test_without_credentials_it_warns_once_and_goes_on():
    run = Run(None)
    assert [run.check(name, pool()) for name in "abc"] == [""] * 3
    [warning] = [text for text in run.warnings if "new capacity" in text]
    assert warning.count("gcloud auth application-default login") == 1


def test_a_guarantee_that_shrinks_is_not_refused_by_a_lower_quota(run, google):
    google.set_quota(A100, 4)
    assert run.check("a", pool(3, maxNodeCount=5), pool(4)) == ""
    assert "allows 4 GPUs" in said(run)


def test_an_added_zone_needs_quota_for_its_first_nodes(run, google):
    google.set_quota(A100, 4)
    wider = pool(2, zones=["us-central1-a", "us-central1-b"], anyZone=True)
    assert run.check("a", wider, pool(2)) == ""
    assert said(run).endswith("Raise it to at least 8")


def test_two_spellings_of_a_reservation_draw_on_the_same_machines(run, google):
    google.add_reservation("block", "a2-highgpu-2g", 3)
    assert run.check("a", pool(reservation="block")) == ""
    assert "allows 3 machines" in run.check("b", pool(reservation="projects/acme/reservations/block"))


def test_odd_reservations_of_others_stop_nothing(run, google):
    google.add_reservation("block", "a2-highgpu-2g", 2, newerField={"a": 1})
    google.add_reservation("block", "", 0, zone="us-central1-b", specificReservation={"count": "many"})
    google.add_reservation("block", "", 0, zone="us-central1-c", specificReservation={}, status="NEWER")
    assert (run.check("a", pool(reservation="block")), run.warnings) == ("", [])
