"""A workload that changes queue can submit while its old queue drains, on Hadoop's own ResourceManager."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from tests.support.yarn import P, base_file, tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import ADMIN, NODE, amounts, capacity, wait_until
from tests.targets.yarn.proxy import Fault, proxy

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hadoop")]


def train_in(queue):
    return {
        "train": {"replicas": 4, "max_replicas": 12, "queue": queue},
        "lab": {"replicas": 0, "max_replicas": 3},
    }


@pytest.fixture
def driver():
    return tree_driver()


def time_out_draining(driver, inputs):
    driver.timeout = 1
    with pytest.raises(FailedError, match=r"gave up.*No application was killed"):
        driver.up(inputs)
    driver.timeout = 60


def guaranteed_gpus(cluster, path, label=""):
    return capacity(cluster.queues()[path], "configuredMin" if label else "effectiveMin", label)[2]


def used_gpus(cluster, path):
    return amounts(cluster.queues()[path]["resourcesUsed"])[2]


@pytest.mark.parametrize(
    ("old", "new", "settings"),
    [
        ("old", "new", {}),
        ("ml.old", "ml.new", {}),
        ("ml.train", "research.deep.train", {"legacy-queue-mode.enabled": "false"}),
    ],
    ids=["below-root", "in-a-full-parent", "to-a-new-parent-not-legacy"],
)
def test_the_new_queue_runs_containers_while_the_old_one_drains(cluster, driver, old, new, settings):
    old, new = f"root.{old}", f"root.{new}"
    driver.up(tree_inputs(cluster.url, train_in(old), settings=settings))
    cluster.submit(old)
    moved = tree_inputs(cluster.url, train_in(new), settings=settings)
    time_out_draining(driver, moved)
    assert cluster.queues()[old]["state"] == "DRAINING"
    assert guaranteed_gpus(cluster, old) == 4
    assert new in cluster.queues()

    waiting = cluster.stored()
    time_out_draining(driver, moved)
    assert cluster.stored() == waiting
    with cluster.greedy(f"{new}:50:2048:1:1", "lab:50:2048:1:1"):
        wait_until(lambda: used_gpus(cluster, new) == 12, "the new queue's ceiling", seconds=60)
        wait_until(lambda: used_gpus(cluster, "root.lab") == 3, "the burst-only queue's ceiling", seconds=60)

    driver.up(moved)
    assert old not in cluster.queues()
    assert guaranteed_gpus(cluster, new) == 4
    keys = {k.removeprefix(f"{P}{new}."): v for k, v in cluster.stored().items() if f"{P}{new}." in k}
    assert {name: v for name, v in keys.items() if "accelerators" not in name} == moved["queues"][new]


def test_a_revert_restarts_the_old_queue_first_and_then_leaves_no_trace(cluster, driver):
    def inputs(queue):
        return tree_inputs(cluster.url, train_in(queue), queues={queue: {"default_for": {"users": "ann"}}})

    def queue_for_ann():
        return cluster.application(cluster.submit("default", "ann"))["queue"]

    driver.up(inputs("ml.old"))
    before = cluster.stored()
    original = cluster.submit("old")
    time_out_draining(driver, inputs("research.new"))
    assert queue_for_ann() == "root.research.new"

    time_out_draining(driver, inputs("ml.old"))
    assert cluster.queues()["root.research.new"]["state"] == "DRAINING"
    assert queue_for_ann() == "root.ml.old"
    assert guaranteed_gpus(cluster, "root.ml.old") == 4
    assert cluster.application(original)["state"] == "ACCEPTED"

    cluster.kill_applications()
    driver.up(inputs("ml.old"))
    assert cluster.stored() == before
    assert {queue["state"] for path, queue in cluster.queues().items() if path != "root"} == {"RUNNING"}


@pytest.mark.parametrize("status", [400, 401])
@pytest.mark.parametrize("writes_before", [1, 2], ids=["the-stop", "the-final-write"])
def test_a_revert_after_a_failed_write_restores_every_key(cluster, driver, status, writes_before):
    with proxy(cluster.url) as front:
        first = tree_inputs(front.url, train_in("ml.old"))
        driver.up(first)
        before = cluster.stored()
        front.faults.append(Fault("PUT", status, skip=writes_before))
        with pytest.raises(FailedError):
            driver.up(tree_inputs(front.url, train_in("ml.new")))
        assert cluster.queues()["root.ml.new"]["state"] == "RUNNING"
        driver.up(first)
    assert cluster.stored() == before
    assert cluster.queues()["root.ml.old"]["state"] == "RUNNING"
    assert guaranteed_gpus(cluster, "root.ml.old") == 4


def test_a_queue_that_takes_in_a_workload_gets_its_ceiling_first(cluster, driver):
    driver.up(tree_inputs(cluster.url, train_in("old") | {"small": {}}))
    cluster.submit("old")
    time_out_draining(driver, tree_inputs(cluster.url, train_in("small") | {"small": {}}))
    with cluster.greedy("small:50:2048:1:1"):
        wait_until(lambda: used_gpus(cluster, "root.small") == 13, "the ceiling of both", seconds=60)


def test_each_queue_keeps_its_own_acls_during_the_drain(cluster, driver):
    def inputs(queue, **options):
        return tree_inputs(cluster.url, train_in(queue), queues={queue: options})

    driver.up(inputs("old"))
    cluster.submit("old")
    time_out_draining(driver, inputs("guarded", submit={"users": "ann"}))
    assert not cluster.submit("guarded", "eve")
    application = cluster.submit("guarded", "ann")
    assert application

    time_out_draining(driver, inputs("open"))
    assert cluster.submit("open", "eve")
    assert cluster.ask("PUT", f"apps/{application}/state", "eve", json={"state": "KILLED"}).status_code == 403


def test_a_parent_that_stays_for_someone_elses_queue_keeps_its_keys(cluster, driver):
    options = {"ml": {"guarantee": {"memory": "9GiB"}, "submit": {"users": "ann"}}}
    driver.up(tree_inputs(cluster.url, train_in("ml.old"), queues=options))
    cluster.change({f"{P}root.ml.queues": "old,guest", f"{P}root.ml.guest.capacity": "[memory=1024]"})
    driver.up(tree_inputs(cluster.url, train_in("new")))
    assert cluster.stored()[f"{P}root.ml.acl_submit_applications"] == "ann"
    assert cluster.stored()[f"{P}root.ml.capacity"] == "[memory=9216,vcores=4,yarn.io/gpu=4]"


def test_a_move_off_a_label_keeps_the_old_guarantee_on_it(cluster, driver):
    labels = {"fast": NODE}
    driver.up(tree_inputs(cluster.url, train_in("ml.old"), labels=labels, queues={"ml": {"label": "fast"}}))
    cluster.submit("old")
    time_out_draining(driver, tree_inputs(cluster.url, train_in("ml.new"), labels=labels))
    assert cluster.submit("new")
    assert guaranteed_gpus(cluster, "root.ml.old", "fast") == 4


def test_only_the_queues_below_a_busy_leaf_wait_for_it(cluster, driver, tmp_path):
    keys = {"root.queues": "default,eng", "root.default.capacity": "50", "root.eng.capacity": "50"}
    cluster.change({P + name: value for name, value in keys.items()})
    cluster.submit("eng")
    inputs = tree_inputs(
        cluster.url,
        train_in("eng.train"),
        base=base_file(tmp_path, keys),
        convert=True,
        queues={"eng.train": {"default_for": {"users": "ann"}}},
    )
    time_out_draining(driver, inputs)
    assert cluster.queues().keys() == {"root", "root.default", "root.eng", "root.lab"}
    assert cluster.submit("lab")
    cluster.kill_applications()
    driver.up(inputs)
    assert cluster.application(cluster.submit("default", "ann"))["queue"] == "root.eng.train"


def test_a_full_parent_of_the_base_gets_its_guarantee_back(cluster, driver, tmp_path):
    keys = {
        "root.queues": "default,eng",
        "root.default.capacity": "[memory=8192,vcores=8]",
        "root.eng.queues": "web",
        "root.eng.capacity": "[memory=65536,vcores=5,yarn.io/gpu=4]",
        "root.eng.web.capacity": "[memory=57344,vcores=1]",
    }
    cluster.change({P + name: value for name, value in keys.items()})
    base = base_file(tmp_path, keys)
    driver.up(tree_inputs(cluster.url, train_in("eng.old"), base=base))
    cluster.submit("old")
    moved = tree_inputs(cluster.url, train_in("eng.new"), base=base)
    time_out_draining(driver, moved)
    assert cluster.submit("new")
    cluster.kill_applications()
    driver.up(moved)
    assert cluster.stored()[f"{P}root.eng.capacity"] == keys["root.eng.capacity"]


@pytest.mark.parametrize("unit", ["", "w"], ids=["percent", "weight"])
def test_a_plain_tree_of_shares_opens_its_new_queue_too(cluster, driver, unit):
    def inputs(name):
        shares = {"root.default": 60, f"root.{name}": 40, f"root.{name}.jobs": 100}
        queues = {path: {"capacity": f"{share}{unit}"} for path, share in shares.items()}
        return {"url": cluster.url, "user": ADMIN, "queues": queues, "shared": ["root.default"]}

    driver.up(inputs("old"))
    cluster.submit("root.old.jobs")
    time_out_draining(driver, inputs("new"))
    assert cluster.submit("root.new.jobs")
    assert guaranteed_gpus(cluster, "root.old.jobs") == 25


@pytest.mark.parametrize("faults", [[], [Fault("POST", 404, times=99)]], ids=["validated", "no-validate"])
def test_a_server_that_refuses_both_queues_at_once_gets_the_move_with_a_warning(cluster, driver, faults):
    """Someone else's mapping names the queue by its last name, which two queues would share."""
    with proxy(cluster.url, *faults) as front:
        driver.up(tree_inputs(front.url, train_in("ml.train")))
        cluster.change({f"{P}queue-mappings": "u:tom:train"})
        driver.up(tree_inputs(front.url, train_in("research.train")))
    assert guaranteed_gpus(cluster, "root.research.train") == 4
    assert "root.ml" not in cluster.queues()
    assert len([each for each in driver.warnings if "only after the drain" in each]) == 1
