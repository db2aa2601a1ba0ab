"""The plain resource, through Google's client against the sandbox."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import UNKNOWN, secret
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.gke import BUSY, OPERATION_FAILS, QUOTA, STOCKOUT
from tests.support.driver import Driver
from tests.support.lifecycle_suite import PLANTED, Case, LifecycleSuite

TOKEN = "accelerators:gke:NodePool"
CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
WRITES = ("CreateNodePool", "UpdateNodePool", "SetNodePoolSize", "SetNodePoolAutoscaling", "DeleteNodePool")
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}


def on(machine, accelerator=None, count=1, **more):
    place = {"cluster": CLUSTER, "zones": ["us-central1-a"], "machineType": machine}
    return place | {"acceleratorType": accelerator, "acceleratorCount": count, "nodeCount": 2} | more


def shared(clients, strategy="TIME_SHARING"):
    return {"gpuSharingStrategy": strategy, "maxSharedClientsPerGpu": clients}


def networks(count):
    return [{"network": f"net-{n}", "subnetwork": f"sub-{n}"} for n in range(count)]


L4 = on("g2-standard-8", "nvidia-l4")
A100 = on("a2-highgpu-1g", "nvidia-tesla-a100")
HIGH = on("a3-highgpu-8g", "nvidia-h100-80gb", 8)
MEGA = on("a3-megagpu-8g", "nvidia-h100-mega-80gb", 8)
ULTRA = on("a3-ultragpu-8g", "nvidia-h200-141gb", 8, spot=True)
AUTO = {"acceleratorNetworkProfile": "auto", "gvnic": True}
RDMA = ULTRA | AUTO | {"gpuDirectStrategy": "RDMA"}


def writes(sandbox):
    return [request.operation for request in sandbox.requests(*WRITES)]


class TestNodePool(LifecycleSuite):
    @pytest.fixture
    def case(self):
        return Case(
            TOKEN,
            L4 | shared(2) | {"labels": {"team": "ml"}},
            replacing={"machineType": "g2-standard-12"},
            in_place={"nodeCount": 3, "labels": {"team": "ads"}, "taints": ["a=b:NoExecute"]}
            | shared(4, "MPS"),
            operations={
                "create": "CreateNodePool",
                "update": "UpdateNodePool",
                "read": "GetNodePool",
                "delete": "DeleteNodePool",
            },
            with_secret={"labels": {"tenant": secret(PLANTED)}},
        )


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param(HIGH, id="bundled local SSDs"),
        pytest.param(on("e2-standard-4"), id="no GPU"),
        pytest.param(A100 | shared(3) | {"gpuPartitionSize": "1g.5gb"}, id="MIG with time-sharing"),
        pytest.param(RDMA | {"labels": {"cloud.google.com/gke-networking-dra-driver": "true"}}, id="RDMA"),
        pytest.param(MEGA | {"networks": networks(8), "reservation": "block"}, id="own networks"),
        pytest.param(L4 | {"flexStart": True, "nodeCount": 0, "maxNodeCount": 4}, id="flex-start"),
        pytest.param(L4 | {"zones": ["us-central1-b", "us-central1-a"], "nodeCount": 4}, id="two zones"),
        pytest.param(L4 | {"oauthScopes": ["devstorage.read_only"]}, id="own scopes"),
        pytest.param(L4 | {"taints": [{"key": "team", "value": "ml"}]}, id="a taint beside GKE's"),
        pytest.param(L4 | {"taints": ["nvidia.com/gpu=true"]}, id="a GPU taint in place of ours"),
        pytest.param(on("a4x-highgpu-4g", "nvidia-gb200", 4, reservation="r", placementPolicy="p"), id="Arm"),
    ],
)
def test_a_pool_shows_no_change_after_refresh_or_after_import(pool, sandbox, inputs):
    pool.up(inputs)
    pool.refresh()
    assert pool.diff(inputs) == {}

    imported = Driver(TOKEN, sandbox, "imported")
    imported.import_(pool.id)
    assert imported.diff(inputs) == {}


def test_sharing_and_driver_change_without_a_new_pool(pool, gke):
    pool.up(L4 | {"gpuDriverVersion": "INSTALLATION_DISABLED"})
    for edit in ({"gpuDriverVersion": "latest"}, shared(4), shared(8, "MPS"), {}):
        assert pool.up(L4 | edit) == "update"
        pool.refresh()
        assert pool.diff(L4 | edit) == {}
    assert "gpuSharingConfig" not in gke.pools()[pool.id]["config"]["accelerators"][0]
    assert any("max_shared_clients_per_gpu recreates every node" in warning for warning in pool.warnings)


def test_the_driver_is_sent_and_an_unset_one_reads_as_the_default(pool, gke, sandbox):
    gke.set_cluster(CLUSTER, version="1.29.1-gke.1")
    pool.up(L4)
    with gke.edit(pool.id) as body:
        assert body["config"]["accelerators"][0].pop("gpuDriverInstallationConfig") == {
            "gpuDriverVersion": "DEFAULT"
        }
    pool.refresh()
    assert pool.diff(L4) == {}


def test_the_gpu_taint_is_there_in_a_cluster_with_no_other_pool(pool, gke):
    gke.set_cluster(CLUSTER, cpu_pool=False)
    pool.up(L4)
    assert gke.pools()[pool.id]["config"]["taints"] == [GPU_TAINT]


def test_labels_and_taints_of_gkes_own_outlive_an_edit_of_ours(pool, gke):
    pool.up(RDMA | {"labels": {"old": "1"}, "taints": ["old=1"]})
    pool.refresh()
    assert pool.up(RDMA | {"labels": {"new": "1"}, "taints": ["new=1"]}) == "update"
    config = gke.pools()[pool.id]["config"]
    assert set(config["labels"]) == {
        "new",
        "gke.networks.io/accelerator-network-profile",
        "pulumi-accelerators/mark",
    }
    assert [taint["key"] for taint in config["taints"]] == ["new", "nvidia.com/gpu"]


def test_gvisors_label_and_taint_are_never_sent_back(pool, gke):
    sandboxed = L4 | {"overrides": {"config": {"sandboxConfig": {"type": "GVISOR"}}}}
    pool.up(sandboxed)
    edited = sandboxed | {"labels": {"a": "b"}, "taints": ["a=b"]}
    assert pool.up(edited) == "update"
    assert gke.pools()[pool.id]["config"]["labels"]["sandbox.gke.io/runtime"] == "gvisor"
    pool.refresh()
    assert pool.diff(edited) == {}


def test_a_users_gpu_taint_takes_the_place_of_ours_for_as_long_as_it_is_stated(pool, gke):
    for taints, value in [([], "present"), (["nvidia.com/gpu=true"], "true"), ([], "present")]:
        pool.up(L4 | {"taints": taints})
        assert gke.pools()[pool.id]["config"]["taints"] == [GPU_TAINT | {"value": value}]


def test_a_routes_based_cluster_takes_a_pool_with_the_usual_pod_limit(pool, gke):
    gke.set_cluster(CLUSTER, vpc_native=False)
    pool.up(L4 | {"maxPodsPerNode": 110})
    pool.refresh()
    assert pool.diff(L4 | {"maxPodsPerNode": 110}) == {}


@pytest.mark.parametrize(("fewest", "most", "nodes"), [(1, 2, 0), (4, 5, 3), (4, 6, 6)])
def test_spreading_over_zones_never_passes_the_ceiling(pool, gke, fewest, most, nodes):
    zones = [f"us-central1-{letter}" for letter in "abc"]
    pool.up(L4 | {"zones": zones, "nodeCount": fewest, "maxNodeCount": most})
    assert gke.nodes(pool.id) == nodes


def test_a_replacement_names_the_field_that_forces_it(pool):
    pool.up(A100)
    assert pool.diff(A100 | {"gpuPartitionSize": "1g.5gb", "nodeCount": 3}) == {
        "gpuPartitionSize": True,
        "nodeCount": False,
    }
    assert pool.warnings == [
        "A change of gpu_partition_size replaces the node pool, and its Pods lose their nodes."
    ]


def test_a_stockout_leaves_the_pool_in_state_until_its_nodes_come(pool, gke, sandbox):
    stockout = sandbox.inject("CreateNodePool", STOCKOUT)
    for _ in range(2):
        with pytest.raises(FailedError, match=r"0 of 2 nodes.*GCE_STOCKOUT"):
            pool.up(L4)
        assert list(gke.pools()) == [pool.id]
    stockout.release()
    assert pool.up(L4) == "update"
    assert writes(sandbox).count("CreateNodePool") == 1
    assert pool.diff(L4) == {}


def test_a_stockout_while_growing_fails_again_until_it_is_reverted(pool, gke, sandbox):
    pool.up(L4)
    sandbox.inject("SetNodePoolSize", STOCKOUT)
    for _ in range(2):
        with pytest.raises(FailedError, match="GCE_STOCKOUT"):
            pool.up(L4 | {"nodeCount": 5})
    assert pool.up(L4) == "update"
    assert gke.nodes(pool.id) == 2


def test_a_create_that_leaves_nothing_says_why_and_is_tried_afresh(pool, sandbox):
    sandbox.inject("CreateNodePool", OPERATION_FAILS)
    with pytest.raises(FailedError, match="failed to create the pool: Internal error"):
        pool.up(L4)
    pool.up(L4)
    assert sandbox.existing() == [pool.id]


def test_a_new_pool_in_an_error_that_waiting_cannot_cure_is_replaced(pool, gke, sandbox):
    sandbox.inject("CreateNodePool", STOCKOUT)
    with pytest.raises(FailedError):
        pool.up(L4)
    with gke.edit(pool.id) as body:
        body["conditions"] = [{"message": "The nodes did not register."}]
    with pytest.raises(FailedError, match="did not register"):
        pool.up(L4)
    assert pool.up(L4) == "replace"
    assert sandbox.existing() == [pool.id]


def test_a_shortage_is_known_by_its_code_whatever_the_words(pool, gke, sandbox):
    sandbox.inject("CreateNodePool", STOCKOUT)
    with pytest.raises(FailedError):
        pool.up(L4)
    with gke.edit(pool.id) as body:
        body["conditions"] = [{"code": 99, "canonicalCode": "RESOURCE_EXHAUSTED", "message": "None left."}]
    with pytest.raises(FailedError, match=r"(?s)None left.*GKE keeps trying.*carries on"):
        pool.up(L4)


def test_computes_throttling_is_waited_out_though_it_is_a_403(pool, sandbox):
    throttle = sandbox.inject("GetInstanceGroupManager", Failure.THROTTLE, times=2)
    assert (pool.up(L4), throttle.hits) == ("create", 2)


def test_a_refusal_for_quota_is_not_retried(pool, sandbox):
    sandbox.inject("CreateNodePool", QUOTA)
    with pytest.raises(FailedError, match=r"403.*GPUS_ALL_REGIONS"):
        pool.up(L4)
    assert (pool.id, writes(sandbox)) == (None, ["CreateNodePool"])


@pytest.mark.parametrize("fault", [BUSY, Failure.THROTTLE])
def test_every_change_waits_out_a_busy_cluster(pool, sandbox, fault):
    faults = [sandbox.inject(operation, fault, times=2) for operation in WRITES]
    pool.up(L4)
    pool.up(L4 | {"nodeCount": 3, "maxNodeCount": 5})
    pool.destroy()
    assert [each.hits for each in faults] == [2] * len(WRITES)
    assert sandbox.existing() == []


def test_a_cluster_that_stays_busy_ends_at_the_timeout(pool, sandbox):
    sandbox.inject("CreateNodePool", BUSY, times=None)
    pool.timeout = 0.3
    with pytest.raises(FailedError, match=r"gave up.*incompatible operation.*custom_timeouts"):
        pool.up(L4)


def test_a_failed_delete_is_an_error(pool, sandbox):
    pool.up(L4)
    sandbox.inject("DeleteNodePool", OPERATION_FAILS)
    with pytest.raises(FailedError, match="failed to delete"):
        pool.destroy()


def test_credentials_that_stay_refused_say_how_to_renew_them(pool, sandbox):
    sandbox.inject("CreateNodePool", Failure.EXPIRED_CREDENTIALS, times=None)
    with pytest.raises(FailedError, match=r"(?s)401.*application-default login"):
        pool.up(L4)


def test_a_resize_outside_is_found_in_compute_and_undone(pool, gke):
    pool.up(L4)
    gke.resize(pool.id, 7)
    pool.refresh()
    assert pool.up(L4) == "update"
    assert gke.nodes(pool.id) == 2


def test_the_autoscalers_size_is_left_alone_unless_it_is_below_a_new_minimum(pool, gke):
    scaled = L4 | {"maxNodeCount": 9}
    pool.up(scaled)
    gke.resize(pool.id, 6)
    pool.refresh()
    assert pool.diff(scaled) == {}
    pool.up(scaled | {"nodeCount": 3, "labels": {"a": "b"}})
    assert gke.nodes(pool.id) == 6
    pool.up(scaled | {"nodeCount": 8})
    assert gke.nodes(pool.id) == 8
    pool.up(L4)
    assert (gke.nodes(pool.id), gke.pools()[pool.id]["autoscaling"]) == (2, {})


def test_a_planned_pool_only_grows_and_the_trim_shrinks_it(pool, gke, sandbox):
    planned = L4 | {"planned": True}
    pool.up(planned | {"nodeCount": 4, "maxNodeCount": 6})
    sandbox.clear_requests()
    pool.up(planned)
    assert writes(sandbox) == []

    trim = Driver("accelerators:gke:Trim", sandbox)
    sizes = {"revision": 1, "pools": {"l4": {"pool": pool.id, "nodeCount": 2}}}
    trim.up(sizes)
    assert (gke.nodes(pool.id), gke.pools()[pool.id]["autoscaling"]) == (2, {})

    gke.resize(pool.id, 5)
    trim.refresh()
    assert trim.up(sizes) == "update"
    assert gke.nodes(pool.id) == 2
    assert any("falls from 5 to 2 machines" in warning for warning in trim.warnings)


def test_pools_are_trimmed_side_by_side_and_one_that_fails_stops_no_other(gke, sandbox):
    body = {"locations": ["us-central1-a"], "initialNodeCount": 3}
    ids = {name: gke.create(CLUSTER, body | {"name": name}) for name in ("stuck", "second", "third")}
    sizes = {"revision": 1, "pools": {name: {"pool": id, "nodeCount": 1} for name, id in ids.items()}}
    sandbox.inject("SetNodePoolSize", OPERATION_FAILS, match="stuck")
    sandbox.hold("SetNodePoolSize", match="second")
    with ThreadPoolExecutor() as threads:
        trimming = threads.submit(Driver("accelerators:gke:Trim", sandbox).up, sizes)
        sandbox.wait_for("SetNodePoolSize", count=3, timeout=30)
        sandbox.release()
    with pytest.raises(FailedError, match="nodePools/stuck: GKE failed to resize"):
        trimming.result()
    assert [gke.nodes(id) for id in ids.values()] == [3, 1, 1]


def test_overrides_reach_the_api_in_any_spelling(pool, gke):
    overrides = {
        "management": {"auto_upgrade": False},
        "config": {"linux_node_config": {"sysctls": {"net.core.somaxconn": 4096}}},
    }
    pool.up(L4 | {"overrides": overrides})
    body = gke.pools()[pool.id]
    assert body["management"] == {"autoRepair": True}
    assert body["config"]["linuxNodeConfig"] == {"sysctls": {"net.core.somaxconn": "4096"}}
    pool.refresh()
    assert pool.diff(L4 | {"overrides": overrides | {"management": {"autoUpgrade": False}}}) == {}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (A100 | {"gpuPartitionSize": "1g.10gb"}, r"no 1g.10gb partition.*1g.5gb"),
        (L4 | {"gpuPartitionSize": "1g.5gb"}, "It has no MIG"),
        (L4 | shared(49), "2 to 48"),
        (L4 | shared(1), "2 to 48"),
        (on("n1-standard-4", "nvidia-tesla-p4") | shared(17, "MPS"), "2 to 16"),
        (L4 | {"gpuSharingStrategy": "MPS"}, "go together"),
        (A100 | shared(2, "MPS") | {"gpuPartitionSize": "1g.5gb"}, "MPS on MIG"),
        (RDMA | shared(2), "GPUDirect needs whole GPUs"),
        (L4 | AUTO, "no GPUDirect on g2-standard-8"),
        (MEGA | {"gpuDirectStrategy": "RDMA"}, "not on a3-megagpu-8g"),
        (MEGA | {"networks": networks(9)}, "exactly 8, not 9"),
        (ULTRA | {"spot": False}, "on-demand is not a way.*reservation, spot, flex-start"),
        (ULTRA | {"spot": False, "cluster": UNKNOWN}, "on-demand is not a way"),
        (ULTRA | {"diskType": "pd-ssd"}, "Write hyperdisk-balanced"),
        (on("a2-highgpu-2g"), "takes 2 of nvidia-tesla-a100"),
        (L4 | {"zones": ["europe-west4-a"]}, "not in the cluster's region"),
        (L4 | {"flexStart": True}, "only autoscale"),
        (L4 | {"maxNodeCount": 1}, "Write 2 or more"),
        (L4 | {"labels": {"a b": "c"}}, "not a Kubernetes key"),
        (L4 | {"labels": {f"key-{n}": "v" * 60 for n in range(16)}}, "leaves room for"),
        (L4 | {"labels": {"node-role.kubernetes.io/gpu": ""}}, "keeps the key node-role"),
        (L4 | {"labels": {"cloud.google.com/gke-accelerator": "x"}}, "keeps the key cloud.google.com"),
        (L4 | {"taints": ["team=ml", "team=ads"]}, "2 have the key team and the effect NoSchedule"),
        (L4 | {"taints": ["sandbox.gke.io/runtime=gvisor"]}, "GKE sets sandbox.gke.io/runtime itself"),
        (L4 | {"cluster": "prod"}, "not a cluster's id"),
        (L4 | {"overrides": {"config": {"imageTyp": "x"}}}, "Did you mean 'imageType'"),
        (L4 | {"overrides": {"config": {"labels": {}}}}, "comes from labels"),
        (L4 | {"overrides": {"management": {"autoRepair": "maybe"}}}, "autoRepair: should be true or false"),
    ],
)
def test_what_gke_would_refuse_is_refused_at_preview(pool, sandbox, inputs, message):
    with pytest.raises(FailedError, match=message):
        pool.check(inputs)
    assert writes(sandbox) == []


@pytest.mark.parametrize(
    ("inputs", "cluster", "message"),
    [
        (RDMA, {"version": "1.35.9-gke.1"}, "RDMA installer needs GKE 1.36.2-gke.1368000"),
        (RDMA, {"dataplane_v2": False}, "Dataplane V2"),
        (L4 | shared(2, "MPS"), {"version": "1.27.7-gke.1087999"}, "MPS needs GKE 1.27.7-gke.1088000"),
        (HIGH | {"networks": networks(4)}, {"version": "1.35.0-gke.1"}, "TCPX needs GKE 1.35.2"),
        (HIGH | {"networks": networks(4)}, {"multi_networking": False}, "multi-networking"),
        (ULTRA | {"networks": networks(9)}, {"version": "1.31.3-gke.1"}, "A3 Ultra needs GKE 1.31.4"),
        (RDMA | {"serviceAccount": UNKNOWN}, {"dataplane_v2": False}, "Dataplane V2"),
        (RDMA, {"shared_vpc": True}, "networks: are required.*Shared VPC"),
        (L4, {"autopilot": True}, "Use a Standard cluster"),
        (L4 | {"maxPodsPerNode": 32}, {"vpc_native": False}, "always 110"),
    ],
)
def test_a_cluster_too_old_for_a_feature_is_refused_at_preview(pool, gke, inputs, cluster, message):
    pool.check(inputs)
    gke.set_cluster(CLUSTER, **cluster)
    with pytest.raises(FailedError, match=message):
        pool.check(inputs)
    gke.set_cluster(CLUSTER, exists=False)
    pool.check(inputs)


def test_a_pool_that_names_its_version_is_judged_by_it(pool):
    with pytest.raises(FailedError, match=r"RDMA installer needs .* the pool has 1.35.9-gke.1"):
        pool.check(RDMA | {"overrides": {"version": "1.35.9-gke.1"}})


def test_a_running_pool_is_previewed_and_resized_without_a_look_at_its_cluster(pool, gke, sandbox):
    tcpx = HIGH | {"networks": networks(4)}
    gke.set_cluster(CLUSTER, version="1.33.1-gke.1")
    pool.up(tcpx)
    gke.set_cluster(CLUSTER, version="1.34.1-gke.1")
    sandbox.clear_requests()
    assert (pool.diff(tcpx), sandbox.requests()) == ({}, [])
    assert pool.up(tcpx | {"nodeCount": 1}) == "update"


def test_a_version_floor_holds_only_within_its_minor_version(pool, gke):
    gke.set_cluster(CLUSTER, version="1.33.1-gke.1")
    assert pool.check(HIGH | {"networks": networks(4)})["machineType"] == "a3-highgpu-8g"


def test_a_pool_made_by_others_imports_by_pulumi_gcps_id_and_is_left_unmarked(pool, gke, sandbox):
    scaling = {"enabled": True, "minNodeCount": 1, "maxNodeCount": 2}
    gke.create(CLUSTER, {"name": "old", "config": {"machineType": "g2-standard-8"}, "autoscaling": scaling})
    inputs = pool.import_("acme/us-central1/prod/old")
    assert (inputs["nodeCount"], inputs["maxNodeCount"], len(inputs["zones"])) == (3, 6, 3)
    pool.up(inputs | {"labels": {"a": "b"}})
    assert gke.pools()[f"{CLUSTER}/nodePools/old"]["config"]["labels"] == {"a": "b"}
    pool.destroy()
    assert sandbox.existing() == []
