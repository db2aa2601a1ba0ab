import json
from xml.etree import ElementTree

import pulumi
import pytest
from typer.testing import CliRunner

from pulumi_accelerators import Fleet, QueueOptions, Workload, YarnQueues, testing
from pulumi_accelerators.cli.main import app
from tests.support.yarn import TREE, P, base_file
from tests.targets.yarn.hadoop.servers import NODE

VISION = {"replicas": 16, "max_replicas": 32, "cpus": 8, "memory": "32GiB", "queue": "ml.vision"}
SECTION = {"hadoop_version": "3.4.2", "cluster": NODE}
NOTE = '</value> & <b> "é"'


def deploy(**args):
    def program():
        workloads = {"vision": Workload(**VISION), "prep": Workload(compute_type="cpu", replicas=3)}
        queues = YarnQueues("yarn", workloads=workloads, **SECTION | args)
        return {name: getattr(queues, name) for name in queues.outputs}

    return testing.run(program)


def keys_in(xml):
    return {each.findtext("name"): each.findtext("value") for each in ElementTree.fromstring(xml)}


def without_core(configuration):
    """The keys of EMR's capacity-scheduler classification, but those for the label that EMR itself adds."""
    assert configuration["Classification"] == "capacity-scheduler"
    return {name: value for name, value in configuration["Properties"].items() if ".CORE." not in name}


def test_every_form_holds_the_same_keys():
    options = {"ml": QueueOptions(submit={"groups": ["ml"]})}
    outputs = deploy(queues=options, settings={"note": NOTE}).result
    keys = keys_in(outputs["capacity_scheduler_xml"])
    assert (keys[f"{P}note"], keys[f"{P}root.acl_submit_applications"]) == (NOTE, " ")
    assert outputs["resource_types"] == {"yarn.resource-types": "yarn.io/gpu"}
    assert outputs["yarn_site"] == {
        "yarn.scheduler.maximum-allocation-mb": "32768",
        "yarn.scheduler.maximum-allocation-vcores": "8",
        "yarn.resourcemanager.scheduler.monitor.enable": "true",
        "yarn.acl.enable": "true",
    }
    site = outputs["yarn_site"] | outputs["resource_types"]
    scheduler, yarn_site = outputs["emr_configurations"]
    assert without_core(scheduler) == keys
    assert yarn_site == {"Classification": "yarn-site", "Properties": site}
    assert outputs["dataproc_properties"] == {
        **{f"capacity-scheduler:{name}": value for name, value in keys.items()},
        **{f"yarn:{name}": value for name, value in site.items()},
    }


def test_spark_asks_for_exactly_the_containers_that_the_queue_was_sized_for():
    spark = deploy(gpu_resource="nvidia/miggpu").result["spark"]
    for name, mebibytes in (("vision", 32768), ("prep", 2048)):
        asked = (spark[name][f"spark.executor.{part}"] for part in ("memory", "memoryOverhead"))
        assert sum(int(each.removesuffix("m")) for each in asked) == mebibytes
    assert (
        spark["vision"].items()
        >= {
            "spark.yarn.queue": "root.ml.vision",
            "spark.dynamicAllocation.minExecutors": "16",
            "spark.dynamicAllocation.maxExecutors": "32",
            "spark.executor.resource.gpu.amount": "1",
            "spark.yarn.resourceGpuDeviceName": "nvidia/miggpu",
        }.items()
    )
    assert spark["prep"]["spark.executor.instances"] == "3"
    assert "gpu" not in str(spark["prep"])


def test_the_queues_are_inputs_with_or_without_a_url():
    [without] = deploy().of_type(TREE)
    [live] = deploy(url="http://127.0.0.1:8088/cluster/").of_type(TREE)
    assert live.inputs == without.inputs | {"url": "http://127.0.0.1:8088"}
    assert set(without.inputs["queues"]) == {"root.default", "root.ml", "root.ml.vision", "root.prep"}


