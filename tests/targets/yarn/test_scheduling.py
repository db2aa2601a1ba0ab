"""Whether compiled queues behave as the intent says, judged by Hadoop's own ResourceManager."""

import time

import pytest

from pulumi_accelerators.targets.yarn.planning.base import read_base
from tests.support.programs import outside_file
from tests.support.yarn import P, base_file, compiled, tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import SEED, amounts, capacity, wait_until
from tests.targets.yarn.trees import random_intent

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hadoop")]

NOT_LEGACY = {"legacy-queue-mode.enabled": "false"}


def deploy(cluster, workloads, **args):
    driver = tree_driver()
    driver.up(tree_inputs(cluster.url, workloads, **args))
    return driver


def settle_at(cluster, expected):
    """Waits until the queues hold these GPUs, and sees that ten more heartbeats of the node add none."""

    def held():
        queues = cluster.queues()
        return {path: amounts(queues[path]["resourcesUsed"])[2] for path in expected}

    wait_until(lambda: all(held()[path] >= gpus for path, gpus in expected.items()), expected, seconds=60)
    time.sleep(2)
    assert held() == expected


@pytest.mark.parametrize("settings", [{}, NOT_LEGACY], ids=["legacy", "not-legacy"])
def test_one_user_bursts_past_the_guarantee_and_stops_at_the_ceiling(cluster, settings):
    workloads = {
        "vision": {"replicas": 16, "max_replicas": 32},
        "lab": {"replicas": 0, "max_replicas": 6},
        "prep": {"compute_type": "cpu", "replicas": 8},
        "control": {"replicas": 4, "max_replicas": 12},
    }
    as_hadoop_has_it = {"control": {"settings": {"user-limit-factor": 1}}}
    deploy(cluster, workloads, queues=as_hadoop_has_it, settings=settings)
    with cluster.greedy(*(f"{name}:50:2048:1:1" for name in workloads)) as log:
        # Hadoop lets a user go one container past the limit.
        settle_at(cluster, {"root.vision": 32, "root.lab": 6, "root.prep": 0, "root.control": 5})
        assert "refused prep" in log.read_text()


def test_a_queue_gets_its_guarantee_back_from_a_borrower(cluster):
    deploy(cluster, {"owner": {"replicas": 16}, "borrower": {"replicas": 4, "max_replicas": 64}})
    with cluster.greedy("borrower:64:2048:1:1"):
        settle_at(cluster, {"root.borrower": 64})
        with cluster.greedy("owner:16:2048:1:1"):
            settle_at(cluster, {"root.owner": 16})


def test_a_labelled_queue_runs_on_its_nodes(cluster):
    [node] = cluster.get("nodes")["nodes"]["node"]

    cluster.label_node(node["id"], "fast")
    try:
        deploy(
            cluster,
            {"train": {"replicas": 4, "max_replicas": 10, "queue": "ml.train"}},
            queues={"ml": {"label": "fast"}},
            labels={"fast": {"gpus": 64, "cpus": 256, "memory": "1TiB"}},
        )
        wait_until(
            lambda: capacity(cluster.queues()["root.ml.train"], "effectiveMin", "fast")[2] == 4, "GPUs"
        )

        def held():
            usages = cluster.queues()["root.ml.train"]["resources"]["resourceUsagesByPartition"]
            return {each["partitionName"]: amounts(each["used"])[2] for each in usages}.get("fast")

        with cluster.greedy("train:50:2048:1:1"):
            wait_until(lambda: held() == 10, "the ceiling", seconds=60)
    finally:
        cluster.label_node(node["id"])


def test_acls_admit_only_those_named_and_mappings_place_their_applications(cluster):
    queues = {
        "ml": {"submit": {"users": "ann"}, "admins": {"users": "boss"}},
        "ml.vision": {"default_for": {"users": "ann"}},
    }
    deploy(cluster, {"vision": {"queue": "ml.vision"}, "open": {}}, queues=queues)
    admitted = {
        (user, queue)
        for user in ("ann", "boss", "eve")
        for queue in ("vision", "open")
        if cluster.submit(queue, user)
    }
    assert admitted == {("ann", "vision"), ("boss", "vision")} | {(u, "open") for u in ("ann", "boss", "eve")}
    assert cluster.application(cluster.submit("default", "eve"))["queue"] == "root.default"
    assert cluster.application(cluster.submit("default", "ann"))["queue"] == "root.ml.vision"


def test_the_server_accepts_200_random_trees_each_as_an_update_of_the_last(cluster):
    driver = tree_driver()
    for seed in range(200):
        workloads, args, expected = random_intent(seed)
        driver.up(tree_inputs(cluster.url, workloads, **args))
        queues = cluster.queues()
        assert queues.keys() - {"root", "root.default"} == {path for path, _ in expected}, seed
        for (path, label), guarantee in expected.items():
            # No node has the label, so nothing is effective there.
            kind = "configuredMin" if label else "effectiveMin"
            assert capacity(queues[path], kind, label) == guarantee, (seed, path)
            assert queues[path]["state"] == "RUNNING", (seed, path)
    assert [each for each in driver.warnings if "only after the drain" in each] == []
    driver.destroy()
    assert cluster.stored() == SEED


SHARES = {
    "root.queues": "default,eng,ops",
    "root.eng.queues": "web,db",
    "root.eng.maximum-capacity": "50",
    "root.ops.acl_submit_applications": "olga",
}
CAPACITIES = {"default": 20, "eng": 40, "ops": 40, "eng.web": 75, "eng.db": 25}


@pytest.mark.parametrize("unit", ["", "w"], ids=["percent", "weight"])
@pytest.mark.parametrize("way", [{"convert": True}, {"settings": NOT_LEGACY}], ids=["convert", "not-legacy"])
def test_a_base_of_shares_divides_what_is_left_and_gets_its_keys_back(cluster, tmp_path, unit, way):
    keys = SHARES | {f"root.{path}.capacity": f"{share}{unit}" for path, share in CAPACITIES.items()}
    cluster.change({P + name: value for name, value in keys.items()})
    before = cluster.stored()
    driver = deploy(cluster, {"vision": {"replicas": 24}}, base=base_file(tmp_path, keys), **way)
    gpus = {path: capacity(q, "effectiveMin")[2] for path, q in cluster.queues().items() if path != "root"}
    shares = {"default": 8, "eng": 16, "ops": 16, "eng.web": 12, "eng.db": 4, "vision": 24}
    assert gpus == {f"root.{path}": count for path, count in shares.items()}
    driver.destroy()
    assert cluster.stored() == before


@pytest.mark.parametrize(
    "name", ["ambari-bigtop-percent", "submarine-absolute-gpu", "submarine-mini-percent"]
)
def test_a_real_file_is_accepted_with_queues_added(cluster, name):
    path = str(outside_file(f"capacity-scheduler/{name}.xml"))
    merged = compiled({"vision": {"replicas": 8}}, base=path).merged
    assert merged.keys() >= read_base(path).keys.keys()
    cluster.change(merged)
    assert capacity(cluster.queues()["root.vision"], "effectiveMin") == (16384, 8, 8)
