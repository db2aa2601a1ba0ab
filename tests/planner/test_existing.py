"""Plans that stay put."""

import random

import pytest

from benchmarks.edits import moves_under_edits
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.plan.model import LiveSize
from pulumi_accelerators.plan.storage import FORMAT, dump_plan
from pulumi_accelerators.planner.history import KEPT_REVISIONS
from pulumi_accelerators.planner.request import Adoption
from tests.support.planning import Deployment, fresh, from_state

T4 = "n1-standard-4+1xt4"
SMALL = {"gpu_memory": "4GB"}
SHARED = {"gpu_memory": "4GB", "isolation": "none"}
SLICE = {"gpu_memory": "4GB", "accelerators": "a100"}


def test_more_replicas_change_a_count_where_a_fresh_plan_would_choose_other_hardware():
    deployment = fresh("gke", {"a": SMALL})
    positions, more = deployment.positions(), {"a": SMALL | {"replicas": 14}}
    deployment.up(more)
    assert deployment.positions() == positions
    assert deployment.pool("a").count == 14
    best = fresh("gke", more).plan.hourly_cost
    assert deployment.saving() == pytest.approx(deployment.plan.hourly_cost - best)

    assert deployment.up(more, replan="now").hourly_cost == best
    assert deployment.saving() is None


def test_a_saving_below_five_percent_is_not_told():
    deployment = fresh("gke", {"a": SMALL}, prices={T4: 0.5})
    for rival, saving in ((0.48, None), (0.475, 0.025)):
        deployment.up({"a": SMALL}, prices={T4: 0.5, "g2-standard-4": rival})
        assert deployment.saving() == saving


def test_replan_moves_once():
    deployment = fresh("gke", {"a": SMALL})
    deployment.up({"a": SMALL | {"replicas": 14}}, replan="1")
    positions = deployment.positions()
    for stated in ({"replan": "1"}, {}, {"replan": "1"}):
        deployment.up({"a": SMALL | {"replicas": 1 + len(stated)}}, **stated)
        deployment.up({"a": SMALL | {"replicas": 3}}, **stated)
        assert deployment.positions() == positions
    deployment.up({"a": SMALL}, replan="2")
    assert deployment.positions() != positions


def test_a_replan_that_saves_nothing_moves_nothing():
    deployment = fresh("gke", {"a": SMALL}, prices={"g2-standard-4": 0.1})
    positions = deployment.positions()
    deployment.up({"a": SMALL}, prices={"g2-standard-4": 0.1, T4: 0.1}, replan="now")
    assert deployment.positions() == positions


def test_reverting_a_replan_moves_back_and_says_so():
    deployment = fresh("gke", {"a": SMALL})
    many = {"a": SMALL | {"replicas": 14}}
    before = deployment.up(many)
    assert deployment.up(many, replan="now").pools.keys() != before.pools.keys()
    assert deployment.up(many).pools == before.pools
    assert "workloads move back" in deployment.warnings[0]


def test_a_newcomer_takes_spare_slots_first():
    deployment = fresh("gke", {"a": SLICE | {"replicas": 4}})
    cost = deployment.plan.hourly_cost
    assert deployment.up({"a": SLICE | {"replicas": 4}, "b": SMALL | {"replicas": 3}}).hourly_cost == cost


def test_a_newcomer_gets_a_new_pool_when_that_adds_less():
    deployment = fresh("gke", {"a": SLICE | {"replicas": 7}})
    deployment.up({"a": SLICE | {"replicas": 7}, "b": SMALL})
    assert deployment.pool("b").offer.shape.name == T4


def test_an_edited_workload_stays_while_its_slot_meets_it():
    deployment = fresh("gke", {"a": {"gpu_memory": "30GB"}})
    positions = deployment.positions()
    deployment.up({"a": {"gpu_memory": "2GB", "isolation": "none"}})
    assert deployment.positions() == positions


@pytest.mark.parametrize(
    ("target", "before", "edit"),
    [
        ("gke", {"a": SMALL, "b": SMALL}, {"a": {"gpu_memory": "30GB"}, "b": SMALL}),
        ("gke", {"a": SLICE | {"replicas": 4}, "b": SMALL}, {"a": SLICE | {"replicas": 4}}),
        ("gke", {"a": SLICE | {"replicas": 4}, "b": SMALL}, {}),
        ("gke", {"a": SHARED}, {"a": SHARED | {"gpu_memory": "7GB"}}),
        ("gke", {"a": SHARED | {"pin": {"clients": 2}}}, {"a": SHARED | {"pin": {"clients": 3}}}),
        ("sagemaker", {"a": SLICE | {"replicas": 50}}, {"a": SLICE | {"gpu_memory": "18GB"}}),
        ("runpod", {"a": {"gpus": 1}}, {"a": {"gpus": 2}}),
    ],
)
def test_reverting_an_edit_restores_the_pools_from_before_it(target, before, edit):
    deployment = fresh(target, before)
    original = deployment.plan
    assert deployment.up(edit).revision == original.revision + 1
    restored = deployment.up(before)
    assert (restored.pools, restored.placements) == (original.pools, original.placements)
    assert restored.revision == original.revision + 2


