"""What is fitted in the speed model. `speed_fit` has the values."""

from dataclasses import dataclass
from enum import StrEnum

from pulumi_accelerators.sizing.device import Device


@dataclass(frozen=True, kw_only=True)
class Constants:
    """They are the same for every model and GPU."""

    bandwidth: float
    """The part of the memory's peak bandwidth that is reached."""
    arithmetic: float
    """The part of the peak TFLOPS that matrix products reach, if the power limit allows."""
    tflops_per_watt: float
    """What the power limit allows, in FP16."""
    hopper_tflops_per_watt: float
    """The same for compute capability 9.0. No such limit shows in the measurements of 10.0."""
    fp8: float
    """The part of FP8's advantage on paper that is reached."""
    experts: float
    """The speed of matrix products in a mixture of experts, against that in a dense model."""
    prefill_attention: float
    """The speed of attention over a prompt, against that of matrix products."""
    decode_attention: float
    """The same for one new token, which fills little of a tensor core's tile."""
    nvlink: float
    """The part of the link's bandwidth that an all-reduce reaches."""
    pcie: float
    layer_seconds: float
    """The fixed time of one layer's kernels in one step."""
    expert_layer_seconds: float
    """What routing to experts adds to that."""
    sequence_seconds: float
    """Scheduling and sampling, for each sequence in a step."""
    nvlink_seconds: float
    """The latency of an all-reduce, for each doubling of the GPUs."""
    pcie_seconds: float
    request_seconds: float
    """What a request spends outside the GPU before its first token."""


class ErrorClass(StrEnum):
    """Devices on which the estimates are about equally wrong."""

    HOPPER_AND_LATER = "data-centre Hopper and Blackwell"
    OTHER = "other GPUs"
    OVER_PCIE = "several GPUs over PCIe"
    SLICE = "MIG slices"

    @classmethod
    def of(cls, device: Device) -> "ErrorClass":
        gpu = device.gpu
        if device.partition:
            return cls.SLICE
        if device.count > 1 and not (gpu.link and gpu.link.is_nvlink):
            return cls.OVER_PCIE
        # Compute capability 12.0 is that of the RTX cards, which are built like the L40S.
        return cls.HOPPER_AND_LATER if 9 <= (gpu.compute_capability or 0) < 12 else cls.OTHER
