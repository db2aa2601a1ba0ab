"""Reads the files and mappings of an intent, and merges them into the fields of one."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulumi_accelerators.intent.args import Args, PurchaseArgs
from pulumi_accelerators.intent.document import read_document
from pulumi_accelerators.intent.errors import IntentError, Place, Problem, choices, refuse
from pulumi_accelerators.intent.layers import MAX_LAYERS, Layer, Layers
from pulumi_accelerators.intent.merging import Fields, as_stated, field_in, merged, spelling_in
from pulumi_accelerators.intent.model import fold, is_pending, kind_of, repeated_keys
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.targets import registry

Source = str | os.PathLike[str] | Mapping[str, Any]
"""The path of an intent file, or a mapping with the same keys."""

_AMOUNTS = frozenset(map(fold, ("replicas", "max_replicas", "load", "max_load", "capacity")))
"""The fields that a stack's file typically gives to a workload of another file."""
_MAX_HINTS = 20


def sections_in(fields: Mapping[str, object]) -> Fields:
    found = {name: fields[key] for name in registry.NAMES if (key := spelling_in(fields, name)) in fields}
    return {name: {} if section is None else section for name, section in found.items()}


class MergedIntent:
    """`keywords` go on top. Unlike a source, they add a workload only as a `Workload`."""

    def __init__(self, sources: Sequence[Source], keywords: Mapping[str, object]) -> None:
        layers = _read(sources)
        self.fields: Fields = {}
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.default_teams: dict[str, object] = {}
        """By workload: its default team, which unlike other defaults depends on the layer that added it."""
        self._teams_so_far: list[object] = []
        self._common_team: object = None
        self._workloads: object = None
        self._removed: set[str] = set()
        self._layers: list[Layer] = []
        for layer in layers:
            self._add(layer)
        if keywords:
            self.problems += self._unknown_workloads(keywords.get("workloads")) if layers else ()
            self._add(Layer(keywords, layers[0].folder if layers else Path()), resolves_paths=False)
        self.layers = Layers(self._layers)
        if self._workloads is not None:
            self.fields["workloads"] = self._workloads
        if removed := self._removed - self._known.keys():
            for name, section in sections_in(self.fields).items():
                self.fields[spelling_in(self.fields, name)] = _without_workloads(section, removed)

    @property
    def _known(self) -> Fields:
        """The workloads of the layers so far."""
        return self._workloads if isinstance(self._workloads, dict) else {}

    def _add(self, layer: Layer, *, resolves_paths: bool = True) -> None:
        stated: Any = layer.data
        # `$schema` is for editors, and `x-` keys are a place for YAML anchors.
        fields = {
            str(key): value for key, value in stated.items() if not str(key).startswith(("$schema", "x-"))
        }
        blanks = _blank_field_problems(fields) if layer.document else ()
        lifted = _lifted_budget_problems(self.fields, fields) if layer.document else ()
        self.problems += map(layer.locate, (*blanks, *lifted, *_given_twice(fields)))
        self._assign_teams(layer)
        for name, value in (_with_paths(layer.folder, fields) if resolves_paths else fields).items():
            key = spelling_in(self.fields, name)
            if fold(name) == "workloads":
                self._add_workloads(layer, value)
            elif fold(name) in registry.NAMES:
                section = {} if value is None else value
                self.fields[key] = merged(self.fields.get(key), section, registry.target(fold(name)).args)
            elif fold(name) == "defaults":
                self.fields[key] = merged(self.fields.get(key), value, Workload)
            else:
                both: Any = merged({name: self.fields.get(key)}, {name: value}, PurchaseArgs)
                self.fields[key] = both[name]
        self._layers.append(layer)

    def _add_workloads(self, layer: Layer, stated: object) -> None:
        if not isinstance(stated, Mapping) or not isinstance(self._workloads, dict | None):
            # What is not a mapping is kept, so that validation refuses it.
            is_refused = not isinstance(self._workloads, dict | None)
            self._workloads = self._workloads if stated is None or is_refused else stated
            return
        workloads = self._workloads = self._workloads or {}
        earlier, defaults = frozenset(workloads), field_in(layer.data, "defaults")
        is_first = not self._layers
        for name, fields in stated.items():
            if name in workloads and fields is None:
                del workloads[name]
                self._removed.add(name)
            elif name in workloads:
                workloads[name] = merged(workloads[name], fields, Workload)
            elif fields is None and not (is_first and layer.document):
                if not is_first and name not in self._removed:
                    self._warn(layer, name, _removes_nothing(name, earlier))
            else:
                workloads[name] = {} if fields is None else fields
                if earlier and not defaults and len(self.warnings) < _MAX_HINTS:
                    self._warn(layer, name, _may_be_misspelt(name, fields, earlier))

    def _assign_teams(self, layer: Layer) -> None:
        """A layer's default team is for the workloads that it adds. If it adds none, it is for the rest."""
        team, stated = field_in(field_in(layer.data, "defaults"), "team"), field_in(layer.data, "workloads")
        stated = stated if isinstance(stated, Mapping) else {}
        known = self._known
        only = self._teams_so_far[0] if len(self._teams_so_far) == 1 else None
        added = {name: team or self._common_team or only for name in stated if name not in known}
        self.default_teams |= added
        if not team:
            return
        for name, fields in stated.items():
            other = field_in(known.get(name), "team") or self.default_teams[name]
            is_clash = other and fold(str(other)) != fold(str(team))
            if is_clash and fields and not field_in(fields, "team") and len(self.warnings) < _MAX_HINTS:
                source = Layers(self._layers).locate(Problem(("workloads", name), "")).source
                owner = f"{other} ({source})" if source else other
                message = (
                    f"is already a workload of {owner}, and the two are merged. "
                    "Give one another name, or state its team here"
                )
                self._warn(layer, name, message)
        if team not in self._teams_so_far:
            self._teams_so_far.append(team)
        if not added:
            self._common_team = team
            self.default_teams = {name: each or team for name, each in self.default_teams.items()}

    def _warn(self, layer: Layer, name: str, message: str | None) -> None:
        if message:
            self.warnings.append(layer.locate(Problem(("workloads", name), message)))

    def _unknown_workloads(self, stated: object) -> Iterator[Problem]:
        """A misspelt name would otherwise become a new workload, and buy a GPU."""
        known = self._known
        for name, fields in stated.items() if isinstance(stated, Mapping) else ():
            if name not in known and not isinstance(fields, Workload | None):
                message = f"is not in the file. To add it, pass a Workload. {choices(name, known)}"
                yield Problem(("workloads", name), message)


