"""A stand-in for GKE's node pool API, and for the Compute instance groups that hold a pool's size.

    gke = Gke(sandbox)                                        # changes from outside: see `outside`
    gke.set_cluster(CLUSTER, version="1.30.1-gke.1156000")    # any cluster exists until told otherwise
    stockout = sandbox.inject("CreateNodePool", STOCKOUT, match="a3-highgpu-8g")
    ...                                                       # the create fails; the pool is in ERROR
    stockout.release()                                        # capacity is back; the pool recovers

`routes` names the operations, and `errors` the faults. The rules are written from Google's documents and
share no code with the GKE target, so that each checks the other. The wording of errors is our own.

Google's client answers a 401 by refreshing its credentials and sending again, twice. So expired credentials
take `times=3` or more to show, and dummy credentials that can be refreshed: `AnonymousCredentials` cannot.
"""

from collections.abc import Sequence

from pulumi_accelerators.sandbox.faults import Failure
from pulumi_accelerators.sandbox.gke.cloud import Cloud
from pulumi_accelerators.sandbox.gke.errors import BUSY, OPERATION_FAILS, QUOTA, STOCKOUT, ApiError
from pulumi_accelerators.sandbox.gke.outside import Gke
from pulumi_accelerators.sandbox.gke.routes import route
from pulumi_accelerators.sandbox.service import Call, Service
from pulumi_accelerators.sandbox.wire import Json, Request, Response

__all__ = ["BUSY", "OPERATION_FAILS", "QUOTA", "SERVICE", "STOCKOUT", "Gke"]


class _GkeService:
    faults = frozenset({BUSY, OPERATION_FAILS, QUOTA, STOCKOUT})

    def claim(self, request: Request) -> str | None:
        found = route(request)
        return found[0] if found else None

    def handle(self, call: Call) -> Response:
        from pulumi_accelerators.sandbox.gke.api import answer  # Google's types are slow to import.

        found = route(call.request)
        assert found is not None
        try:
            return Response(body=answer(call, found[1]))
        except ApiError as error:
            # Not RefusedError, which would undo the poll that lets a busy pool become free.
            return error.response

    def failure(self, kind: Failure, request: Request) -> Response:
        if kind == Failure.THROTTLE and request.path.startswith("/compute/"):
            message = "Quota exceeded for quota metric 'Read requests' and limit 'Read requests per minute'."
            return ApiError("PERMISSION_DENIED", message, "RATE_LIMIT_EXCEEDED").response
        if kind == Failure.THROTTLE:
            return ApiError("RESOURCE_EXHAUSTED", "Too many requests.", "RATE_LIMIT_EXCEEDED").response
        if kind == Failure.EXPIRED_CREDENTIALS:
            message = "Request had invalid authentication credentials."
            return ApiError("UNAUTHENTICATED", message, "ACCESS_TOKEN_EXPIRED").response
        return ApiError("UNAVAILABLE", "The service is currently unavailable.").response

    def existing(self, state: Json) -> Sequence[str]:
        return list(Cloud(state).pools)


SERVICE: Service = _GkeService()
