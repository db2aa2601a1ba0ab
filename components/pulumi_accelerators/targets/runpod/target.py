"""RunPod, as the rest of the package sees it."""

from pulumi_accelerators.targets.runpod.args import PLANNING, RunPodArgs
from pulumi_accelerators.targets.runpod.offers import market
from pulumi_accelerators.targets.runpod.settings import lines, warnings
from pulumi_accelerators.targets.target import Target

TARGET = Target(
    name="runpod",
    title="RunPod",
    args=RunPodArgs,
    example_args={},
    market=market,
    planning=PLANNING,
    lines=lines,
    warnings=warnings,
)
