"""The objects of `manifests`, and the host resources of `scheduling`."""

import base64
import json
import subprocess

import pulumi
import pytest
import yaml

from pulumi_accelerators import Fleet, GkeNodePools, testing
from pulumi_accelerators.targets.gke.exports.scheduling import scheduling
from pulumi_accelerators.targets.gke.target import TARGET
from tests.support.command import accelerators
from tests.support.gke_intents import CONTAINER, EVERY_MANIFEST, MODEL, SECTION, WHERE, planned
from tests.support.stack import Stack


def objects(workload, **section):
    text = TARGET.formats["manifests"](planned({"w": workload}, **section))
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


def pod(workload, **section):
    found = objects(workload, **section)
    return (found.get("Job") or found["Deployment"])["spec"]["template"]


def main(workload, **section):
    [container] = pod(workload, **section)["spec"]["containers"]
    return container


def variables(container):
    return {each["name"]: each.get("value") for each in container.get("env", ())}


def mounts(spec, container):
    volumes = {each["name"]: each for each in spec["volumes"]}
    paths = {each["mountPath"]: volumes[each["name"]] for each in container["volumeMounts"]}
    return {
        path: each.get("hostPath", {}).get("path") or each["emptyDir"]["medium"]
        for path, each in paths.items()
    }


def resources(workload, **section):
    plan = planned({"w": workload}, **section)
    return scheduling(plan, "w")["resources"], plan.plan.slot(plan.plan.placements["w"].preferred)


def mebibytes(quantity):
    return int(quantity[:-2]) * {"Mi": 1, "Gi": 1024}[quantity[-2:]]


def test_unstated_host_resources_come_from_the_slot():
    found, slot = resources({"gpus": 4, "gpu_memory": "40GB"})
    assert slot.memory > 330e9
    assert mebibytes(found["limits"]["memory"]) == slot.memory // 2**20
    assert 0.7 < mebibytes(found["requests"]["memory"]) / (slot.memory / 2**20) <= 0.75
    assert 0.7 < int(found["requests"]["cpu"].removesuffix("m")) / slot.millicpus <= 0.75


@pytest.mark.parametrize("section", [{}, {"stable_selectors": True}])
def test_stated_host_resources_stand_even_where_they_are_the_defaults(section):
    found, _ = resources({"gpus": 4, "cpus": 1, "memory": "2GiB"}, **section)
    assert found == {
        "requests": {"cpu": "1", "memory": "2Gi", "nvidia.com/gpu": "4"},
        "limits": {"memory": "2Gi", "nvidia.com/gpu": "4"},
    }


def test_a_model_gives_the_requests_and_the_slot_the_limit():
    found, slot = resources({"model": MODEL, "accelerators": "a100-40gb", "gpus": 1})
    assert 2048 < mebibytes(found["requests"]["memory"]) < slot.memory / 2**20 / 2
    assert mebibytes(found["limits"]["memory"]) == slot.memory // 2**20


@pytest.mark.parametrize(
    ("workload", "section"),
    [({}, {"stable_selectors": True}), ({}, {"max_fallbacks": 1}), ({"capacity": ["spot", "on-demand"]}, {})],
)
def test_a_pod_that_may_land_on_other_hardware_asks_for_what_any_slot_has_and_is_not_capped(
    workload, section
):
    found, _ = resources({"gpus": 4} | workload, **section)
    assert (found["requests"]["memory"], found["limits"]) == ("2Gi", {"nvidia.com/gpu": "4"})