def _read(sources: Sequence[Source]) -> list[Layer]:
    """Raises the problems of all sources at once."""
    if len(sources) > MAX_LAYERS:
        raise IntentError([Problem((), f"there are {len(sources):,} files, and the limit is {MAX_LAYERS:,}")])
    layers, problems = [], list[Problem]()
    for source in sources:
        try:
            layers.append(_layer(source, may_be_empty=len(sources) > 1))
        except IntentError as error:
            problems += error.problems
    refuse(problems)
    return layers


def _layer(source: object, *, may_be_empty: bool) -> Layer:
    if isinstance(source, Mapping):
        return Layer(source, Path())
    if not isinstance(source, str | os.PathLike):
        found = "an Output, and the plan is made during preview" if is_pending(source) else kind_of(source)
        raise IntentError([Problem((), f"an intent is a path or a mapping. This is {found}")])
    document = read_document(Path(source))
    # A file that was cut short would delete its workloads, so even an empty one among several says `{}`.
    if not isinstance(document.data, dict):
        found = "is empty" if document.data is None else "is not a mapping of names to values"
        other = ", or is `{}` if it adds nothing" if may_be_empty else ""
        message = f"{found}. An intent file starts with `workloads:`{other}"
        raise IntentError([Problem((), message, str(document.path))])
    return Layer(document.data, document.path.parent, document)


def _given_twice(fields: Fields) -> Iterator[Problem]:
    return (replace(each, message="is given twice. Keep one") for each in repeated_keys(fields))


