"""A stand-in for GKE's node pool API, and for the Compute instance groups that hold a pool's size.

    gke = Gke(sandbox)                                        # a test's direct access to the state
    gke.set_cluster(CLUSTER, version="1.30.1-gke.1156000")    # any cluster exists until told otherwise
    stockout = sandbox.inject("CreateNodePool", STOCKOUT, match="a3-highgpu-8g")
    ...                                                       # the create fails; the pool is in ERROR
    stockout.release()                                        # capacity is back; the pool recovers

The module `routes` lists the operations, and `errors` lists the faults. The validation rules are written from
Google's documents and share no code with the GKE target, so that each checks the other. Error messages are
not Google's own.

Google's client answers a 401 by refreshing its credentials and sending again, twice. So a test of
expired credentials needs `times=3` or more. It also needs dummy credentials that can be refreshed, which
`AnonymousCredentials` cannot.
"""

from collections.abc import Sequence

from pulumi_accelerators.sandbox.faults import Failure
from pulumi_accelerators.sandbox.gke.cloud import GkeState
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
            # Raising RefusedError would discard the poll that this request counted, and a busy pool would
            # then never become free.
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
        return list(GkeState(state).pools)


SERVICE: Service = _GkeService()
