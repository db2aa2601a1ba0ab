"""The HTTP requests and responses that a stand-in handles."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """The percent-decoded path, without the query."""
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """The headers, by lower-case name."""
    body: bytes

    def json(self) -> Json:
        """The body, `{}` when it is empty. Raises `ValueError` unless it is a JSON object."""
        value = json.loads(self.body or b"{}")
        if not isinstance(value, dict):
            raise ValueError("the request body is not a JSON object")
        return value


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: object = None
    """A value to send as JSON, or `None` for no body."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Extra headers. They may override `Content-Type`, which is otherwise `application/json`."""


class RefusedError(Exception):
    """Raised inside `Service.handle` to answer with `response` and discard its changes to the state."""

    def __init__(self, response: Response) -> None:
        super().__init__(response.body)
        self.response = response
