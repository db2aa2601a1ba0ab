"""The types that the stand-in sells. They are the catalog's, with limits and absent prices made up."""

import functools

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.sandbox.wire import Json


@functools.cache
def gpu_types() -> dict[str, Json]:
    catalog, found = Catalog(), {}
    for id, row in catalog.table(RunPodType).items():
        if row.gpu:
            gpu = catalog.gpus[row.gpu]
            memory = round((gpu.slice_memory(row.partition) if row.partition else gpu.memory) / 10**9)
            secure = row.price.usd if row.price else round(memory * 0.05, 2)
            most = 1 if row.partition else 8
            found[id] = {
                "id": id,
                "name": id,
                "pool": None,
                "manufacturer": "NVIDIA" if row.cuda else "AMD",
                "memory": memory,
                "secure": True,
                "community": True,
                "price": {"secure": secure, "community": round(secure * 0.75, 2)},
                "maxCount": {"secure": most, "community": most},
            }
    return found


@functools.cache
def cpu_types() -> dict[str, Json]:
    rows = Catalog().table(RunPodType).values()
    ratios = {
        row.flavor: row.memory / row.vcpus / 10**9 for row in rows if row.flavor and row.memory and row.vcpus
    }
    return {
        flavor: {
            "id": flavor,
            "name": flavor,
            "group": flavor[:4],
            "vcpu": {"min": 2, "max": 32},
            "ramGbPerVcpu": ratio,
            "price": {"securePerVcpu": ratio / 100, "serverlessPerVcpu": ratio / 100},
        }
        for flavor, ratio in ratios.items()
    }
