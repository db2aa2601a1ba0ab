"""An intent: workloads, and a section of arguments for each target that deploys some of them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import Field, create_model

from pulumi_accelerators.intent.args import Args, PurchaseArgs
from pulumi_accelerators.intent.defaults import Defaults, with_defaults
from pulumi_accelerators.intent.errors import IntentError, Place, Problem, choices, located_by
from pulumi_accelerators.intent.layers import Layers
from pulumi_accelerators.intent.merging import Fields, as_stated, field_in, merged, spelling_in
from pulumi_accelerators.intent.model import Model, fold, parse
from pulumi_accelerators.intent.supply import Prices
from pulumi_accelerators.intent.workload import Workload, Workloads
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.intent_merging import MergedIntent, Source, sections_in
from pulumi_accelerators.targets.models import from_working_folder

M = TypeVar("M", bound=Model)
Sources = Source | Sequence[Source]


class TopLevel(PurchaseArgs):
    """What a file holds beside its sections."""

    workloads: Workloads = Field({}, description="What each workload needs, by name.")
    defaults: Defaults | None = Field(None, description="What a workload has unless it states its own.")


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
    """An intent that has been read, merged and validated."""

    layers: Layers
    parts: Mapping[str, TargetSection]
    """The sections by target name, in the registry's order."""
    stated_targets: Sequence[str]
    """The targets that have a section in the intent itself."""
    prices: Mapping[str, Prices]
    catalog: str | None
    max_hourly_cost: float | None
    """With `team_budgets`: the budgets for all sections together."""
    team_budgets: Mapping[str, float | None]
    replan: str | None
    warnings: Sequence[Problem]

    def locate(self, section: TargetSection, problem: Problem) -> Problem:
        return self.layers.locate(section.in_file(problem))

    def locating(self, section: TargetSection) -> AbstractContextManager[None]:
        """Adds the file's place and line to each problem that a section's target or component raises."""
        return located_by(lambda problem: self.locate(section, problem))


def read_intent(sources: Sources, overrides: Mapping[str, object] | None = None) -> IntentFile:
    """Reads, merges and checks an intent, with `overrides` on top. Raises all problems at once."""
    intent = MergedIntent(_listed(sources), overrides or {})
    with intent.layers.locating():
        sections = sections_in(intent.fields)
        targets, problems = _workload_targets(intent.fields, list(sections))
        return _validate(intent, sections, targets, problems)


def read_for_every_target(sources: Sources) -> IntentFile:
    """Reads an intent as if every target deployed every workload, so that targets can be compared.

    Arguments that it leaves out get the target's example values.
    """
    intent = MergedIntent(_listed(sources), {})
    with intent.layers.locating():
        stated = sections_in(intent.fields)
        sections = {
            target.name: merged(target.example_args, stated.get(target.name, {}), target.args)
            for target in map(registry.target, registry.NAMES)
        }
        return _validate(intent, sections, None, [])


def _listed(sources: Sources) -> list[Any]:
    """`Config.get_object` gives None for a key that the stack does not set, which then adds nothing."""
    listed = sources if isinstance(sources, list | tuple) else [sources]
    return [each for each in listed if each is not None]


def _missing_workloads(fields: Fields) -> list[Problem]:
    """An intent may leave out `workloads` only if its sections state something else to deploy.

    Otherwise a file that was cut short would delete every pool.
    """
    sections = sections_in(fields)
    stands_alone = (
        any(field_in(section, field) for field in registry.target(name).args.without_workloads)
        for name, section in sections.items()
    )
    if "workloads" in fields or (sections and all(stands_alone)):
        return []
    return [Problem(("workloads",), "is required")]


def _workload_targets(fields: Fields, sections: list[str]) -> tuple[dict[str, str], list[Problem]]:
    """The target of each workload, and the problems in finding it.

    The fields are read before validation, so that these problems are reported together with all the others.
    """
    if not sections:
        names = ", ".join(registry.NAMES)
        return {}, [
            Problem((), f"has no target's section, so nothing says where to deploy. Add one of {names}")
        ]
    workloads, default = fields.get("workloads"), field_in(field_in(fields, "defaults"), "target")
    targets, problems = {}, []
    for name, workload in workloads.items() if isinstance(workloads, Mapping) else ():
        own = field_in(workload, "target")
        stated = default if own is None else own
        place = ("defaults", "target") if default and own is None else ("workloads", name, "target")
        if stated is None and len(sections) == 1:
            targets[name] = sections[0]
        elif stated is None:
            message = (
                f"is required in a file with several sections. Write one of {', '.join(sections)}, "
                "here or in defaults"
            )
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
    return targets, list(dict.fromkeys(problems))


def _completed_workloads(intent: MergedIntent, targets: Mapping[str, str]) -> object:
    """The workloads with their defaults, which have been validated."""
    workloads, shared = intent.fields.get("workloads"), as_stated(field_in(intent.fields, "defaults"))
    if not (isinstance(workloads, Mapping) and isinstance(shared, Mapping)):
        return workloads

    def completed(name: str) -> object:
        defaults = {**shared, spelling_in(shared, "team"): intent.default_teams.get(name)}
        used = registry.target(targets[name]).workload_fields if name in targets else None
        return with_defaults(workloads[name], defaults, used)

    return {name: completed(name) for name in workloads}


def _validate(
    intent: MergedIntent, sections: Fields, targets: dict[str, str] | None, problems: list[Problem]
) -> IntentFile:
    """Validates the top level and every section. With no `targets`, each section gets every workload."""
    problems = [*intent.problems, *problems, *_missing_workloads(intent.fields)]

    def try_parse(model: type[M], fields: object, *place: str) -> M | None:
        try:
            return parse(model, fields, place)
        except IntentError as error:
            problems.extend(error.problems)
            return None

    fields = dict(intent.fields)
    # A wrong default is reported once, and not for each workload that it would go into.
    if (defaults := fields.pop(spelling_in(fields, "defaults"), None)) is not None:
        is_valid = try_parse(Defaults, as_stated(defaults), "defaults")
        fields["workloads"] = _completed_workloads(intent, targets or {}) if is_valid else None
    top = try_parse(_File, fields)
    section_args = {
        name: try_parse(registry.target(name).args, stated, name) for name, stated in sections.items()
    }
    if top is None or problems:
        raise IntentError(problems)
    workloads = dict(top.workloads)
    for name, workload in top.workloads.items():
        if workload.model:
            layer, _ = intent.layers.stating(("workloads", name, "model", "name"))[-1]
            workloads[name] = from_working_folder(workload, layer.folder)
    validated = {
        name: _target_section(
            name, args, top, {n: w for n, w in workloads.items() if not targets or targets[n] == name}
        )
        for name, args in section_args.items()
        if args is not None
    }
    return IntentFile(
        layers=intent.layers,
        parts=validated,
        stated_targets=list(sections_in(intent.fields)),
        prices=top.prices,
        catalog=top.catalog,
        max_hourly_cost=top.max_hourly_cost,
        team_budgets=top.team_budgets,
        replan=top.replan,
        warnings=intent.warnings,
    )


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
