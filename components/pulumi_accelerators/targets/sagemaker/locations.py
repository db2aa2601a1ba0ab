"""Where the things that an endpoint uses must be: its images, its key and its subnets."""

import re
from collections.abc import Iterator

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.model import is_pending
from pulumi_accelerators.targets.sagemaker.args import REGION

# Hosts have `dkr.ecr` or, with IPv6, `dkr-ecr`. `-fips` may follow, and each partition has its own domain.
_ECR_HOST = re.compile(r"[0-9]{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.", re.IGNORECASE)
_KEY_ARN = re.compile(rf"arn:aws[a-z-]*:kms:({REGION}):")


def in_ecr(image: str) -> bool:
    return bool(_ECR_HOST.match(image))


def in_other_regions(region: str, *, image: object = None, kms_key: object = None) -> Iterator[Problem]:
    """The values that SageMaker refuses because they are of another region. `Output`s are passed over."""
    if isinstance(image, str) and (host := _ECR_HOST.match(image)) and host[1].lower() != region:
        yield Problem(
            ("image",),
            f"is in ECR in {host[1]}, and SageMaker in {region} pulls only from its own region. "
            f"Use a copy of the image in {region}",
        )
    if isinstance(kms_key, str) and (arn := _KEY_ARN.match(kms_key)) and arn[1] != region:
        yield Problem(
            ("kms_key",), f"is a key in {arn[1]}, and encrypts no volume in {region}. Use a key in {region}"
        )


def too_few_zones(subnets: object) -> Iterator[Problem]:
    """A subnet is in one zone, and its id does not say which. So only a single subnet is seen to be wrong."""
    if isinstance(subnets, tuple) and len({id(s) if is_pending(s) else s for s in subnets}) == 1:
        yield Problem(
            ("vpc", "subnets"),
            "has one subnet, and SageMaker needs subnets in two availability zones, even for one instance. "
            "Add a subnet in another zone",
        )