def _blank_field_problems(fields: Fields) -> Iterator[Problem]:
    """Refuses a blank `replicas` or `max_hourly_cost`.

    Any other blank field takes its default, but these defaults would scale down or lift the budget.
    """

    def entries(name: str) -> Iterator[tuple[Place, object]]:
        stated = field_in(fields, name)
        return (((name, key), each) for key, each in (stated.items() if isinstance(stated, Mapping) else ()))

    sections = (((name,), section) for name, section in sections_in(fields).items())
    holders: dict[str, list[tuple[Place, object]]] = {
        "max_hourly_cost": [((), fields), *sections, *entries("teams")],
        "replicas": [(("defaults",), field_in(fields, "defaults")), *entries("workloads")],
    }
    for name, places in holders.items():
        for place, holder in places:
            if isinstance(holder, Mapping) and holder.get(spelling_in(holder, name), "") is None:
                yield Problem((*place, name), "has no value. Give it one, or remove it")


def _lifted_budget_problems(earlier: Fields, fields: Fields) -> Iterator[Problem]:
    """Refuses a blank `teams`, or a blank team, over one that an earlier layer has given a budget."""
    sections, before = sections_in(fields), sections_in(earlier)
    holders = [((), earlier, fields), *(((name,), before.get(name), each) for name, each in sections.items())]
    for place, old, new in holders:
        teams = field_in(old, "teams")
        if not (isinstance(teams, Mapping) and isinstance(new, Mapping)):
            continue
        stated = new.get(spelling_in(new, "teams"), {})
        for team, limits in teams.items():
            is_blank = isinstance(stated, Mapping) and stated.get(spelling_in(stated, str(team)), "") is None
            if (stated is None or is_blank) and field_in(limits, "max_hourly_cost") is not None:
                message = f"has no value, which would lift the budget of {team}. Remove it, or state a budget"
                yield Problem((*place, "teams", *([team] if is_blank else [])), message)


def _with_paths(folder: Path, fields: Fields) -> Fields:
    """The fields with relative paths resolved against their file's folder."""

    def resolved(stated: Mapping[str, object], args: type[Args]) -> Fields:
        paths = set(map(fold, args.paths))
        return {
            key: str(folder / value) if fold(str(key)) in paths and isinstance(value, str) else value
            for key, value in stated.items()
        }

    return {
        key: resolved(value, registry.target(fold(key)).args)
        if fold(key) in registry.NAMES and isinstance(value, Mapping)
        else value
        for key, value in resolved(fields, PurchaseArgs).items()
    }


def _nearest_name(name: object, names: frozenset[str]) -> str | None:
    by_lower = {str(each).lower(): each for each in sorted(names, key=str)}
    near = difflib.get_close_matches(str(name).lower()[:100], by_lower, n=1, cutoff=0.75)
    return by_lower[near[0]] if near else None


def _removes_nothing(name: str, earlier: frozenset[str]) -> str:
    hint = f"Did you mean {near!r}? " if (near := _nearest_name(name, earlier)) else ""
    return f"is null, and there is no workload of this name to remove. {hint}To add one, state its needs"


def _may_be_misspelt(name: str, fields: object, earlier: frozenset[str]) -> str | None:
    """A new workload that says only how much of it there is may be meant as an edit of another."""
    fields = as_stated(fields)
    says_only_amounts = isinstance(fields, Mapping) and fields and {fold(str(k)) for k in fields} <= _AMOUNTS
    if says_only_amounts and (near := _nearest_name(name, earlier)):
        return (
            f"is a new workload, since no earlier file has it. Did you mean {near!r}? If not, state its needs"
        )
    return None


def _without_workloads(section: object, removed: set[str]) -> object:
    """A workload that is removed takes its settings along, and leaves the pools that it was to adopt."""
    stated = as_stated(section)
    if not isinstance(stated, Mapping):
        return section
    found = dict(stated)
    if isinstance(own := field_in(found, "per_workload"), Mapping):
        found[spelling_in(found, "per_workload")] = {k: each for k, each in own.items() if k not in removed}
    if isinstance(adopt := field_in(found, "adopt"), Mapping):
        with suppress(TypeError):  # Validation refuses a value that is not a list of names.
            lists = {pool: [names] if isinstance(names, str) else names for pool, names in adopt.items()}
            left = {pool: [name for name in names if name not in removed] for pool, names in lists.items()}
            found[spelling_in(found, "adopt")] = {pool: names for pool, names in left.items() if names}
    return found
