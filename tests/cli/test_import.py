"""`accelerators import`: the kinds of object, and what their Pods ask for."""

import json

import pytest
import yaml

from tests.cli.import_command import Import, slots_in
from tests.support.command import accelerators
from tests.support.gke_intents import EVERY_MANIFEST, SECTION, WHERE
from tests.support.kubernetes import A100, GKE, L4, container, deployment, node, pod, template, thing

T, NO_GPU = template(), template(container(0))
RAY = {
    "enableInTreeAutoscaling": True,
    "headGroupSpec": {"template": NO_GPU},
    "workerGroupSpecs": [
        {"groupName": "a", "replicas": 2, "minReplicas": 1, "maxReplicas": 4, "numOfHosts": 2, "template": T},
        {"groupName": "b", "replicas": 1, "minReplicas": 1, "maxReplicas": 2**31 - 1, "template": T},
    ],
}
LLM_POD = {"nodeSelector": L4, "containers": [container()]}
KSERVE = {"minReplicas": 2, "maxReplicas": 5, "nodeSelector": L4}


@pytest.fixture
def imported(tmp_path):
    return Import(tmp_path)


def counts(workloads):
    return {name: (each["replicas"], each.get("max_replicas")) for name, each in workloads.items()}


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Deployment", {"template": T}, {"w": (1, None)}),
        ("StatefulSet", {"replicas": 3, "template": T}, {"w": (3, None)}),
        ("Job", {"parallelism": 4, "completions": 3, "template": T}, {"w": (3, None)}),
        ("Job", {"parallelism": 4, "suspend": True, "template": T}, {"w": (0, 4)}),
        ("CronJob", {"jobTemplate": {"spec": {"parallelism": 2, "template": T}}}, {"w": (0, 2)}),
        ("Pod", T["spec"], {"w": (1, None)}),
        (
            "LeaderWorkerSet",
            {"replicas": 2, "leaderWorkerTemplate": {"size": 3, "workerTemplate": T}},
            {"w": (6, None)},
        ),
        (
            "LeaderWorkerSet",
            {"replicas": 2, "leaderWorkerTemplate": {"size": 3, "leaderTemplate": T, "workerTemplate": T}},
            {"w-leader": (2, None), "w-worker": (4, None)},
        ),
        (
            "JobSet",
            {
                "replicatedJobs": [
                    {"name": "a", "replicas": 2, "template": {"spec": {"parallelism": 3, "template": T}}}
                ]
            },
            {"w": (6, None)},
        ),
        ("RayCluster", RAY, {"w-a": (2, 8), "w-b": (1, None)}),
        ("RayJob", {"rayClusterSpec": RAY}, {"w-a": (2, 8), "w-b": (1, None)}),
        ("RayService", {"rayClusterConfig": RAY}, {"w-a": (2, 8), "w-b": (1, None)}),
        ("InferenceService", {"predictor": KSERVE | {"model": container()}}, {"w": (2, 5)}),
        ("InferenceService", {"predictor": KSERVE | {"containers": [container()]}}, {"w": (2, 5)}),
        (
            "InferenceService",
            {"predictor": {"nodeSelector": L4, "model": container(), "workerSpec": {}}},
            {"w-predictor": (1, None), "w-worker": (1, None)},
        ),
        ("LLMInferenceService", {"replicas": 3, "template": LLM_POD}, {"w": (3, None)}),
        (
            "LLMInferenceService",
            {
                "parallelism": {"data": 32, "dataLocal": 8},
                "template": LLM_POD,
                "worker": LLM_POD,
                "prefill": {"scaling": {"minReplicas": 2, "maxReplicas": 4}, "template": LLM_POD},
            },
            {"w-main": (1, None), "w-main-worker": (3, None), "w-prefill": (2, 4)},
        ),
    ],
)
def test_each_kind_gives_its_pods(imported, kind, spec, expected):
    workloads = imported(thing(kind, "w", spec), deployment("web", NO_GPU))
    assert counts(workloads) == expected
    assert all((each["gpus"], each["accelerators"]) == (1, ["l4"]) for each in workloads.values())


