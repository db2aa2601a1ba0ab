"""ResourceManagers that are started for one test: from a rendered file, of an older release, as a pair."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from pulumi_accelerators.cli.main import app
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.targets.yarn.exports.files import emr_configurations
from tests.support.yarn import P, compiled, refusal, tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import (
    EMR_KEYS,
    NODE,
    RM_PORTS,
    SEED,
    VERSION,
    capacity,
    free_address,
    hadoop,
    labelled_node,
    site_xml,
    wait_until,
)

pytestmark = pytest.mark.slow


def test_a_server_starts_from_a_rendered_file_and_says_that_its_store_is_not_mutable(tmp_path):
    workloads = {
        "vision": {"replicas": 16, "max_replicas": 32, "cpus": 4, "memory": "16GiB", "queue": "ml.vision"},
        "lab": {"replicas": 0, "max_replicas": 4, "queue": "ml.lab"},
        "prep": {"compute_type": "cpu", "replicas": 8},
    }
    section = {"hadoop_version": VERSION, "cluster": NODE, "queues": {"ml": {"submit": {"users": "ann"}}}}
    intent = tmp_path / "intent.json"
    intent.write_text(json.dumps({"workloads": workloads, "yarn": section}))

    def render(format):
        return CliRunner().invoke(app, ["render", str(intent), "--format", format]).stdout

    site = json.loads(render("emr"))[1]["Properties"] | {"yarn.scheduler.configuration.store.class": "file"}
    with hadoop(tmp_path, scheduler_xml=render("capacity-scheduler"), yarn_site=site) as cluster:
        queues = cluster.queues()
        assert capacity(queues["root.ml.vision"], "effectiveMin") == (16 * 16384, 64, 16)
        assert capacity(queues["root.ml.vision"], "effectiveMax")[2] == 32
        assert capacity(queues["root.default"], "effectiveMin")[2] == 48
        assert not queues["root.ml.vision"]["preemptionDisabled"]
        assert cluster.submit("vision", "ann")
        assert not cluster.submit("vision", "eve")
        with pytest.raises(FailedError, match=r"Set yarn\.scheduler\.configuration\.store\.class"):
            tree_driver().check(tree_inputs(cluster.url, workloads))


@pytest.mark.parametrize(
    ("version", "settings"), [(VERSION, {}), (VERSION, {"legacy-queue-mode.enabled": "false"}), ("3.3.6", {})]
)
def test_the_emr_export_loads_over_emrs_own_keys_and_has_room_on_core(tmp_path, version, settings):
    workloads = {"vision": {"replicas": 8, "memory": "16GiB", "queue": "ml.vision"}}
    made = compiled(workloads, hadoop_version=version, settings=settings)
    scheduler, site = (each["Properties"] for each in emr_configurations(made))
    site |= {"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": tmp_path.as_uri()}
    with hadoop(
        tmp_path, version=version, scheduler_xml=site_xml(EMR_KEYS | scheduler), yarn_site=site
    ) as cluster:
        assert capacity(cluster.queues()["root.ml.vision"], "effectiveMin") == (8 * 16384, 8, 8)
        assert cluster.submit("vision")
        assert cluster.submit("default")
        # With no nodes on CORE, Hadoop 3.3.6 writes shares of INF, which the client must read.
        tree_driver().check(tree_inputs(cluster.url, workloads, hadoop_version=version, settings=settings))
        with labelled_node(cluster, "CORE"):
            for path in ("root.ml.vision", "root.default"):
                wait_until(
                    lambda p=path: capacity(cluster.queues()[p], "effectiveMin", "CORE")[0] >= 16384, path, 30
                )


def test_hadoop_3_3_0_drops_gpus_and_keeps_memory_and_vcores(tmp_path):
    on_gpus = {"vision": {"replicas": 4}}
    assert "silently drops" in refusal(on_gpus, hadoop_version="3.3.0")
    with hadoop(tmp_path, version="3.3.0") as cluster:
        driver = tree_driver()
        on_cpus = {"prep": {"compute_type": "cpu", "replicas": 4, "cpus": 2, "queue": "data.prep"}}
        queues = {"data.prep": {"default_for": {"users": "ann"}}}
        driver.up(tree_inputs(cluster.url, on_cpus, hadoop_version="3.3.0", queues=queues))
        assert capacity(cluster.queues()["root.data.prep"], "effectiveMin")[:2] == (8192, 8)
        assert cluster.application(cluster.submit("default", "ann"))["queue"].endswith("prep")
        assert any("preemption is off" in each for each in driver.warnings)

        # The application keeps data.prep draining, and its replacement takes ann's next one.
        moved = {"prep": on_cpus["prep"] | {"queue": "data.clean"}}
        driver.timeout = 1
        with pytest.raises(FailedError, match="No application was killed"):
            driver.up(
                tree_inputs(
                    cluster.url, moved, hadoop_version="3.3.0", queues={"data.clean": queues["data.prep"]}
                )
            )
        driver.timeout = 60
        assert cluster.application(cluster.submit("default", "ann"))["queue"].endswith("clean")
        assert capacity(cluster.queues()["root.data.clean"], "effectiveMin")[0] > 0
        cluster.kill_applications()

        # Told of a later version than it is, the compiler writes GPUs, and the server takes them in silence.
        with pytest.raises(FailedError, match=r"root\.vision has yarn\.io/gpu=0 of 4 as its capacity"):
            driver.up(tree_inputs(cluster.url, on_gpus, hadoop_version="3.3.1"))
        assert capacity(cluster.queues()["root.vision"], "configuredMin") == (8192, 4, 0)
        driver.destroy()
        assert cluster.stored() == SEED


def test_the_standby_of_a_real_pair_leads_to_the_active_one(tmp_path):
    names = ("one", "two")
    pair = {
        "yarn.resourcemanager.ha.enabled": "true",
        "yarn.resourcemanager.ha.automatic-failover.enabled": "false",
        "yarn.resourcemanager.ha.rm-ids": ",".join(names),
        "yarn.resourcemanager.cluster-id": "pair",
        **{f"yarn.resourcemanager.hostname.{name}": "127.0.0.1" for name in names},
        **{f"yarn.resourcemanager.{port}.{name}": free_address() for port in RM_PORTS for name in names},
    }

    def member(name):
        (tmp_path / name).mkdir()
        own = {
            f"yarn.resourcemanager.{port}": pair[f"yarn.resourcemanager.{port}.{name}"] for port in RM_PORTS
        }
        return hadoop(
            tmp_path / name, yarn_site=pair | own | {"yarn.resourcemanager.ha.id": name}, node=False
        )

    with member("one") as standby, member("two") as active:
        driver, inputs = tree_driver(), tree_inputs(standby.url, {"vision": {"replicas": 4}})
        driver.check(inputs)
        assert "knows of no active ResourceManager" in driver.warnings[0]
        promote = ("org.apache.hadoop.yarn.client.cli.RMAdminCLI", "-transitionToActive", "two")
        subprocess.run(active.java(*promote), check=True)
        driver.up(inputs)
        assert active.stored()[f"{P}root.vision.capacity"].endswith("gpu=4]")
        driver.destroy()
        assert active.stored() == SEED
