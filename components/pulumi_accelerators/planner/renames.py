"""Follows `renamed_from`, and notices a rename that lacks it.

The deployed plan is given the new names before anything is planned, so to the planner nothing has changed.
"""

import difflib
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from itertools import count, product

from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.renaming import renamed
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.rollout.running import possible_allocations

_MAX_COMPARED = 50
"""Of the names on each side whose needs are alike. Every pair of them is compared."""
_SIMILAR = 0.7


def follow_renames(request: Request, previous: Plan | None) -> tuple[Request, Plan | None]:
    """The request with its workloads' former names, and the previous plan with the new names."""
    deployed = previous or Plan()
    if not _has_renames(request, deployed):
        return request, previous
    deployed = renamed(deployed, new_names(request, deployed))
    known, former = _known_names(deployed), dict(deployed.former_names)
    taken = set(map(deployed.first_name, known))
    # A new stack starts from `renamed_from` too, so that `render` agrees with the stacks that were renamed.
    new = [name for name in request.workloads if name not in known]
    for name in sorted(new, key=lambda name: not request.workloads[name].renamed_from):
        taken.add(first := _free(request.workloads[name].renamed_from or name, taken))
        former |= {name: (first,)} if first != name else {}
    tenants = {
        name: each.owned_by(former.get(name, (name,))[0]) for name, each in request.supply.tenants.items()
    }
    supply = request.supply.model_copy(update={"tenants": tenants})
    return replace(request, former_names=former, supply=supply), previous and deployed


def new_names(request: Request, deployed: Plan) -> dict[str, str]:
    """By a workload's name in the deployed plan. Going back to a former name needs no `renamed_from`."""
    if not _has_renames(request, deployed):
        return {}
    known, parts = _known_names(deployed), {**deployed.history.parts, **deployed.parts}
    gone = sorted(
        name for name in known - request.workloads.keys() if name not in parts or parts[name].workload == name
    )
    called = {former: name for name in gone for former in deployed.former_names.get(name, ())}
    called |= {name: name for name in gone}
    found: dict[str, str] = {}
    for name, workload in request.workloads.items():
        source = called.get(workload.renamed_from or "") or called.get(name)
        if source and source not in found and not (name in deployed.placements or name in deployed.sizings):
            found[source] = name
            if name in known:
                # A workload that had this name has been removed, and the plan still remembers it.
                found[name] = _free(name, known | request.workloads.keys())
    return found


def with_former_names(request: Request, plan: Plan) -> Plan:
    """The plan keeps them for as long as it knows of their workloads."""
    if not request.former_names:
        return plan
    known = _known_names(plan) | request.workloads.keys()
    of_parts = {
        name: (request.former_names[part.workload][0] + name.removeprefix(part.workload),)
        for name, part in plan.parts.items()
        if part.workload in request.former_names
    }
    kept = {name: each for name, each in request.former_names.items() if name in known}
    return replace(plan, former_names=dict(sorted((of_parts | kept).items())))


def _has_renames(request: Request, deployed: Plan) -> bool:
    return bool(deployed.former_names) or any(each.renamed_from for each in request.workloads.values())


def _known_names(plan: Plan) -> set[str]:
    running = (name for name, _ in possible_allocations(plan))
    return {*running, *plan.sizings, *plan.history.earlier, *plan.former_names}


def _free(name: str, taken: Container[str]) -> str:
    return next(each for n in count(1) if (each := f"{name}-{n}" if n > 1 else name) not in taken)


def likely_renames(removed: Mapping[str, str], added: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Pairs of an old and a new name. The values say what each needs. Those or the names must be alike."""
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((removed, added)):
        for name, needs in sorted(names.items()):
            groups[needs][side].append(name)
    paired: set[str] = set()
    for (old_names, added_names), least in (
        *((group, 0.0) for group in groups.values()),
        ((sorted(removed), sorted(added)), _SIMILAR),
    ):
        pairs = product(old_names[:_MAX_COMPARED], added_names[:_MAX_COMPARED])
        for unlike, old, new in sorted(
            (-difflib.SequenceMatcher(None, *pair).ratio(), *pair) for pair in pairs
        ):
            if -unlike >= least and paired.isdisjoint((old, new)):
                paired |= {old, new}
                yield old, new
