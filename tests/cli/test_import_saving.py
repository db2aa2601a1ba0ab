"""`accelerators import` with Nodes and metrics: today's cost, adoption, and sizing by peak use."""

import json
import re

import pytest

from tests.cli.import_command import Import
from tests.support.command import accelerators
from tests.support.kubernetes import (
    A100,
    GKE,
    L4,
    container,
    deployment,
    node,
    pod,
    reply,
    series,
    template,
    thing,
)

ANYWHERE, ON_A100 = template(selector=None), template(selector=A100)
POD = "w-5d8f7c9b6-x2x9k"
WHOLE = {"replicas": 1, "gpus": 1, "accelerators": ["a100-40gb"]}


@pytest.fixture
def imported(tmp_path):
    return Import(tmp_path)


def a100(name, labels=None, **fields):
    return node(name, "a2-highgpu-1g", A100 | (labels or {}), **{"pool": "a100"} | fields)


def usd(imported, line):
    return float(re.search(rf"{line}: +\$([0-9.]+)/h", imported.err)[1])


def test_the_saving_is_todays_nodes_less_the_plan_at_todays_replicas(imported):
    hpa = thing("HorizontalPodAutoscaler", "h", {"scaleTargetRef": {"name": "w"}, "maxReplicas": 9})
    cpu_node = node("cpu", "e2-standard-4", {}, gpus=0)
    imported(deployment(replicas=3), hpa, cpu_node, *(node(f"n{n}") for n in range(5)))
    one = imported.plan["hourly_cost"]
    assert [usd(imported, line) for line in ("Today", "Planned", "Saving")] == [
        round(n * one, 2) for n in (5, 3, 2)
    ]


def test_a_node_is_priced_by_its_gpus_and_its_capacity_type(imported):
    def today(*words, **fields):
        imported(node("n", *words, **fields))
        return usd(imported, "Today")

    t4, spot = {f"{GKE}accelerator": "nvidia-tesla-t4"}, {f"{GKE}spot": "true"}
    assert today("g2-standard-4", L4 | spot) < today("g2-standard-4", L4)
    assert today("n1-standard-8", t4) < today("n1-standard-8", t4, gpus=2)
    assert today("n1-standard-8", t4) == today("n1-standard-8", t4 | spot)
    assert "no price is known for spot n1-standard-8" in imported.err


def test_a_node_with_no_price_makes_the_saving_unknown(imported):
    imported(
        deployment(), node("a"), node("b", "n1-custom-6-20480", {f"{GKE}accelerator": "nvidia-tesla-t4"})
    )
    assert "no price for 1 node of n1-custom-6-20480" in imported.err
    assert "Saving" not in imported.err


def test_a_pod_with_no_selector_keeps_the_gpu_that_it_runs_on_or_the_largest_that_it_may_get(imported):
    objects = [deployment(pods=ANYWHERE), node("small"), a100("large")]
    assert imported(*objects)["w"]["accelerators"] == ["a100-40gb"]
    running = pod(POD, ANYWHERE, "small", owner=("ReplicaSet", "w-5d8f7c9b6"))
    assert imported(*objects, running)["w"]["accelerators"] == ["l4"]
    tainted = a100("large", taints=[{"key": "team", "value": "other", "effect": "NoSchedule"}])
    assert imported(*objects[:2], tainted)["w"]["accelerators"] == ["l4"]


def test_a_pod_gets_the_slice_and_the_capacity_of_the_pool_that_it_selects(imported):
    labels = {f"{GKE}gpu-partition-size": "1g.5gb", f"{GKE}spot": "true"}
    pods = template(selector={f"{GKE}nodepool": "a100"})
    found = imported(deployment(pods=pods, replicas=7), a100("n", labels, gpus=7), node("other"))["w"]
    assert (found["pin"], found["capacity"]) == ({"partition": "1g.5gb"}, "spot")
    assert imported.intent["gke"]["adopt"] == {"a100": ["w"]}


def test_only_pools_that_lose_no_node_are_adopted(imported):
    both = template(selector={f"{GKE}accelerator": "nvidia-tesla-t4"})
    t4 = {f"{GKE}accelerator": "nvidia-tesla-t4"}
    imported(
        deployment("full", replicas=2),
        *(node(f"l4-{n}", pool="l4") for n in range(2)),
        deployment("sparse", ON_A100),
        *(a100(f"a100-{n}") for n in range(3)),
        deployment("spread", both, replicas=2),
        *(node(pool, "n1-standard-4", t4, pool=pool) for pool in ("one", "two")),
    )
    assert imported.intent["gke"]["adopt"] == {"l4": ["full"]}
    assert "The pool a100 (sparse) is not adopted: it has 3 nodes, and would shrink to 1." in imported.out
    assert "The pool one is not adopted" in imported.out


def test_nodes_outside_the_clusters_region_are_refused():
    cluster = "projects/p/locations/europe-west4/clusters/c"
    result = accelerators("import", "--cluster", cluster, stdin=json.dumps(node("n")).encode())
    assert (result.status, "europe-west4 and us-central1" in result.err) == (2, True)