def test_a_removed_workload_is_forgotten_in_the_end():
    deployment = fresh("gke", {"a": SMALL, "b": {"gpu_memory": "30GB"}})
    for replicas in range(KEPT_REVISIONS + 1):
        assert (
            deployment.up({"a": SMALL | {"replicas": replicas}}).history.retired or replicas == KEPT_REVISIONS
        )
    assert not deployment.plan.history.retired


def test_a_pool_keeps_its_id_when_it_is_carved_anew_in_place():
    deployment = fresh("gke", {"a": SHARED})
    (id,) = deployment.plan.pools
    assert deployment.up({"a": SHARED | {"gpu_memory": "7GB"}}).pools[id].offer.shape.clients == 2


def test_a_pool_is_not_carved_anew_under_a_workload_that_is_leaving():
    deployment = fresh("gke", {"a": SHARED, "b": SHARED})
    (id,) = deployment.plan.pools
    plan = deployment.up(
        {"a": SHARED | {"gpu_memory": "7GB", "accelerators": "t4"}, "b": {"gpu_memory": "30GB"}}
    )
    assert id not in plan.pools


def test_the_catalogs_prices_reprice_nothing_and_the_users_own_do():
    deployment = fresh("gke", {"a": SMALL})
    listed, positions, dearer = (
        deployment.plan.hourly_cost,
        deployment.positions(),
        {"gke": {T4: {"price": {"usd": 9}}}},
    )
    assert deployment.up({"a": SMALL}, rows=dearer).hourly_cost == listed
    assert deployment.up({"a": SMALL}, prices={T4.upper(): 7}).hourly_cost == 7
    assert deployment.up({"a": SMALL}).hourly_cost == listed
    assert deployment.positions() == positions


def test_an_own_price_on_runpod_is_for_each_gpu():
    deployment = fresh("runpod", {"a": {"gpus": 2}})
    assert (
        deployment.up({"a": {"gpus": 2}}, prices={deployment.pool("a").offer.shape.name: 5}).hourly_cost == 10
    )


def test_a_pod_that_needs_a_larger_host_keeps_its_gpu_type():
    deployment = fresh("runpod", {"a": {}})
    positions = deployment.positions()
    deployment.up({"a": {"cpus": 16}}, prices={"NVIDIA L40S": 0.01})
    assert deployment.positions() == positions


def test_less_room_on_the_node_leaves_fewer_slots_on_the_same_pool():
    workloads = {"a": SHARED | {"replicas": 3}}
    deployment = fresh("gke", workloads)
    (id,) = deployment.plan.pools
    pool = deployment.up(workloads, options={"daemonsets": {"cpus": 1.5}}).pools[id]
    assert (pool.offer.shape.clients, pool.offer.shape.slots[0].count, pool.count) == (3, 2, 2)
    assert id not in deployment.up(workloads, options={"daemonsets": {"cpus": 3.5}}).pools


def test_a_superseded_pool_is_kept_and_costed_until_it_is_let_go():
    deployment = fresh("sagemaker", {"a": SLICE | {"replicas": 50}})
    ((old, pool),) = deployment.plan.pools.items()
    larger = {"a": SLICE | {"gpu_memory": "18GB"}}
    kept = deployment.up(larger, retain_departed=True)
    assert (kept.pools[old].count, kept.pools[old].retained["a"].replicas) == (pool.count, 50)
    assert kept.hourly_cost == pytest.approx(pool.cost(pool.count) + deployment.pool("a").cost(1))
    assert deployment.up(larger | {"b": SLICE}, retain_departed=True).placements["b"].preferred.pool != old
    assert old not in deployment.up(larger).pools


HALF_A_POOL = {"max_replicas": 500, "pin": {"machine": "g2-standard-4"}}


@pytest.mark.parametrize(
    ("ceiling", "sizes"), [(501, [1000, 1]), (1500, [1000, 1000]), (2600, [1000, 1000, 1000, 100])]
)
def test_a_deployed_pool_that_is_full_is_followed_by_another_and_nothing_moves(ceiling, sizes):
    deployment = fresh("gke", {"a": HALF_A_POOL, "b": HALF_A_POOL})
    before, full = deployment.plan, deployment.pool_id("a")
    plan = deployment.up({"a": HALF_A_POOL | {"max_replicas": ceiling}, "b": HALF_A_POOL})

    chain = plan.placements["a"].pools
    assert (chain[0], plan.placements["b"].pools, plan.pools[full]) == (full, chain, before.pools[full])
    assert [plan.pools[id].max_count for id in chain] == sizes
    assert [plan.placements[name].max_replicas for name in "ab"] == [ceiling, 500]
    assert (plan.hourly_cost, plan.rollout.departures) == (before.hourly_cost, ())

    edited = deployment.up({"a": HALF_A_POOL | {"max_replicas": ceiling, "cpus": 2}, "b": HALF_A_POOL})
    assert edited.pools == plan.pools
    reverted = deployment.up({"a": HALF_A_POOL, "b": HALF_A_POOL})
    assert (reverted.pools, reverted.placements) == (before.pools, before.placements)


