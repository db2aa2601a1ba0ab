"""The GKE versions that machines, partitions and features need."""

import json

import pytest

from pulumi_accelerators import GkeNodePools, testing
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.targets.gke.cloud.cluster_rules import MIG_VERSIONS
from pulumi_accelerators.targets.gke.exports.terraform import render_terraform
from tests.support.gke_intents import planned
from tests.targets.gke.test_node_pool import CLUSTER, HIGH, L4, TOKEN, ULTRA, on

RTX = "nvidia-rtx-pro-6000"
PART, WHOLE = on("g4-standard-6", RTX), on("g4-standard-48", RTX)
A4 = on("a4-highgpu-8g", "nvidia-b200", 8, spot=True)
A4X = on("a4x-highgpu-4g", "nvidia-gb200", 4, reservation="r", placementPolicy="p")
SMALL = {"job": {"gpu_memory": "4GB", "cpus": 4, "isolation": "none"}}


def planned_inputs(**arguments):
    run = testing.run(
        lambda: GkeNodePools("ml", cluster=CLUSTER, zone="us-central1-a", workloads=SMALL, **arguments)
    )
    return run.of_type(TOKEN)[0].inputs


@pytest.mark.parametrize(
    ("inputs", "too_old", "first"),
    [
        (PART, "1.35.9-gke.9000000", "1.36.0"),
        (on("g4-standard-12", RTX), "1.34.9-gke.1", "1.36.0"),
        (on("g4-standard-24", RTX), "1.35.3-gke.1389000", "1.36.0"),
        (WHOLE, "1.33.9-gke.1", "1.34.0-gke.1662000"),
        (WHOLE | {"gpuPartitionSize": "1g.24gb.gfx"}, "1.35.2-gke.1", "1.35.3-gke.1389000"),
        (WHOLE | {"gpuPartitionSize": "1g.24gb-me"}, "1.34.5-gke.1", "1.34.6-gke.1154000"),
        (HIGH, "1.34.1-gke.1", "1.34.5-gke.1153000"),
        (ULTRA, "1.30.9-gke.1", "1.31.0"),
        (A4, "1.32.1-gke.1728999", "1.32.1-gke.1729000"),
        (A4 | {"machineType": "a4-highgpu-8g-nolssd"}, "1.31.1-gke.1", "1.32.1-gke.1729000"),
        (A4 | {"gpuPartitionSize": "1g.23gb"}, "1.32.2-gke.1", "1.32.2-gke.1586000"),
        (A4X, "1.33.0-gke.1", "1.33.4-gke.1036000"),
        (L4, "1.26.9-gke.1", "1.27.2-gke.1200"),
    ],
)
def test_a_pool_is_refused_below_its_floor_and_accepted_at_it(pool, gke, inputs, too_old, first):
    gke.set_cluster(CLUSTER, version=too_old)
    with pytest.raises(FailedError, match=f"needs GKE {first} or later, and the cluster has {too_old}"):
        pool.check(inputs)
    gke.set_cluster(CLUSTER, version=first if "gke" in first else f"{first}-gke.1")
    pool.check(inputs)


def test_every_gpu_that_has_partitions_has_a_floor_for_them():
    assert {m.accelerator_type for m in Catalog().table(GkeMachine).values() if m.partitions} <= set(
        MIG_VERSIONS
    )


def test_a_plan_on_a_part_of_a_gpu_is_refused_before_1_36_with_a_way_out(pool, gke):
    gke.set_cluster(CLUSTER, version="1.35.3-gke.1389000")
    with pytest.raises(FailedError, match=r"g4-standard-6 needs GKE 1.36.0.*with accelerators or pin"):
        pool.check(planned_inputs())


def test_a_users_catalog_file_can_lower_a_floor(pool, gke, tmp_path):
    (catalog := tmp_path / "catalog.yaml").write_text(
        "gke: {g4-standard-6: {min_versions: 1.35.3-gke.1389000}}"
    )
    gke.set_cluster(CLUSTER, version="1.35.3-gke.1389000")
    inputs = planned_inputs(catalog=str(catalog))
    assert (inputs["machineType"], pool.up(inputs)) == ("g4-standard-6", "create")
    pool.refresh()
    assert pool.diff(inputs) == {}


def test_a_deployed_pool_below_its_floor_can_still_be_edited_but_gains_nothing_that_is_too_new(pool, gke):
    pool.up(PART)
    gke.set_cluster(CLUSTER, version="1.34.0-gke.1662000")
    assert pool.up(PART | {"nodeCount": 3, "labels": {"team": "ml"}}) == "update"
    with pytest.raises(FailedError, match="DRANET needs"):
        pool.check(PART | {"labels": {"cloud.google.com/gke-networking-dra-driver": "true"}})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"version": "1.35"}, "needs GKE 1.36.0 or later, and the pool has 1.35"),
        ({"Version": "1.35.3"}, "the pool has 1.35.3"),
        ({"version": "1.37"}, "later than the cluster's"),
    ],
)
def test_a_pools_own_version_counts_in_every_form(pool, overrides, message):
    with pytest.raises(FailedError, match=message):
        pool.check(PART | {"overrides": overrides})


@pytest.mark.parametrize("version", ["1.36", "latest", "-"])
def test_an_alias_of_the_clusters_version_is_accepted(pool, version):
    assert pool.check(PART | {"overrides": {"version": version}})["overrides"] == {"version": version}


def test_an_export_names_the_floors_that_it_cannot_check():
    def notes(workloads):
        return " ".join(json.loads(render_terraform(planned(workloads)))["//"]["notes"])

    assert "g4-standard-6 needs GKE 1.36.0" in notes(SMALL)
    assert "needs GKE" not in notes({"job": {"accelerators": "l4"}})
