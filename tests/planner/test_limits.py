"""Quota and reservations on a plan that is edited."""

import pytest

from benchmarks.fleets import limited_fleet
from benchmarks.limits import reservations
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from pulumi_accelerators.planner.planner import quota_cost
from tests.support.planning import fresh

H100 = {"accelerators": "h100", "gpus": 1}
L4 = {"accelerators": "l4", "gpus": 1}
BLOCK = {"reservations": {"block": {"machine": "a3-highgpu-8g", "count": 2}}}
ARN = "arn:aws:sagemaker:us-east-1:123456789012:training-plan/ours"


def refusal(target, workloads, deployment=None, **stated):
    with pytest.raises(IntentError) as raised:
        deployment.up(workloads, **stated) if deployment else fresh(target, workloads, **stated)
    return str(raised.value)


def warned(deployment, words):
    return any(words in warning for warning in deployment.warnings)


@pytest.mark.parametrize("how", [{"capacity": "reserved"}, {"reservation": "block"}])
def test_a_reservation_is_never_overfilled(how):
    assert fresh("gke", {"a": H100 | how | {"replicas": 16}}, section=BLOCK).pool("a").count == 2
    said = refusal("gke", {"a": H100 | how | {"replicas": 16, "max_replicas": 40}}, section=BLOCK)
    assert "reservations.block: allows 2 reserved machines, and the plan needs 5" in said


def test_a_reservation_is_filled_although_other_hardware_is_cheaper():
    deployment = fresh(
        "gke", {"a": {"gpus": 1, "replicas": 20, "capacity": ["reserved", "on-demand"]}}, section=BLOCK
    )
    assert deployment.spread("a") == [("reserved", 16, 16), ("on-demand", 4, 4)]
    assert deployment.saving() is None


def test_a_workload_that_outgrows_its_reservation_overflows_and_nothing_moves():
    chat = H100 | {"capacity": ["reserved", "on-demand"]}
    deployment = fresh("gke", {"a": chat | {"replicas": 10}}, section=BLOCK)
    first = deployment.pool_id("a")
    grown = deployment.up({"a": chat | {"replicas": 20, "max_replicas": 30}}, section=BLOCK)
    assert deployment.pool_id("a") == first
    assert deployment.spread("a") == [("reserved", 16, 16), ("on-demand", 4, 14)]

    deployment.up({"a": chat | {"replicas": 10}}, section=BLOCK)
    assert deployment.spread("a") == [("reserved", 10, 10), ("on-demand", 0, 0)]
    assert (
        deployment.up({"a": chat | {"replicas": 20, "max_replicas": 30}}, section=BLOCK).pools == grown.pools
    )


def test_a_larger_reservation_moves_nothing_until_replan():
    workloads = {"a": H100 | {"replicas": 24, "capacity": ["reserved", "on-demand"]}}
    deployment = fresh("gke", workloads, section=BLOCK)
    larger = {"reservations": {"block": {"machine": "a3-highgpu-8g", "count": 3}}}
    deployment.up(workloads, section=larger)
    assert deployment.spread("a") == [("reserved", 16, 16), ("on-demand", 8, 8)]
    assert deployment.saving() == pytest.approx(88.49, abs=0.01)
    deployment.up(workloads, section=larger, replan="now")
    assert deployment.spread("a") == [("reserved", 24, 24)]


def test_reverting_an_edit_restores_the_whole_chain():
    chat = H100 | {"replicas": 24, "capacity": ["reserved", "on-demand"]}
    deployment = fresh("gke", {"a": chat}, section=BLOCK)
    before = deployment.plan
    deployment.up({"a": chat | {"accelerators": "l4"}}, section=BLOCK)
    assert deployment.plan.pools.keys().isdisjoint(before.pools)
    after = deployment.up({"a": chat}, section=BLOCK)
    assert (after.pools, after.placements) == (before.pools, before.placements)


def test_no_newcomer_joins_a_chain_whose_replicas_could_take_its_slots():
    chat = H100 | {"replicas": 17, "capacity": ["reserved", "on-demand"]}
    deployment = fresh("gke", {"a": chat}, section=BLOCK)
    plan = deployment.up({"a": chat, "b": H100}, section=BLOCK)
    assert deployment.pool_id("b") not in plan.placements["a"].pools


