"""`QueueTree`, the low-level resource, which takes queues as the CapacityScheduler's own keys."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi import Input, Output

from pulumi_accelerators.provider.resource import Resource
from pulumi_accelerators.targets.yarn.cloud.lifecycle import QueueTreeLifecycle
from pulumi_accelerators.targets.yarn.lifecycles import LIFECYCLES as LIFECYCLES


class QueueTree(Resource):
    """Some of a ResourceManager's queues. With no `url` it only records them, for previews to compare."""

    lifecycle = QueueTreeLifecycle

    queues: Output[Mapping[str, Mapping[str, str]]]

    def __init__(
        self,
        resource_name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        queues: Input[Mapping[str, Input[Mapping[str, Input[str]]]]],
        shared: Input[Sequence[Input[str]]] | None = None,
        settings: Input[Mapping[str, Input[str]]] | None = None,
        mappings: Input[Sequence[Input[str]]] | None = None,
        url: Input[str] | None = None,
        user: Input[str] | None = None,
        kerberos: Input[bool] | None = None,
        ca_certificate: Input[str] | None = None,
    ) -> None:
        inputs = {key: value for key, value in locals().items() if key in self.lifecycle.inputs.model_fields}
        super().__init__(resource_name, opts, **inputs)
