"""What a plan keeps about a RunPod shape, beyond what the planner knows."""

from typing import Self

from pulumi_accelerators.plan.offer import Details
from pulumi_accelerators.targets.runpod.fields import Cloud


class RunPodDetails(Details):
    cloud: Cloud
    vcpus: int | None = None
    """The size of a CPU pod."""

    def after_option_edit(self, on_sale: Self) -> Self:
        """A deployed pod follows an edit of `cloud`, which replaces it."""
        return on_sale
