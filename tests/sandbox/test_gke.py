"""The GKE stand-in, through Google's own client."""

import httpx
import pytest
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud import container_v1 as api
from google.cloud.container_v1.services.cluster_manager.transports import ClusterManagerRestTransport
from google.protobuf.json_format import ParseDict

from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.gke import BUSY, OPERATION_FAILS, QUOTA, STOCKOUT, Gke

LOCATION = "projects/acme/locations/us-central1"
CLUSTER = f"{LOCATION}/clusters/prod"
POOL = f"{CLUSTER}/nodePools/gpus"
Status = api.NodePool.Status
HTTP = httpx.Client(trust_env=False)


class DummyCredentials(AnonymousCredentials):
    def refresh(self, request):
        pass


@pytest.fixture
def client(sandbox):
    transport = ClusterManagerRestTransport(host=sandbox.url, credentials=DummyCredentials())
    return api.ClusterManagerClient(transport=transport)


def body(machine="a2-highgpu-1g", gpu=None, config=None, **pool):
    gpus = {"accelerators": [gpu]} if gpu else {}
    config = {"machineType": machine, **gpus, **(config or {})}
    return {"name": "gpus", "initialNodeCount": 2, "locations": ["us-central1-a"], "config": config, **pool}


def gpu(kind="nvidia-tesla-a100", count=1, size=None, sharing=None, clients=2):
    shared = {"gpuSharingStrategy": sharing, "maxSharedClientsPerGpu": clients} if sharing else None
    return {
        "acceleratorType": kind,
        "acceleratorCount": count,
        "gpuPartitionSize": size,
        "gpuSharingConfig": shared,
    }


def create(client, pool):
    message = api.NodePool.wrap(ParseDict(pool, api.NodePool.pb()()))
    return client.create_node_pool(parent=CLUSTER, node_pool=message)


def poll(client, operation):
    return client.get_operation(name=f"{LOCATION}/operations/{operation.name}")


def finish(client, operation):
    seen = [poll(client, operation) for _ in range(3)]
    assert [look.status.name for look in seen] == ["RUNNING", "RUNNING", "DONE"]
    return seen[-1]


def resize(client, count):
    return client.set_node_pool_size({"name": POOL, "node_count": count})


def sizes(sandbox, client):
    urls = client.get_node_pool(name=POOL).instance_group_urls
    paths = [url.removeprefix("https://www.googleapis.com") for url in urls]
    return [HTTP.get(sandbox.url + path).json()["targetSize"] for path in paths]


RDMA = {"spot": True, "gpuDirectConfig": {"gpuDirectStrategy": "RDMA"}}
PROFILE = {"acceleratorNetworkProfile": "auto"}
NETWORKS = {"additionalNodeNetworkConfigs": [{"network": "n", "subnetwork": "s"}]}
FLEX = {"flexStart": True, "reservationAffinity": {"consumeReservationType": "NO_RESERVATION"}}
FLEX_POOL = {
    "initialNodeCount": 0,
    "autoscaling": {"enabled": True, "totalMaxNodeCount": 4, "locationPolicy": "ANY"},
    "management": {"autoUpgrade": True},
}


def test_a_pool_is_provisioned_resized_and_deleted_by_operations(sandbox, client):
    operation = create(client, body(locations=[]))
    assert Gke(sandbox).pools()[POOL]["status"] == "PROVISIONING"
    assert "error" not in finish(client, operation)
    assert sizes(sandbox, client) == [2, 2, 2], "counts are per zone, and a region has three"
    with pytest.raises(exceptions.Conflict):
        create(client, body())
    finish(client, resize(client, 0))
    assert sizes(sandbox, client) == [0, 0, 0]
    operation = client.delete_node_pool(name=POOL)
    assert sandbox.existing() == [POOL]
    finish(client, operation)
    assert sandbox.existing() == []
    with pytest.raises(exceptions.NotFound):
        client.get_node_pool(name=POOL)


