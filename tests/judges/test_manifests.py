"""The real kube-apiserver, kube-scheduler and Kustomize judge the objects that we generate."""

import json
import subprocess

import pytest
import yaml

from pulumi_accelerators.sandbox.gke import Gke
from pulumi_accelerators.targets.gke.exports.scheduling import scheduling
from pulumi_accelerators.targets.gke.target import TARGET
from tests.judges import gke_nodes
from tests.judges.control_plane import control_plane, until
from tests.support.engine import InProcessStack
from tests.support.gke_intents import CONTAINER, EVERY_KIND, EVERY_MANIFEST, SECTION, WHERE, planned
from tests.support.programs import program

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("kubernetes")]

PODS, NODES = "/api/v1/namespaces/default/pods", "/api/v1/nodes"
CONTROLLERS = ("deployment", "replicaset", "job")


def _object(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


# A stand-in for the definition that NVIDIA's DRA driver installs, with the fields of Google's example.
COMPUTE_DOMAINS = {
    "metadata": {"name": "computedomains.resource.nvidia.com"},
    "spec": {
        "group": "resource.nvidia.com",
        "scope": "Namespaced",
        "names": {"kind": "ComputeDomain", "plural": "computedomains"},
        "versions": [
            {
                "name": "v1beta1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": _object(
                        spec=_object(
                            numNodes={"type": "integer"},
                            channel=_object(resourceClaimTemplate=_object(name={"type": "string"})),
                        )
                    )
                },
            }
        ],
    },
}