def test_the_peak_over_all_pods_plus_a_margin_sizes_a_workload(imported):
    metrics = reply(
        series("DEV_FB_USED", POD, 1000, "NaN", 2**63 - 14),
        series(
            "DEV_FB_USED",
            "exporter-abcde",
            5120,
            10,
            exported_pod="w-7f6b5c4d8-gone2",
            exported_namespace="ml",
        ),
        series("DEV_GPU_UTIL", POD, 5, 10),
        series("PROF_GR_ENGINE_ACTIVE", POD, 0.2),
        series("DEV_FB_USED", "w-other-5d8f7c9b6-x2x9k", 39000),
        series("DEV_FB_USED", POD, 39000, namespace="other"),
    )
    found = imported(deployment(pods=ON_A100), metrics=metrics)["w"]
    assert found == {"replicas": 1, "gpu_memory": "6GiB", "gpu_share": "24%", "accelerators": ["a100-40gb"]}
    assert imported.slots()["w"][0][:2] == ("a100-40gb", "2g.10gb")


@pytest.mark.parametrize(
    ("pods", "results"),
    [
        (ON_A100, [series("DEV_FB_USED", POD, 3000), series("DEV_GPU_UTIL", POD, 90)]),
        (ON_A100, [series("DEV_FB_USED", POD, 38000)]),
        (ON_A100, [series("DEV_FB_USED", POD, 0)]),
        (ON_A100, [series("DEV_GPU_UTIL", POD, 3)]),
        (ON_A100, [series("DEV_FB_USED", "other-5d8f7c9b6-x2x9k", 3000)]),
        (template(container(image="lmsysorg/sglang"), selector=A100), [series("DEV_FB_USED", POD, 3000)]),
        (ANYWHERE, [series("DEV_FB_USED", POD, 38000, modelName="NVIDIA A100-SXM4-40GB")]),
    ],
    ids=["busy", "full", "idle", "no-memory", "no-series", "cache", "model-name"],
)
def test_without_evidence_a_gpu_gets_no_smaller(imported, pods, results):
    assert imported(deployment(pods=pods), metrics=reply(*results))["w"] == WHOLE


def test_a_shared_gpus_figures_size_nothing(imported):
    shared = template(selector=L4 | {f"{GKE}gpu-sharing-strategy": "time-sharing"})
    metrics = reply(series("DEV_FB_USED", POD, 100))
    assert imported(deployment(pods=shared), metrics=metrics) == imported(deployment(pods=shared))


def test_a_slices_activity_is_a_part_of_the_slice(imported):
    gauges = {"DEV_FB_USED": 3000, "PROF_GR_ENGINE_ACTIVE": 0.25, "DEV_GPU_UTIL": 100}
    metrics = reply(*(series(name, POD, value, GPU_I_PROFILE="3g.20gb") for name, value in gauges.items()))
    assert imported(deployment(pods=ON_A100), metrics=metrics)["w"]["gpu_share"] == "13%"


@pytest.mark.parametrize(
    ("kind", "spec", "name"),
    [
        ("StatefulSet", {"template": ON_A100}, "w-0"),
        ("Job", {"template": ON_A100}, "w-3-x2x9k"),
        ("CronJob", {"jobTemplate": {"spec": {"template": ON_A100}}}, "w-29000000-x2x9k"),
        ("Pod", ON_A100["spec"], "w"),
        ("LeaderWorkerSet", {"leaderWorkerTemplate": {"workerTemplate": ON_A100}}, "w-0-1"),
        ("RayCluster", {"workerGroupSpecs": [{"groupName": "g", "template": ON_A100}]}, "w-g-worker-x2x9k"),
        ("InferenceService", {"predictor": ON_A100["spec"]}, "w-predictor-00001-deployment-5d8f7c9b6-x2x9k"),
    ],
)
def test_a_pods_name_finds_its_workload_even_in_a_manifest_with_no_namespace(imported, kind, spec, name):
    instant = {
        "metric": {"__name__": "DCGM_FI_DEV_FB_USED", "pod_name": name, "pod_namespace": "ml"},
        "value": [1, "2560"],
    }
    assert (
        imported(thing(kind, "w", spec, namespace=None), metrics=reply(instant))["w"]["gpu_memory"] == "3GiB"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"status": "error", "error": "bad"}, "not a successful reply"),
        (reply({"metric": {"pod": POD}, "value": [1, "2"]}), "max_over_time"),
        (reply({"metric": {}, "values": [[1, "much"]]}), "data.result[0].values[0][1]"),
    ],
)
def test_metrics_that_cannot_be_used_are_refused(tmp_path, content, words):
    (tmp_path / "m.json").write_text(json.dumps(content))
    result = accelerators("import", "--metrics", tmp_path / "m.json", stdin=json.dumps(deployment()).encode())
    assert (result.status, words in result.err, "m.json" in result.err) == (2, True, True)
