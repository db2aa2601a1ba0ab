import json

import pulumi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators import ComputeType, RunPodPods, Workload, testing
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.planning.fallbacks import fallbacks
from pulumi_accelerators.targets.runpod.target import TARGET
from pulumi_accelerators.targets.target import Planned
from tests.support.planning import request_for
from tests.support.runpod import request_violations

RTX, L40S, RTX_5090 = "NVIDIA GeForce RTX 4090", "NVIDIA L40S", "NVIDIA GeForce RTX 5090"
CATALOG = Catalog()
IMAGE = {"container": {"image": "serve:1"}}


def deploy(workloads, previous=None, **args):
    whole = {name: IMAGE | fields for name, fields in workloads.items()}
    return testing.run(lambda: RunPodPods("ml", workloads=whole, **args).hourly_cost, previous=previous)


def pods(deployment):
    return {pod.name: pod.inputs for pod in deployment.of_type("accelerators:runpod:Pod")}


def only(fields, **args):
    return pods(deploy({"w": fields}, **args))["ml-w-0"]


def planned(workloads, **args):
    request = request_for("runpod", workloads, catalog=CATALOG)
    plan = make_plan(request).plan
    return Planned(RunPodArgs(**args), request.workloads, plan)


def test_compute_type_defaults_to_gpu_and_parses_and_prints_as_text():
    assert ComputeType.default() is Workload().compute_type is ComputeType("GPU") is ComputeType.GPU
    assert (str(ComputeType("Cpu")), f"{ComputeType.GPU}", json.dumps(ComputeType.CPU)) == (
        "cpu",
        "gpu",
        '"cpu"',
    )
    with pytest.raises(ValueError, match="tpu"):
        ComputeType("tpu")


def test_shipped_prices_are_labelled_second_hand_and_every_gpu_id_is_a_known_spelling():
    for name, row in CATALOG.table(RunPodType).items():
        assert row.price is None or (row.price.basis.startswith("second-hand") and row.price.date)
        assert row.gpu is None or row.partition or CATALOG.gpus_called(name) == {row.gpu}


@pytest.mark.parametrize(
    ("fields", "type_id", "count"),
    [
        ({}, RTX, 1),
        ({"gpu_memory": "22GB"}, RTX, 1),
        ({"gpu_memory": "24GB"}, "NVIDIA GeForce RTX 4090", 1),
        ({"gpu_memory": "26GB"}, L40S, 1),
        ({"gpus": 4, "gpu_memory": "60GB"}, "NVIDIA A100-SXM4-80GB", 4),
        ({"accelerators": "h100"}, "NVIDIA H100 PCIe", 1),
        ({"accelerators": "NVIDIA RTX A4000"}, "NVIDIA RTX A4000", 1),
        ({"pin": {"machine": "amd instinct mi300x oam"}}, "AMD Instinct MI300X OAM", 1),
        ({"pin": {"partition": "2g.48gb"}}, "NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 2g.48gb", 1),
    ],
)
def test_a_gpu_pod_gets_the_cheapest_type_that_fits(fields, type_id, count):
    pod = only(fields)
    assert (pod["gpuType"], pod["gpuCount"]) == (type_id, count)


def test_each_cpu_pod_gets_the_smallest_size_that_covers_its_own_need():
    needs = {"a": (1, "2GiB"), "b": (3, "2GB"), "c": (2, "8GB"), "d": (2, "9GB"), "e": (17, "100GB")}
    found = pods(deploy({n: {"compute_type": "cpu", "cpus": c, "memory": m} for n, (c, m) in needs.items()}))
    assert [(pod["cpuFlavor"], pod["vcpus"]) for pod in found.values()] == [
        ("cpu3c", 2),
        ("cpu3c", 4),
        ("cpu3g", 2),
        ("cpu3g", 4),
        ("cpu3g", 32),
    ]
    assert (found["ml-a-0"]["fallbackTypes"], found["ml-c-0"]["fallbackTypes"]) == (["cpu5c", "cpu3g"], [])


def test_a_neighbours_needs_do_not_enlarge_a_pod_that_has_no_price():
    small, big = {"accelerators": "l4"}, {"accelerators": "l4", "gpus": 4, "cpus": 30, "memory": "130GB"}
    found = pods(deploy({"big": big, "small": small}))
    asked = [
        [pod.get(k) for k in ("gpuCount", "minVcpusPerGpu", "minMemoryGbPerGpu")] for pod in found.values()
    ]
    assert asked == [[4, 8, 33], [1, None, None]]


def test_own_prices_are_for_one_gpu_also_once_it_is_deployed():
    workloads = {"w": {"gpus": 2, "replicas": 3}}
    first = deploy(workloads, prices={"NVIDIA L4": 0.5})
    assert (pods(first)["ml-w-0"]["gpuType"], first.result) == ("NVIDIA L4", 3)
    assert deploy(workloads, first, prices={"NVIDIA L4": 0.25}).result == 1.5


def test_another_cloud_moves_the_pods_and_does_not_borrow_secure_clouds_price():
    moved = deploy({"w": {}}, deploy({"w": {}}), cloud="Community")
    assert (pods(moved)["ml-w-0"]["cloud"], moved.result) == ("community", None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"capacity": "spot"}, "w.capacity: RunPod sells no spot"),
        ({"reservation": "r"}, "w.reservation"),
        ({"max_replicas": 2}, "w.max_replicas: RunPod has no autoscaling"),
        ({"gpu_direct": True}, "w.gpu_direct: RunPod has no GPUDirect"),
        ({"isolation": "none", "pin": {"sharing": "mps"}}, "w.pin.sharing"),
        ({"accelerators": "mi300x"}, "has to be pinned"),
        ({"container": {"image": "i", "model_data": "s3://m"}}, "w.container.model_data"),
        ({"container": None}, "w.container.image: is needed"),
        ({"container": {"image": "i", "ports": "0"}}, "w.container.ports: '0' is not a port"),
        ({"compute_type": "cpu", "cpus": 64}, "cpus"),
    ],
)
def test_what_runpod_cannot_do_is_refused_by_name(fields, message):
    with pytest.raises(testing.RefusedError, match=message):
        deploy({"w": fields})