def test_one_workload_spreads_over_several_reservations():
    section = {"reservations": {name: {"machine": "a3-highgpu-8g", "count": 1} for name in ("one", "two")}}
    plan = fresh("gke", {"a": H100 | {"replicas": 12, "capacity": "reserved"}}, section=section).plan
    assert sorted((pool.offer.terms.reservation, pool.count) for pool in plan.pools.values()) == [
        ("one", 1),
        ("two", 1),
    ]


def test_putting_another_capacity_type_first_moves_the_workload_there():
    deployment = fresh("gke", {"a": L4}, section={})
    first = deployment.pool_id("a")
    deployment.up({"a": L4 | {"capacity": ["on-demand", "spot"]}}, section={})
    assert deployment.pool_id("a") == first
    deployment.up({"a": L4 | {"capacity": ["spot", "on-demand"]}}, section={})
    assert deployment.spread("a") == [("spot", 1, 1)]
    assert warned(deployment, "no stock-out takes a to a later capacity type")


@pytest.mark.parametrize(
    ("workload", "quota", "expected"),
    [
        (L4, {"l4": 4}, "Raise GPUS_PER_GPU_FAMILY (gpu_family NVIDIA_L4) in us-central1 to 6"),
        (
            L4 | {"capacity": "spot"},
            {"L4": {"spot": 4}},
            "Raise PREEMPTIBLE_NVIDIA_L4_GPUS in us-central1 to 6",
        ),
        (
            {"accelerators": "a100-80gb"},
            {"nvidia-a100-80gb": 0},
            "Raise NVIDIA_A100_80GB_GPUS in us-central1 to 6",
        ),
    ],
)
def test_a_quota_that_cannot_be_met_is_named_as_in_the_console(workload, quota, expected):
    assert expected in refusal("gke", {"a": workload | {"max_replicas": 6}}, section={"quota": quota})


def test_sagemaker_counts_instances_by_type():
    workloads = {"a": {"replicas": 3, "pin": {"machine": "ml.g5.xlarge"}}}
    said = refusal("sagemaker", workloads, section={"quota": {"ml.g5.xlarge": 2}})
    assert 'Raise "ml.g5.xlarge for endpoint usage" in us-east-1 to 3' in said


def test_a_sagemaker_workload_takes_a_reservation_that_holds_it_whole():
    section = {"reservations": {ARN: {"machine": "ml.p5.48xlarge", "count": 1}}}
    chat = H100 | {"capacity": ["reserved", "on-demand"]}
    deployment = fresh(
        "sagemaker", {"a": chat | {"replicas": 8}, "b": chat | {"replicas": 9}}, section=section
    )
    assert (deployment.spread("a"), deployment.spread("b")) == ([("reserved", 8, 8)], [("on-demand", 9, 9)])


def test_the_cost_of_a_quota_is_the_difference_to_a_plan_without_it():
    workloads = {"a": {"accelerators": ["l4", "a100-40gb"], "gpus": 1, "replicas": 4}}
    free, held = (fresh("gke", workloads, section={"quota": {"l4": most}}) for most in (4, 3))
    assert quota_cost(free.request, free.plan) == 0
    assert quota_cost(held.request, held.plan) == pytest.approx(held.plan.hourly_cost - free.plan.hourly_cost)
    assert held.pool("a").offer.shape.gpu == "a100-40gb"


def test_a_quota_below_what_runs_warns_and_refuses_only_growth():
    deployment, low = fresh("gke", {"a": L4 | {"replicas": 4}}, section={}), {"quota": {"l4": 2}}
    before = deployment.plan.pools
    assert deployment.up({"a": L4 | {"replicas": 4}}, section=low).pools == before
    assert warned(deployment, "allows 2 l4 GPUs, and the plan has 4")
    assert "the plan needs 5" in refusal("gke", {"a": L4 | {"replicas": 5}}, deployment, section=low)


def test_replan_brings_a_plan_within_a_lowered_quota_although_it_costs_more():
    workloads = {"a": {"accelerators": ["l4", "a100-40gb"], "gpus": 1, "replicas": 4}}
    deployment = fresh("gke", workloads, section={})
    deployment.up(workloads, section={"quota": {"l4": 2}}, replan="now")
    assert deployment.pool("a").offer.shape.gpu == "a100-40gb"


