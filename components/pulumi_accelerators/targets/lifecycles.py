"""Every resource type and component, by its token. A target is loaded only when it is asked for."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.provider.operations import AnyLifecycle
from pulumi_accelerators.targets import registry

if TYPE_CHECKING:
    import pulumi

    from pulumi_accelerators.targets.component import Component


def lifecycles(*targets: str) -> Iterator[AnyLifecycle]:
    # Imported here, so that a plugin that serves no plan never loads the planner.
    from pulumi_accelerators.targets.plan_resource import PlanLifecycle

    yield PlanLifecycle()
    for name in targets:
        yield from of_target(name)


def of_target(name: str) -> Iterable[AnyLifecycle]:
    return cast(Iterable[AnyLifecycle], registry.module(name, "lifecycles").LIFECYCLES)


def lifecycle(token: str) -> AnyLifecycle:
    owner = next((name for name in registry.NAMES if token.startswith(f"accelerators:{name}:")), None)
    for kind in of_target(owner) if owner else lifecycles():
        if kind.token == token:
            return kind
    raise CloudError(f"this release of pulumi-accelerators has no resource type {token}")


def construct(
    target: str, name: str, opts: "pulumi.ResourceOptions", arguments: Mapping[str, Any]
) -> "Component[Any]":
    """Calls a component's constructor with its workloads and some of its arguments, by their Python names."""
    cls = component(target)
    left_out: dict[str, Any] = dict.fromkeys(cls.target.args.model_fields)
    return cls(name, opts, **{**left_out, "workloads": {}, **arguments})


def component(target: str) -> "type[Component[Any]]":
    return cast("type[Component[Any]]", registry.module(target, "component").COMPONENT)