def test_a_model_is_served_with_its_arguments_probes_and_a_service():
    workload = {"model": MODEL, "load": 10, "container": {"command": "--port 9000"}}
    found, plan = objects(workload), planned({"w": workload}).plan
    [server] = found["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert found["Deployment"]["spec"]["replicas"] == plan.placements["w"].replicas
    assert server["image"].startswith("vllm/vllm-openai:v")
    assert server["args"] == [*plan.sizings["w"].rating.arguments, "--port", "9000"]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server[probe]["httpGet"] == {"path": "/health", "port": 9000}
    start = server["startupProbe"]["failureThreshold"] * server["startupProbe"]["periodSeconds"]
    assert 1200 < start < found["Deployment"]["spec"]["progressDeadlineSeconds"]
    assert [each["port"] for each in found["Service"]["spec"]["ports"]] == [9000]


@pytest.mark.parametrize(
    ("image", "command", "expected"),
    [
        ("app", None, {}),
        ("app", "python x.py", {"command": ["python", "x.py"]}),
        ("app", "--fast", {"args": ["--fast"]}),
        ("vllm/vllm-openai", "org/model --port 1", {"args": ["org/model", "--port", "1"]}),
        ("vllm/vllm-openai", "vllm serve org/model", {"command": ["vllm", "serve", "org/model"]}),
        ("app", ["echo", "$(HOME) $$ $HOME"], {"command": ["echo", "$$(HOME) $$$ $HOME"]}),
    ],
)
def test_a_command_replaces_the_entry_point_and_arguments_alone_do_not(image, command, expected):
    found = main({"container": {"image": image, "command": command}})
    assert {key: found[key] for key in ("command", "args") if key in found} == expected


@pytest.mark.parametrize(("gpus", "expected"), [(1, None), (2, [{"medium": "Memory"}])])
def test_several_gpus_get_shared_memory(gpus, expected):
    volumes = pod({"gpus": gpus, "container": CONTAINER})["spec"].get("volumes")
    assert (volumes and [each["emptyDir"] for each in volumes]) == expected


@pytest.mark.parametrize(("ceiling", "surge"), [(None, 0), (9, 1), (20, 2)])
def test_a_rollout_surges_only_into_slots_that_the_plan_has(ceiling, surge):
    spec = objects({"replicas": 8, "max_replicas": ceiling, "container": CONTAINER})["Deployment"]["spec"]
    assert spec["strategy"]["rollingUpdate"]["maxSurge"] == surge


@pytest.mark.parametrize(
    ("workload", "kind"),
    [
        ({"replicas": 0, "max_replicas": 3, "capacity": "flex-start"}, "Job"),
        ({"replicas": 3, "gpu_direct": True}, "Job"),
        ({"replicas": 3, "capacity": ["on-demand", "flex-start"]}, "Deployment"),
    ],
)
def test_gpu_direct_and_flex_start_work_is_an_indexed_job(workload, kind):
    found = objects(workload | {"container": CONTAINER})
    assert set(found) == {"Secret", "Service", kind}
    if kind == "Job":
        spec = found["Job"]["spec"]
        assert (spec["completionMode"], spec["completions"], spec["parallelism"]) == ("Indexed", 3, 3)
        assert spec["template"]["spec"]["subdomain"] == found["Service"]["metadata"]["name"]
        assert found["Service"]["spec"]["clusterIP"] == "None"


def test_variables_are_in_a_secret_and_an_edit_of_one_changes_the_pod():
    def with_token(token):
        return objects({"container": {"image": "app", "env": {"TOKEN": token}}})

    found = with_token("hunter2")
    assert "hunter2" not in json.dumps(found)
    assert base64.b64decode(found["Secret"]["data"]["TOKEN"]) == b"hunter2"
    assert found["Deployment"]["spec"]["template"] != with_token("other")["Deployment"]["spec"]["template"]


LIBRARIES, NODE = "/usr/local/nvidia/lib64", "/home/kubernetes/bin"


@pytest.mark.parametrize(("name", "nics", "claims"), [("rdma", 8, 1), ("nvl", 4, 2)])
def test_an_rdma_pod_claims_an_exact_count_and_mounts_nccl(name, nics, claims):
    found = objects(EVERY_MANIFEST[name], **SECTION)
    spec = found["Job"]["spec"]["template"]["spec"]
    [container], template = spec["containers"], found["ResourceClaimTemplate"]
    [request] = template["spec"]["spec"]["devices"]["requests"]
    assert (request["exactly"]["allocationMode"], request["exactly"]["count"]) == ("ExactCount", nics)
    assert spec["resourceClaims"][0]["resourceClaimTemplateName"] == template["metadata"]["name"]
    assert [each["name"] for each in spec["resourceClaims"]] == [
        c["name"] for c in container["resources"]["claims"]
    ]
    assert (len(spec["resourceClaims"]), "ComputeDomain" in found) == (claims, claims == 2)
    assert mounts(spec, container) == {
        "/usr/local/nvidia": f"{NODE}/nvidia",
        "/usr/local/gib": f"{NODE}/gib",
        "/dev/shm": "Memory",
    }
    assert variables(container)["LD_LIBRARY_PATH"] == LIBRARIES


@pytest.mark.parametrize(("name", "networks", "devices"), [("tcpx", 4, 10), ("tcpxo", 8, 11)])
def test_a_tcpx_pod_has_its_sidecar_devices_and_networks(name, networks, devices):
    own = [f"net-{index}" for index in range(networks)]
    found = pod(EVERY_MANIFEST[name], pod_networks=own)
    [sidecar], annotations = found["spec"]["initContainers"], found["metadata"]["annotations"]
    assert (sidecar["name"], sidecar["restartPolicy"]) == (f"{name}-daemon", "Always")
    assert len(yaml.safe_load(annotations[f"devices.gke.io/container.{name}-daemon"])) == devices
    interfaces = json.loads(annotations["networking.gke.io/interfaces"])
    assert [each["network"] for each in interfaces] == ["default", *own]
    assert interfaces[-1]["interfaceName"] == f"eth{networks}"
    assert (
        mounts(found["spec"], sidecar).items()
        >= {"/hostsysfs": "/sys", "/hostprocsysfs": "/proc/sys"}.items()
    )
    assert mounts(found["spec"], found["spec"]["containers"][0])[LIBRARIES] == f"{NODE}/nvidia/lib64"


def test_nccls_script_is_sourced_and_the_users_words_stay_words(tmp_path):
    words = ["printf", "%s|", "a b", "; exit 1", "`id`"]
    container = main(EVERY_MANIFEST["rdma"] | {"container": {"image": "app", "command": words}})
    (tmp_path / "nccl.sh").write_text("printf 'sourced|'\n")
    script = "/usr/local/gib/scripts/set_nccl_env.sh"
    command = [word.replace(script, str(tmp_path / "nccl.sh")) for word in container["command"]]
    assert subprocess.check_output([*command, *container["args"]], text=True) == "sourced|a b|; exit 1|`id`|"


@pytest.mark.parametrize(
    ("workload", "words"),
    [
        ({"container": {"command": "run"}}, "has no image"),
        ({"container": {"image": "app", "ports": "http"}}, "'http' is not a port"),
        ({"container": {"image": "app", "env": {"A B": "1"}}}, "leave out a variable"),
        (EVERY_MANIFEST["tcpxo"], "Network objects vpc1 to vpc8"),
        (EVERY_MANIFEST["rdma"] | {"container": {"image": "app"}}, "must source /usr/local/gib"),
    ],
)
def test_what_a_manifest_cannot_do_gets_a_warning(workload, words):
    assert any(words in each.message for each in TARGET.warnings(planned({"w": workload})))


def test_with_no_container_the_command_points_to_kustomize(tmp_path):
    (tmp_path / "a.yaml").write_text("workloads: {w: {}}\ngke: {}\n")
    result = accelerators("render", tmp_path / "a.yaml", "--format", "manifests")
    assert (result.status, result.out) == (2, "")
    assert "--format kustomize" in result.err


def test_the_component_gives_the_objects_that_the_command_prints():
    found = {}

    def program():
        image = pulumi.Output.from_input("app:1")
        workloads = EVERY_MANIFEST | {
            "whole": EVERY_MANIFEST["whole"] | {"container": CONTAINER | {"image": image}}
        }
        GkeNodePools("ml", workloads=workloads, **WHERE, **SECTION).manifests.apply(found.update)

    testing.run(program)
    given = [each for name in sorted(found) for each in found[name]]
    for each in given:
        each.get("spec", {}).get("template", {}).get("spec", {}).get("nodeSelector", {}).pop(
            "pulumi-accelerators/owner", None
        )
    assert given == list(yaml.safe_load_all(TARGET.formats["manifests"](planned(EVERY_MANIFEST, **SECTION))))


def test_a_fleets_manifests_can_be_looked_up_like_its_other_outputs(tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps({"workloads": {"w": {"container": CONTAINER}}, "gke": WHERE}))
    found = []
    testing.run(
        lambda: (
            Fleet.from_file("ml", tmp_path / "a.yaml").outputs["gke"]["manifests"]["w"].apply(found.extend)
        )
    )
    assert [each["kind"] for each in found] == ["Secret", "Service", "Deployment"]


@pytest.mark.engine
def test_a_secret_stays_out_of_state_and_hides_no_other_output(sandbox, tmp_path):
    stack = Stack(tmp_path, sandbox)
    stack.write("a.yaml", json.dumps({"workloads": {"w": {"container": {"image": "app"}}}, "gke": WHERE}))
    stack.program("""
        from pulumi_accelerators import Fleet
        container = {"env": {"TOKEN": pulumi.Output.secret("hunter2")}}
        fleet = Fleet.from_file("ml", "a.yaml", workloads={"w": {"container": container}})
        pulumi.export("all", fleet.outputs)
    """)
    said, encoded = json.dumps(stack.preview()) + stack.up(), base64.b64encode(b"hunter2").decode()
    said += stack.pulumi("stack", "export")
    assert ("hunter2" in said, encoded in said) == (False, False)
    shown = json.loads(stack.pulumi("stack", "output", "--json"))["all"]["gke"]
    assert (shown["manifests"], list(shown["scheduling"])) == ("[secret]", ["w"])
    assert encoded in stack.pulumi("stack", "output", "--json", "--show-secrets")
