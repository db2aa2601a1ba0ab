"""OpenTofu with Google's own provider judges the Terraform export, and the sandbox's GKE with it."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from pulumi_accelerators.sandbox.gke import Gke
from pulumi_accelerators.targets.gke.cloud.lifecycle import NodePoolLifecycle
from pulumi_accelerators.targets.gke.exports.bodies import planned_pools
from pulumi_accelerators.targets.gke.exports.terraform import render_terraform
from tests.support.driver import Driver
from tests.support.gke_intents import EVERY_KIND, EXPORTS, SECTION, planned
from tests.support.programs import missing, program

pytestmark = pytest.mark.slow

GOOGLE = "registry.terraform.io/hashicorp/google"


@pytest.fixture
def tofu(sandbox, tmp_path):
    """Runs OpenTofu in a module whose provider talks to the sandbox. Any other call meets a dead proxy."""
    path = Path(program("tofu"))
    plugins = path.resolve().parents[1] / "plugins"
    if not (plugins / GOOGLE).exists():
        missing("terraform-provider-google is not installed beside tofu")
    provider = {
        "access_token": "dummy",
        "container_custom_endpoint": f"{sandbox.url}/v1/",
        "compute_custom_endpoint": f"{sandbox.url}/compute/v1/",
        "poll_interval": "100ms",
    }
    module = {
        "terraform": {"required_providers": {"google": {"source": GOOGLE}}},
        "provider": {"google": provider},
    }
    (tmp_path / "provider.tf.json").write_text(json.dumps(module))
    sandbox.polls = 1

    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead.getsockname()[1]}"
        env = {"HOME": str(tmp_path), "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "TF_CLI_ARGS": "-no-color"}

        def run(*arguments, check=True):
            done = subprocess.run(
                [path, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
            )
            assert not (check and done.returncode), done.stdout + done.stderr
            return done.stdout

        run("init", f"-plugin-dir={plugins}")
        yield run


def export(folder, plan):
    (folder / "pools.tf.json").write_text(render_terraform(plan))


@pytest.mark.parametrize(("workloads", "section"), EXPORTS.values(), ids=EXPORTS)
def test_every_field_that_can_be_exported_is_valid(tofu, tmp_path, workloads, section):
    export(tmp_path, planned(workloads, **section))
    problems = [
        found["detail"] for found in json.loads(tofu("validate", "-json", check=False))["diagnostics"]
    ]
    version = json.loads(tofu("version", "-json"))["provider_selections"][GOOGLE]
    # The export says that RDMA needs 7.34, and conda-forge's build may be older.
    too_old = tuple(map(int, version.split("."))) < (7, 34)
    assert problems == ['No argument or block type is named "gpudirect_strategy".'] * too_old


def comparable(pool):
    """Without what differs between any two pools, and the marks by which our resource finds its own."""
    labels = {k: v for k, v in pool["config"]["labels"].items() if not k.endswith("/mark")}
    unique = ("name", "selfLink", "etag", "instanceGroupUrls")
    return pruned(
        {k: v for k, v in pool.items() if k not in unique} | {"config": pool["config"] | {"labels": labels}}
    )


def pruned(value):
    """Google's provider sends empty messages and false where our resource sends nothing."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := pruned(item))}


def test_googles_provider_and_our_resource_create_the_same_pools(tofu, sandbox, tmp_path):
    text = '${file("x")} %{ if true } $${a} %%{b} $$${c} $ %'
    workloads = {name: workload for name, workload in EVERY_KIND.items() if name != "rdma"}
    plan = planned(
        workloads,
        **SECTION,
        overrides={
            "config": {
                "metadata": {"note": text, "disable-legacy-endpoints": "true"},
                "linuxNodeConfig": {"sysctls": {"${key}": "1"}},
            }
        },
    )
    export(tmp_path, plan)
    tofu("apply", "-auto-approve")
    gke = Gke(sandbox)
    theirs = gke.pools()
    assert all(pool["config"]["metadata"]["note"] == text for pool in theirs.values())
    assert all(pool["config"]["linuxNodeConfig"]["sysctls"] == {"${key}": "1"} for pool in theirs.values())
    assert "No changes" in tofu("plan"), "it reads back what it sent"

    for id, inputs in planned_pools(plan).items():
        ours = Driver(NodePoolLifecycle.token, sandbox, id)
        ours.up(inputs.plain())
        their_path = f"{inputs.cluster}/nodePools/{id}"
        assert comparable(gke.pools()[ours.id]) == comparable(theirs[their_path])
        assert gke.nodes(ours.id) == gke.nodes(their_path)
        ours.destroy()

    tofu("destroy", "-auto-approve")
    assert sandbox.existing() == []


def test_googles_provider_applies_pools_that_span_zones_and_their_standby_pools(tofu, sandbox, tmp_path):
    workloads = {
        "fixed": {"replicas": 4, "gpus": 1, "pin": {"machine": "a2-ultragpu-1g"}},
        "scaled": {"replicas": 3, "max_replicas": 6, "gpus": 1, "accelerators": ["l4", "a100-40gb"]},
    }
    zones = [f"us-central1-{letter}" for letter in "abc"]
    export(tmp_path, planned(workloads, zone=None, zones=zones, max_fallbacks=1))
    tofu("apply", "-auto-approve")
    gke = Gke(sandbox)
    found = [(gke.nodes(id), pool["autoscaling"]["totalMaxNodeCount"]) for id, pool in gke.pools().items()]
    assert sorted(found) == [(0, 3), (3, 4), (3, 6)]
    assert "No changes" in tofu("plan")
