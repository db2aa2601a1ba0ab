"""Advice for a workload that needs more memory than any one GPU has."""

from dataclasses import replace

from pulumi_accelerators.intent.quantities import GB, GIB, format_size
from pulumi_accelerators.planner.availability import on_sale
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.slot_table import SlotTable

_USUAL_COUNTS = (2, 4, 8, 16)


def more_gpus_advice(request: Request, name: str) -> str | None:
    """The fewest GPUs on offer that have the workload's `gpu_memory` between them. None if there are none."""
    workload = request.workloads[name]
    if not workload.gpu_memory or workload.is_sized or workload.pin.carves:
        return None
    unit = GIB if workload.gpu_memory % GIB == 0 else GB
    for gpus in (count for count in _USUAL_COUNTS if count >= (workload.gpus or 0)):
        each = -(-workload.gpu_memory // (gpus * unit)) * unit
        divided = workload.model_copy(update={"gpus": gpus, "gpu_memory": each})
        trial = replace(request, workloads={name: divided})
        if SlotTable(on_sale(trial, [name]), request.catalog).fitting(trial.demands[name]).any():
            return (
                "gpu_memory is what each GPU has. If a replica can divide its work among several, "
                f"write gpus: {gpus} and gpu_memory: {format_size(each)}"
            )
    return None
