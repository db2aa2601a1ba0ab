"""Tells from a preview which workloads' Pods must change, and how."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.planner.ratings import with_hardware
from pulumi_accelerators.rollout.change import PodChange
from pulumi_accelerators.targets.gke.args import GkeArgs, NodeOptions
from pulumi_accelerators.targets.gke.exports.gpu_direct import Json
from pulumi_accelerators.targets.gke.exports.resources import GPU, cpu_quantity, memory_quantity
from pulumi_accelerators.targets.gke.exports.scheduling import is_portable, scheduling
from pulumi_accelerators.targets.gke.exports.yaml_text import to_yaml
from pulumi_accelerators.targets.gke.fields import Taint, pool_name
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.target import Planned, StoredComponent

_ADVICE = {
    "edit": "Its Pods must change. Until they do, they may have no node that suits them.",
    "superseded": "Its Pods must change. The old slots stay until keep_superseded is removed.",
    "optional": "Its Pods can take this change at any time, and run as they are until then.",
    "restart": "Its Pods need no edit. Restart them after the update, since their old pool stays.",
}


def pod_changes(before: StoredComponent, after: StoredComponent) -> Sequence[PodChange]:
    """A workload that is new or removed has no change."""
    old, new = _planned(before, after), _planned(after, before)
    names = sorted(old.plan.placements.keys() & new.plan.placements.keys())
    return [change for name in names for change in _change(name, old, new, (before.owner, after.owner))]


def _change(
    name: str, old: Planned[GkeArgs], new: Planned[GkeArgs], owners: tuple[str | None, str | None]
) -> Iterator[PodChange]:
    was, now = _spec(old, name, owners[0]), _spec(new, name, owners[1])
    left = set(old.plan.placements[name].pools) - set(new.plan.placements[name].pools)
    staying = [new.plan.pools[id] for id in left if id in new.plan.pools]
    slots = [each.plan.slot(each.plan.placements[name].preferred) for each in (old, new)]
    follows_slot = (
        not is_portable(old, name) and not {"cpus", "memory"} <= old.workloads[name].model_fields_set
    )
    shrinks = follows_slot and (slots[1].millicpus < slots[0].millicpus or slots[1].memory < slots[0].memory)
    required = shrinks or not _suits(was, now, selector_matches=_selector_matches(name, old, new))
    if was == now and not required:
        if staying and old.plan.placements[name].max_replicas:
            yield PodChange(name, _ADVICE["restart"], required=True)
        return
    lines = list(_diff(was, now))
    if follows_slot and (slots[0].millicpus, slots[0].memory) != (slots[1].millicpus, slots[1].memory):
        sizes = (f"{each.millicpus / 1000:.1f} vCPUs and {each.memory / 1e9:.1f}GB" for each in slots)
        lines.append("  # Unstated cpus and memory follow the slot: {} → {}".format(*sizes))
    is_superseded = any(name in pool.retained for pool in staying)
    kind = "superseded" if is_superseded else "edit" if required else "optional"
    yield PodChange(name, _ADVICE[kind], required or is_superseded, tuple(lines))


def _selector_matches(name: str, old: Planned[GkeArgs], new: Planned[GkeArgs]) -> bool:
    """Whether the old Pods' selector matches the new pools."""
    if old.args.stable_selectors:
        return new.args.stable_selectors
    was, now = (each.plan.placements[name].preferred for each in (old, new))
    if is_portable(old, name):
        return was.pool == now.pool
    # GKE's own labels in the selector name the hardware, which a fallback does not have.
    has_others = new.plan.pools[now.pool].fallbacks or Need.of(new.workloads[name]).has_other_terms
    same_sharing = old.plan.offer(was).shape.shares_gpus_like(new.plan.offer(now).shape)
    return was.pool == now.pool and same_sharing and not has_others


def _suits(was: Json, now: Json, *, selector_matches: bool) -> bool:
    tolerates = all(each in was["tolerations"] for each in now["tolerations"])
    has_ipc = was.get("hostIPC") or not now.get("hostIPC")
    same = all(was.get(key) == now.get(key) for key in ("requests", "resourceClaims", "args", "gpuDirect"))
    return bool(selector_matches and tolerates and has_ipc and same)


def _spec(planned: Planned[GkeArgs], name: str, owner: str | None) -> Json:
    """The parts of a Pod that decide whether it runs. The requests that follow the slot are left out."""
    plan, workload = planned.plan, planned.workloads[name]
    pool = plan.pools[plan.placements[name].preferred.pool]
    spec: Json = dict(scheduling(planned, name, owner, pool.adopted and pool_name(pool.adopted)))
    stated = {
        "cpus": ("cpu", cpu_quantity(workload.millicpus)),
        "memory": ("memory", memory_quantity(workload.memory)),
    }
    requests = dict(pair for field, pair in stated.items() if field in workload.model_fields_set)
    gpus = spec.pop("resources")["requests"].get(GPU)
    spec["requests"] = requests | ({GPU: gpus} if gpus else {})
    avoided = (
        spec.pop("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    )
    if avoided:
        spec["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": avoided}}
    if name in plan.sizings and (arguments := plan.sizings[name].rating.arguments):
        spec["args"] = " ".join(arguments).replace(" --", "\n--").splitlines()
    if kind := GkeDetails.of(pool.offer).gpu_direct:
        spec["gpuDirect"] = kind
    return spec


def _diff(was: Json, now: Json) -> Iterator[str]:
    """Whole fields, where they differ."""
    for key in {**was, **now}:
        if was.get(key) != now.get(key):
            old, new = (
                to_yaml([{key: each[key]}]).splitlines() if key in each else [] for each in (was, now)
            )
            yield from (line for line in difflib.ndiff(old, new) if not line.startswith("?"))


def _planned(own: StoredComponent, other: StoredComponent) -> Planned[GkeArgs]:
    """The arguments that `scheduling` depends on, read back from the supply and from the pools' inputs."""
    plan = own.state.plan
    pools = {name: each.preferred.pool for name, each in plan.placements.items()}
    theirs = {
        name for name, each in other.state.plan.placements.items() if each.preferred.pool in other.children
    }
    # Without the pool on both sides, nothing is known of a change of taints.
    known = {name: own.children[id] for name, id in pools.items() if id in own.children and name in theirs}
    args = _ArgsByWorkload.model_construct(
        stable_selectors=own.supply.workloads_per_pool is not None,
        max_fallbacks=own.supply.max_fallbacks,
        networks=next((each["networks"] for each in known.values() if each.get("networks")), ()),
        per_workload={
            name: NodeOptions.model_construct(taints=_taints(each)) for name, each in known.items()
        },
    )
    return Planned(args, {name: _workload(own.state.workloads[name], plan, name) for name in pools}, plan)


class _ArgsByWorkload(GkeArgs):
    """Every workload has the taints of its own pool, whatever the pool's tenant."""

    def for_pool(self, tenant: str | None, workloads: Iterable[str]) -> Self:
        return self.for_workload(min(workloads))


def _taints(inputs: Mapping[str, Any]) -> tuple[Taint, ...]:
    try:
        return tuple(parse(Taint, each) for each in inputs.get("taints") or ())
    except IntentError:
        # They are secret, or not known yet.
        return ()


def _workload(fields: Mapping[str, object], plan: Plan, name: str) -> Workload:
    workload = parse(Workload, dict(fields))
    if (sizing := plan.sizings.get(name)) is None:
        return workload
    return with_hardware(workload, sizing.rating.gpus, sizing.rating.millicpus, sizing.rating.memory)
