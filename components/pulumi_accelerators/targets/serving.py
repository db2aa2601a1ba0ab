"""Gives a container the settings of its model's server. The user's own win, and may be `Output`s."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pulumi_accelerators.intent.model import is_pending
from pulumi_accelerators.intent.workload import Container


def with_arguments(container: Container, ours: Sequence[str]) -> Container:
    from pulumi_accelerators.sizing import server

    theirs: Any = container.command or ()
    if is_pending(theirs) or any(map(is_pending, theirs)):
        command = _later(lambda words: server.merged_arguments(ours, list(map(str, words))), theirs)
    else:
        command = tuple(server.merged_arguments(ours, theirs))
    return container.model_copy(update={"command": command})


def with_variables(container: Container, ours: Sequence[str]) -> Container:
    from pulumi_accelerators.sizing import server

    def merged(image: Any, theirs: Mapping[str, Any]) -> dict[str, Any]:
        variables = server.variables(ours, image)
        return server.merged_variables(variables, theirs, has_model_data=container.model_data is not None)

    stated: tuple[Any, Any] = container.image, container.env or {}
    env = _later(merged, *stated) if any(map(is_pending, stated)) else merged(*stated)
    return container.model_copy(update={"env": env})


def _later(function: Callable[..., object], *values: object) -> object:
    """An `Output` of the function's result. Only a Pulumi program has values that are not known yet."""
    import pulumi

    listed = (list(each) if isinstance(each, tuple) else each for each in values)
    return pulumi.Output.all(*listed).apply(lambda known: function(*known))
