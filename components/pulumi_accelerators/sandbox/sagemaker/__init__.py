"""A stand-in for SageMaker hosting, and for the autoscaling and alarm calls that go with it.

    sandbox.inject("CreateEndpoint", NO_CAPACITY)             # the endpoint ends up Failed
    sandbox.inject("UpdateInferenceComponent", ROLLBACK)      # back InService, with the old container
    Supply(sandbox).set_stock("ml.g6.xlarge", 0)              # a stock-out of one type, until it is set again

Requests are checked against botocore's model, patterns and bounds included. The rules are written from
AWS's documents and share no code with the SageMaker target, so that each checks the other. Every request
counts as one poll of all the work under way in its region. A test makes outside changes with boto3.
"""

import re
from collections.abc import Sequence

from pulumi_accelerators.sandbox.faults import Failure
from pulumi_accelerators.sandbox.sagemaker import components, configs, endpoints, listing, scaling, supply
from pulumi_accelerators.sandbox.sagemaker.region import (
    ACCOUNT,
    BUSY,
    CRASH,
    DENIED,
    DROPS_LAYOUT,
    NEW_ROLE,
    NO_CAPACITY,
    QUOTA,
    QUOTES,
    ROLLBACK,
    STALE,
    ApiError,
    Region,
)
from pulumi_accelerators.sandbox.sagemaker.shapes import check_request
from pulumi_accelerators.sandbox.sagemaker.supply import Supply
from pulumi_accelerators.sandbox.service import Call, Service
from pulumi_accelerators.sandbox.wire import Json, Request, Response

__all__ = [
    "BUSY",
    "CRASH",
    "DENIED",
    "DROPS_LAYOUT",
    "NEW_ROLE",
    "NO_CAPACITY",
    "QUOTA",
    "QUOTES",
    "ROLLBACK",
    "SERVICE",
    "STALE",
    "Supply",
]

_SERVICES = {
    "SageMaker": "sagemaker",
    "AnyScaleFrontendService": "application-autoscaling",
    "GraniteServiceVersion20100801": "cloudwatch",
}
_HANDLERS = {
    "sagemaker": configs.HANDLERS | endpoints.HANDLERS | components.HANDLERS | listing.HANDLERS,
    "application-autoscaling": scaling.HANDLERS,
    "cloudwatch": scaling.ALARM_HANDLERS,
}


def _target(request: Request) -> tuple[str | None, str]:
    prefix, _, operation = request.headers.get("x-amz-target", "").partition(".")
    return _SERVICES.get(prefix), operation


def _refuse_role(body: Json) -> None:
    """SageMaker has other words for it when the role is first used to look at model data."""
    container = body.get("PrimaryContainer") or body.get("Specification", {}).get("Container", {})
    prefix = container.get("ModelDataSource", {}).get("S3DataSource", {}).get("S3Uri")
    role = body.get("ExecutionRoleArn", f"arn:aws:iam::{ACCOUNT}:role/endpoint")
    if data := container.get("ModelDataUrl") or container.get("ArtifactUrl") or prefix:
        raise ApiError(
            f'Could not access model data at {data}. Please ensure that the role "{role}" exists and that '
            'its trust relationship policy allows the action "sts:AssumeRole" for the service principal '
            '"sagemaker.amazonaws.com".'
        )
    if "ExecutionRoleArn" in body:
        raise ApiError(f"Could not assume role {role}.")


def _answer(call: Call) -> Json:
    service, operation = _target(call.request)
    scope = re.search(r"Credential=[^/]+/\d+/([^/]+)/", call.request.headers.get("authorization", ""))
    if not scope:
        raise ApiError("Missing Authentication Token", "MissingAuthenticationTokenException")
    if not service or operation not in _HANDLERS[service]:
        raise ApiError(f"The sandbox does not serve {operation}.", "UnknownOperationException")
    region = Region(call, scope[1])
    components.advance(region)
    endpoints.advance(region)
    try:
        body = call.request.json()
    except ValueError as error:
        raise ApiError(str(error), "SerializationException") from None
    check_request(service, operation, body)
    if call.faulted(QUOTA):
        raise ApiError(
            "The account-level service limit for endpoint usage is used up.", "ResourceLimitExceeded"
        )
    if call.faulted(QUOTES):
        raise ApiError(f"Value '{call.request.body.decode()}' failed to satisfy constraint.")
    if call.faulted(DENIED):
        raise ApiError(f"User is not authorized to perform: {service}:{operation}", "AccessDeniedException")
    if call.faulted(NEW_ROLE):
        _refuse_role(body)
    if call.faulted(BUSY):
        raise ApiError("Cannot update in-progress endpoint.")
    return _HANDLERS[service][operation](region, body)


class _SageMakerService:
    faults = frozenset(
        {BUSY, CRASH, DENIED, DROPS_LAYOUT, NEW_ROLE, NO_CAPACITY, QUOTA, QUOTES, ROLLBACK, STALE}
    )

    def claim(self, request: Request) -> str | None:
        service, operation = _target(request)
        return operation if service else None

    def handle(self, call: Call) -> Response:
        try:
            return Response(body=_answer(call))
        except ApiError as error:
            # Raising RefusedError would discard the poll that this request counted, and a busy endpoint would
            # then never become free. Since the state is kept, every handler must validate before it writes.
            return error.response

    def failure(self, kind: Failure, request: Request) -> Response:
        if kind == Failure.THROTTLE:
            return ApiError("Rate exceeded", "ThrottlingException").response
        if kind == Failure.EXPIRED_CREDENTIALS:
            return ApiError(
                "The security token included in the request is expired", "ExpiredTokenException"
            ).response
        return ApiError("An internal error occurred.", "InternalFailure", 500).response

    def existing(self, state: Json) -> Sequence[str]:
        return [
            f"{region}/{kind}/{name}"
            for region, kinds in state.items()
            for kind, objects in kinds.items()
            if kind not in (supply.STOCK, supply.QUOTA)
            for name in objects
        ]


SERVICE: Service = _SageMakerService()
