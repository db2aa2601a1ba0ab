"""Two training jobs whose nodes talk GPU to GPU: RDMA on H200s, and TCPXO on H100s."""

import pulumi

from pulumi_accelerators import GkeNodePools, Pin, Workload

config = pulumi.Config()

gpus = GkeNodePools(
    "training",
    # The cluster needs Dataplane V2. GKE then creates the GPU networks itself.
    cluster=config.get("cluster", "projects/acme/locations/us-central1/clusters/prod"),
    zone=config.get("zone", "us-central1-b"),
    workloads={
        "pretrain": Workload(replicas=2, gpus=8, accelerators=["h200"], gpu_direct=True, capacity="spot"),
        "finetune": Workload(
            replicas=2,
            gpu_direct=True,
            reservation=config.get("reservation", "h100-block"),
            pin=Pin(machine="a3-megagpu-8g"),
        ),
    },
)

pulumi.export("scheduling", gpus.scheduling)
# Apply these to the cluster: the templates in each job's namespace, and the installers once.
pulumi.export("claim_templates", gpus.claim_templates)
pulumi.export("installers", gpus.installers)
