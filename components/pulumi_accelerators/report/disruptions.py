"""What running work suffers from a preview's steps, and which edit causes it."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_snake

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.describe import describe
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import Properties, fields_of, validate
from pulumi_accelerators.provider.values import UNKNOWN, has_unknown
from pulumi_accelerators.report.preview import PACKAGE, Step
from pulumi_accelerators.report.rollout import PLAN_TYPE, Rollout
from pulumi_accelerators.report.text import counted, some
from pulumi_accelerators.targets import registry

if TYPE_CHECKING:
    from pulumi_accelerators.provider.operations import AnyLifecycle

_MASKED = "[secret]"


@dataclass(frozen=True)
class Disruption:
    what: str
    workloads: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    """Edits of the intent. Where there is none, `what` names the field."""


def disruptions(rollouts: Sequence[Rollout], steps: Iterable[Step]) -> list[Disruption]:
    """Those that read alike are joined, so that a thousand pods make one line."""
    arrivals = {
        name: rollout
        for rollout in rollouts
        for name in rollout.after.plan.placements.keys() - rollout.before.plan.placements.keys()
    }
    by_urn = {rollout.urn: rollout for rollout in rollouts}
    found = [each for rollout in rollouts for each in (*_moves(rollout, arrivals), *_shrinks(rollout))]
    for step in steps:
        if step.type.startswith(PACKAGE) and step.type != PLAN_TYPE and step.state.custom:
            found += _suffered(step, by_urn.get(step.state.parent))
    alike = defaultdict(list)
    for each in found:
        alike[each.what, each.causes].append(each)
    return [
        Disruption(
            what,
            tuple(sorted({name for each in group for name in each.workloads})),
            tuple(sorted({name for each in group for name in each.resources})),
            causes,
        )
        for (what, causes), group in alike.items()
    ]


def _moves(rollout: Rollout, arrivals: Mapping[str, Rollout]) -> Iterator[Disruption]:
    for name, was in rollout.before.plan.placements.items():
        now = rollout.after.plan.placements.get(name)
        if not was.max_replicas or rollout.keeps_running(name):
            continue
        origin = describe(rollout.before.pool_of(name).offer)
        if now is None and (other := arrivals.get(name)):
            destination = describe(other.after.pool_of(name).offer)
            cause = (
                f"target: {rollout.target} → {other.target}"
                if other.target != rollout.target
                else f"component: {rollout.name} → {other.name}"
            )
            yield Disruption(f"Moves from {origin} to {destination}.", (name,), causes=(cause,))
        elif now is None:
            yield Disruption(f"Loses its place on {origin}.", (name,), causes=("removed from workloads",))
        elif (now.pool, now.partition) != (was.pool, was.partition):
            if now.pool == was.pool:
                origin, destination = f"{was.partition} slices", f"{now.partition} slices"
            else:
                destination = describe(rollout.after.pool_of(name).offer)
            causes = rollout.edits(name) or rollout.argument_edits or ["the edits of other workloads"]
            yield Disruption(f"Moves from {origin} to {destination}.", (name,), causes=tuple(causes))


def _shrinks(rollout: Rollout) -> Iterator[Disruption]:
    """The cloud picks the machines that go, so everything that stays in a shared pool may be hit."""
    for id, was in rollout.before.plan.pools.items():
        now = rollout.after.plan.pools.get(id)
        if now is None or now.max_count >= was.max_count or was.offer.exclusive:
            continue
        residents = rollout.before.residents[id]
        causes = [
            f"{name}.{edit}" if name in rollout.after.workloads else f"{name} removed"
            for name in residents
            for edit in rollout.edits(name)[: None if name in rollout.after.workloads else 1]
        ]
        size = "ceiling" if was.max_count > was.count else "size"
        yield Disruption(
            f"The pool's {size} falls from {was.max_count:,} to {counted(now.max_count, 'machine')}, and"
            " replicas on those that go are stopped.",
            tuple(name for name in residents if name in rollout.after.workloads),
            (id,),
            tuple(causes or rollout.argument_edits),
        )


def _workloads_on(step: Step, rollout: Rollout) -> tuple[str, ...]:
    """After its component's name, a child's has its pool, or its workload and then its pool or replica."""
    own, plan = step.name.removeprefix(f"{rollout.name}-"), rollout.before.plan
    if own in plan.pools:
        return (*rollout.before.residents[own], *plan.pools[own].superseded)
    splits = [(own[: hyphen.start()], own[hyphen.end() :]) for hyphen in re.finditer("-", own)]
    return tuple(
        name for name, rest in splits if rest in plan.pools or (rest.isdigit() and name in plan.placements)
    )[-1:]


def _suffered(step: Step, rollout: Rollout | None) -> Iterator[Disruption]:
    for sentence in _sentences(step):
        workloads = _workloads_on(step, rollout) if rollout else ()
        # A child that serves the whole component, as its last step does, names the workload itself.
        if rollout and not workloads and (named := re.match(r"callers of (.+?) must ", sentence)):
            if rollout.keeps_running(named[1]):
                continue
            workloads = (named[1],)
        yield Disruption(sentence, workloads, (step.name,))


def _sentences(step: Step) -> Sequence[str]:
    if step.op not in ("update", "replace", "delete") or step.before is None:
        return ()
    if step.op == "delete" and step.before.retain_on_delete:
        return ()
    changes = _changes(step)
    try:
        kind = _kinds(step.target)[step.type]
        old = _inputs(kind.inputs, step.before.inputs, {})
        new = _inputs(kind.inputs, step.after.inputs, step.before.inputs) if step.after else None
        forcing = {change.path[0] for change in changes if change.replaces}
        if step.op == "replace" and forcing.isdisjoint(fields_of(kind.inputs)):
            # Forced by --replace, replace_on_changes or another provider. The old one goes as in a deletion.
            return [f"Replaced by force. {sentence}" for sentence in kind.disruptions(old, None, ())]
        return [_as_typed(sentence, changes) for sentence in kind.disruptions(old, new, changes)]
    except (IntentError, LookupError, AttributeError, TypeError):
        # A secret hides what the rule needs, or another release made the preview. Doubt counts as harm.
        fields = f" for a change of {some([_as_typed(c.field, [c]) for c in changes])}" if changes else ""
        return [f"Is {step.op}d{fields}. The preview does not show enough to say that this is harmless."]


@functools.cache
def _kinds(target: str) -> dict[str, "AnyLifecycle"]:
    """They bring Pulumi's SDK with them, which a preview of creates has no need to wait for."""
    known = registry.module(target, "resources").LIFECYCLES if target in registry.NAMES else ()
    return {kind.token: kind for kind in known}


