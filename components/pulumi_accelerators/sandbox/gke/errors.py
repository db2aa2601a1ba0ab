"""Google's JSON error format, and the faults that are particular to GKE."""

from pulumi_accelerators.sandbox.wire import Json, Response

STOCKOUT = "stockout"
"""The operation of a create or a resize fails, and the pool stays in error until the fault is released."""
QUOTA = "quota"
"""Any change is refused at once with 403."""
BUSY = "busy"
"""Any change is refused because the cluster is running an operation of its own."""
OPERATION_FAILS = "operation-fails"
"""Any change is accepted, but its operation ends with an error and has no effect."""

_HTTP = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}


class ApiError(Exception):
    def __init__(self, status: str, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        error: Json = {"code": _HTTP[status], "message": message, "status": status}
        if reason:
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            error["details"] = [{"@type": kind, "reason": reason, "domain": "container.googleapis.com"}]
        self.response = Response(_HTTP[status], {"error": error})


def require(condition: object, message: str) -> None:
    if not condition:
        raise ApiError("INVALID_ARGUMENT", message)


def not_found(path: str) -> ApiError:
    return ApiError("NOT_FOUND", f"Not found: {path}.")


def busy(operation: str) -> ApiError:
    message = f"Cluster is running incompatible operation {operation}."
    return ApiError("FAILED_PRECONDITION", message, "CLUSTER_ALREADY_HAS_OPERATION")
