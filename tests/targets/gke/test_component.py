"""`GkeNodePools` under mocks that run the real planner and checks."""

import json

import pulumi
import pytest
import yaml
from google.cloud import container_v1

from pulumi_accelerators import GkeNodePools, Pin, Workload, testing
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.sandbox.gke import Gke
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.target import TARGET
from pulumi_accelerators.targets.target import Planned
from tests.support.planning import request_for

CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
PLACE = {"cluster": CLUSTER, "zone": "us-central1-a"}
CATALOG = Catalog()
RDMA = Workload(replicas=2, gpus=8, accelerators="h200", gpu_direct=True, capacity="spot")
TCPXO = Workload(gpu_direct=True, reservation="block", pin=Pin(machine="a3-megagpu-8g"))


def deploy(workload, **arguments):
    def program():
        made = GkeNodePools("ml", workloads={"job": workload}, **PLACE | arguments)
        return {name: getattr(made, name) for name in GkeNodePools.outputs}

    run = testing.run(program)
    (pool,) = run.of_type("accelerators:gke:NodePool")
    return pool.inputs, run.result


def planned(workload, **arguments):
    workloads = {"job": workload}
    plan = make_plan(request_for("gke", workloads, catalog=CATALOG)).plan
    return Planned(GkeArgs(**PLACE | arguments), workloads, plan)


def body(workload, **arguments):
    (line,) = TARGET.pool_settings(planned(workload, **arguments))
    container_v1.CreateNodePoolRequest.from_json(json.dumps(line.settings))
    return line.settings["nodePool"]


def networks(count):
    return [{"network": f"net-{n}", "subnetwork": f"sub-{n}"} for n in range(count)]


def test_a_mig_pool_states_all_that_gke_would_otherwise_choose():
    found = body(
        Workload(
            replicas=14,
            max_replicas=15,
            gpu_memory="4GB",
            accelerators="a100-40gb",
            pin=Pin(machine="a2-highgpu-1g"),
        )
    )
    config = found["config"]
    assert (found["locations"], found["initialNodeCount"]) == (["us-central1-a"], 2)
    assert (found["autoscaling"]["totalMinNodeCount"], found["autoscaling"]["totalMaxNodeCount"]) == (2, 3)
    assert config["accelerators"] == [
        {
            "acceleratorType": "nvidia-tesla-a100",
            "acceleratorCount": 1,
            "gpuPartitionSize": "1g.5gb",
            "gpuDriverInstallationConfig": {"gpuDriverVersion": "DEFAULT"},
        }
    ]
    assert config["taints"] == [{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}]
    assert config["diskType"] == "pd-balanced"
    assert "https://www.googleapis.com/auth/devstorage.read_only" in config["oauthScopes"]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, m in CATALOG.table(GkeMachine).items()
        if not m.unsupported and "n1-standard-" not in name
    ],
)
def test_the_sandbox_accepts_a_pool_of_every_machine_in_each_way_that_it_is_sold(name, sandbox):
    machine = CATALOG.table(GkeMachine)[name]
    for way in machine.capacity:
        terms = {"reservation": "r"} if way == "reservation" else {"capacity": way}
        needs = {"gpu_memory": "1GB", "isolation": "process", "gpu_direct": bool(machine.gpu_direct)}
        workload = Workload(
            **terms, **(needs if machine.gpu else {"compute_type": "cpu"}), pin=Pin(machine=name)
        )
        Gke(sandbox).create(CLUSTER, body(workload, placement_policy="nvl72") | {"name": way})
    assert len(sandbox.existing()) == len(machine.capacity)


def test_an_mps_pod_selects_its_own_pool_and_tolerates_its_taints():
    workload = Workload(
        replicas=4, cpus=0.5, isolation="process", pin=Pin(machine="g2-standard-8", sharing="mps", clients=4)
    )
    pool, outputs = deploy(workload, labels={"team": "ml"}, taints=["team=ml:NoExecute"])
    own = {key: value for key, value in pool["labels"].items() if key != "team"}
    assert sorted(own) == ["pulumi-accelerators/owner", "pulumi-accelerators/pool"]
    assert outputs["scheduling"]["job"] == {
        "nodeSelector": {
            "cloud.google.com/gke-accelerator": "nvidia-l4",
            "cloud.google.com/gke-gpu-sharing-strategy": "mps",
            "cloud.google.com/gke-max-shared-clients-per-gpu": "4",
            **own,
        },
        "tolerations": [
            {"key": "nvidia.com/gpu", "operator": "Equal", "value": "present", "effect": "NoSchedule"},
            {"key": "team", "operator": "Equal", "value": "ml", "effect": "NoExecute"},
        ],
        "resources": {
            "requests": {"cpu": "500m", "memory": "5065Mi", "nvidia.com/gpu": "1"},
            "limits": {"memory": "6753Mi", "nvidia.com/gpu": "1"},
        },
        "hostIPC": True,
    }


def test_a_replica_of_several_gpus_asks_for_all_of_them_and_a_cpu_one_for_none():
    assert deploy(Workload(gpus=2))[1]["scheduling"]["job"]["resources"]["limits"]["nvidia.com/gpu"] == "2"
    pool, outputs = deploy(Workload(compute_type="cpu", memory="3GB"))
    assert "acceleratorType" not in pool
    assert outputs["scheduling"]["job"]["resources"]["limits"] == {"memory": "3G"}