def test_an_autoscaler_gives_the_range(imported):
    target = {"kind": "Deployment", "name": "w"}
    hpa = thing(
        "HorizontalPodAutoscaler", "h", {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 9}
    )
    keda = thing("ScaledObject", "k", {"scaleTargetRef": {"name": "w"}, "maxReplicaCount": 9})
    elsewhere = deployment(namespace="other", replicas=3)
    assert counts(imported(deployment(replicas=5), hpa, elsewhere)) == {"ml-w": (2, 9), "other-w": (3, None)}
    assert counts(imported(keda, deployment(replicas=5), hpa)) == {"w": (0, 9)}


@pytest.mark.parametrize("with_middle", [True, False])
def test_a_pod_counts_once_whichever_of_its_owners_are_given(imported, with_middle):
    lws = {"leaderworkerset.sigs.k8s.io/name": "big", "leaderworkerset.sigs.k8s.io/worker-index": "1"}
    middle = [
        thing("ReplicaSet", "w-5d8f7c9b6", {"replicas": 2, "template": T}, owner=("Deployment", "w")),
        thing("ReplicaSet", "w-7f6b5c4d8", {"replicas": 0, "template": T}, owner=("Deployment", "w")),
        thing("Job", "night-29000000", {"template": T}, owner=("CronJob", "night")),
        thing("StatefulSet", "big-0", {"template": T}, owner=("Pod", "big-0"), labels=lws),
    ]
    workloads = imported(
        deployment(replicas=2),
        deployment(replicas=2),
        *(pod(f"w-5d8f7c9b6-{n}", owner=("ReplicaSet", "w-5d8f7c9b6")) for n in "ab"),
        thing("CronJob", "night", {"jobTemplate": {"spec": {"template": T}}}),
        pod("night-29000000-x", owner=("Job", "night-29000000")),
        thing("LeaderWorkerSet", "big", {"leaderWorkerTemplate": {"size": 2, "workerTemplate": T}}),
        pod("big-0-1", owner=("StatefulSet", "big-0"), labels=lws),
        *(middle if with_middle else ()),
    )
    assert counts(workloads) == {"w": (2, None), "night": (0, 1), "big": (2, None)}
    assert "left out" not in imported.err


def test_pods_stand_for_an_owner_that_is_absent_or_not_understood(imported):
    done = pod("old", owner=("PyTorchJob", "train"), status={"phase": "Succeeded"})
    workloads = imported(
        *(pod(f"w-5d8f7c9b6-{n}", owner=("ReplicaSet", "w-5d8f7c9b6")) for n in "abc"),
        thing("PyTorchJob", "train", {"pytorchReplicaSpecs": {"Worker": {"template": T}}}),
        *(pod(f"train-worker-{n}", owner=("PyTorchJob", "train")) for n in range(2)),
        done,
    )
    assert counts(workloads) == {"w": (3, None), "train": (2, None)}
    assert "left out" not in imported.err


@pytest.mark.parametrize(
    ("odd", "why"),
    [
        (thing("PyTorchJob", "odd", {"pytorchReplicaSpecs": {"Worker": {"template": T}}}), "not understood"),
        (
            thing("SparkApplication", "odd", {"executor": {"gpu": {"name": "nvidia.com/gpu"}}}),
            "not understood",
        ),
        (thing("DaemonSet", "odd", {"template": T}), "every node"),
        (pod("odd", owner=("DaemonSet", "burn")), "DaemonSet burn"),
        (
            thing(
                "Job", "odd", {"template": T}, status={"conditions": [{"type": "Complete", "status": "True"}]}
            ),
            "finished",
        ),
        (deployment("odd", template(container(1, "amd.com/gpu"))), "1 of amd.com/gpu"),
        (deployment("odd", template(container(4, "google.com/tpu"))), "4 of google.com/tpu"),
        (deployment("odd", template(container("500m"))), "0.500 of nvidia.com/gpu"),
        (
            deployment("odd", template(container(2, "nvidia.com/mig-1g.5gb"), selector=A100)),
            "2 parts of a GPU",
        ),
        (deployment("odd", template(container(0), resourceClaims=[{"name": "gpu"}])), "DRA"),
        (deployment("odd", template(selector={f"{GKE}accelerator": "nvidia-z9"})), "nvidia-z9"),
        (deployment("odd", template(container(64))), "gpus: 64"),
        (deployment("odd", replicas=10**9), "replicas"),
    ],
)
def test_anything_else_that_asks_for_a_gpu_is_named_and_the_rest_plans(imported, odd, why):
    quota = thing("ResourceQuota", "quota", {"hard": {"requests.nvidia.com/gpu": 8}})
    assert list(imported(deployment(), odd, quota)) == ["w"]
    for text in (imported.out, imported.err):
        [line] = [line for line in text.splitlines() if "is left out:" in line]
        assert f"{odd['kind']} ml/odd" in line
        assert why in line


