"""SageMaker, as the command line and `Fleet` see it."""

from collections.abc import Sequence

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.sagemaker.args import Planning, SageMakerArgs
from pulumi_accelerators.targets.sagemaker.exports.bodies import pool_settings
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.driver_warnings import driver_warnings
from pulumi_accelerators.targets.sagemaker.planning.offers import SageMakerMarket
from pulumi_accelerators.targets.sagemaker.planning.settings import (
    container_warnings,
    network_warnings,
    resource_names,
)
from pulumi_accelerators.targets.serving import with_variables
from pulumi_accelerators.targets.target import (
    CONTAINER_FIELDS,
    PURCHASE_FIELDS,
    REPLICA_FIELDS,
    Planned,
    Purchasing,
    Target,
)


def _warnings(planned: Planned[SageMakerArgs]) -> Sequence[Problem]:
    args, workloads = planned.args, planned.workloads
    return [
        *container_warnings(args, workloads),
        *network_warnings(args, workloads),
        *driver_warnings(args, workloads, planned.plan),
    ]


TARGET = Target(
    name="sagemaker",
    title="SageMaker",
    args=SageMakerArgs,
    example_args={"region": "us-east-1"},
    purchasing=Purchasing(
        market=SageMakerMarket,
        options=tuple(Planning.model_fields),
        details=SageMakerDetails,
        resource_names=resource_names,
    ),
    workload_fields=REPLICA_FIELDS | PURCHASE_FIELDS | CONTAINER_FIELDS,
    pool_settings=pool_settings,
    warnings=_warnings,
    serve=with_variables,
)
