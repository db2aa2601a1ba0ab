"""GKE intents that between them use every kind of pool, and every field that can be exported."""

from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.targets.as_planned import as_planned
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.target import PURCHASING, TARGET
from pulumi_accelerators.targets.plan_inputs import StatedWorkloads
from pulumi_accelerators.targets.requests import build_request
from tests.support.programs import ROOT

WHERE = {"cluster": "projects/acme-ml/locations/us-central1/clusters/prod", "zone": "us-central1-a"}
SECTION = {
    "taints": [{"key": "team", "value": "ml"}, {"key": "dedicated", "effect": "NoExecute"}],
    "labels": {"costCentre": "42"},
    "placement_policy": "nvl72",
}

EVERY_KIND = {
    "whole": {"replicas": 3},
    "pair": {"replicas": 3, "gpus": 2, "accelerators": "l4"},
    "slices": {"replicas": 9, "max_replicas": 16, "gpu_memory": "4GB", "accelerators": "a100-40gb"},
    "same-gpu-whole": {"replicas": 1, "accelerators": "a100-40gb"},
    "timed": {"replicas": 8, "gpu_memory": "3GB", "isolation": "none", "capacity": "spot"},
    "mps": {"replicas": 5, "gpu_memory": "5GB", "isolation": "process", "pin": {"sharing": "mps"}},
    "timed-slices": {
        "replicas": 15,
        "isolation": "none",
        "cpus": 0.5,
        "pin": {"machine": "a2-ultragpu-1g", "partition": "1g.10gb", "sharing": "time-sharing", "clients": 2},
    },
    "host-heavy": {"replicas": 4, "gpu_memory": "4GB", "cpus": 7, "memory": "30GiB"},
    "rdma": {"replicas": 2, "gpu_direct": True, "accelerators": "h200", "capacity": "spot"},
    "tcpxo": {"replicas": 2, "gpu_direct": True, "pin": {"machine": "a3-megagpu-8g"}},
    "arm": {"gpus": 4, "accelerators": "gb200", "reservation": "mine"},
    "flex": {"replicas": 0, "max_replicas": 2, "capacity": "flex-start"},
    "cpu": {"compute_type": "cpu", "replicas": 5, "cpus": 3, "memory": "6GB"},
}

CONTAINER = {"image": "app:1", "command": "python serve.py", "ports": [8080, "53/udp"], "env": {"MODE": "on"}}
MODEL = {"name": str(ROOT / "examples/models/qwen2.5-7b-instruct")}
EVERY_MANIFEST = {name: each | {"container": CONTAINER} for name, each in EVERY_KIND.items()} | {
    "tcpx": {"replicas": 2, "gpu_direct": True, "pin": {"machine": "a3-highgpu-8g"}, "container": CONTAINER},
    "nvl": EVERY_KIND["arm"] | {"replicas": 2, "gpu_direct": True, "container": CONTAINER},
    "served": {"model": MODEL, "load": 10, "max_load": 20},
    "9 Odd_Name/ü": {"container": {"image": "app:1"}},
}

EVERY_FIELD = SECTION | {
    "service_account": "nodes@acme-ml.iam.gserviceaccount.com",
    "overrides": {
        "version": "1.36.2-gke.1368000",
        "queuedProvisioning": {"enabled": False},
        "upgradeSettings": {"maxSurge": 0, "maxUnavailable": 1, "strategy": "SURGE"},
        "networkConfig": {
            "createPodRange": True,
            "enablePrivateNodes": True,
            "podIpv4CidrBlock": "10.8.0.0/14",
            "podRange": "pods",
            "subnetwork": "nodes",
            "networkPerformanceConfig": {"totalEgressBandwidthTier": "TIER_1"},
        },
        "config": {
            "advancedMachineFeatures": {"threadsPerCore": "2"},
            "bootDiskKmsKey": "projects/acme-ml/locations/us-central1/keyRings/r/cryptoKeys/k",
            "confidentialNodes": {"enabled": False},
            "fastSocket": {"enabled": False},
            "gcfsConfig": {"enabled": True},
            "kubeletConfig": {
                "cpuManagerPolicy": "static",
                "cpuCfsQuota": True,
                "cpuCfsQuotaPeriod": "100ms",
                "podPidsLimit": "4096",
            },
            "linuxNodeConfig": {"sysctls": {"net.core.rmem_max": "1000"}, "cgroupMode": "CGROUP_MODE_V2"},
            "localSsdCount": 0,
            "loggingConfig": {"variantConfig": {"variant": "MAX_THROUGHPUT"}},
            "maxRunDuration": "3600s",
            "metadata": {"disable-legacy-endpoints": "true"},
            "minCpuPlatform": "Intel Skylake",
            "nodeGroup": "sole",
            "resourceLabels": {"team": "ml"},
            "resourceManagerTags": {"tags": {"tagKeys/1": "tagValues/2"}},
            "secondaryBootDisks": [{"diskImage": "images/cache", "mode": "CONTAINER_IMAGE_CACHE"}],
            "shieldedInstanceConfig": {"enableSecureBoot": True, "enableIntegrityMonitoring": True},
            "tags": ["gpu"],
            "workloadMetadataConfig": {"mode": "GKE_METADATA"},
        },
    },
}
# These fields suit only some machines, of which A3 Ultra is one.
ON_A3_ULTRA = {
    "networks": [{"network": f"gpu-{n}", "subnetwork": f"gpu-{n}"} for n in range(9)],
    "overrides": {
        "placementPolicy": {"type": "COMPACT"},
        "config": {
            "bootDisk": {"provisionedIops": "3000", "provisionedThroughput": "140"},
            "ephemeralStorageLocalSsdConfig": {"localSsdCount": 32},
            "localNvmeSsdBlockConfig": {"localSsdCount": 32},
            "storagePools": ["projects/acme-ml/zones/us-central1-a/storagePools/p"],
        },
    },
}
EXPORTS = {
    "every-kind": (EVERY_KIND, EVERY_FIELD),
    "a3-ultra": ({"rdma": EVERY_KIND["rdma"]}, SECTION | ON_A3_ULTRA),
}


def planned(workloads, **section):
    args = parse(GkeArgs, WHERE | section)
    request = build_request(PURCHASING, args, parse(StatedWorkloads, {"workloads": workloads}).workloads)
    return as_planned(TARGET, args, request.workloads, make_plan(request).plan)
