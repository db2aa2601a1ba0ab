"""An intent file: workloads, and a section of arguments for each target that deploys some of them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import Field, create_model

from pulumi_accelerators.intent.args import Args, PurchaseArgs
from pulumi_accelerators.intent.document import Document, read_document
from pulumi_accelerators.intent.errors import IntentError, Place, Problem, choices, refuse
from pulumi_accelerators.intent.model import Model, fold, parse
from pulumi_accelerators.intent.supply import Prices
from pulumi_accelerators.intent.workload import Workload, Workloads
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.models import from_working_folder

M = TypeVar("M", bound=Model)
Fields = dict[str, object]

_BY_HARDWARE = ("prices", "quota", "throughput")
"""The fields whose keys name hardware."""


class TopLevel(PurchaseArgs):
    """What a file holds beside its sections."""

    workloads: Workloads = Field({})


# Sections are declared as fields so that a misspelt name gets a suggestion. Their contents are validated
# separately, by each target.
_SECTIONS: dict[str, Any] = dict.fromkeys(registry.NAMES, (object, None))
_File = create_model("File", __base__=TopLevel, **_SECTIONS)


@dataclass(frozen=True)
class TargetSection:
    """One target's arguments, and the workloads that it deploys."""

    name: str
    args: Args
    workloads: Mapping[str, Workload]
    """The workloads on this target. It is empty if no workload uses the section."""
    inherited: frozenset[Place] = frozenset()
    """The places in `args` whose values come from the top level of the file."""

    def in_file(self, problem: Problem) -> Problem:
        """Moves a problem from its place in the component's arguments to its place in the file."""
        place = problem.place
        at_top = place[:1] == ("workloads",) or not self.inherited.isdisjoint((place[:1], place[:2]))
        return problem if at_top or problem.source else problem.under(self.name)


@dataclass(frozen=True)
class IntentFile:
    """An intent file that has been read and validated."""

    document: Document
    parts: Mapping[str, TargetSection]
    """The sections by target name, in the registry's order."""
    prices: Mapping[str, Prices]
    catalog: str | None
    max_hourly_cost: float | None
    """The budget for all sections together."""
    replan: str | None

    @property
    def stated_targets(self) -> list[str]:
        """The targets that have a section in the file itself."""
        return list(_sections(self.document.data)) if isinstance(self.document.data, dict) else []

    def locate(self, section: TargetSection, problem: Problem) -> Problem:
        return self.document.locate(section.in_file(problem))

    @contextmanager
    def locating(self, section: TargetSection) -> Iterator[None]:
        """Adds the file's place and line to each problem that a section's target or component raises."""
        try:
            yield
        except IntentError as error:
            raise IntentError(self.locate(section, problem) for problem in error.problems) from None


def read_intent(path: Path | str, overrides: Mapping[str, object] | None = None) -> IntentFile:
    """Reads and checks a file, with `overrides` merged deeply over it. Raises all problems at once."""
    document = read_document(Path(path))
    with document.locating():
        stated = _top_level_fields(document)
        data = _overridden(stated, overrides or {})
        sections = _sections(data)
        targets, problems = _workload_targets(_get(data, "workloads"), list(sections))
        problems += _missing_workloads(data, sections)
        return _validate(document, data, sections, targets, [*_blank_field_problems(stated), *problems])


def read_for_every_target(path: Path | str) -> IntentFile:
    """Reads a file as if every target deployed every workload, so that targets can be compared.

    Arguments that the file leaves out get the target's example values.
    """
    document = read_document(Path(path))
    with document.locating():
        data = _top_level_fields(document)
        stated = _sections(data)
        sections = {
            target.name: _merged(target.example_args, stated.get(target.name, {}), target.args)
            for target in map(registry.target, registry.NAMES)
        }
        return _validate(document, data, sections, None, _missing_workloads(data, stated))


