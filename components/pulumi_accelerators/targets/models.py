"""Gets the facts of the workloads' models: from files in the program, and from Hugging Face once."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.request import Request

Facts = Mapping[str, JsonValue]

_THREADS = 4


def local_models(workloads: Mapping[str, Workload]) -> dict[str, Facts]:
    """By source. Files are read for every plan, since they are part of the user's program."""
    if not any(each.model for each in workloads.values()):
        return {}
    from pulumi_accelerators.targets import model_reading

    return _read(workloads, lambda model: model_reading.is_local(model.name, Path()))


def with_hub_models(request: Request, previous: Plan | None = None) -> Request:
    """Hugging Face is asked only about a model that the previous plan does not have."""
    sources = {each.model.source for each in request.workloads.values() if each.model} - request.models.keys()
    if not sources:
        return request
    kept = {source: facts for source, facts in (previous or Plan()).models.items() if source in sources}
    read = _read(request.workloads, lambda model: model.source in sources and model.source not in kept)
    return replace(request, models={**request.models, **kept, **read})


def _read(workloads: Mapping[str, Workload], wanted: Callable[[ServedModel], bool]) -> dict[str, Facts]:
    stated = {each.model.source: each.model for each in workloads.values() if each.model}
    if not (models := [model for model in stated.values() if wanted(model)]):
        return {}
    from pulumi_accelerators.targets.model_reading import read_model

    def read(model: ServedModel) -> Facts | IntentError:
        try:
            return read_model(model.name, model.revision, Path()).model_dump(
                mode="json", exclude_defaults=True
            )
        except IntentError as error:
            return error

    with ThreadPoolExecutor(_THREADS) as threads:
        found = dict(zip((model.source for model in models), threads.map(read, models), strict=True))
    problems: list[Problem] = []
    for name, workload in workloads.items():
        if workload.model and isinstance(error := found.get(workload.model.source), IntentError):
            problems += [problem.under("workloads", name, "model") for problem in error.problems]
    refuse(problems)
    return {source: facts for source, facts in found.items() if not isinstance(facts, IntentError)}


def from_working_folder(workload: Workload, folder: Path) -> Workload:
    """The workload with the path of its model, which is relative to `folder`, made relative to the program.

    The path is kept in stack state, so it must be the same on every machine.
    """
    from pulumi_accelerators.targets.model_reading import is_local

    model = workload.model
    if model is None or model.name.startswith("~") or "://" in model.name or not is_local(model.name, folder):
        return workload
    path = Path(os.path.relpath(folder / model.name)).as_posix()
    name = path if path.startswith("../") else f"./{path}"
    return workload.model_copy(update={"model": model.model_copy(update={"name": name})})
