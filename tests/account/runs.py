"""One run of the engine, as far as its calls of `Check` go."""

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.targets.lifecycles import lifecycle

POOL = "accelerators:gke:NodePool"
CONFIG, ENDPOINT = "accelerators:sagemaker:EndpointConfig", "accelerators:sagemaker:Endpoint"
CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
ROLE = "arn:aws:iam::123456789012:role/serving"


class Run:
    def __init__(self, sandbox, *, offline=False):
        """Without a sandbox, the SDKs look for credentials as they would for a user."""
        self.warnings = []
        self._plugin = Operations(lifecycle, self._log, sandbox and sandbox.url, offline)

    def _log(self, urn, level, message):
        if level == "warning":
            self.warnings.append(message)

    def check(self, name, new, old=None, token=POOL):
        """Returns the error, or an empty text."""
        try:
            self._plugin.check(f"urn:pulumi:test::project::{token}::{name}", old or {}, new)
        except FailedError as error:
            return str(error)
        return ""


def pool(nodes=2, machine="a2-highgpu-2g", gpu="nvidia-tesla-a100", gpus=2, **more):
    hardware = {"machineType": machine, "acceleratorType": gpu, "acceleratorCount": gpus}
    return {"cluster": CLUSTER, "zones": ["us-central1-a"], "nodeCount": nodes, **hardware, **more}


def endpoint(run, name, instance_type, instances, *, reservation=None, config_name=None, **more):
    """Previews a new config and an endpoint on it, and returns the endpoint's error."""
    config = {
        "region": "us-east-1",
        "instanceType": instance_type,
        "roleArn": ROLE,
        "reservation": reservation,
    }
    assert run.check(config_name or name, config, token=CONFIG) == ""
    inputs = {"region": "us-east-1", "config": UNKNOWN, "instances": instances, **more}
    return run.check(name, inputs, token=ENDPOINT)
