"""Warns of a user's own command under which a model's server would not start, or not as it was sized."""

from collections.abc import Iterator, Sequence
from typing import Any

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.plan.sizing import Rating
from pulumi_accelerators.targets.target import Planned


def command_warnings(planned: Planned[Any]) -> Iterator[Problem]:
    """For targets that start the server with `serving.with_arguments`."""
    for name, sizing in planned.plan.sizings.items():
        container, is_later_part = planned.workloads[name].container, planned.plan.whole_of(name) != name
        if not is_later_part and sizing.serving and container and isinstance(container.command, tuple):
            found = _problems(list(map(str, container.command)), sizing.rating)
            yield from (problem.under("workloads", name) for problem in found)


def _problems(words: Sequence[str], rating: Rating) -> Iterator[Problem]:
    from pulumi_accelerators.sizing import server

    place = ("container", "command")
    if not server.takes_arguments(words):
        message = (
            "is not a plain vLLM command, so the settings that the estimate rests on are not added. "
            f"Pass them yourself: {' '.join(rating.arguments)}"
        )
        yield Problem(place, message)
        return
    if not server.names_model(words):
        message = "does not say where the server finds the weights. Start container.command with that"
        yield Problem(("model",), message)
    if (used := server.gpus_used(words)) > (planned := max(rating.gpus, 1)):
        message = (
            f"uses {used:,} GPUs, and a replica is planned with {counted(planned, 'GPU')}. "
            "State gpus, and leave the parallel sizes out of the command"
        )
        yield Problem(place, message)
    context, cache = server.stated_number("--max-model-len", words), rating.kv_cache_tokens
    if context and cache and context > cache:
        message = (
            f"has --max-model-len {context:,}, and the KV cache holds an estimated {cache:,} tokens, so the "
            "server may not start. State it as model.context, and the plan makes room for it"
        )
        yield Problem(place, message)