class Cluster:
    def __init__(self, api, folder):
        self.api, self.folder = api, folder

    def kubectl(self, *words, text=None):
        command = [program("kubectl"), "--kubeconfig=kubeconfig", "--cache-dir=cache", *words]
        done = subprocess.run(command, cwd=self.folder, env={}, input=text, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def apply(self, text, *words):
        """A warning of the API server fails it too."""
        return self.kubectl("apply", "--server-side", "--validate=strict", "-f", "-", *words, text=text)

    def set_nodes(self, bodies):
        """As GKE would: a node that goes takes its Pods along, and labels change in place."""
        wanted = {
            node["metadata"]["name"]: node
            for body in bodies
            for node in gke_nodes.nodes(body, scaled_up=False)
        }
        present = {each["metadata"]["name"] for each in self.api.get(NODES).json()["items"]}
        for name in wanted.keys() - present:
            self.api.post(NODES, json=wanted[name]).raise_for_status()
            for nics in gke_nodes.nics(wanted[name]):
                self.api.post("/apis/resource.k8s.io/v1/resourceslices", json=nics).raise_for_status()
        for name in wanted.keys() & present:
            patch = [
                {"op": "replace", "path": "/metadata/labels", "value": wanted[name]["metadata"]["labels"]}
            ]
            headers = {"Content-Type": "application/json-patch+json"}
            self.api.patch(f"{NODES}/{name}", content=json.dumps(patch), headers=headers).raise_for_status()
        for name in present - wanted.keys():
            self.api.delete(f"{NODES}/{name}").raise_for_status()
            self.evict(fieldSelector=f"spec.nodeName={name}")

    def evict(self, **selectors):
        self.api.delete(PODS, params={"gracePeriodSeconds": 0, **selectors}).raise_for_status()

    def assert_binds(self, app, pool, replicas):
        def pools():
            pods = self.api.get(PODS, params={"labelSelector": f"app.kubernetes.io/name={app}"}).json()[
                "items"
            ]
            return [pod["spec"].get("nodeName", "").rpartition("-")[0] or pod["status"] for pod in pods]

        until(lambda: pools() == [pool] * replicas, pools, 60)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with control_plane(folder, CONTROLLERS) as api:
        api.post(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=COMPUTE_DOMAINS
        ).raise_for_status()
        api.post("/apis/resource.k8s.io/v1/deviceclasses", json=gke_nodes.NIC_CLASS).raise_for_status()
        until(lambda: api.get("/apis/resource.nvidia.com/v1beta1").is_success, lambda: "no ComputeDomain")
        yield Cluster(api, folder)


@pytest.fixture
def cluster(running):
    yield running
    for kind in ("apps/v1/namespaces/default/deployments", "apps/v1/namespaces/default/replicasets"):
        running.api.delete(f"/apis/{kind}").raise_for_status()
    running.api.delete("/apis/batch/v1/namespaces/default/jobs", params={"propagationPolicy": "Background"})
    running.set_nodes([])
    running.evict()


@pytest.mark.parametrize("section", [{}, {"stable_selectors": True, "max_fallbacks": 1}])
def test_every_object_and_its_pod_pass_strict_validation(cluster, section):
    text = TARGET.formats["manifests"](planned(EVERY_MANIFEST, **SECTION, **section))
    objects = list(yaml.safe_load_all(text))
    assert len(cluster.apply(text, "--dry-run=server").splitlines()) == len(objects) > 2 * len(EVERY_MANIFEST)
    # Some rules hold for a Pod, and not for its template.
    for each in (each for each in objects if each["kind"] in ("Deployment", "Job")):
        pod = each["spec"]["template"]
        pod["metadata"]["name"] = each["metadata"]["name"]
        reply = cluster.api.post(PODS, json=pod, params={"fieldValidation": "Strict", "dryRun": "All"})
        assert reply.is_success, reply.text


def test_text_that_looks_like_a_number_or_a_boolean_stays_text(cluster):
    words = ["run", "1e3", "0o7", "y", "on", "1_000", "0x1F", "12:30", "~", "a: b", "#c", "two\nlines", " ü "]
    text = TARGET.formats["manifests"](planned({"w": {"container": {"image": "app", "command": words}}}))
    applied = json.loads(cluster.apply(text, "--dry-run=server", "--output=json"))["items"][-1]
    assert applied["spec"]["template"]["spec"]["containers"][0]["command"] == words


def test_the_pods_of_every_manifest_bind_to_their_own_pools(cluster):
    # A ComputeDomain's channel needs NVIDIA's driver, and a flex-start pool needs GKE's autoscaler.
    workloads = {
        name: each for name, each in EVERY_MANIFEST.items() if name not in ("nvl", "flex") and name[0] != "9"
    }
    plan = planned(workloads, **SECTION)
    cluster.set_nodes(line.settings["nodePool"] for line in TARGET.pool_settings(plan))
    cluster.apply(TARGET.formats["manifests"](plan))
    for name, placement in plan.plan.placements.items():
        cluster.assert_binds(name, placement.preferred.pool, placement.replicas)


def test_the_same_deployment_binds_before_and_after_each_move(cluster, sandbox, tmp_path):
    stack = InProcessStack(tmp_path, sandbox)

    def up(need, **section):
        workloads = {
            "chat": need | {"replicas": 3, "container": CONTAINER},
            "stays": {"gpu_memory": "4GB", "accelerators": "a100-40gb"},
        }
        stack.program(f"""
            from pulumi_accelerators import GkeNodePools
            gpus = GkeNodePools("ml", workloads={workloads!r}, stable_selectors=True, **{WHERE | section!r})
            pulumi.export("manifests", gpus.manifests)
            pulumi.export("pools", gpus.node_pools)
        """)
        stack.up()
        cluster.set_nodes(Gke(sandbox).pools().values())
        return stack.outputs()

    first = up({"accelerators": "a100-80gb"})
    cluster.apply(yaml.safe_dump_all(first["manifests"]["chat"]))
    cluster.assert_binds("chat", first["pools"]["chat"], 3)
    shared = up({"gpu_memory": "4GB", "accelerators": "a100-40gb"})["pools"]
    assert shared["chat"] == shared["stays"] != first["pools"]["chat"]
    cluster.assert_binds("chat", shared["chat"], 3)
    # The pool that it leaves now stays, so its Pods have to be restarted. They do not go back there.
    last = up({"accelerators": "l4"})["pools"]["chat"]
    cluster.evict()
    cluster.assert_binds("chat", last, 3)


@pytest.mark.parametrize("section", [{}, {"stable_selectors": True}])
@pytest.mark.parametrize(
    ("kind", "api"), [("Deployment", "apps/v1"), ("StatefulSet", "apps/v1"), ("Job", "batch/v1")]
)
def test_kustomize_puts_the_scheduling_into_a_users_own_manifest(cluster, tmp_path, kind, api, section):
    old_hardware = {
        "key": "cloud.google.com/gke-accelerator",
        "operator": "In",
        "values": ["nvidia-tesla-t4"],
    }
    terms = {"nodeSelectorTerms": [{"matchExpressions": [old_hardware]}]}
    apart = {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
        ]
    }
    spec = {
        "restartPolicy": "Never" if kind == "Job" else "Always",
        "nodeSelector": {"cloud.google.com/gke-nodepool": "old"},
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms},
            "podAntiAffinity": apart,
        },
        "containers": [
            {"name": "own", "image": "app", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}},
            {"name": "proxy", "image": "proxy"},
        ],
    }
    labels = {"app": "mps"}
    selector = {} if kind == "Job" else {"selector": {"matchLabels": labels}}
    template = {"metadata": {"labels": labels}, "spec": spec}
    own = {
        "apiVersion": api,
        "kind": kind,
        "metadata": {"name": "mps"},
        "spec": {**selector, "template": template},
    }
    other = own | {"metadata": {"name": "mps-other"}}
    plan = planned({"mps": EVERY_KIND["mps"], "absent": {}}, **section)
    (tmp_path / "gpus").mkdir()
    (tmp_path / "gpus/kustomization.yaml").write_text(TARGET.formats["kustomize"](plan))
    (tmp_path / "own.yaml").write_text(yaml.safe_dump_all([own, other]))
    (tmp_path / "kustomization.yaml").write_text("resources: [own.yaml]\ncomponents: [gpus]\n")

    text = cluster.kubectl("kustomize", tmp_path)
    patched, untouched = yaml.safe_load_all(text)
    placed = dict(scheduling(plan, "mps"))
    spec["containers"] = [
        spec["containers"][0] | {"resources": placed.pop("resources")},
        spec["containers"][1],
    ]
    expected = spec | placed | {"affinity": placed.get("affinity", {}) | {"podAntiAffinity": apart}}
    assert patched["spec"]["template"]["spec"] == expected
    assert untouched["spec"]["template"]["spec"]["nodeSelector"] == spec["nodeSelector"]
    cluster.apply(text, "--dry-run=server")
