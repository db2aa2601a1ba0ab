"""One region's objects, the API's error format, and the faults that are particular to SageMaker."""

import time
from collections.abc import Callable
from typing import TypeAlias

from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json, Response

BUSY = "busy"
"""Any write is refused, as if the endpoint were in the middle of an update."""
QUOTA = "quota"
"""Any write is refused with ResourceLimitExceeded."""
NO_CAPACITY = "no-capacity"
"""CreateEndpoint ends in Failed. An update of an endpoint or of its instance count is rolled back."""
ROLLBACK = "rollback"
"""An update of an endpoint or component is accepted, and ends InService with the old settings."""
CRASH = "crash"
"""A create or update of a component, or an update of an endpoint, ends in Failed."""
STALE = "stale"
"""CreateEndpoint or UpdateEndpoint does not see the new config yet."""
DROPS_LAYOUT = "drops-layout"
"""CreateEndpointConfig or CreateEndpoint succeeds, without the layout."""
NEW_ROLE = "new-role"
"""The role cannot be used yet. A create that has a role or model data is refused, and an endpoint fails."""
DENIED = "denied"
"""Any request is refused with AccessDeniedException, as for an object that belongs to another team."""
QUOTES = "quotes-request"
"""Any request is refused with a message that quotes its whole body, secrets included."""

ACCOUNT = "123456789012"

_NOUNS = {
    "model": "model",
    "endpoint-config": "endpoint configuration",
    "endpoint": "endpoint",
    "inference-component": "inference component",
}


class ApiError(Exception):
    def __init__(self, message: str, code: str = "ValidationException", status: int = 400) -> None:
        super().__init__(message)
        headers = {"Content-Type": "application/x-amz-json-1.1"}
        self.response = Response(status, {"__type": code, "message": message}, headers)


class Region:
    def __init__(self, call: Call, name: str) -> None:
        self.call = call
        self.name = name
        self._kinds: Json = call.state.setdefault(name, {})

    def all(self, kind: str) -> Json:
        objects: Json = self._kinds.setdefault(kind, {})
        return objects

    def arn(self, kind: str, name: str) -> str:
        return f"arn:aws:sagemaker:{self.name}:{ACCOUNT}:{kind}/{name}"

    def find(self, kind: str, name: str) -> Json:
        if name not in self.all(kind):
            raise ApiError(f'Could not find {_NOUNS[kind]} "{name}".')
        found: Json = self.all(kind)[name]
        return found

    def check_name_unused(self, kind: str, name: str) -> None:
        if name in self.all(kind):
            raise ApiError(f'Cannot create already existing {_NOUNS[kind]} "{self.arn(kind, name)}".')

    def add(self, kind: str, name: str, request: Json, **fields: object) -> str:
        self.check_name_unused(kind, name)
        tags = {tag["Key"]: tag["Value"] for tag in request.get("Tags", ())}
        self.all(kind)[name] = {"name": name, "tags": tags, "created": time.time(), **fields}
        return self.arn(kind, name)

    def start(self, resource: Json, status: str, /, **outcome: object) -> None:
        """Puts an object in a transitional status. The fields in `outcome` are set when the work is done."""
        resource.update(
            status=status, work=self.call.begin(), outcome=outcome, reason=None, modified=time.time()
        )

    def finish(self, kind: str) -> None:
        """Polls the work on every object of a kind, and completes the work that is done."""
        for name, resource in list(self.all(kind).items()):
            if resource.get("work") and self.call.poll(resource["work"]):
                if resource["status"] == "Deleting":
                    del self.all(kind)[name]
                else:
                    resource.update(
                        {"status": "InService", "work": None, "outcome": {}} | resource["outcome"]
                    )

    def components_on(self, endpoint: str) -> list[Json]:
        return [one for one in self.all("inference-component").values() if one["endpoint"] == endpoint]


Handlers: TypeAlias = dict[str, Callable[[Region, Json], Json]]