def affinity(*terms):
    listed = [{"matchExpressions": [{"key": k, "operator": o, "values": v}]} for k, o, v in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}


SHARED = {f"{GKE}gpu-sharing-strategy": "time-sharing", f"{GKE}max-shared-clients-per-gpu": "3"}


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        (template(container(2), selector=A100), {"gpus": 2, "accelerators": ["a100-40gb"]}),
        (
            template(selector=A100 | {f"{GKE}gpu-partition-size": "2g.10gb"}),
            {"accelerators": ["a100-40gb"], "pin": {"partition": "2g.10gb"}},
        ),
        (template(container(1, "nvidia.com/mig-1g.10gb"), selector=None), {"pin": {"partition": "1g.10gb"}}),
        (
            template(selector={"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB-MIG-3g.40gb"}),
            {"accelerators": ["a100-80gb"], "pin": {"partition": "3g.40gb"}},
        ),
        (
            template(selector=L4 | SHARED),
            {"accelerators": ["l4"], "isolation": "none", "pin": {"sharing": "time-sharing", "clients": 3}},
        ),
        (
            template(selector=L4 | {f"{GKE}gpu-sharing-strategy": "mps"}),
            {"accelerators": ["l4"], "isolation": "process", "pin": {"sharing": "mps", "clients": 2}},
        ),
        (
            template(selector=L4 | {f"{GKE}spot": True}),
            {"gpus": 1, "accelerators": ["l4"], "capacity": "spot"},
        ),
        (
            template(
                selector=None,
                affinity=affinity(
                    (f"{GKE}accelerator", "In", ["nvidia-l4"]),
                    ("cloud.google.com/machine-family", "In", ["a2"]),
                ),
            ),
            {"gpus": 1, "accelerators": ["a100-40gb", "a100-80gb", "l4"]},
        ),
        (
            template(selector={"node.kubernetes.io/instance-type": "g2-standard-8"}),
            {"gpus": 1, "accelerators": ["l4"], "pin": {"machine": "g2-standard-8"}},
        ),
        (
            template(
                container(8),
                selector={f"{GKE}accelerator": "nvidia-h100-mega-80gb"},
                initContainers=[container(0, image="x/tcpgpudmarxd-dev:1")],
            ),
            {"gpus": 8, "accelerators": ["h100"], "gpu_direct": True},
        ),
    ],
)
def test_selectors_and_resources_say_which_slot_a_pod_has(imported, pods, expected):
    assert imported(deployment(pods=pods))["w"] == {"replicas": 1} | expected


def test_a_gpu_that_is_ruled_out_is_not_planned(imported):
    imported(
        deployment(
            pods=template(
                selector=None, affinity=affinity((f"{GKE}accelerator", "NotIn", ["nvidia-tesla-t4"]))
            )
        )
    )
    assert imported.slots()["w"][0][0] != "t4"


def test_a_gpu_that_gke_does_not_sell_is_replaced_by_none_smaller(imported):
    imported(deployment(pods=template(selector={"nvidia.com/gpu.product": "NVIDIA-L40S"})))
    assert imported.slots()["w"][0][0] in ("a100-80gb", "rtx-pro-6000", "h100")