def test_gpu_fields_of_a_cpu_workload_are_named_and_not_sent():
    deployment = deploy({"w": {"compute_type": "cpu", "gpus": 2}}, min_cuda_version="12.4")
    assert not {"gpuType", "minCudaVersion"} & pods(deployment)["ml-w-0"].keys()
    unused = [text.rpartition(": ")[2] for text in deployment.warnings if "not used" in text]
    assert sorted(unused) == ["gpus", "min_cuda_version"]


def test_a_workloads_own_options_win():
    own = {"b": {"disk": "100GiB", "allowed_cuda_versions": "12.8", "network_volume": "v"}}
    a, b = pods(deploy({"a": {}, "b": {}}, min_cuda_version="12.4", per_workload=own)).values()
    keys = ("diskGb", "minCudaVersion", "allowedCudaVersions", "networkVolume")
    assert [[pod.get(key) for key in keys] for pod in (a, b)] == [
        [50, "12.4", [], None],
        [108, None, ["12.8"], "v"],
    ]
    with pytest.raises(testing.RefusedError, match=r"per_workload\.chta.*Did you mean 'chat'"):
        deploy({"chat": {}}, per_workload={"chta": {}})


def test_pods_are_stopped_by_component_or_by_workload():
    found = pods(deploy({"a": {}, "b": {}}, running=False, per_workload={"b": {"running": True}}))
    assert ([pod["running"] for pod in found.values()], only({})["running"]) == ([False, True], True)


def test_wiring_may_be_outputs():
    def program():
        out = pulumi.Output.from_input
        container = {"image": out("i"), "env": {"T": pulumi.Output.secret("t")}, "ports": [out("80")]}
        RunPodPods(
            "ml", workloads={"w": {"container": container}}, network_volume=out("v"), data_centers=out(["x"])
        )

    pod = pods(testing.run(program))["ml-w-0"]
    keys = ("image", "env", "ports", "networkVolume", "dataCenters")
    assert [pod[key] for key in keys] == ["i", {"T": "t"}, ["80/http"], "v", ["X"]]


def test_scaling_changes_no_other_pod():
    three = deploy({"w": {"replicas": 3}})
    four = pods(deploy({"w": {"replicas": 4}}, three))
    assert four.pop("ml-w-3")
    assert four == {name: pod | {"replicas": 4} for name, pod in pods(three).items()}
    assert pods(deploy({"w": {"replicas": 0}}, three)) == {}


def test_a_plans_settings_fit_runpods_schema_and_hold_no_env_value():
    container = {"image": "i", "env": {"TOKEN": "s3cret"}, "command": "serve --fast", "ports": 80}
    workloads = {"g": {"container": container, "gpus": 2}, "c": {"compute_type": "cpu"}}
    bodies = [
        line.settings for line in TARGET.pool_settings(planned(workloads, network_volume="v", start_ssh=True))
    ]
    assert [("cpu" in body, "gpu" in body) for body in bodies] == [(True, False), (False, True)]
    assert "s3cret" not in json.dumps(bodies)
    assert [request_violations("POST", "/v2/pods", body) for body in bodies] == [[], []]


class TestFallbacks:
    def test_without_a_budget_priced_types_come_first_and_all_meet_the_intent(self):
        pod = only({"gpu_memory": "110GB"})
        assert pod["fallbackTypes"] == ["NVIDIA B200", "NVIDIA H200 NVL", "NVIDIA B300 SXM6 AC"]
        assert L40S in pod["unfitTypes"]

    def test_a_pin_or_max_fallbacks_limits_them(self):
        assert only({"pin": {"machine": RTX}})["fallbackTypes"] == []
        assert only({}, max_fallbacks=1)["fallbackTypes"] == [L40S]

    @pytest.mark.parametrize(("budget", "types"), [(3.26, []), (3.27, [L40S]), (3.57, [L40S, RTX_5090])])
    def test_a_budget_allows_what_every_replica_could_take(self, budget, types):
        pod = only({"replicas": 3}, max_hourly_cost=budget)
        assert pod["fallbackTypes"] == types
        assert not {L40S, RTX_5090} & set(pod["unfitTypes"])

    @given(
        st.lists(
            st.tuples(st.integers(0, 5), st.integers(1, 150), st.sampled_from([1, 2])), min_size=1, max_size=4
        ),
        st.floats(0, 60),
    )
    def test_the_budget_holds_even_if_every_pod_takes_its_dearest(self, needs, headroom):
        workloads = {
            f"w{i}": {"replicas": r, "gpu_memory": f"{m}GB", "gpus": g} for i, (r, m, g) in enumerate(needs)
        }
        part, rows, worst = planned(workloads), CATALOG.table(RunPodType), 0
        for name, others in fallbacks(part, CATALOG, headroom).items():
            first = part.plan.pools[part.plan.placements[name].preferred.pool].offer.shape.name
            dearest = max(rows[type_id].price.usd for type_id in (first, *others.types))
            worst += dearest * workloads[name]["gpus"] * workloads[name]["replicas"]
        assert worst <= part.plan.hourly_cost + headroom + 1e-5