def test_the_server_fills_in_what_was_not_sent(sandbox, client):
    finish(client, create(client, body("a3-ultragpu-8g", config=RDMA, networkConfig=PROFILE)))
    pool = client.get_node_pool(name=POOL)
    config = pool.config
    assert [(taint.key, taint.value) for taint in config.taints] == [("nvidia.com/gpu", "present")]
    assert config.resource_labels["goog-gke-accelerator-type"] == "nvidia-h200-141gb"
    assert config.accelerators[0].gpu_driver_installation_config.gpu_driver_version.name == "DEFAULT"
    assert config.ephemeral_storage_local_ssd_config.local_ssd_count == 32
    assert [scope.rsplit("/")[-1] for scope in config.oauth_scopes] == ["logging.write", "monitoring"]
    assert len(pool.network_config.additional_node_network_configs) == 9


def test_the_gpu_taint_is_missing_when_the_cluster_has_no_other_kind_of_pool(sandbox, client):
    Gke(sandbox).set_cluster(CLUSTER, cpu_pool=False)
    create(client, body())
    assert not client.get_node_pool(name=POOL).config.taints


@pytest.mark.parametrize(
    "pool",
    [
        body(gpu=gpu(size="1g.5gb", sharing="TIME_SHARING", clients=48)),
        body("n1-standard-8", gpu("nvidia-tesla-t4", 2, sharing="MPS", clients=48)),
        body("n1-standard-8"),
        body("a3-ultragpu-8g", config=FLEX, **FLEX_POOL),
        body("a3-highgpu-8g", networkConfig=NETWORKS),
        body("z9-from-a-users-catalog", gpu("nvidia-z9", size="1g.1tb")),
        body(name="a" * 39),
    ],
)
def test_a_pool_within_the_rules_is_created(client, pool):
    assert "error" not in finish(client, create(client, pool))


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        (body(name="a" * 40), "less than 40"),
        (body(name="Gpus"), "lowercase"),
        (body(locations=["europe-west4-a"]), "not a zone in the region"),
        (body(initialNodeCount=1001), "0 to 1000 nodes"),
        (body(initialNodeCount=151, placementPolicy={"type": "COMPACT"}), "0 to 150 nodes"),
        (body(autoscaling={"enabled": True}), "needs a maximum"),
        (body(autoscaling={"enabled": True, "minNodeCount": 3, "maxNodeCount": 2}), "minimum, 3"),
        (body(autoscaling={"enabled": True, "maxNodeCount": 2, "totalMaxNodeCount": 2}), "exclude"),
        (body(config={"labels": {"team": "a b"}}), "Invalid value"),
        (body(config={"labels": {f"k{n}": "v" * 63 for n in range(16)}}), "1024 characters"),
        (body(config={"taints": [{"key": "k"}]}), "needs an effect"),
        (body(config={"taints": [{"key": "k", "value": v, "effect": 1} for v in "ab"]}), "same key"),
        (body(config={"taints": [{"key": "sandbox.gke.io/runtime", "effect": 1}]}), "managed by GKE"),
        (body(config={"labels": {"node-role.kubernetes.io/gpu": ""}}), "managed by GKE"),
        (body("e2-standard-4", config=FLEX, **FLEX_POOL), "not available as flex-start"),
        (body(gpu=gpu(count=2)), "does not take 2 x"),
        (body("e2-standard-4", gpu()), "does not take 1 x"),
        (body("n1-standard-64", gpu("nvidia-tesla-t4")), "does not take 1 x"),
        (body("g2-standard-4", config={"diskType": "pd-standard"}), "cannot boot"),
        (body("g4-standard-48", config={"diskType": "pd-balanced"}), "cannot boot"),
        (body("g2-standard-4", config={"diskType": "pd-extreme"}), "cannot boot"),
        (body("n1-standard-4", config={"diskType": "hyperdisk-balanced"}), "cannot boot"),
        (body("c4-standard-8", config={"diskType": "ssd"}), "cannot boot"),
        (body(config={"bootDisk": {"provisionedIops": 3000}}), "Hyperdisk"),
        (body(config={"imageType": "WINDOWS_LTSC_CONTAINERD"}), "image type"),
        (body(config={"fastSocket": {"enabled": True}}), "gVNIC"),
        (body(queuedProvisioning={"enabled": True}, **FLEX_POOL), "reservation affinity"),
        (body(queuedProvisioning={"enabled": True}), "count of 0"),
        (body(gpu=gpu(size="1g.10gb")), "no GPU partition"),
        (body(gpu=gpu(sharing="TIME_SHARING", clients=1)), "from 2 to 48"),
        (body(gpu=gpu(sharing="TIME_SHARING", clients=49)), "from 2 to 48"),
        (body("n1-standard-4", gpu("nvidia-tesla-p4", sharing="MPS", clients=17)), "from 2 to 16"),
        (body(gpu=gpu(size="1g.5gb", sharing="MPS")), "MPS cannot"),
        (body("g4-standard-6", gpu("nvidia-rtx-pro-6000", sharing="MPS")), "fractional"),
        (body("a3-ultragpu-8g"), "not available as on-demand"),
        (body(config={"spot": True, "reservationAffinity": {"consumeReservationType": 2}}), "Spot VMs"),
        (body(config={"reservationAffinity": {"consumeReservationType": 3}}), "reservation-name"),
        (body(config=FLEX, **FLEX_POOL | {"initialNodeCount": 1}), "count of 0"),
        (body(config=FLEX, **FLEX_POOL | {"management": None}), "auto-repair"),
        (body("a3-megagpu-8g", config=RDMA), "GPUDirect strategy"),
        (body("a3-ultragpu-8g", gpu("nvidia-h200-141gb", 8, "1g.18gb"), RDMA), "GPUDirect cannot"),
        (body(networkConfig=PROFILE), "no accelerator network profile"),
        (body("a3-highgpu-8g", networkConfig=PROFILE, locations=[]), "single zone"),
    ],
)
def test_a_pool_against_the_rules_is_refused(sandbox, client, pool, cause):
    with pytest.raises(exceptions.BadRequest, match=cause):
        create(client, pool)
    assert sandbox.existing() == []