def test_two_components_never_select_each_others_nodes():
    def program():
        return [GkeNodePools(name, workloads={"job": {}}, **PLACE).scheduling["job"] for name in "ab"]

    first, second = testing.run(program).result
    assert first["nodeSelector"] != second["nodeSelector"]


def test_rdma_has_all_three_switches_and_a_claim_on_the_nics():
    found = body(RDMA)
    assert found["config"]["gpuDirectConfig"] == {"gpuDirectStrategy": "RDMA"}
    assert found["networkConfig"] == {"acceleratorNetworkProfile": "auto"}
    assert found["config"]["labels"]["cloud.google.com/gke-networking-dra-driver"] == "true"

    by_workload, template = yaml.safe_load_all(TARGET.formats["kubernetes"](planned(RDMA)))
    (claim,) = by_workload["job"]["resourceClaims"]
    assert claim["resourceClaimTemplateName"] == template["metadata"]["name"]
    assert by_workload["job"]["resources"]["claims"] == [{"name": claim["name"]}]
    assert deploy(RDMA)[1]["installers"] == {}


def test_tcpxo_has_gvnic_names_its_installer_and_adds_no_policy_to_a_reservation():
    found = body(TCPXO, placement_policy="compact")
    assert found["config"]["gvnic"] == {"enabled": True}
    assert found["config"]["reservationAffinity"]["values"] == ["block"]
    assert "gpuDirectConfig" not in found["config"]
    assert "placementPolicy" not in found
    assert deploy(TCPXO)[1]["installers"]["job"].endswith("gpudirect-tcpxo/nccl-tcpxo-installer.yaml")


def test_tcpx_on_a3_high_has_its_networks_and_its_own_installer():
    tcpx = Workload(gpu_direct=True, pin=Pin(machine="a3-highgpu-8g"))
    pool, outputs = deploy(tcpx)
    assert (pool["acceleratorNetworkProfile"], pool["gvnic"]) == ("auto", True)
    assert outputs["installers"]["job"].endswith("gpudirect-tcpx/nccl-tcpx-installer.yaml")
    assert outputs["scheduling"]["job"]["resources"]["limits"]["nvidia.com/gpu"] == "8"


def test_own_networks_take_the_place_of_the_automatic_profile():
    assert body(TCPXO, networks=networks(8))["networkConfig"] == {"additionalNodeNetworkConfigs": networks(8)}


def test_wiring_may_be_outputs_and_a_zonal_cluster_gives_the_zone():
    def program():
        later = pulumi.Output.from_input
        GkeNodePools(
            "ml",
            cluster=later("projects/acme/zones/us-east4-c/clusters/prod"),
            service_account=later("nodes@acme.iam.gserviceaccount.com"),
            labels={"team": pulumi.Output.secret("ml")},
            networks=[{"network": later(f"net-{n}"), "subnetwork": later(f"sub-{n}")} for n in range(8)],
            overrides={"config": {"bootDiskKmsKey": later("key")}},
            workloads={"job": TCPXO},
        )

    (pool,) = testing.run(program).of_type("accelerators:gke:NodePool")
    assert (pool.inputs["zones"], pool.inputs["networks"]) == (["us-east4-c"], networks(8))
    assert pool.inputs["overrides"] == {"config": {"bootDiskKmsKey": "key"}}


@pytest.mark.parametrize(
    ("workload", "arguments", "message"),
    [
        (TCPXO, {"networks": networks(9)}, "networks: GPUDirect on a3-megagpu-8g needs exactly 8"),
        (Workload(accelerators="gb200", reservation="r"), {}, "placement_policy: is required"),
        (Workload(), {"zone": None}, "zone: is required"),
        (Workload(), {"cluster": None}, "cluster: is required"),
        (Workload(), {"zone": "europe-west4-a"}, "zone: europe-west4-a is not in the cluster's region"),
        (Workload(), {"labels": {"pulumi-accelerators/pool": "x"}}, "this package's own"),
        (Workload(), {"overrides": {"autoscaling": {}}}, "overrides.autoscaling: comes from"),
        (Workload(), {"adopt": {"acme/us-east4/other/pool": ["job"]}}, "is not in the cluster"),
        ({"accelerators": "a100-40gb", "pin": {"partition": "1g.10gb"}}, {}, "no 1g.10gb partition"),
        ({"isolation": "none", "pin": {"clients": 49}}, {}, "2 to 48"),
        ({"isolation": "none", "gpu_direct": True, "pin": {"sharing": "mps"}}, {}, "needs whole GPUs"),
        ({"accelerators": "l4", "gpu_direct": True}, {}, "no GPUDirect on"),
        ({"accelerators": "h200"}, {}, "on-demand is not a way"),
        (RDMA, {"disk_type": "pd-ssd"}, "disk_type: a3-ultragpu-8g cannot boot from pd-ssd"),
    ],
)
def test_arguments_that_do_not_suit_the_plan_are_refused(workload, arguments, message):
    with pytest.raises(testing.RefusedError, match=message):
        deploy(workload, **arguments)
