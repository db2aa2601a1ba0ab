"""One region's objects, and the ways in which a request fails."""

import time
from collections.abc import Callable
from typing import TypeAlias

from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json, Response

BUSY = "busy"
"""Any write: refused, as if the endpoint were in the middle of an update."""
QUOTA = "quota"
"""Any write: refused with ResourceLimitExceeded."""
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
"""The role cannot be assumed yet. CreateModel or CreateEndpointConfig is refused, and an endpoint fails."""
QUOTES = "quotes-request"
"""Any request: refused with a message that holds all of it."""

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

    def check_free(self, kind: str, name: str) -> None:
        if name in self.all(kind):
            raise ApiError(f'Cannot create already existing {_NOUNS[kind]} "{self.arn(kind, name)}".')

    def add(self, kind: str, name: str, request: Json, **fields: object) -> str:
        self.check_free(kind, name)
        tags = {tag["Key"]: tag["Value"] for tag in request.get("Tags", ())}
        self.all(kind)[name] = {"name": name, "tags": tags, "created": time.time(), **fields}
        return self.arn(kind, name)

    def start(self, subject: Json, status: str, /, **outcome: object) -> None:
        """Puts an object into a passing state. `outcome` is laid over it when the work is done."""
        subject.update(
            status=status, work=self.call.begin(), outcome=outcome, reason=None, modified=time.time()
        )

    def finish(self, kind: str) -> None:
        for name, subject in list(self.all(kind).items()):
            if subject.get("work") and self.call.poll(subject["work"]):
                if subject["status"] == "Deleting":
                    del self.all(kind)[name]
                else:
                    subject.update({"status": "InService", "work": None, "outcome": {}} | subject["outcome"])

    def components_on(self, endpoint: str) -> list[Json]:
        return [one for one in self.all("inference-component").values() if one["endpoint"] == endpoint]


Handlers: TypeAlias = dict[str, Callable[[Region, Json], Json]]
