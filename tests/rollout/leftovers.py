"""What the clouds hold beyond the needs of an intent, once its rollout has ended."""

import math

from pulumi_accelerators.sandbox.gke import Gke
from pulumi_accelerators.sandbox.gke.machines import catalog_rows
from pulumi_accelerators.sandbox.sagemaker.hardware import instances_for


def leftovers(sandbox, intent, outputs):
    """A sentence for each object, node, instance or copy too many. `outputs` is `Fleet.outputs`."""
    return [
        *_on_gke(sandbox, intent["workloads"], outputs.get("gke", {})),
        *_on_sagemaker(sandbox, intent, outputs.get("sagemaker", {})),
        *_on_runpod(sandbox, intent["workloads"], outputs.get("runpod", {})),
    ]


def _on_gke(sandbox, workloads, outputs):
    gke = Gke(sandbox)
    bodies = {body["name"]: body for body in gke.pools().values()}
    for pool in sandbox.observer.slots["gke"]:
        users = [workloads[name] for name, home in outputs.get("node_pools", {}).items() if home == pool.id]
        most = sum(workload.get("max_replicas", workload["replicas"]) for workload in users)
        # The size of an autoscaled pool is the autoscaler's, so only its ceiling is held.
        nodes = bodies[pool.id].get("autoscaling", {}).get("totalMaxNodeCount") or gke.nodes(pool.id)
        # A replica takes one CPU, and GKE and the DaemonSets that the walk states take at most two.
        per_node = min(pool.per_node, catalog_rows(pool.kind.machine)[0].vcpus - 2)
        if not users:
            yield f"no workload uses the node pool {pool.id}"
        elif nodes > math.ceil(most / per_node):
            yield f"the node pool {pool.id} has {nodes} nodes of {per_node} slots for {most} replicas"


def _on_sagemaker(sandbox, intent, outputs):
    current = {each["InferenceComponentName"]: name for name, each in outputs.get("endpoints", {}).items()}
    kept = set()
    if intent.get("sagemaker", {}).get("keep_superseded"):
        kept = {each["InferenceComponentName"] for old in outputs["superseded"].values() for each in old}
    with sandbox.state("sagemaker") as state:
        objects = {kind: found for region in state.values() for kind, found in region.items()}
    components, endpoints = objects.get("inference-component", {}), objects.get("endpoint", {})
    for name, component in components.items():
        if name in current:
            workload = intent["workloads"][current[name]]
            if component["desired"] > workload.get("max_replicas", workload["replicas"]):
                yield f"the inference component {name} has {component['desired']} copies"
        elif name not in kept:
            yield f"no workload uses the inference component {name}"
    for name, endpoint in endpoints.items():
        hosted = [component for component in components.values() if component["endpoint"] == name]
        copies = [copy for component in hosted for copy in component["held"]]
        if not hosted:
            yield f"the endpoint {name} hosts nothing"
        elif endpoint["instances"] > max(1, instances_for(endpoint["variant"], copies)):
            yield f"the endpoint {name} has {endpoint['instances']} instances for {len(copies)} copies"
    # An endpoint may run on a copy of its config.
    if len(configs := objects.get("endpoint-config", {})) > 2 * len(endpoints):
        yield f"{len(endpoints)} endpoints have the configs {sorted(configs)}"
    for id in objects.get("scalable-target", {}):
        if id.partition("/")[2] not in components:
            yield f"{id} is gone, and is still registered for autoscaling"


def _on_runpod(sandbox, workloads, outputs):
    ids = outputs.get("pod_ids", {})
    used = {id for name in ids for id in ids[name][: workloads[name]["replicas"]]}
    for pod in sandbox.observer.slots["runpod"]:
        if pod.id not in used:
            yield f"no replica uses the pod {pod.id} of {pod.workload}"
