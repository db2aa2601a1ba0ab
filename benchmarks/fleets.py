"""Seeded fleets of workloads, as the fields of an intent file."""

import random
from pathlib import Path
from typing import cast

SECTIONS = {
    "gke": {"cluster": "projects/acme/locations/us-central1/clusters/prod", "zone": "us-central1-a"},
    "sagemaker": {"region": "us-east-1", "role_arn": "arn:aws:iam::123456789012:role/serving"},
}
MIXES = ("common", "different")
RESERVATION_PREFIX = {"gke": "", "sagemaker": "arn:aws:sagemaker:us-east-1:123456789012:training-plan/"}

_RESERVED = {"gke": ("a2-ultragpu-2g", "a3-highgpu-8g"), "sagemaker": ("ml.p4d.24xlarge", "ml.p5.48xlarge")}
_COMMON = (
    {"gpu_memory": "4GB"},
    {"gpu_memory": "8GB", "cpus": 2, "memory": "8GiB"},
    {"gpu_memory": "18GB", "cpus": 4, "memory": "16GiB"},
    {"gpu_memory": "35GB", "cpus": 4, "memory": "32GiB"},
    {"gpu_share": "1/7", "accelerators": ["a100-40gb", "a100-80gb", "h100"]},
    {"gpus": 1, "cpus": 4, "memory": "16GiB"},
)
_ISOLATIONS = {"gke": ("hardware", "hardware", "process", "none"), "sagemaker": ("hardware",)}


def _different(draw: random.Random) -> dict[str, object]:
    fields: dict[str, object] = {
        "gpu_memory": f"{round(1000 * 70 ** draw.random())}MB",
        "cpus": draw.randint(5, 60) / 10,
        "memory": f"{draw.randint(1024, 24576)}MiB",
    }
    if draw.random() < 0.25:
        fields["gpu_share"] = f"{draw.randint(5, 50)}%"
    if draw.random() < 0.25:
        fields["accelerators"] = ["a100-40gb", "a100-80gb", "h100"]
    return fields


def fleet(target: str, size: int, mix: str, seed: int = 1) -> dict[str, dict[str, object]]:
    """`mix` is "common" for six sizes, or "different" for a size of its own for every workload."""
    draw = random.Random(f"{target} {size} {mix} {seed}")
    return {
        f"w{index:05}": {
            "replicas": draw.randint(1, 12),
            "isolation": draw.choice(_ISOLATIONS[target]),
            **(draw.choice(_COMMON) if mix == "common" else _different(draw)),
        }
        for index in range(size)
    }


def limited_fleet(
    target: str, size: int, mix: str, seed: int, *, ceilings: bool
) -> dict[str, dict[str, object]]:
    """`fleet`, where half of the workloads put other capacity types first, and a third may have a ceiling."""
    draw, workloads = random.Random(f"limits {seed}"), fleet(target, size, mix, seed)
    lists = [
        ["reserved", "on-demand"],
        *([["spot", "on-demand"], ["reserved", "spot", "on-demand"]] if target == "gke" else []),
    ]
    for fields in workloads.values():
        if draw.random() < 1 / 3 and ceilings:
            fields["max_replicas"] = cast(int, fields["replicas"]) + draw.randint(1, 6)
        if draw.random() < 1 / 2:
            fields["capacity"] = draw.choice(lists)
    return workloads


def sized_fleet(size: int, seed: int = 1) -> dict[str, dict[str, object]]:
    """Each workload has one of the example models that generate text, with its own requests and load."""
    draw, folder = random.Random(f"sized {size} {seed}"), Path(__file__).parents[1] / "examples/models"
    return {
        f"w{index:05}": {
            "model": {
                "name": str(folder / draw.choice(("qwen2.5-7b-instruct", "qwen3-32b", "gpt-oss-20b"))),
                "input_tokens": draw.randint(100, 3000),
                "output_tokens": draw.randint(50, 1000),
                "time_per_token": f"{draw.randint(30, 150)}ms",
            },
            "load": round(10 ** draw.uniform(-1, 1.7), 1),
        }
        for index in range(size)
    }


def reserved_fleet(target: str, size: int) -> tuple[dict[str, dict[str, object]], dict[str, object]]:
    """`fleet` of common sizes, each with a reservation that can hold it, and those reservations."""
    workloads, reservations = fleet(target, size, "common"), dict[str, object]()
    for index, fields in enumerate(workloads.values()):
        fields["reservation"] = name = f"{RESERVATION_PREFIX[target]}block-{index}"
        reservations[name] = {"machine": _RESERVED[target][index % 2], "count": 12}
    return workloads, reservations
