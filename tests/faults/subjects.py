"""The rows of the matrix: each resource, with inputs that make it send as many kinds of request as it can."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pulumi_accelerators.sandbox import gke, runpod, sagemaker
from tests.support.driver import Driver
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE, Account, client

CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
LAYOUT = ["1g.24gb", "1g.24gb", "2g.48gb"]
SLOTS = {"1g.24gb": 2, "2g.48gb": 1}
RESIZE = "UpdateEndpointWeightsAndCapacities"


@dataclass
class Subject:
    token: str
    inputs: Mapping[str, dict]
    """For `create` and for `update`."""
    expected: Mapping[str, object]
    """What `look` gives after each."""
    look: Callable[[str], object]
    """What the cloud has under an id, seen without the resource's own code."""
    lose: Callable[[str], object]
    """Deletes it from outside. For a trim, deletes what it acts on."""
    kind: str | None = None
    """A part of the sandbox's names for objects of this type. A trim has none."""
    finishing: str | None = None
    """The request that ends a create, by clearing its flag."""
    restore: Callable[[], object] | None = None
    """For a trim: makes again what `lose` took, as the resource that owns it does after a refresh."""
    beneath: Sequence[Driver] = ()
    """Resources that a stack would destroy after it, and that have a part in clearing up."""


def name_in(id):
    return id.rpartition("/")[2]


def node_pool(sandbox):
    cloud = gke.Gke(sandbox)
    first = {
        "cluster": CLUSTER,
        "zones": ["us-central1-a"],
        "machineType": "g2-standard-8",
        "acceleratorType": "nvidia-l4",
        "nodeCount": 2,
        "labels": {"team": "ml"},
    }
    sharing = {"gpuSharingStrategy": "MPS", "maxSharedClientsPerGpu": 4}
    edit = {"nodeCount": 3, "maxNodeCount": 5, "labels": {"team": "ads"}, "taints": ["a=b"], **sharing}

    def look(id):
        pool = cloud.pools()[id]
        config, most = pool["config"], pool.get("autoscaling", {}).get("totalMaxNodeCount")
        shared = "gpuSharingConfig" in config["accelerators"][0]
        return pool["status"], cloud.nodes(id), most, config["labels"]["team"], len(config["taints"]), shared

    return Subject(
        "accelerators:gke:NodePool",
        inputs={"create": first, "update": first | edit},
        expected={
            "create": ("RUNNING", 2, None, "ml", 1, False),
            "update": ("RUNNING", 3, 5, "ads", 2, True),
        },
        look=look,
        lose=cloud.delete,
        kind="/nodePools/",
        finishing="PUT",
    )


def gke_trim(sandbox):
    cloud = gke.Gke(sandbox)
    autoscaling = {"enabled": True, "totalMinNodeCount": 4, "totalMaxNodeCount": 6}
    body = {"name": "live", "initialNodeCount": 4, "locations": ["us-central1-a"], "autoscaling": autoscaling}
    body["config"] = {"machineType": "e2-standard-4"}
    pool = cloud.create(CLUSTER, body)

    def trimmed(revision, nodes):
        return {"revision": revision, "pools": {"live": {"pool": pool, "nodeCount": nodes}}}

    return Subject(
        "accelerators:gke:Trim",
        inputs={"create": trimmed(1, 3), "update": trimmed(2, 1)},
        expected={"create": 3, "update": 1},
        look=lambda _: cloud.nodes(pool),
        lose=lambda _: cloud.delete(pool),
        restore=lambda: cloud.create(CLUSTER, body),
    )


def _tagged(account, token, kind, first, delete):
    """A model or a config, of which only the tags change in place."""

    def look(id):
        arn = f"arn:aws:sagemaker:us-east-1:123456789012:{kind}/{name_in(id)}"
        return {tag["Key"] for tag in account.api.list_tags(ResourceArn=arn)["Tags"]} - {"accelerators:owner"}

    return Subject(
        token,
        inputs={"create": first | {"tags": {"old": "1"}}, "update": first | {"tags": {"new": "1"}}},
        expected={"create": {"old"}, "update": {"new"}},
        look=look,
        lose=lambda id: delete(name_in(id)),
        kind=f"/{kind}/",
        finishing="DeleteTags",
    )


def model(sandbox):
    account, first = Account(sandbox), {"image": IMAGE, "roleArn": ROLE}
    return _tagged(
        account,
        "accelerators:sagemaker:Model",
        "model",
        first,
        lambda name: account.api.delete_model(ModelName=name),
    )


def endpoint_config(sandbox):
    account, first = Account(sandbox), {"instanceType": "ml.g7e.2xlarge", "layout": LAYOUT, "roleArn": ROLE}

    def delete(name):
        account.api.delete_endpoint_config(EndpointConfigName=name)

    return _tagged(account, "accelerators:sagemaker:EndpointConfig", "endpoint-config", first, delete)


def endpoint(sandbox):
    account = Account(sandbox)
    configs = []
    for name, layout in (("first", LAYOUT), ("second", LAYOUT[::-1])):
        account.add_config(name, layout)
        configs.append(Driver("accelerators:sagemaker:EndpointConfig", sandbox, name))
        configs[-1].import_(name)
    first = {"config": "first", "layout": LAYOUT, "instances": 2}

    def look(id):
        most = account.variant(name_in(id)).get("ManagedInstanceScaling", {}).get("MaxInstanceCount")
        return sorted(account.order(name_in(id))), account.instances(name_in(id)), most

    return Subject(
        "accelerators:sagemaker:Endpoint",
        inputs={"create": first, "update": first | {"config": "second", "instances": 3, "maxInstances": 4}},
        expected={"create": (LAYOUT, 2, None), "update": (LAYOUT, 3, 4)},
        look=look,
        lose=lambda id: account.remove_endpoint(name_in(id)),
        kind="/endpoint/",
        beneath=configs,
        finishing="DeleteTags",
    )


