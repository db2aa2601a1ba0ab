"""RunPod, as the rest of the package sees it."""

from pulumi_accelerators.targets.runpod.args import PLANNING, RunPodArgs
from pulumi_accelerators.targets.runpod.exports.bodies import pool_settings
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails
from pulumi_accelerators.targets.runpod.planning.offers import market
from pulumi_accelerators.targets.runpod.planning.settings import resource_names, warnings
from pulumi_accelerators.targets.serving import with_arguments
from pulumi_accelerators.targets.target import (
    CONTAINER_FIELDS,
    PURCHASE_FIELDS,
    REPLICA_FIELDS,
    Purchasing,
    Target,
)

TARGET = Target(
    name="runpod",
    title="RunPod",
    args=RunPodArgs,
    example_args={},
    purchasing=Purchasing(
        market=market, options=PLANNING, details=RunPodDetails, resource_names=resource_names
    ),
    workload_fields=REPLICA_FIELDS | PURCHASE_FIELDS | CONTAINER_FIELDS,
    pool_settings=pool_settings,
    warnings=warnings,
    serve=with_arguments,
)
