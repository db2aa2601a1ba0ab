"""Counts the running pods whenever the sandbox is asked to reset one."""

from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import RunPod


class Serving:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.before_resets = []
        """For each reset of a running pod since `watch`: the pods that ran just before it."""

    @property
    def fewest(self):
        return min(self.before_resets) - 1

    def watch(self):
        """Call this before injecting faults: it is a fault that never applies, and earlier ones hide it."""
        self.sandbox.inject("updatePod", Failure.THROTTLE, times=None, match=self._count)

    def _count(self, request):
        running = RunPod(self.sandbox).serving()
        if request.json().keys() != {"name"} and request.path.rpartition("/")[2] in running:
            self.before_resets.append(len(running))
        return False
