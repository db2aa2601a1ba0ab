"""Kubernetes objects as kubectl prints them, for the tests and the benchmark of `accelerators import`."""

GKE = "cloud.google.com/gke-"
L4 = {f"{GKE}accelerator": "nvidia-l4"}
A100 = {f"{GKE}accelerator": "nvidia-tesla-a100"}


def container(gpus=1, resource="nvidia.com/gpu", requests=None, **fields):
    resources = {"limits": {resource: gpus} if gpus else {}, "requests": requests}
    return {"name": "main", "image": "app:1", "resources": resources} | fields


def template(*containers, selector=L4, **spec):
    return {"spec": {"containers": list(containers or [container()]), "nodeSelector": selector, **spec}}


def thing(kind, name, spec, *, owner=None, labels=None, namespace="ml", **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    if owner:
        metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, **fields}


def deployment(name="w", pods=None, replicas=1, **fields):
    return thing("Deployment", name, {"replicas": replicas, "template": pods or template()}, **fields)


def pod(name, pods=None, node=None, **fields):
    return thing("Pod", name, (pods or template())["spec"] | {"nodeName": node}, **fields)


def node(name, machine="g2-standard-4", labels=L4, *, pool="pool", zone="us-central1-a", gpus=1, taints=None):
    own = {
        f"{GKE}nodepool": pool,
        "node.kubernetes.io/instance-type": machine,
        "topology.kubernetes.io/zone": zone,
    }
    status = {"capacity": {"cpu": "4", "nvidia.com/gpu": str(gpus)}}
    return thing("Node", name, {"taints": taints}, labels=own | labels, namespace=None, status=status)


def series(gauge, pod_name, *values, **labels):
    metric = {"__name__": f"DCGM_FI_{gauge}", "pod": pod_name, "namespace": "ml"} | labels
    return {
        "metric": metric,
        "values": [[1_790_000_000 + 86_400 * day, str(each)] for day, each in enumerate(values)],
    }


def reply(*results):
    return {"status": "success", "data": {"resultType": "matrix", "result": list(results)}}
