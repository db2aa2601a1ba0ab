import csv

import pytest

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.quantities import GB, GIB
from tests.support.programs import outside_file

CATALOG = Catalog()
GPUS = CATALOG.gpus


def test_every_nvidia_gpu_has_a_compute_capability():
    assert [name for name, gpu in GPUS.items() if gpu.compute_capability is None] == ["mi300x"]


def test_fp8_comes_with_compute_capability_8_9_and_is_twice_fp16():
    for name, gpu in GPUS.items():
        if gpu.fp16_tflops:
            expected = pytest.approx(2 * gpu.fp16_tflops, rel=0.02) if gpu.compute_capability >= 8.9 else None
            assert gpu.fp8_tflops == expected, name


def test_speeds_and_memory_agree_with_the_published_figures():
    with outside_file("sizing/gpus.csv").open() as file:
        rows = {row["gpu"]: row for row in csv.DictReader(file) if not row["mig_profile"]}
    rows["v100-pcie"] = rows.pop("v100")
    for name in rows.keys() - {"a10"}:
        gpu, row = GPUS[name], rows[name]
        assert gpu.compute_capability == float(row["compute_capability"]), name
        assert gpu.bandwidth == float(row["bandwidth_gb_s"]) * GB, name
        assert gpu.fp16_tflops == float(row["fp16_dense_tflops"]), name
    for name in ("t4", "a10g", "l40s", "l4"):
        assert 0.995 < GPUS[name].usable / GIB / float(rows[name]["cuda_total_gib"]) <= 1, name


def test_the_slices_of_one_profile_never_add_up_to_more_than_their_gpu():
    for name, gpu in GPUS.items():
        for key, profile in gpu.mig.items():
            assert 0 < gpu.slice_arithmetic(key) * profile.max_count <= 1, (name, key)
            assert 0 < gpu.slice_bandwidth(key) * profile.max_count <= 1, (name, key)


def test_a_slices_arithmetic_follows_multiprocessors_where_they_are_known():
    assert GPUS["h100"].slice_arithmetic("1g.20gb") == 26 / 132
    assert GPUS["h100-pcie"].slice_arithmetic("1g.20gb") == 14 / 114
    assert GPUS["b300"].slice_arithmetic("3g.135gb") == 3 / 7
    assert GPUS["h100"].slice_bandwidth("3g.40gb") == 0.5


@pytest.mark.parametrize(
    ("spelling", "names"),
    [
        ("h100", {"h100", "h100-pcie"}),
        ("nvidia-h100-80gb", {"h100", "h100-pcie"}),
        ("H100 SXM", {"h100"}),
        ("h100-pcie", {"h100-pcie"}),
        ("a100", {"a100-40gb", "a100-80gb", "a100-80gb-pcie"}),
        ("a100-80gb-sxm", {"a100-80gb"}),
        ("h200", {"h200", "h200-nvl"}),
        ("v100", {"v100", "v100-pcie"}),
        ("rtx-pro-6000", {"rtx-pro-6000", "rtx-pro-6000-ws", "rtx-pro-6000-max-q"}),
        ("rtx-pro-6000-server", {"rtx-pro-6000"}),
    ],
)
def test_a_name_covers_its_variants_and_an_exact_one_does_not(spelling, names):
    assert CATALOG.gpus_called(spelling) == names


def test_a_users_correction_of_a_gpu_reaches_its_variants(own):
    catalog = own("gpus: {H100: {Usable-Memory: 70GB, aliases: [big], bandwidth: 3TB}}")
    assert catalog.gpus["h100-pcie"].usable == 70 * GB
    assert catalog.gpus["h100-pcie"].bandwidth == 2000 * GB
    assert catalog.gpus_called("big") == {"h100", "h100-pcie"}


def test_a_user_can_describe_a_machine_whose_gpus_lack_their_nvlink(own):
    catalog = own("gpus: {h100-apart: {Variant Of: H100, link: PCIe5}}")
    gpu = catalog.gpus["h100-apart"]
    assert (gpu.link.is_nvlink, gpu.link.bandwidth, gpu.bandwidth) == (False, 64 * GB, 3350 * GB)
    assert "h100-apart" in catalog.gpus_called("h100") - catalog.gpus_called("h100-sxm")


def test_a_file_that_calls_a_variant_by_its_bases_name_gets_the_variant(own):
    types = own(
        "runpod: {NVIDIA H100 PCIe: {gpu: h100}, NVIDIA H200 NVL: {gpu: l4}, Mine: {gpu: h100}}"
    ).table(RunPodType)
    assert [types[name].gpu for name in ("NVIDIA H100 PCIe", "NVIDIA H200 NVL", "Mine")] == [
        "h100-pcie",
        "l4",
        "h100",
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("mine: {variant_of: h10}", r"catalog.yaml:2: gpus.mine.variant_of: .*Did you mean 'h100'"),
        ("mine: {variant_of: h100-pcie}", "no variant itself"),
        ("h100: {variant_of: h100}", "no variant itself"),
        ("l4: {bandwidth: 300}", "has no unit"),
        ("l4: {fp16_tflops: 0}", "greater than 0"),
        ("l4: {link: sli}", "is not known"),
    ],
)
def test_mistakes_in_a_gpus_row_are_refused(own, row, message):
    with pytest.raises(IntentError, match=message):
        own(f"gpus:\n  {row}")
