"""Runs the commands of docs/import.md, from the import to the first saving."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from pulumi_accelerators.sandbox import environment
from pulumi_accelerators.sandbox.gke import Gke
from tests.judges import gke_nodes
from tests.support.gke_intents import WHERE
from tests.support.programs import ROOT, program
from tests.support.stack import Stack

pytestmark = [pytest.mark.engine, pytest.mark.slow]

GUIDE = (ROOT / "docs/import.md").read_text()
CLUSTER = re.search(r"--cluster (\S+)", GUIDE)[1]
POOLS = {"a100": ("a2-highgpu-1g", "nvidia-tesla-a100", 5), "l4": ("g2-standard-4", "nvidia-l4", 1)}


def test_the_guide_takes_a_cluster_to_its_first_saving(sandbox, tmp_path):
    gke, folder = Gke(sandbox), tmp_path / "project"
    for name, (machine, gpu, nodes) in POOLS.items():
        config = {"machineType": machine, "accelerators": [{"acceleratorType": gpu, "acceleratorCount": 1}]}
        gke.create(
            CLUSTER, {"name": name, "locations": [WHERE["zone"]], "initialNodeCount": nodes, "config": config}
        )
    shutil.copytree(ROOT / "examples/import-cluster", folder)
    env = environment(sandbox.url, folder / ".sandbox")
    env["PATH"] += f":{Path(program('kubectl')).parent}"

    def run(step):
        """The first block reads a real cluster, for which the example's files stand in."""
        script = re.findall(r"^```sh\n(.*?)^```", GUIDE, re.S | re.M)[step]
        done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def nodes():
        return {each["name"]: sum(gke.nodes_by_zone(each["name"]).values()) for each in gke.pools().values()}

    said = run(1).stderr
    assert f"```text\n{said}```" in GUIDE
    assert (folder / "accelerators.yaml").read_text().split("workloads:\n")[1] in GUIDE

    run(2)
    stack = Stack(folder, sandbox)
    stack.up()
    assert nodes() == {"a100": 5, "l4": 1}
    assert stack.changes() == []
    stack.refresh()
    assert stack.changes() == []
    before = stack.outputs()["hourly_cost"]

    objects = yaml.safe_load((folder / "cluster.yaml").read_text())["items"]
    stack.write("apps.yaml", yaml.safe_dump_all(each for each in objects if each["kind"] == "Deployment"))
    stack.write("kustomization.yaml", re.search(r"```yaml\n(resources:.*?)```", GUIDE, re.S)[1])
    patched = yaml.safe_load_all(run(3).stdout)
    selectors = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]["nodeSelector"] for each in patched
    }

    def homes():
        pools = [(each["name"], gke_nodes.labels(each).items()) for each in gke.pools().values()]
        return {
            app: [name for name, labels in pools if labels >= own.items()] for app, own in selectors.items()
        }

    assert homes() == {"embed": ["a100"], "rerank": ["a100"], "speech": ["l4"]}

    intent = yaml.safe_load((folder / "accelerators.yaml").read_text())
    del intent["gke"]["adopt"]
    stack.write("accelerators.yaml", yaml.safe_dump(intent | {"replan": "first-saving"}))
    stack.up()
    [sliced] = nodes().keys() - {"l4"}
    assert nodes() == {sliced: 1, "l4": 1}
    assert homes() == {"embed": [sliced], "rerank": [sliced], "speech": ["l4"]}
    assert f"Saving:  ${before - stack.outputs()['hourly_cost']:.2f}/h" in said
