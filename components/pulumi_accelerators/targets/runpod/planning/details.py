"""The RunPod-specific details that a plan stores with a shape."""

from typing import Self

from pulumi_accelerators.plan.offer import Details
from pulumi_accelerators.targets.runpod.fields import Cloud


class RunPodDetails(Details):
    cloud: Cloud
    vcpus: int | None = None
    """The vCPU count of a CPU pod."""
    max_disk_gb: int | None = None
    """The largest disk of a CPU pod. None in the plans of earlier releases, whose pods it must not move."""

    def after_option_edit(self, on_sale: Self) -> Self:
        """Takes the current offer's details, so that an edit of `cloud` replaces a deployed pod."""
        return on_sale