@pytest.mark.parametrize(
    ("cluster", "pool", "cause"),
    [
        ({"version": "1.27.7-gke.999"}, body(gpu=gpu(sharing="MPS")), "MPS needs GKE 1.27.7-gke.1088000"),
        ({"version": "1.35.9-gke.9000000"}, body("a4-highgpu-8g", config=RDMA), "needs GKE 1.36.2"),
        ({"version": "1.31.9-gke.1"}, body("a4-highgpu-8g", config={"spot": True}), "needs GKE 1.32.1"),
        ({"dataplane_v2": False}, body("a3-highgpu-8g", networkConfig=PROFILE), "Dataplane V2"),
        ({"multi_networking": False}, body("a3-highgpu-8g", networkConfig=NETWORKS), "multi-networking"),
        ({"shared_vpc": True}, body("a3-highgpu-8g", networkConfig=PROFILE), "Shared VPC"),
        ({"vpc_native": False}, body(maxPodsConstraint={"maxPodsPerNode": 110}), "VPC-native"),
        ({"autopilot": True}, body(), "Autopilot"),
        ({"exists": False}, body(), "Not found"),
    ],
)
def test_a_cluster_can_be_too_old_or_absent(sandbox, client, cluster, pool, cause):
    Gke(sandbox).set_cluster(CLUSTER, **cluster)
    with pytest.raises(exceptions.ClientError, match=cause):
        create(client, pool)


@pytest.mark.parametrize("content", [b'{"nodePool": {"config": {"gpuCount": 1}}}', b"[]", b"{"])
def test_a_body_that_is_not_googles_message_is_refused(sandbox, content):
    reply = HTTP.post(f"{sandbox.url}/v1/{CLUSTER}/nodePools", content=content)
    assert reply.status_code == 400
    assert "Invalid JSON payload" in reply.json()["error"]["message"]


