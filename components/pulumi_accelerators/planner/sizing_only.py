"""Sizes the workloads of a target that buys nothing, and so has no say in which GPUs a replica gets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.sizing import Rating
from pulumi_accelerators.planner.fit import unknown_gpus
from pulumi_accelerators.planner.rater import Rater, allowed_gpus
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import resumed, with_sizings
from pulumi_accelerators.planner.unfit import Unfit


def size_only(request: Request, previous: Plan | None = None) -> Plan:
    """A plan with no pools, that says how many GPUs and replicas each sized workload needs."""
    request, problems = resumed(request, previous or Plan()), list[Problem]()
    chosen = {}
    for name, demand in request.demands.items():
        if (ratings := demand.ratings) is None:
            continue
        try:
            gpus = _cluster_gpus(request.workloads[name], ratings.rater, request)
            if not (ratings.chosen and {ratings.chosen.gpu, *ratings.stand_ins} == set(gpus)):
                rating = _rating(request.workloads[name], ratings.rater, gpus)
                ratings = replace(ratings, chosen=rating, stand_ins=tuple(sorted({*gpus} - {rating.gpu})))
            chosen[name] = ratings
        except IntentError as error:
            problems += [problem.under("workloads", name) for problem in error.problems]
    refuse(problems)
    plan = with_sizings(request.with_chosen(chosen), Plan(), previous or Plan())
    sizings = {name: replace(each, stand_ins=chosen[name].stand_ins) for name, each in plan.sizings.items()}
    return replace(plan, sizings=sizings)


def _cluster_gpus(workload: Workload, rater: Rater, request: Request) -> list[str]:
    """The models of GPU that a replica may land on: those that the workload names, or else has measured."""
    catalog = request.catalog
    refuse(unknown_gpus(workload.accelerators, catalog))
    if not (workload.accelerators or rater.measured):
        message = "is required, since the model's GPU count depends on the cluster's GPUs. Name their model"
        raise IntentError([Problem(("accelerators",), message)])
    gpus = allowed_gpus(workload, catalog)
    if not (workload.accelerators and workload.model):
        measured = {each.gpu for each in rater.measured if each.gpus}
        refuse(
            Problem(("throughput",), f"is not known on {name}, which a replica may land on. Measure it there")
            for name in workload.accelerators
            if (called := gpus & catalog.gpus_called(name)) and called.isdisjoint(measured)
        )
        gpus &= measured
    if not gpus:
        raise IntentError([Problem(("accelerators",), "leaves no whole GPU on which the workload is rated")])
    return sorted(gpus)


def _rating(workload: Workload, rater: Rater, gpus: Sequence[str]) -> Rating:
    """The GPU count that needs the fewest GPUs in all, on the weakest of the GPUs that a replica may get."""

    def weakest() -> Iterator[Rating]:
        for count in rater.gpu_counts:
            rated = [rater.rate(Hardware(gpu, None, count)) for gpu in gpus]
            ratings = [each for each in rated if isinstance(each, Rating)]
            if len(ratings) == len(rated):
                yield min(ratings, key=lambda each: (each.planned_throughput or 0, each.kv_cache_tokens or 0))

    def gpus_in_all(rating: Rating) -> float:
        replicas = -(-(workload.load or workload.max_load or 0) // (rating.planned_throughput or 1))
        return rating.gpus * max(replicas, workload.replicas, 1)

    if best := min(weakest(), key=gpus_in_all, default=None):
        return best
    largest = (Hardware(gpu, None, count) for count in reversed(rater.gpu_counts) for gpu in gpus)
    unfit = [(each, why) for each in largest if isinstance(why := rater.rate(each), Unfit)]
    hardware, why = max(unfit, key=lambda pair: pair[1].weights is not None)
    message = f"has no GPU count that suits all of {', '.join(gpus)}. On {hardware}: {why.reason}"
    raise IntentError([Problem(("model" if workload.model else "throughput",), message.rstrip("."))])
