"""What the pull-request comment says of Pods, for previews that the real CLI makes."""

import functools

import pytest

from pulumi_accelerators.sandbox import Sandbox
from tests.support.command import accelerators
from tests.support.gke_intents import MODEL
from tests.support.previews import GKE, Deployed
from tests.support.stack import Stack

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.xdist_group("pods")]

SLICE = {"gpu_memory": "4GB", "accelerators": "a100-40gb"}
WORKLOADS = {
    "chat": SLICE,
    "speech": SLICE,
    "alone": {"accelerators": "l4"},
    "llm": {"model": MODEL, "accelerators": "h100"},
}
LARGER = {"workloads": {"speech": {"gpu_memory": "10GB"}}}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with Sandbox() as sandbox:

        @functools.cache
        def deployed(stable):
            intent = {"workloads": WORKLOADS, "gke": GKE | {"stable_selectors": stable}}
            return Deployed(Stack(tmp_path_factory.mktemp("stack"), sandbox, name=f"s-{stable}"), intent)

        def pods(stable, edit):
            deployed(stable).edit(**edit)
            preview = deployed(stable).preview("--show-sames")
            found = accelerators("report", "--json", stdin=preview).json["pods"]
            return {each["workload"]: each for each in found}, accelerators("report", stdin=preview).out

        yield pods


def test_a_move_shows_the_new_selector(report):
    pods, comment = report(False, LARGER)
    assert (list(pods), pods["speech"]["required"]) == (["speech"], True)
    assert "**`speech`**: Its Pods must change." in comment
    assert "\n-   cloud.google.com/gke-gpu-partition-size: 1g.5gb\n" in comment
    assert "\n+   cloud.google.com/gke-gpu-partition-size: 2g.10gb\n" in comment


def test_with_stable_selectors_pods_need_a_restart_only_if_their_old_pool_stays(report):
    pods, _ = report(True, {"workloads": LARGER["workloads"] | {"alone": {"accelerators": "t4"}}})
    assert (list(pods), pods["speech"]["diff"]) == (["speech"], [])
    assert "Restart" in pods["speech"]["advice"]


def test_growth_asks_nothing_of_pods(report):
    pods, comment = report(False, {"workloads": {"chat": {"replicas": 20}}})
    assert (pods, "#### Pods" in comment) == ({}, False)


def test_turning_stable_selectors_on_is_optional_for_pods_and_off_is_not(report):
    for stable in (False, True):
        pods, _ = report(stable, {"gke": {"stable_selectors": not stable}})
        assert {name: each["required"] for name, each in pods.items()} == dict.fromkeys(WORKLOADS, stable)


def test_what_a_stable_selector_does_not_cover_is_shown(report):
    edit = {
        "workloads": {"alone": {"gpus": 2}, "llm": {"model": {"context": 2048}}},
        "gke": {"per_workload": {"chat": {"taints": ["team=ml"]}}, "keep_superseded": True},
    }
    pods, _ = report(True, edit)
    assert {name: each["required"] for name, each in pods.items()} == {
        "alone": True,
        "chat": True,
        "llm": True,
    }
    assert '+   nvidia.com/gpu: "2"' in pods["alone"]["diff"]
    assert "keep_superseded" in pods["alone"]["advice"]
    assert "+ - key: team" in pods["chat"]["diff"]
    assert "+ - --max-model-len 2048" in pods["llm"]["diff"]
