"""Prices, reservations and GKE's limits for a cluster, in a fresh plan."""

import pytest
import yaml

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.targets.gke.warnings import plan_warnings
from tests.support.gke_intents import planned

BLOCK = {"machine": "g2-standard-4", "count": 2}
RESERVED = {"job": {"replicas": 4, "accelerators": "l4", "capacity": ["reserved", "on-demand"]}}


def reserved_nodes(**section):
    return sum(p.count for p in planned(RESERVED, **section).plan.pools.values() if p.offer.terms.reservation)


def warnings(workloads, **section):
    return [each.message for each in plan_warnings(planned(workloads, **section))]


def single_gpu_nodes(count):
    return {
        f"w{n}": {"max_replicas": 1000, "pin": {"machine": "g2-standard-4"}} for n in range(count // 1000)
    }


@pytest.mark.parametrize(("capacity", "usd"), [("on-demand", 2.5876), ("spot", 1.035)])
def test_half_a_g4_is_chosen_over_an_a100(capacity, usd):
    plan = planned({"job": {"gpu_memory": "40GB", "isolation": "none", "capacity": capacity}}).plan
    assert ([pool.offer.shape.name for pool in plan.pools.values()], plan.hourly_cost) == (
        ["g4-standard-24"],
        usd,
    )


@pytest.mark.parametrize("region", ["us-central1", "europe-west4", "asia-northeast1"])
@pytest.mark.parametrize("needs", [{}, {"gpu_direct": True}, {"capacity": "spot"}])
def test_a3_edge_does_not_displace_a3_high(region, needs):
    place = {"cluster": f"projects/acme/locations/{region}/clusters/prod", "zone": f"{region}-b"}
    [pool] = planned({"job": {"gpus": 8, "accelerators": "h100", **needs}}, **place).plan.pools.values()
    assert pool.offer.shape.name != "a3-edgegpu-8g"


@pytest.mark.parametrize(("nodes", "limit"), [(6_000, "5,000"), (35_000, "15,000"), (66_000, "65,000")])
def test_a_plan_is_warned_of_the_largest_node_limit_that_it_passes(nodes, limit):
    [warning] = warnings(single_gpu_nodes(nodes), daemonsets={"pods": 1})
    assert f"up to {nodes:,} nodes, which is more than the {limit}" in warning


def test_the_pods_of_daemonsets_count_against_the_clusters_limit():
    assert warnings(single_gpu_nodes(5_000), daemonsets={"pods": 39}) == []
    [warning] = warnings(single_gpu_nodes(5_000), daemonsets={"pods": 40})
    assert "up to 205,000 Pods" in warning


def test_an_override_that_halves_the_cpus_gets_one_warning_for_all_pools():
    workloads = {"a": {"accelerators": "l4"}, "b": {"accelerators": "t4"}}
    [warning] = warnings(workloads, overrides={"config": {"advancedMachineFeatures": {"threadsPerCore": 1}}})
    assert "halves a node's CPUs" in warning


@pytest.mark.parametrize(
    "twin",
    [
        "projects/acme-ml/reservations/block",
        "projects/acme-ml/zones/us-central1-a/reservations/block",
        "block/reservationBlocks/b1",
    ],
)
def test_a_reservation_under_two_keys_is_refused(twin):
    with pytest.raises(IntentError, match="has the same machines as block"):
        reserved_nodes(reservations={"block": BLOCK, twin: BLOCK})


@pytest.mark.parametrize(
    "reservations",
    [
        {"block": BLOCK, "projects/host/reservations/block": BLOCK},
        {"block": BLOCK, "projects/acme-ml/reservations/block": BLOCK | {"zone": "us-central1-b"}},
        {"block/reservationBlocks/b1": BLOCK, "block/reservationBlocks/b10": BLOCK},
    ],
)
def test_reservations_of_one_name_in_other_places_both_count(reservations):
    assert reserved_nodes(reservations=reservations) == 4


def test_a_reservation_in_the_catalog_file_and_in_the_arguments_counts_once(tmp_path):
    account = {"reservations": {"block": BLOCK | {"zone": "us-central1-a"}}}
    (catalog := tmp_path / "catalog.yaml").write_text(
        yaml.safe_dump({"gke_regions": {"us-central1": account}})
    )
    stated = {"projects/acme-ml/reservations/block": BLOCK}
    assert reserved_nodes(catalog=str(catalog), reservations=stated) == 2
