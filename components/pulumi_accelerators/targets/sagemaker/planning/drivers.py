"""Chooses an endpoint's AMI, and with it the NVIDIA driver, from the CUDA version in its images' tags.

A driver that is too old kills the container before it logs anything, and the newest AMI can hang an image
of an earlier CUDA. So an image gets the newest AMI of its own major version.
"""

from pulumi_accelerators.catalog.sagemaker import AMIS, SageMakerInstance
from pulumi_accelerators.intent.workload import ComputeType, Workload
from pulumi_accelerators.targets.image_cuda import CudaVersion, image_cuda

_RUNTIMES = {f"CUDA {driver.cuda}": driver.cuda for driver in AMIS.values()}
NEWEST_CUDA = max(_RUNTIMES.values())


def cuda_version(workload: Workload) -> CudaVersion | None:
    """The version in the image's tag. A plan is made before any `Output` is known, so none is read."""
    image = workload.container and workload.container.image
    uses_gpu = workload.compute_type is not ComputeType.CPU
    return image_cuda(image) if uses_gpu and isinstance(image, str) else None


def runtime_of(workload: Workload) -> str | None:
    """What the image needs of an endpoint, such as `CUDA 13`. None if unknown, or older than every AMI."""
    version = cuda_version(workload)
    runtime = f"CUDA {min(version[0], NEWEST_CUDA)}" if version else None
    return runtime if runtime in _RUNTIMES else None


def cuda_in(runtime: str) -> int:
    return _RUNTIMES[runtime]


def ami_for(row: SageMakerInstance, cuda: int) -> str | None:
    """None if the instance type is known to run no AMI of that major version."""
    return next((ami for ami in reversed(AMIS) if ami in row.amis and AMIS[ami].cuda == cuda), None)