def test_queues_with_a_guarantee_need_no_workloads():
    options = {"ml": QueueOptions(guarantee={"gpus": 8, "cpus": 32, "memory": "128GiB"})}
    [tree] = testing.run(lambda: YarnQueues("yarn", queues=options, **SECTION).spark).of_type(TREE)
    assert tree.inputs["queues"]["root.ml"]["capacity"] == "[memory=131072,vcores=32,yarn.io/gpu=8]"


def test_a_file_with_only_queues_is_planned_rendered_and_deployed(tmp_path):
    intent = tmp_path / "intent.json"
    queues = {"ml": {"guarantee": {"gpus": 8, "cpus": 32, "memory": "128GiB"}}}
    intent.write_text(json.dumps({"yarn": SECTION | {"queues": queues}}))
    capacity = "[memory=131072,vcores=32,yarn.io/gpu=8]"

    planned = CliRunner().invoke(app, ["plan", str(intent)])
    assert (planned.exit_code, "root.ml" in planned.stdout) == (0, True)
    rendered = CliRunner().invoke(app, ["render", str(intent), "--format", "capacity-scheduler"])
    assert keys_in(rendered.stdout)[f"{P}root.ml.capacity"] == capacity
    [tree] = testing.run(lambda: Fleet.from_file("all", intent).outputs).of_type(TREE)
    assert tree.inputs["queues"]["root.ml"]["capacity"] == capacity


def test_a_file_with_neither_workloads_nor_queues_is_refused(tmp_path):
    (tmp_path / "intent.json").write_text(json.dumps({"yarn": SECTION}))
    refused = CliRunner().invoke(app, ["plan", str(tmp_path / "intent.json")])
    assert "workloads: is required" in str(refused.exception)


def test_a_component_with_neither_workloads_nor_queues_is_refused():
    with pytest.raises(testing.RefusedError, match="workloads: is required"):
        testing.run(lambda: YarnQueues("yarn", **SECTION).spark)


def test_an_intent_that_does_not_fit_fails_the_preview():
    with pytest.raises(testing.RefusedError, match="cluster has 8 GPUs"):
        deploy(cluster=NODE | {"gpus": 8})


def test_the_command_line_plans_and_renders_with_a_base_beside_the_file(tmp_path):
    base_file(
        tmp_path, {"root.queues": "default", "root.default.capacity": "100", "node-locality-delay": "7"}
    )
    intent = tmp_path / "intent.json"
    intent.write_text(json.dumps({"workloads": {"vision": VISION}, "yarn": SECTION | {"base": "base.xml"}}))

    def run(*words):
        return CliRunner().invoke(app, [words[0], str(intent), *words[1:]]).stdout

    keys = keys_in(run("render", "--format", "capacity-scheduler"))
    assert keys[f"{P}node-locality-delay"] == "7"
    assert without_core(json.loads(run("render", "--format", "emr"))[0]) == keys
    assert (
        json.loads(run("render", "--format", "dataproc"))[f"capacity-scheduler:{P}root.queues"]
        == "default,ml"
    )
    pools = json.loads(run("plan", "--json"))["pools"]
    assert [(pool["name"], pool["workloads"]) for pool in pools] == [
        ("root.default", []),
        ("root.ml", []),
        ("root.ml.vision", ["vision"]),
    ]
    assert all(pool["settings"].items() <= keys.items() for pool in pools)


def test_in_a_fleet_the_queues_change_after_others_grow_and_before_they_trim(tmp_path):
    gke = {"cluster": "projects/acme/locations/us-central1/clusters/prod", "zone": "us-central1-a"}
    workloads = {"vision": VISION | {"target": "yarn"}, "chat": {"target": "gke"}}
    (tmp_path / "intent.json").write_text(json.dumps({"workloads": workloads, "yarn": SECTION, "gke": gke}))
    waits_for = {}

    def note(args):
        waits_for[args.type_.rpartition(":")[2]] = {
            type(each).__name__ for each in args.opts.depends_on or ()
        }

    options = pulumi.ResourceOptions(transformations=[note])
    testing.run(lambda: Fleet.from_file("all", tmp_path / "intent.json", options).hourly_cost)
    assert waits_for["QueueTree"] == {"NodePool"}
    assert waits_for["Trim"] == {"NodePool", "QueueTree"}
