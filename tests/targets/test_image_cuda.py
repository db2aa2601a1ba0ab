import pytest

from pulumi_accelerators.targets.image_cuda import image_cuda


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("123456789012.dkr.ecr.us-east-1.amazonaws.com/serve:2-cu130", (13, 0)),
        ("djl-inference:0.33.0-lmi15.0.0-cu128", (12, 8)),
        ("pytorch-inference:2.1-gpu-py310-CU118-ubuntu20.04", (11, 8)),
        ("pytorch:0.4.1-cu92", (9, 2)),
        ("runpod/pytorch:1.0.2-cu1281-torch280-ubuntu2404", (12, 8)),
        ("pytorch/pytorch:2.4.0-cuda12.4-cudnn9-runtime", (12, 4)),
        ("runpod/base:0.6.2-cuda12.4.1", (12, 4)),
        ("acme/serve:v3-cuda-12.9", (12, 9)),
        ("acme/serve:server-cuda13", (13, 0)),
        ("nvidia/cuda:12.4.1-base-ubuntu22.04", (12, 4)),
        ("acme/serve:1-cu129@sha256:" + "a" * 64, (12, 9)),
        ("acme/serve:latest", None),
        ("acme/serve:cudnn9", None),
        ("acme/serve:docu12", None),
        ("acme/cu124:v1", None),
        ("localhost:5000/serve", None),
        ("acme/serve@sha256:" + "a" * 64, None),
    ],
)
def test_the_cuda_version_is_read_from_the_tag_alone(image, version):
    assert image_cuda(image) == version