def test_workloads_with_pools_of_their_own_share_the_quota():
    workloads = {
        name: {"accelerators": ["l4", "a100-40gb"], "gpus": 1, "replicas": n}
        for name, n in (("a", 3), ("b", 2))
    }
    section = {"quota": {"l4": 4}, "per_workload": {"a": {"own_pool": True}, "b": {"disk_size_gb": 300}}}
    deployment = fresh("gke", workloads, section=section)
    assert [deployment.pool(name).offer.shape.gpu for name in "ab"] == ["l4", "a100-40gb"]


def test_a_workload_at_zero_replicas_still_needs_room_for_its_ceiling():
    either = {"accelerators": ["l4", "a100-40gb"], "gpus": 1, "replicas": 4}
    deployment = fresh(
        "gke", {"a": either, "b": L4 | {"replicas": 0, "max_replicas": 4}}, section={"quota": {"l4": 4}}
    )
    assert [deployment.pool(name).offer.shape.gpu for name in "ab"] == ["a100-40gb", "l4"]


@pytest.mark.parametrize(
    ("edit", "stated", "expected"),
    [
        ({"cpus": 6}, {"section": {"quota": {"l4": 6}}}, "l4 GPUs allows 6, and this update needs up to 8"),
        ({}, {"section": {"quota": {"l4": 6}, "disk_size_gb": 200}}, "this update needs up to 8"),
        ({}, {"section": {"quota": {"l4": 6}, "zones": ["us-central1-b"]}}, "this update needs up to 8"),
        (
            {"cpus": 6},
            {"section": {}, "max_hourly_cost": 4},
            "max_hourly_cost: is $4.00, and this update can cost $6.24",
        ),
        ({}, {"section": {"quota": {"l4": 8}, "zones": ["us-central1-a", "us-central1-b"]}}, None),
        ({"cpus": 6}, {"section": {"quota": {"l4": 8}}}, None),
        ({"replicas": 6}, {"section": {"quota": {"l4": 6}}}, None),
    ],
)
def test_a_move_warns_when_there_is_no_room_for_the_old_and_the_new(edit, stated, expected):
    zone = {"zone": "us-central1-a"}
    deployment = fresh("gke", {"a": L4 | {"replicas": 4}}, section=zone | {"quota": {"l4": 6}})
    section = stated["section"] if "zones" in stated["section"] else zone | stated["section"]
    deployment.up({"a": L4 | {"replicas": 4} | edit}, **stated | {"section": section})
    assert warned(deployment, expected) if expected else not deployment.warnings


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ({"quota": {"a100": 8}}, "a100-40gb and a100-80gb each have a quota of their own"),
        ({"quota": {"l5": 8}}, "quota.l5: 'l5' is not a GPU that GKE sells"),
        ({"quota": {"l4": 8, "NVIDIA-L4": 4}}, "Keep one"),
        ({"quota": {"l4": {"sopt": 8}}}, "spot"),
        ({"quota": {"l4": -1}}, "quota.l4"),
        ({"reservations": {"r": {"machine": "a3-hgihgpu-8g", "count": 1}}}, "a3-highgpu-8g"),
        (
            {"reservations": {"r": {"machine": "n1-standard-4", "count": 1, "zone": "europe-west4-a"}}},
            "not a zone of us-central1",
        ),
        (BLOCK | {"zones": ["us-central1-a", "us-central1-b"]}, "reservations.block: needs its zone"),
    ],
)
def test_a_wrong_limit_is_refused_with_its_place(section, expected):
    assert expected in refusal("gke", {"a": L4}, section=section)


def test_reserved_capacity_needs_a_reservation_and_a_reservation_needs_a_taker():
    assert "no reservation is declared" in refusal("gke", {"a": {"capacity": "reserved"}}, section={})
    assert warned(fresh("gke", {"a": L4}, section=BLOCK), "reservations: are not used")


@pytest.mark.parametrize(
    "spelling", ["Block", "projects/acme/reservations/block", "block/reservationBlocks/b1"]
)
def test_a_reservation_limits_a_workload_that_spells_it_another_way(spelling):
    chat = H100 | {"replicas": 40, "reservation": spelling, "pin": {"machine": "a3-highgpu-8g"}}
    assert "allows 2 reserved machines, and the plan needs 5" in refusal("gke", {"a": chat}, section=BLOCK)


