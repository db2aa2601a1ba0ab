"""How a component gets its plan from the stack's state."""

from weakref import WeakKeyDictionary

import pulumi
from pydantic.alias_generators import to_camel

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.provider.properties import stored
from pulumi_accelerators.provider.resource import Provider, Resource, delete_nothing_unless_ready
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE, PlanInputs, SentRequest
from pulumi_accelerators.targets.plan_resource import PlanLifecycle

_planners: WeakKeyDictionary[pulumi.Resource, Provider] = WeakKeyDictionary()


class PlanResource(Resource):
    lifecycle = PlanLifecycle


def _private_provider(name: str, component: pulumi.Resource) -> Provider | None:
    """Plans live under a provider with no settings. Under the user's, a change of provider would replace
    the plan and so move everything, and settings that are not yet known would hide it."""
    if sdk.under_mocks():
        return None
    stack = pulumi.runtime.get_root_resource()
    if stack is None:
        # The plugin is constructing it for another language, and plugin processes cannot share a provider.
        return Provider(f"{name}-planner", pulumi.ResourceOptions(parent=component))
    # One provider plans for the whole stack, which saves plugin processes. It has no parent, since the engine
    # always targets providers, and a `--target` of anything else would fail before that parent exists.
    if stack not in _planners:
        _planners[stack] = Provider("accelerators-planner")
    return _planners[stack]


def obtain_plan(name: str, parent: pulumi.Resource, request: SentRequest) -> PlanInputs | None:
    """Registers the plan and waits for it. None if the engine skipped it."""
    options = pulumi.ResourceOptions(parent=parent, provider=_private_provider(name, parent))
    resource = PlanResource(f"{name}-plan", options, **dict(request))
    delete_nothing_unless_ready([resource])
    try:
        # Each output is awaited alone: a preview calls an absent one unknown, and that would hide the rest.
        state = {key: sdk.wait_for(resource.output(key)) for key in PlanInputs.model_fields}
    except Exception as error:
        raise pulumi.RunError(f"{name}: there is no plan, so nothing here is deployed") from error
    if state["plan"]:
        return stored(PlanInputs, {to_camel(key): value for key, value in state.items()})
    return _plan_in_process(name, parent, request) if sdk.under_mocks() else None


def _plan_in_process(name: str, parent: pulumi.Resource, request: SentRequest) -> PlanInputs:
    """For mocks that only echo inputs. They have no state, so the plan is a fresh one."""
    operations = Operations(
        lambda _: PlanLifecycle(), lambda _, __, text: pulumi.log.warn(text, parent), offline=True
    )
    urn = f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{PLAN_TYPE}::{name}-plan"
    try:
        return stored(PlanInputs, operations.check(urn, {}, request.plain()))
    except FailedError as error:
        raise (error.__cause__ or error) from None
