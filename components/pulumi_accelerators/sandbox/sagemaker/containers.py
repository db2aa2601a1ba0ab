"""The images that SageMaker refuses to pull, and those that an endpoint's driver cannot start."""

import re

from pulumi_accelerators.sandbox.sagemaker import hardware
from pulumi_accelerators.sandbox.sagemaker.region import ApiError, Region
from pulumi_accelerators.sandbox.wire import Json

CANNOT_START = (
    "CannotStartContainerError. Please ensure the model container for variant AllTraffic starts correctly "
    "when invoked with 'docker run <image> serve'"
)


def check_region(region: Region, container: Json) -> None:
    image = container.get("Image", "")
    host = image.partition("/")[0].split(".")
    labels = [index for index, label in enumerate(host[:-1]) if re.fullmatch(r"(dkr-)?ecr(-fips)?", label)]
    if host[0].isdigit() and labels and host[labels[0] + 1] != region.name:
        raise ApiError(
            f'Region of "{image}" does not match expected region of {region.name}. '
            "Cross region ECR image pulls are not allowed."
        )


def _image(region: Region, specification: Json) -> str:
    model = region.all("model").get(specification.get("ModelName", ""))
    container = model["settings"]["PrimaryContainer"] if model else specification.get("Container", {})
    return str(container.get("Image", ""))


def can_start(region: Region, variant: Json, specification: Json) -> bool:
    """False if the image's tag names a later major version of CUDA than a driver of the variant has."""
    tag = _image(region, specification).partition("@")[0].rpartition("/")[2].partition(":")[2]
    built_for = re.search(r"\bcu(?:da)?-?(1[0-9])", tag)
    return not built_for or all(int(built_for[1]) <= each.cuda for each in hardware.drivers(variant))
