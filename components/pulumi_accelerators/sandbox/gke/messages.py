"""Converts JSON to and from Google's own message types, which refuse any field that the API lacks."""

from typing import TypeVar, cast

import proto
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from pulumi_accelerators.sandbox.gke.errors import ApiError
from pulumi_accelerators.sandbox.wire import Json

M = TypeVar("M", bound=proto.Message)


def parse(kind: type[M], body: Json) -> M:
    try:
        return cast(M, kind.wrap(ParseDict(body, kind.pb()())))
    except ParseError as error:
        cause = str(error).splitlines()[0]
        raise ApiError("INVALID_ARGUMENT", f"Invalid JSON payload received. {cause}") from error


def to_json(message: proto.Message) -> Json:
    """A message as the API returns it, with enums by name and without fields that have their default."""
    return MessageToDict(type(message).pb(message))