def test_a_pool_that_follows_a_full_one_keeps_to_the_quota():
    section = {"zone": "us-central1-a", "quota": {"l4": 1010}}
    deployment = fresh("gke", {"a": HALF_A_POOL, "b": HALF_A_POOL}, section=section)
    with pytest.raises(IntentError, match=r"allows 1,010 .* needs 1,011"):
        deployment.up({"a": HALF_A_POOL | {"max_replicas": 511}, "b": HALF_A_POOL}, section=section)
    plan = deployment.up({"a": HALF_A_POOL | {"max_replicas": 510}, "b": HALF_A_POOL}, section=section)
    assert sorted(pool.max_count for pool in plan.pools.values()) == [10, 1000]


def test_a_full_pool_whose_replicas_need_one_network_is_refused_and_not_moved():
    need = {"replicas": 400, "gpu_direct": True, "pin": {"machine": "a3-highgpu-8g"}}
    deployment, more = fresh("gke", {"a": need, "b": need}), {"a": need | {"replicas": 700}, "b": need}
    with pytest.raises(IntentError, match=r"holds at most 1,000.*replan"):
        deployment.up(more)
    assert sorted(pool.count for pool in deployment.up(more, replan="now").pools.values()) == [400, 700]


def adoption_of(need, *names):
    return Adoption(fresh("gke", {"x": need}).pool("x").offer, LiveSize(1, 1, 1), names)


def test_an_adopted_pool_seeds_the_plan_once():
    deployment, adopt = Deployment(), {"theirs": adoption_of(SLICE, "a")}
    deployment.up({"a": SMALL}, adopt=adopt)
    assert (deployment.pool("a").adopted, deployment.pool("a").offer.shape.gpu) == ("theirs", "a100-40gb")
    deployment.up({"a": SMALL}, adopt=adopt, replan="now")
    assert (deployment.pool("a").adopted, deployment.pool("a").offer.shape.gpu) == (None, "t4")
    deployment.up({"a": SMALL}, adopt={"theirs": None}, replan="now")
    assert deployment.warnings == ["adopt.theirs: is no longer part of the plan. Remove this entry"]


def test_an_adoption_that_cannot_work_is_refused():
    adopt = {"gone": None, "small": adoption_of(SLICE, "big", "bgi")}
    with pytest.raises(IntentError) as error:
        Deployment().up({"big": {"gpu_memory": "30GB"}}, adopt=adopt)
    assert list(map(str, error.value.problems)) == [
        "adopt.gone: does not exist",
        "adopt.small: 'bgi' is not a workload. Did you mean 'big'? Allowed: big",
        "adopt.small: does not meet 'big': it gives gpu_memory: 5.1GB",
    ]


@pytest.mark.parametrize("target", ["gke", "sagemaker"])
def test_random_edits_of_replicas_order_and_prices_move_nothing(target):
    assert moves_under_edits(target, edits=100) == 0


def test_random_edits_of_needs_move_only_the_edited_workload_and_revert_cleanly():
    draw, deployment = random.Random(1), Deployment()

    def need():
        return {
            "replicas": draw.randint(0, 9),
            "gpu_memory": f"{draw.choice([2, 5, 12, 30])}GB",
            "isolation": draw.choice(["none", "process", "hardware"]),
        }

    workloads = {name: need() for name in "abcde"}
    deployment.up(workloads)
    for _ in range(30):
        before, name = deployment.positions(), draw.choice("abcde")
        edited = workloads | {name: need()}
        deployment.up(edited)
        assert deployment.positions() | {name: None} == before | {name: None}
        if draw.random() < 0.5:
            deployment.up(workloads)
            assert deployment.positions() == before
        else:
            workloads = edited


def test_a_plan_from_a_newer_format_is_refused():
    stored = dump_plan(fresh("gke", {"a": SMALL}).plan)
    with pytest.raises(IntentError, match=rf"has format {FORMAT + 1}.*Upgrade pulumi-accelerators"):
        from_state("gke", stored | {"format": FORMAT + 1.0, "unheard_of": 1})
    with pytest.raises(IntentError, match=r"plan\.pools: the stored plan is damaged"):
        from_state("gke", stored | {"pools": 3})
