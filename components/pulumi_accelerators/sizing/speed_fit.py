"""Written by `python -m scripts.fit_speed --write`. docs/figures.md credits the data."""

from pulumi_accelerators.sizing.speed_constants import Constants, ErrorClass

CONSTANTS = Constants(
    bandwidth=0.848,
    arithmetic=0.765,
    tflops_per_watt=0.413,
    hopper_tflops_per_watt=1.08,
    fp8=0.792,
    experts=0.446,
    prefill_attention=0.533,
    decode_attention=0.048,
    nvlink=0.478,
    pcie=0.586,
    layer_seconds=4.7e-05,
    expert_layer_seconds=1.91e-05,
    sequence_seconds=2.46e-05,
    nvlink_seconds=2.7e-06,
    pcie_seconds=1.42e-05,
    request_seconds=0.0122,
)
MEASURED_GPUS = (
    "a100-40gb",
    "a100-80gb",
    "a100-80gb-pcie",
    "a10g",
    "b200",
    "h100",
    "h100-nvl",
    "h200",
    "l4",
    "l40s",
)
HEADROOM = {
    ErrorClass.HOPPER_AND_LATER: 0.3,
    ErrorClass.OTHER: 0.5,
    ErrorClass.OVER_PCIE: 0.65,
}
UNMEASURED_HEADROOM = {
    ErrorClass.HOPPER_AND_LATER: 0.3,
    ErrorClass.OTHER: 0.6,
    ErrorClass.OVER_PCIE: 0.65,
    ErrorClass.SLICE: 0.6,
}
