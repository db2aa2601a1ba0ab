"""Synthetic dumps of a cluster, with the fields that the API server fills in, as kubectl prints them."""

from collections.abc import Iterator
from typing import Any

from tests.support.kubernetes import A100, L4, container, node

_TIME = "2026-01-01T00:00:00Z"


def _metadata(name: str, app: str, owner: tuple[str, str] | None = None) -> dict[str, Any]:
    uid = "0b1e6c1e-7d5a-4c57-9d0e-3f1f6f0a9b11"
    fields = {
        "name": name,
        "namespace": "ml",
        "uid": uid,
        "resourceVersion": "1234567",
        "creationTimestamp": _TIME,
    }
    owners = (
        [{"apiVersion": "apps/v1", "kind": owner[0], "name": owner[1], "uid": uid, "controller": True}]
        if owner
        else []
    )
    return (
        fields | {"labels": {"app": app, "team": "search"}} | ({"ownerReferences": owners} if owners else {})
    )


def _status(*conditions: str) -> dict[str, Any]:
    return {
        "conditions": [{"type": each, "status": "True", "lastTransitionTime": _TIME} for each in conditions]
    }


def _pod_spec(index: int) -> dict[str, Any]:
    main = container(
        "1",
        requests={"cpu": f"{100 * (1 + index % 10)}m", "memory": f"{1 + index % 4}Gi", "nvidia.com/gpu": "1"},
        args=["--port", "8080", "--workers", "4"],
        env=[{"name": f"SETTING_{n}", "value": "value"} for n in range(4)],
        ports=[{"containerPort": 8080, "protocol": "TCP"}],
        readinessProbe={"httpGet": {"path": "/health", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10},
        imagePullPolicy="IfNotPresent",
        terminationMessagePath="/dev/termination-log",
    )
    defaults = {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}
    toleration = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    return {
        "containers": [main],
        "nodeSelector": dict((L4, A100)[index % 2]),
        "tolerations": [toleration],
        **defaults,
    }


def _deployment(index: int) -> dict[str, Any]:
    app = f"app{index}"
    template = {"metadata": {"labels": {"app": app}}, "spec": _pod_spec(index)}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": app}}, "template": template}
    status = _status("Available", "Progressing")
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": _metadata(app, app),
        "spec": spec,
        "status": status,
    }


def _whole_app(index: int) -> Iterator[dict[str, Any]]:
    """A Deployment with its ReplicaSet, two Pods and their node."""
    app, replica_set = f"app{index}", f"app{index}-5d8f7c9b6"
    yield _deployment(index)
    yield _deployment(index) | {
        "kind": "ReplicaSet",
        "metadata": _metadata(replica_set, app, ("Deployment", app)),
    }
    for suffix in ("x2x9k", "q8w2n"):
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": _metadata(f"{replica_set}-{suffix}", app, ("ReplicaSet", replica_set)),
            "spec": _pod_spec(index) | {"nodeName": f"node{index}"},
            "status": {"phase": "Running"}
            | _status("Initialized", "Ready", "ContainersReady", "PodScheduled"),
        }
    machine, labels = (("g2-standard-24", L4), ("a2-highgpu-2g", A100))[index % 2]
    yield node(f"node{index}", machine, labels, pool=f"pool{index % 100}", gpus=2)


def cluster(objects: int, *, only_deployments: bool) -> dict[str, Any]:
    """With `only_deployments`, every object becomes a workload."""
    apps = (each for index in range(objects // 5) for each in _whole_app(index))
    items = map(_deployment, range(objects)) if only_deployments else apps
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}