def test_a_pool_whose_reservation_has_ended_stays_and_its_growth_goes_on_demand():
    chat = H100 | {"capacity": ["reserved", "on-demand"]}
    deployment = fresh("gke", {"a": chat | {"replicas": 16}}, section=BLOCK)
    deployment.up({"a": chat | {"replicas": 40}}, section={})
    assert deployment.spread("a") == [("reserved", 16, 16), ("on-demand", 24, 24)]
    assert warned(deployment, "no longer has block")
    deployment.up({"a": chat | {"replicas": 40}}, section={}, replan="1")
    assert deployment.spread("a") == [("on-demand", 40, 40)]


def test_a_reservation_that_no_workload_can_use_is_pointed_out():
    workloads = {"a": L4 | {"capacity": ["reserved", "on-demand"]}}
    assert warned(fresh("gke", workloads, section=BLOCK), "block (a3-highgpu-8g) stands idle, and a got none")
    assert warned(fresh("gke", workloads, section={}), "none is declared")


def test_the_argument_wins_over_the_catalog_file_only_for_the_capacity_types_that_it_names():
    rows = {"gke_regions": {"us-central1": {"quota": {"l4": {"on-demand": 2, "spot": 2}}}}}
    stated = {"rows": rows, "section": {"quota": {"l4": {"spot": 8}}}}
    assert fresh("gke", {"a": L4 | {"replicas": 8, "capacity": "spot"}}, **stated).pool("a").count
    assert "catalog: quota.l4 allows 2 on-demand l4" in refusal("gke", {"a": L4 | {"replicas": 8}}, **stated)


def test_a_plain_quota_in_the_catalog_file_is_shared_by_all_but_reserved_machines():
    stated = {"rows": {"gke_regions": {"us-central1": {"quota": {"h100": 8}}}}, "section": BLOCK}
    chat = H100 | {"capacity": ["reserved", "spot", "on-demand"]}
    assert fresh("gke", {"a": chat | {"replicas": 24}}, **stated).spread("a")[0] == ("reserved", 16, 16)
    assert "allows 8 h100 GPUs" in refusal("gke", {"a": chat | {"replicas": 25}}, **stated)


def test_adding_a_zone_warns_when_the_quota_has_no_room_for_its_first_nodes():
    workloads, zones = {"a": L4 | {"replicas": 4}}, ["us-central1-a", "us-central1-b"]
    deployment = fresh("gke", workloads, section={"quota": {"l4": 4}, "zones": zones[:1]})
    deployment.up(workloads, section={"quota": {"l4": 4}, "zones": zones})
    assert warned(deployment, "allows 4, and this update needs up to 8")


def test_a_workload_whose_own_zone_is_the_components_does_not_move():
    workloads, section = {"a": L4, "b": L4}, {"zone": "us-central1-a"}
    deployment = fresh("gke", workloads, section=section)
    before = deployment.positions()
    deployment.up(workloads, section=section | {"per_workload": {"a": {"zones": ["us-central1-a"]}}})
    assert deployment.positions() == before


@pytest.mark.slow
def test_a_large_fleet_is_not_refused_when_every_priced_gpu_has_a_tight_quota():
    quota = {
        "t4": {"on-demand": 1190},
        "l4": {"on-demand": 508, "spot": 450},
        "rtx-pro-6000": {"on-demand": 441, "spot": 322},
        "a100-80gb": {"on-demand": 238, "spot": 85},
        "a100-40gb": {"on-demand": 257, "spot": 126},
        "h100": {"on-demand": 14},
    }
    # The quota was worked out for a market with P4 and V100, which a plan takes only when they are named.
    every_gpu = {"accelerators": [*quota, "p4", "v100"]}
    fleet = limited_fleet("gke", 1000, "different", 1, ceilings=False)
    workloads = {name: every_gpu | fields for name, fields in fleet.items()}
    plan = fresh("gke", workloads, section={"quota": quota, "reservations": reservations("gke")}).plan
    assert min(Ledger(plan.limits).free(at_ceiling(plan))) >= 0
