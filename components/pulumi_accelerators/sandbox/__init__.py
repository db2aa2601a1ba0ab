"""Loopback stand-ins for the cloud APIs that this package calls.

    with Sandbox() as sandbox:                    # or Sandbox(folder), to keep the state on disk
        env = {"ACCELERATORS_SANDBOX": sandbox.url}
        sandbox.inject("CreateNodePool", Failure.THROTTLE, times=2)
        ...
        assert len(sandbox.requests("CreateNodePool")) == 3
        assert sandbox.existing() == []

The module `server` has the controls for tests, `faults` has the failures that they can inject, and `service`
explains how to add a stand-in.
"""

from pulumi_accelerators.sandbox.command import environment
from pulumi_accelerators.sandbox.faults import ANY, Failure, Fault
from pulumi_accelerators.sandbox.server import Logged, Sandbox
from pulumi_accelerators.sandbox.service import Call, Service
from pulumi_accelerators.sandbox.wire import Json, RefusedError, Request, Response

__all__ = [
    "ANY",
    "Call",
    "Failure",
    "Fault",
    "Json",
    "Logged",
    "RefusedError",
    "Request",
    "Response",
    "Sandbox",
    "Service",
    "environment",
]