def inference_component(sandbox):
    """Both its create and its roll have to borrow an instance."""
    account = Account(sandbox)
    account.add_endpoint("live", LAYOUT)
    first = {"endpoint": "live", "partition": "1g.24gb", "image": IMAGE, "copies": 4, "slots": SLOTS}
    autoscaling = client(sandbox, "application-autoscaling")

    def look(id):
        policies = autoscaling.describe_scaling_policies(ServiceNamespace="sagemaker")["ScalingPolicies"]
        name = name_in(id)
        copies = "autoscaled" if policies else account.copies(name)
        return account.image(name), copies, len(policies), len(account.names("alarm"))

    def lose(id):
        # What it leaves of its autoscaling is the trim's to remove, so here that goes with it.
        with sandbox.state("sagemaker") as state:
            state["us-east-1"] |= {"scalable-target": {}, "alarm": {}}
        account.remove_component(name_in(id))

    waking = {"image": NEW_IMAGE, "copies": 0, "maxCopies": 4}
    return Subject(
        "accelerators:sagemaker:InferenceComponent",
        inputs={"create": first, "update": first | waking},
        expected={"create": (IMAGE, 4, 0, 0), "update": (NEW_IMAGE, "autoscaled", 2, 1)},
        look=look,
        lose=lose,
        kind="us-east-1/inference-component/",
        finishing="DeleteTags",
    )


def sagemaker_trim(sandbox):
    """Its update also has to take the copies of a component that has left the plan."""
    account = Account(sandbox)
    account.add_config("live-config", LAYOUT, count=3)

    def restore():
        account.api.create_endpoint(EndpointName="live", EndpointConfigName="live-config")
        for name in ("stays", "leaves"):
            account.add_component(name, "live", "1g.24gb", copies=2)

    def lose(_):
        for name in ("stays", "leaves"):
            account.remove_component(name)
        account.remove_endpoint("live")

    def trimmed(instances, *components):
        live = {"name": "live", "instances": instances, "maxInstances": instances, "slots": SLOTS}
        live |= {"components": list(components), "revisions": ["any"]}
        return {"region": "us-east-1", "revision": 1, "endpoints": {"live": live}}

    restore()
    return Subject(
        "accelerators:sagemaker:Trim",
        inputs={"create": trimmed(2, "stays", "leaves"), "update": trimmed(1, "stays")},
        expected={"create": (2, 2, 2), "update": (1, 2, 0)},
        look=lambda _: (account.instances("live"), account.copies("stays"), account.copies("leaves")),
        lose=lose,
        restore=restore,
    )


def pod(sandbox):
    """Its update both edits it and starts it."""
    cloud = runpod.RunPod(sandbox)
    first = {"gpuType": "NVIDIA L40S", "image": "serve:1", "running": False}

    def look(id):
        live = cloud.pods()[id]
        return live["status"], live["image"], live["name"].endswith("-creating")

    return Subject(
        "accelerators:runpod:Pod",
        inputs={"create": first, "update": first | {"image": "serve:2", "running": True}},
        expected={"create": ("EXITED", "serve:1", False), "update": ("RUNNING", "serve:2", False)},
        look=look,
        lose=cloud.terminate,
        kind="/pods/",
        finishing="PATCH",
    )


SUBJECTS = [node_pool, gke_trim, model, endpoint_config, endpoint, inference_component, sagemaker_trim, pod]

# Only these take capacity, or are carried out later and so can be undone.
STOCK_OUTS = [
    (node_pool, "create", "CreateNodePool", gke.STOCKOUT),
    (node_pool, "update", "SetNodePoolSize", gke.STOCKOUT),
    (endpoint, "create", "CreateEndpoint", sagemaker.NO_CAPACITY),
    (endpoint, "update", "UpdateEndpoint", sagemaker.NO_CAPACITY),
    (inference_component, "create", RESIZE, sagemaker.NO_CAPACITY),
    (inference_component, "update", RESIZE, sagemaker.NO_CAPACITY),
    (pod, "create", "createPod", runpod.NO_CAPACITY),
    (pod, "update", "podAction", runpod.NO_CAPACITY),
]
ROLLBACKS = [
    (node_pool, "create", "CreateNodePool", gke.OPERATION_FAILS),
    (node_pool, "update", "UpdateNodePool", gke.OPERATION_FAILS),
    (node_pool, "delete", "DeleteNodePool", gke.OPERATION_FAILS),
    (gke_trim, "create", "SetNodePoolAutoscaling", gke.OPERATION_FAILS),
    (gke_trim, "update", "SetNodePoolSize", gke.OPERATION_FAILS),
    (endpoint, "create", "CreateEndpoint", sagemaker.DROPS_LAYOUT),
    (endpoint, "update", "UpdateEndpoint", sagemaker.ROLLBACK),
    (endpoint, "update", "UpdateEndpoint", sagemaker.CRASH),
    (inference_component, "create", "CreateInferenceComponent", sagemaker.CRASH),
    (inference_component, "update", "UpdateInferenceComponent", sagemaker.ROLLBACK),
    (inference_component, "update", "UpdateInferenceComponent", sagemaker.CRASH),
    (sagemaker_trim, "create", RESIZE, sagemaker.ROLLBACK),
    (sagemaker_trim, "update", "UpdateInferenceComponentRuntimeConfig", sagemaker.ROLLBACK),
    (sagemaker_trim, "update", RESIZE, sagemaker.ROLLBACK),
    (pod, "update", "podAction", runpod.START_FAILS),
]
