"""One HTTP exchange, as a stand-in sees it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """Percent-decoded, without the query."""
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """Names are in lower case."""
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
    """Sent as JSON. `None` sends no body."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """May override `Content-Type`, which is otherwise `application/json`."""


class RefusedError(Exception):
    """Raised anywhere below `Service.handle` to answer with `response`. Changes to the state are undone."""

    def __init__(self, response: Response) -> None:
        super().__init__(response.body)
        self.response = response