def _top_level_fields(document: Document) -> Fields:
    """The file's top-level mapping, with relative paths resolved against the file's folder."""
    if not isinstance(document.data, dict):
        found = "is empty" if document.data is None else "is not a mapping of names to values"
        raise IntentError([Problem((), f"{found}. An intent file starts with `workloads:`")])
    # `$schema` is for editors, and `x-` keys are a place for YAML anchors.
    data = {key: value for key, value in document.data.items() if not key.startswith(("$schema", "x-"))}
    folder = document.path.parent
    return {
        key: _resolve_paths(folder, value or {}, registry.target(fold(key)).args)
        if fold(key) in registry.NAMES and isinstance(value, dict | None)
        else value
        for key, value in _resolve_paths(folder, data, TopLevel).items()
    }


def _blank_field_problems(data: Fields) -> Iterator[Problem]:
    """Refuses a blank `replicas` or `max_hourly_cost`.

    Any other blank field takes its default, but these defaults would scale down or lift the budget.
    """
    workloads = _get(data, "workloads")
    named = workloads.items() if isinstance(workloads, Mapping) else ()
    places: list[tuple[Place, object, str]] = [
        ((), data, "max_hourly_cost"),
        *(((name,), section, "max_hourly_cost") for name, section in _sections(data).items()),
        *((("workloads", name), fields, "replicas") for name, fields in named),
    ]
    for place, fields, name in places:
        if isinstance(fields, Mapping) and fields.get(_spelling_in(fields, name), "") is None:
            yield Problem((*place, name), "has no value. Give it one, or remove it")


def _missing_workloads(data: Fields, sections: Fields) -> list[Problem]:
    """A file may leave out `workloads` only if its sections state something else to deploy.

    Otherwise a file that was cut short would delete every pool.
    """
    stands_alone = (
        any(_get(section, field) for field in registry.target(name).args.without_workloads)
        for name, section in sections.items()
    )
    if _get(data, "workloads") is not None or (sections and all(stands_alone)):
        return []
    return [Problem(("workloads",), "is required")]


def _resolve_paths(folder: Path, fields: Fields, args: type[Args]) -> Fields:
    paths = set(map(fold, args.paths))
    return {
        key: str(folder / value) if fold(key) in paths and isinstance(value, str) else value
        for key, value in fields.items()
    }


def _spelling_in(fields: Mapping[str, object], name: str) -> str:
    """The key under which `fields` has the field `name`, or `name` itself if it is absent."""
    return next((key for key in fields if fold(str(key)) == fold(name)), name)


def _get(fields: object, name: str) -> object:
    return fields.get(_spelling_in(fields, name)) if isinstance(fields, Mapping) else None


def _sections(data: Fields) -> Fields:
    found = {name: data[key] for name in registry.NAMES if (key := _spelling_in(data, name)) in data}
    return {name: {} if section is None else section for name, section in found.items()}


def _overridden(data: Fields, overrides: Mapping[str, object]) -> Fields:
    merged = dict(data)
    for name, value in overrides.items():
        key = _spelling_in(data, name)
        if fold(name) == "workloads":
            merged[key] = _overridden_workloads(data.get(key) or {}, value)
        else:
            args = registry.target(fold(name)).args if fold(name) in registry.NAMES else None
            merged[key] = _merged(data.get(key), value, args, any_spelling=fold(name) in _BY_HARDWARE)
    return merged


