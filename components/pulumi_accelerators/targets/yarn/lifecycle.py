"""The life of a queue tree."""

from pulumi_accelerators.provider.lifecycle import Nothing, Record
from pulumi_accelerators.targets.yarn.inputs import TreeInputs


class QueueTreeLifecycle(Record[TreeInputs, Nothing]):
    """Queues of YARN's CapacityScheduler."""

    token = "accelerators:yarn:QueueTree"
    inputs = TreeInputs
    outputs = Nothing