def test_an_unknown_gpu_is_said_to_be_unknown(imported):
    assert imported(deployment(pods=template(selector=None))) == {"w": {"replicas": 1, "gpus": 1}}
    assert "The GPU of w is not known" in imported.err
    assert "--metrics" in imported.err


def test_host_resources_are_counted_as_the_scheduler_counts_them(imported):
    def asking(cpu, memory, **fields):
        return container(0, requests={"cpu": cpu, "memory": memory}, **fields)

    first = [asking("250m", "1Gi", restartPolicy="Always"), asking(1, "6Gi")]
    limited = {"name": "main", "resources": {"limits": {"nvidia.com/gpu": 1, "cpu": 2, "memory": "2048Mi"}}}
    found = imported(deployment(pods=template(limited, asking(0.5, "1e9"), initContainers=first)))["w"]
    assert (found["cpus"], found["memory"]) == (2.75, "7GiB")


def test_a_workload_that_selects_a_zone_keeps_it(imported):
    nodes = [node(zone, zone=f"us-central1-{zone}") for zone in "ab"]
    imported(
        deployment(pods=template(selector=L4 | {"topology.kubernetes.io/zone": "us-central1-b"})), *nodes
    )
    assert imported.intent["gke"]["zones"] == ["us-central1-a", "us-central1-b"]
    assert [each["zones"] for each in imported.plan["pools"]] == [["us-central1-b"]]


FLAGS = (
    "--tensor-parallel-size 2 --max-model-len=32K --kv-cache-dtype fp8_e4m3 -q awq_marlin --api-key hunter2"
)


@pytest.mark.parametrize(
    "fields",
    [
        {"image": "vllm/vllm-openai:v0.19.0", "args": f"--model org/m {FLAGS}".split()},
        {"image": "vllm/vllm-openai:v0.19.0", "args": f"org/m {FLAGS}".split()},
        {
            "command": ["python3", "-m", "vllm.entrypoints.openai.api_server"],
            "args": f"--model=org/m {FLAGS}".split(),
        },
        {
            "command": ["/bin/sh", "-c"],
            "args": [f"set -e; export A=b\nexec vllm serve org/m \\\n {FLAGS} && echo"],
        },
    ],
)
def test_a_vllm_container_gives_its_model(imported, fields):
    found = imported(deployment(pods=template(container(2, **fields))))["w"]
    assert found["model"] == {"name": "org/m", "context": 32768, "quantization": "awq", "kv_cache": "fp8"}
    assert (found["gpus"], found["accelerators"]) == (2, ["l4"])
    assert "hunter2" not in imported.out + imported.err


@pytest.mark.parametrize(
    "args",
    ["--model $(MODEL)", "/models/m", "org/m --max-model-len $(LEN)", "org/m -tp 2", "--config c.yaml"],
)
def test_a_vllm_container_that_cannot_be_sized_keeps_its_gpu_and_shows_no_variable(imported, args):
    env = [{"name": "MODEL", "value": "hunter2/hunter2"}, {"name": "LEN", "value": "4242"}]
    server = container(image="vllm/vllm-openai", args=args.split(), env=env)
    assert imported(deployment(pods=template(server))) == {
        "w": {"replicas": 1, "gpus": 1, "accelerators": ["l4"]}
    }
    assert "is not sized because" in imported.out
    assert not any(value in imported.out + imported.err for value in ("hunter2", "4242"))


@pytest.mark.parametrize("section", [{}, {"stable_selectors": True}])
def test_our_own_manifests_plan_to_the_same_slots(imported, tmp_path, section):
    reserved = {"capacity": "reserved", "container": {"image": "app"}, "accelerators": "a100-80gb"}
    workloads = {name: each for name, each in EVERY_MANIFEST.items() if name[0] != "9"} | {
        "reserved": reserved
    }
    reservations = {"reservations": {"block": {"machine": "a2-ultragpu-2g", "count": 1}}}
    (tmp_path / "own.json").write_text(
        json.dumps({"workloads": workloads, "gke": WHERE | SECTION | reservations | section})
    )
    manifests = accelerators("render", tmp_path / "own.json", "--format", "manifests").out
    imported.text(manifests.encode(), "--cluster", WHERE["cluster"])
    expected = slots_in(accelerators("plan", tmp_path / "own.json", "--json").json)
    assert imported.slots() == expected | {"flex": [(*expected["flex"][0][:3], 2)]}