def test_an_update_replaces_lists_whole_and_shows_once_it_is_done(sandbox, client):
    Gke(sandbox).create(CLUSTER, body(gpu=gpu(sharing="MPS"), config={"labels": {"old": "1"}}))
    gpus = client.get_node_pool(name=POOL).config.accelerators
    gpus[0].gpu_sharing_config.max_shared_clients_per_gpu = 4
    change = {"name": POOL, "labels": {"labels": {"new": "2"}}, "taints": {}, "accelerators": gpus}
    operation = client.update_node_pool(change)
    assert Gke(sandbox).pools()[POOL]["config"]["labels"] == {"old": "1"}
    finish(client, operation)
    config = client.get_node_pool(name=POOL).config
    assert (dict(config.labels), list(config.taints)) == ({"new": "2"}, [])
    assert config.accelerators[0].gpu_sharing_config.max_shared_clients_per_gpu == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "At least one field"),
        ({"disk_size_gb": 200, "etag": "stale"}, "etag"),
        ({"accelerators": [{"accelerator_type": "nvidia-l4", "accelerator_count": 1}]}, "cannot be changed"),
        ({"machine_type": "a2-highgpu-2g"}, "does not take"),
        ({"node_network_config": {"accelerator_network_profile": "auto"}}, "cannot be changed"),
    ],
)
def test_an_update_that_needs_a_new_pool_is_refused(sandbox, client, change, cause):
    Gke(sandbox).create(CLUSTER, body())
    with pytest.raises(exceptions.ClientError, match=cause):
        client.update_node_pool({"name": POOL, **change})


def test_autoscaling_and_management_have_calls_of_their_own(sandbox, client):
    Gke(sandbox).create(CLUSTER, body())
    scaling = {"enabled": True, "total_max_node_count": 5}
    finish(client, client.set_node_pool_autoscaling({"name": POOL, "autoscaling": scaling}))
    finish(client, client.set_node_pool_management({"name": POOL, "management": {"auto_repair": True}}))
    pool = client.get_node_pool(name=POOL)
    assert (pool.autoscaling.total_max_node_count, pool.management.auto_upgrade) == (5, False)


def test_a_pool_takes_one_operation_at_a_time_while_other_pools_go_ahead(sandbox, client):
    hold = sandbox.hold("CreateNodePool", match="gpus")
    create(client, body())
    finish(client, create(client, body(name="other")))
    for _ in range(5):
        with pytest.raises(exceptions.BadRequest) as refusal:
            resize(client, 3)
        assert refusal.value.reason == "CLUSTER_ALREADY_HAS_OPERATION"
    hold.release()
    finish(client, resize(client, 3))
    assert Gke(sandbox).nodes("gpus") == 3


def test_a_stock_out_leaves_the_pool_in_error_until_capacity_returns(sandbox, client):
    stockout = sandbox.inject("CreateNodePool", STOCKOUT)
    assert "GCE_STOCKOUT" in finish(client, create(client, body())).error.message
    pool = client.get_node_pool(name=POOL)
    assert (pool.status, pool.conditions[0].code.name) == (Status.ERROR, "GCE_STOCKOUT")
    assert "error" in finish(client, resize(client, 1))
    stockout.release()
    pool = client.get_node_pool(name=POOL)
    assert (pool.status, list(pool.conditions)) == (Status.RUNNING, [])


def test_a_stock_out_on_growth_ends_when_the_pool_shrinks_back(sandbox, client):
    Gke(sandbox).create(CLUSTER, body())
    sandbox.inject("SetNodePoolSize", STOCKOUT)
    assert "error" in finish(client, resize(client, 5))
    assert client.get_node_pool(name=POOL).status == Status.RUNNING_WITH_ERROR
    assert "error" not in finish(client, resize(client, 2))
    assert client.get_node_pool(name=POOL).status == Status.RUNNING


