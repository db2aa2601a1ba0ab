"""The CUDA version that a container image was built for, as far as its name tells."""

import re

CudaVersion = tuple[int, int]

# The forms in use are `cuda12.4.1`, `cuda-12.4`, `cuda12`, PyTorch's `cu124` and RunPod's `cu1281`.
_IN_TAG = re.compile(
    r"(?<![a-z])cu(?:da)?[-_]?(?P<major>1[0-9]|[89])(?:[._]?(?P<minor>[0-9])[0-9]?)?(?![0-9])", re.IGNORECASE
)
_LEADING_VERSION = re.compile(r"(?P<major>1[0-9]|[89])\.(?P<minor>[0-9])(?![0-9])")


def image_cuda(image: str) -> CudaVersion | None:
    """The major and minor version in the image's tag, or None if the tag does not say.

    A tag that gives only the major version, such as `cuda12`, counts as its first release.
    """
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    # NVIDIA's own base images start the tag with the version: `nvidia/cuda:12.4.1-base-ubuntu22.04`.
    found = _LEADING_VERSION.match(tag) if name == "cuda" else _IN_TAG.search(tag)
    return (int(found["major"]), int(found["minor"] or 0)) if found else None