def _as_typed(sentence: str, changes: Sequence[PropertyChange]) -> str:
    """Pulumi says `diskSizeGb` where the user wrote `disk_size_gb`."""
    keys = {change.path[0] for change in changes}
    return re.sub(r"\w+", lambda word: to_snake(word[0]) if word[0] in keys else word[0], sentence)


def _changes(step: Step) -> list[PropertyChange]:
    """From the engine's diff. The inputs would not do, since a masked secret looks unchanged."""
    if not step.detailed_diff:
        forcing = step.replace_reasons or []
        return [
            PropertyChange((key,), replaces=key in forcing) for key in {*forcing, *(step.diff_reasons or ())}
        ]
    found = []
    for field, diff in step.detailed_diff.items():
        parts = re.findall(r'\[("(?:[^"\\]|\\.)*")\]|([^.\[\]]+)', field)
        path = tuple(json.loads(quoted) if quoted else bare for quoted, bare in parts)
        kind, _, replace = str(diff.get("kind")).partition("-")
        how = "add" if kind == "add" else "delete" if kind == "delete" else "update"
        found.append(PropertyChange(path, how, bool(replace)))  # type: ignore[arg-type]
    return found


def _inputs(model: type[Properties], bag: Mapping[str, Any], earlier: Mapping[str, Any]) -> Properties:
    """A field that is unknown has its earlier value."""
    if UNKNOWN in (text := json.dumps(bag)):
        text = json.dumps({k: earlier.get(k, UNKNOWN) if has_unknown(v) else v for k, v in bag.items()})
    return _validated(model, text)


@functools.lru_cache(maxsize=64)
def _validated(model: type[Properties], text: str) -> Properties:
    """Once for all of a workload's pods. A field that is masked past reading has its default."""
    fields = fields_of(model)
    known = {key: value for key, value in json.loads(text).items() if key in fields}
    try:
        return validate(model, known).inputs
    except IntentError:
        masked = {key for key, value in known.items() if _MASKED in json.dumps(value)}
        required = {key: UNKNOWN for key in masked if fields[key][1].is_required()}
        return validate(model, {key: known[key] for key in known.keys() - masked} | required).inputs
