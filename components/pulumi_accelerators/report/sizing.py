"""How workloads were sized, in sentences. The terminal and the pull-request comment both show them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.plan.describe import counted, some
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import Shape
from pulumi_accelerators.plan.sizing import Basis, Rating
from pulumi_accelerators.planner.demand import replicas_for
from pulumi_accelerators.targets.target import Planned

_T4_LACKS = "A T4 lacks bfloat16, FP8 and FlashAttention. min_compute_capability: 8.0 avoids it."


def figure(number: float) -> str:
    """Three digits, or the whole number if it has more."""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def speed(rating: Rating) -> str:
    """Such as `3.1 requests a second (estimated)`."""
    unit = "requests " if rating.arguments else ""
    basis = "an unvalidated estimate" if rating.basis is Basis.UNVALIDATED else rating.basis
    return f"{figure(rating.throughput or 0)} {unit}a second ({basis})"


def arithmetic(plan: Plan, name: str, load: float | None, max_load: float | None) -> Iterator[str]:
    """For one sized workload, or one part. The loads are its own."""
    sizing, share = plan.sizings[name], plan.parts[name].share if name in plan.parts else 1
    rating, serving = sizing.rating, sizing.serving
    if serving and rating.weights:
        tokens, each = rating.kv_cache_tokens, " on each GPU" if rating.gpus > 1 else ""
        cache = f", which leave a KV cache of {tokens:,} tokens" if tokens else ""
        yield f"On {rating.hardware}, it has {about(rating.weights)} of weights{each}{cache} (estimated)."
    if rating.planned_throughput is None:
        return
    conditions = f" on {rating.hardware}"
    if serving and rating.time_per_token:
        conditions = (
            f", at {rating.time_per_token * 1000:.0f}ms a token with {serving.input_tokens:,} tokens in "
            f"and {serving.output_tokens:,} out"
        )
    yield f"One replica serves {speed(rating)}{conditions}."
    if load is not None or max_load is not None:
        each, guaranteed = figure(rating.planned_throughput), figure(load or 0)
        headroom = f"With {rating.headroom:.0%} headroom that is {each}, so " if rating.headroom else "So "
        whose = f"its {share:.0%} of the load, {guaranteed}," if share < 1 else f"a load of {guaranteed}"
        most = f", and {figure(max_load)} takes {sizing.max_replicas:,}" if max_load else ""
        needed = replicas_for(load or 0, rating.planned_throughput)
        yield f"{headroom}{whose} takes {counted(needed, 'replica')}{most}."
        if needed < sizing.replicas:
            yield f"It gets {sizing.replicas:,}, which is the fewest that replicas allows."


def notes(planned: Planned[Any]) -> Iterator[str]:
    """What a user should know of a plan, and may have no need to act on."""
    plan = planned.plan

    def is_unasked(name: str, shape: Shape) -> bool:
        workload = planned.workloads[name]
        named = workload.accelerators or (workload.pin.machine or "").lower() == shape.name.lower()
        return shape.gpu == "t4" and not (named or isinstance(workload.throughput, dict))

    if on_t4 := [name for name, each in plan.allocations() if is_unasked(name, plan.offer(each).shape)]:
        yield f"{some(list(dict.fromkeys(on_t4)), 3)}: {_T4_LACKS}"
    assumed = defaultdict(list)
    for name, sizing in plan.sizings.items():
        for sentence in sizing.serving.assumptions if sizing.serving and plan.whole_of(name) == name else ():
            assumed[sentence].append(name)
    yield from (f"{some(names, 3)}: {sentence}" for sentence, names in assumed.items())