@pytest.mark.parametrize(
    ("limit", "hit"),
    [
        ({"machine": "a2"}, True),
        ({"machine": "g2"}, False),
        ({"capacity": "on-demand"}, True),
        ({"capacity": "spot"}, False),
        ({"zone": "us-central1-a"}, True),
        ({"zone": "us-central1-b"}, False),
    ],
)
def test_a_limit_of_stock_holds_back_only_the_nodes_that_it_names(sandbox, client, limit, hit):
    Gke(sandbox).limit_stock(1, **limit)
    assert ("GCE_STOCKOUT" in finish(client, create(client, body())).error.message) == hit
    assert client.get_node_pool(name=POOL).status == (Status.RUNNING_WITH_ERROR if hit else Status.RUNNING)
    Gke(sandbox).lift_limits()
    assert (client.get_node_pool(name=POOL).status, sizes(sandbox, client)) == (Status.RUNNING, [2])


def test_a_quota_counts_all_pools_and_fails_the_request_or_the_operation(sandbox, client):
    gke = Gke(sandbox)
    gke.create(CLUSTER, body(name="other"))
    gke.limit_quota(3)
    with pytest.raises(exceptions.Forbidden, match="quota"):
        create(client, body())
    gke.lift_limits()
    gke.limit_quota(3, at_request=False)
    assert "GCE_QUOTA_EXCEEDED" in finish(client, create(client, body())).error.message


def test_one_zones_group_is_resized_and_reports_the_instances_that_it_cannot_create(sandbox, client):
    gke = Gke(sandbox)
    gke.create(CLUSTER, body(locations=["us-central1-a", "us-central1-b"]))
    gke.limit_stock(3, zone="us-central1-a")
    url = client.get_node_pool(name=POOL).instance_group_urls[0]
    group = sandbox.url + url.removeprefix("https://www.googleapis.com")
    HTTP.post(f"{group}/resize", params={"size": 4}).raise_for_status()
    *running, failed = HTTP.post(f"{group}/listManagedInstances").json()["managedInstances"]
    assert [each["instanceStatus"] for each in running] == ["RUNNING"] * 3
    assert failed["lastAttempt"]["errors"]["errors"][0]["code"] == "ZONE_RESOURCE_POOL_EXHAUSTED"
    assert sizes(sandbox, client) == [4, 2]
    request = {"instances": [failed["instance"]]}
    assert [HTTP.post(f"{group}/deleteInstances", json=request).status_code for _ in range(2)] == [200, 400]
    assert sizes(sandbox, client) == [3, 2]


def test_a_failed_operation_has_no_effect(sandbox, client):
    Gke(sandbox).create(CLUSTER, body())
    sandbox.inject("DeleteNodePool", OPERATION_FAILS)
    assert "error" in finish(client, client.delete_node_pool(name=POOL))
    assert client.get_node_pool(name=POOL).status == Status.RUNNING


@pytest.mark.parametrize(
    ("fault", "error", "left"),
    [
        (BUSY, exceptions.BadRequest, []),
        (QUOTA, exceptions.Forbidden, []),
        (Failure.THROTTLE, exceptions.TooManyRequests, []),
        (Failure.EXPIRED_CREDENTIALS, exceptions.Unauthorized, []),
        (Failure.ERROR_AFTER, exceptions.ServiceUnavailable, [POOL]),
    ],
)
def test_googles_client_understands_each_fault(sandbox, client, fault, error, left):
    sandbox.inject("CreateNodePool", fault, times=3)
    with pytest.raises(error):
        create(client, body())
    assert sandbox.existing() == left


def test_pools_can_be_changed_from_outside(sandbox, client):
    outside = Gke(sandbox)
    outside.create(CLUSTER, body())
    outside.resize("gp", 7)
    with outside.edit(POOL) as pool:
        pool["config"]["labels"] = {"by": "hand"}
    [seen] = client.get_cluster(name=CLUSTER).node_pools
    assert (seen.initial_node_count, sizes(sandbox, client), seen.config.labels["by"]) == (2, [7], "hand")
    operation = resize(client, 3)
    outside.delete("gpus")
    finish(client, operation)
    assert not client.list_node_pools(parent=CLUSTER).node_pools
