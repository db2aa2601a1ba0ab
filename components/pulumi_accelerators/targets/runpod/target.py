"""RunPod, as the rest of the package sees it."""

from pulumi_accelerators.targets.runpod.args import PLANNING, RunPodArgs
from pulumi_accelerators.targets.runpod.exports.bodies import pool_settings
from pulumi_accelerators.targets.runpod.planning.offers import market
from pulumi_accelerators.targets.runpod.planning.settings import warnings
from pulumi_accelerators.targets.target import Target

TARGET = Target(
    name="runpod",
    title="RunPod",
    args=RunPodArgs,
    example_args={},
    market=market,
    planning=PLANNING,
    pool_settings=pool_settings,
    warnings=warnings,
)
