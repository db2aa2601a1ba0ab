"""What goes wrong during a walk, by the name that a step gives it."""

from collections.abc import Callable
from dataclasses import dataclass

from pulumi_accelerators.sandbox import Failure, gke, runpod, sagemaker

CREATES = ("CreateNodePool", "CreateEndpoint", "CreateInferenceComponent", "createPod")
DELETES = ("DeleteNodePool", "DeleteEndpoint", "DeleteInferenceComponent", "deletePod")
_SAGEMAKER_RESIZES = ("UpdateEndpoint", "UpdateEndpointWeightsAndCapacities")
_SAGEMAKER_UPDATES = ("UpdateInferenceComponent", "UpdateInferenceComponentRuntimeConfig")
_GKE_CHANGES = ("CreateNodePool", "UpdateNodePool", "SetNodePoolSize", "DeleteNodePool")
_WRITES = (*CREATES, *DELETES, *_SAGEMAKER_RESIZES, *_SAGEMAKER_UPDATES, "SetNodePoolSize", "updatePod")


@dataclass(frozen=True)
class Injection:
    """A fault of the sandbox, and the operations into which it is injected."""

    kind: str
    operations: tuple[str, ...]
    strikes: tuple[str, ...] = ()
    """The work of an edit that is likely to meet it. Empty if any work is."""
    lasts: bool = False
    """An outage hits every request until it is released. Other faults hit once, and end with their update."""
    spares_reverts: bool = False
    """It only withholds new capacity, which going back to what still runs does not need."""
    match: str | None = None

    def inject(self, sandbox):
        times = None if self.lasts else 1
        return [sandbox.inject(each, self.kind, times=times, match=self.match) for each in self.operations]


def _outage(kind, operations, *strikes, match=None):
    return Injection(kind, operations, strikes, lasts=True, spares_reverts=True, match=match)


FAULTS = {
    "GKE stock-out": _outage(gke.STOCKOUT, ("CreateNodePool", "SetNodePoolSize"), "gke create", "gke grow"),
    "no SageMaker endpoints": _outage(sagemaker.NO_CAPACITY, ("CreateEndpoint",), "sagemaker create"),
    "new components crash": _outage(sagemaker.CRASH, ("CreateInferenceComponent",), "sagemaker create"),
    "no pods": _outage(runpod.NO_CAPACITY, ("createPod",), "runpod create"),
    "no pods of one type": _outage(runpod.NO_CAPACITY, ("createPod",), "runpod create", match="4090"),
    "no SageMaker instances": Injection(
        sagemaker.NO_CAPACITY, _SAGEMAKER_RESIZES, ("sagemaker grow", "sagemaker roll"), lasts=True
    ),
    "a GKE operation fails": Injection(gke.OPERATION_FAILS, _GKE_CHANGES, ("gke create", "gke grow")),
    "a GKE delete fails": Injection(gke.OPERATION_FAILS, ("DeleteNodePool",), ("gke create",)),
    "a rollback": Injection(sagemaker.ROLLBACK, _SAGEMAKER_UPDATES, ("sagemaker roll", "sagemaker grow")),
    "an update crashes": Injection(sagemaker.CRASH, ("UpdateInferenceComponent",), ("sagemaker roll",)),
    "a new pod fails": Injection(runpod.START_FAILS, ("createPod",), ("runpod create",)),
    "a reset fails": Injection(runpod.START_FAILS, ("updatePod",), ("runpod roll",), match='"image"'),
    "5xx before": Injection(Failure.ERROR_BEFORE, _WRITES),
    "5xx after": Injection(Failure.ERROR_AFTER, _WRITES),
    "dropped before": Injection(Failure.DROP_BEFORE, _WRITES),
    "dropped after": Injection(Failure.DROP_AFTER, _WRITES),
}


@dataclass(frozen=True)
class Interrupt:
    """Ctrl-C comes a few requests after the first one that it waits for."""

    waits_for: Callable[[str, bool], bool]
    """Gets a request's operation, and whether the request took slots from an object that stays."""
    strikes: tuple[str, ...] = ()
    most_further_requests: int = 2


INTERRUPTS = {
    "Ctrl-C at any request": Interrupt(lambda operation, shrank: True, most_further_requests=25),
    "Ctrl-C in a create": Interrupt(
        lambda operation, shrank: operation in CREATES, ("gke create", "sagemaker create", "runpod create")
    ),
    "Ctrl-C in a trim": Interrupt(lambda operation, shrank: shrank, ("trim",)),
    "Ctrl-C in a delete": Interrupt(lambda operation, shrank: operation in DELETES, ("delete",)),
}