LISTED = {"kind": "List", "items": [deployment("a"), deployment("b")]}


@pytest.mark.parametrize(
    "content",
    [
        yaml.safe_dump(LISTED).encode(),
        json.dumps(LISTED, indent=4).encode("utf-16"),
        json.dumps(LISTED["items"]).encode("utf-8-sig"),
        "\n".join(map(json.dumps, LISTED["items"])).encode(),
        json.dumps(
            {"kind": "DeploymentList", "items": [{**each, "kind": None} for each in LISTED["items"]]}
        ).encode(),
        ("---\n# Source: chart\n---\n" + yaml.safe_dump_all(LISTED["items"]) + "---\n")
        .replace("\n", "\r\n")
        .encode("utf-16"),
        ("NAME: release\nMANIFEST:\n---\n" + yaml.safe_dump_all(LISTED["items"])).encode(),
        f"- &a {json.dumps(deployment('a'))}\n- {{<<: *a, metadata: {{name: b}}}}\n".encode(),
    ],
    ids=["list", "utf-16-json", "array", "json-lines", "typed-list", "windows", "helm-notes", "merge-key"],
)
def test_every_form_of_input_gives_the_same_workloads(imported, content):
    assert counts(imported.text(content)) == {"a": (1, None), "b": (1, None)}


def test_names_stay_text_and_stay_apart(imported):
    names = ["on", "123", "1e3", "a: b\n# c", "same"]
    workloads = imported(*map(deployment, names), thing("Job", "same", {"template": T}))
    assert set(workloads) == {"on", "123", "1e3", "a-b-c", "deployment-same", "job-same"}


LAUGHS = "kind: List\na0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "in.yaml: holds no Kubernetes object"),
        ("NAME READY\nchat 1/1\n", "in.yaml: holds no Kubernetes object"),
        ("kind: Pod\nspec: [\n", "in.yaml:3: is not valid YAML"),
        ('{"kind": "Pod",\n "spec": }', "in.yaml:2: is not valid JSON"),
        ("kind: Pod\nspec:\n  image: {{ .Values.image }}\n", "in.yaml:3: has a key that is not text"),
        ("kind: Pod\nspec:\n" + "- " * 100_000, "in.yaml:3: is nested deeper"),
        ('{"kind": ' + "[" * 100_000, "in.yaml:1: is nested too deeply"),
        (LAUGHS, "aliases that stand for more than 1,000,000"),
        ("kind: Pod\nspec: *hunter2\n", "in.yaml:2: has a YAML alias with no anchor"),
        ("kind: Pod\nmetadata: hunter2\n", "in.yaml:1: Pod: metadata: should be"),
        (
            "kind: A\n---\n" + yaml.safe_dump(deployment(replicas="many")),
            "in.yaml:3: Deployment ml/w: spec.replicas:",
        ),
        (
            yaml.safe_dump(deployment(pods=template(container(requests={"memory": "4 GB"})))),
            "spec.template.spec.containers[0].resources.requests.memory: is not a Kubernetes quantity",
        ),
    ],
    ids=range(12),
)
def test_bad_input_gets_an_error_with_its_place(tmp_path, content, words):
    (tmp_path / "in.yaml").write_text(content)
    result = accelerators("import", tmp_path / "in.yaml")
    assert (result.status, result.out) == (2, "")
    assert words in result.err
    assert "hunter2" not in result.err


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "in.yaml").open("wb") as file:
        file.truncate(2**28 + 1)
    assert "over the limit of 256 MiB" in accelerators("import", tmp_path / "in.yaml").err
