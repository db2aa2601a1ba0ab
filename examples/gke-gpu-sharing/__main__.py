"""Small models on shared GPUs, each with the isolation that it asks for."""

import pulumi

from pulumi_accelerators import GkeNodePools, Workload

config = pulumi.Config()

gpus = GkeNodePools(
    "ml",
    cluster=config.get("cluster", "projects/acme/locations/us-central1/clusters/prod"),
    zone=config.get("zone", "us-central1-a"),
    max_hourly_cost=20,
    workloads={
        # Hardware isolation is the default, so these get MIG slices.
        "chat": Workload(replicas=14, max_replicas=21, gpu_memory="4GB"),
        # MPS limits each replica's memory and compute.
        "rerank": Workload(replicas=4, gpu_memory="5GB", accelerators=["l4"], isolation="process"),
        # Time-sharing limits nothing, and is the simplest.
        "notebooks": Workload(replicas=6, gpu_memory="2GB", isolation="none", capacity="spot"),
        "tokenize": Workload(compute_type="cpu", replicas=3, cpus=2),
    },
)

pulumi.export("scheduling", gpus.scheduling)
pulumi.export("hourly_cost", gpus.hourly_cost)