def _overridden_workloads(stated: object, overrides: object) -> object:
    if not (isinstance(stated, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    # Adding a workload takes a `Workload`, or a misspelt name would become a new one and buy a GPU.
    refuse(
        Problem(
            ("workloads", name), f"is not in the file. To add it, pass a Workload. {choices(name, stated)}"
        )
        for name, value in overrides.items()
        if name not in stated and not isinstance(value, Workload)
    )
    return {
        **stated,
        **{name: _merged(stated.get(name), value, Workload) for name, value in overrides.items()},
    }


def _merged(
    base: object, override: object, model: type[Model] | None, *, any_spelling: bool = False
) -> object:
    """Merges `override` deeply over `base`.

    Fields of `model` match in any spelling, and so does hardware. Other keys, as in `env`, match exactly.
    """
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    merged = dict(base)
    for name, value in override.items():
        key = _spelling_in(base, name) if model or any_spelling else name
        by_hardware = any_spelling or bool(model and fold(name) in _BY_HARDWARE)
        merged[key] = _merged(
            base.get(key), value, model and _nested_model(model, name), any_spelling=by_hardware
        )
    return merged


def _nested_model(model: type[Model], name: str) -> type[Model] | None:
    field = model.model_fields.get(_spelling_in(model.model_fields, name))
    if field is None or get_origin(field.annotation) is dict:
        return None
    options = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in options if isinstance(kind, type) and issubclass(kind, Model)), None)


def _workload_targets(workloads: object, sections: list[str]) -> tuple[dict[str, str], list[Problem]]:
    """The target of each workload, and the problems in finding it.

    The fields are read before validation, so that these problems are reported together with all the others.
    """
    if not sections:
        names = ", ".join(registry.NAMES)
        return {}, [
            Problem((), f"has no target's section, so nothing says where to deploy. Add one of {names}")
        ]
    targets, problems = {}, []
    for name, fields in workloads.items() if isinstance(workloads, Mapping) else ():
        stated = fields.target if isinstance(fields, Workload) else _get(fields, "target")
        place = ("workloads", name, "target")
        if stated is None and len(sections) == 1:
            targets[name] = sections[0]
        elif stated is None:
            message = f"is required in a file with several sections. Write one of {', '.join(sections)}"
            problems.append(Problem(place, message))
        elif not isinstance(stated, str):
            continue  # The workload's own check reports it.
        elif fold(stated) in sections:
            targets[name] = fold(stated)
        elif fold(stated) in registry.NAMES:
            message = f"the file has no section for it. Add `{fold(stated)}:` at the top level"
            problems.append(Problem(place, message))
        else:
            problems.append(
                Problem(place, f"{stated[:80]!r} is not known. {choices(stated, registry.NAMES)}")
            )
    return targets, problems


def _validate(
    document: Document,
    data: Fields,
    sections: Fields,
    targets: dict[str, str] | None,
    problems: list[Problem],
) -> IntentFile:
    """Validates the top level and every section. With no `targets`, each section gets every workload."""

    def try_parse(model: type[M], fields: object, *place: str) -> M | None:
        try:
            return parse(model, fields, place)
        except IntentError as error:
            problems.extend(error.problems)
            return None

    top = try_parse(_File, data)
    section_args = {
        name: try_parse(registry.target(name).args, fields, name) for name, fields in sections.items()
    }
    if top is None or problems:
        raise IntentError(problems)
    folder = document.path.parent
    workloads = {name: from_working_folder(w, folder) if w.model else w for name, w in top.workloads.items()}
    validated = {
        name: _target_section(
            name, args, top, {n: w for n, w in workloads.items() if not targets or targets[n] == name}
        )
        for name, args in section_args.items()
        if args is not None
    }
    return IntentFile(document, validated, top.prices, top.catalog, top.max_hourly_cost, top.replan)


def _target_section(name: str, args: Args, top: TopLevel, workloads: Mapping[str, Workload]) -> TargetSection:
    """Builds a section, filling the purchase arguments that it leaves unset from the file's top level."""
    if not isinstance(args, PurchaseArgs):
        return TargetSection(name, args, workloads)
    unset = [field for field in PurchaseArgs.model_fields if getattr(args, field) is None]
    values = {field: value for field in unset if (value := getattr(top, field)) is not None}
    own_prices = set(map(fold, args.prices))
    prices = {key: usd for key, usd in top.prices.items() if fold(key) not in own_prices}
    places: list[Place] = [*((field,) for field in values), *(("prices", key) for key in prices)]
    if prices:
        values["prices"] = prices | args.prices
    return TargetSection(name, args.model_copy(update=values), workloads, frozenset(places))
