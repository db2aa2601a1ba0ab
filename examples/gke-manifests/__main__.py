"""Node pools and the Pods on them in one stack. Run `pip install pulumi-kubernetes` first."""

import pulumi
import pulumi_kubernetes as kubernetes

from pulumi_accelerators import Container, GkeNodePools, Workload

config = pulumi.Config()

gpus = GkeNodePools(
    "ml",
    cluster=config.get("cluster", "projects/acme/locations/us-central1/clusters/prod"),
    zone=config.get("zone", "us-central1-a"),
    stable_selectors=True,
    workloads={
        "embed": Workload(
            replicas=7,
            gpu_memory="4GB",
            container=Container(
                image="registry.example.com/embed:1",
                ports=8080,
                env={"API_KEY": config.get_secret("apiKey") or "not-set"},
            ),
        ),
    },
)

# The objects name no namespace, so they go to that of the provider, or of your kubeconfig's context.
kubernetes.yaml.v2.ConfigGroup(
    "embed", objs=gpus.manifests["embed"], opts=pulumi.ResourceOptions(depends_on=gpus)
)

pulumi.export("node_pools", gpus.node_pools)
