"""Turns a group of Pods into a workload's fields. A GPU gets smaller only where metrics show that it can."""

import json
import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.quantities import GIB, MIB, about, format_size
from pulumi_accelerators.intent.workload import MAX_REPLICAS, Isolation, Sharing
from pulumi_accelerators.targets.gke.exports.needs import NEEDS_ANNOTATION, NEEDS_FIELDS
from pulumi_accelerators.targets.gke.importing import labels, vllm
from pulumi_accelerators.targets.gke.importing.inventory import Candidate
from pulumi_accelerators.targets.gke.importing.metrics import Usage
from pulumi_accelerators.targets.gke.importing.nodes import NodeGroup, Nodes
from pulumi_accelerators.targets.gke.importing.present_slot import NotImportableError, PresentSlot, Slots

MARGIN = Fraction(1, 5)
"""What is added to a peak. It is our choice, and no vendor's figure."""

_OTHER_SERVERS = ("sglang", "text-generation-inference", "tensorrt", "trtllm", "/nim/", "huggingfaceserver")
_DAY = 86_400


@dataclass(eq=False)
class Imported:
    candidate: Candidate
    nodes: list[NodeGroup]
    """Where its Pods run. If none is given, where they may land."""
    fields: dict[str, Any] = field(default_factory=dict)
    zones: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    is_unmeasured: bool = False
    """True if it keeps its GPU for want of metrics."""
    has_unknown_gpu: bool = False


class Importer:
    def __init__(self, nodes: Nodes, catalog: Catalog) -> None:
        self._nodes, self._catalog, self._slots = nodes, catalog, Slots(catalog)

    def workload(self, candidate: Candidate, usage: Usage | None) -> Imported:
        """Raises `NotImportableError`."""
        spec, by_name = candidate.spec, self._nodes.by_name
        names = (pod.at("spec", "nodeName") for pod in candidate.pods)
        running = list(
            dict.fromkeys(by_name[name] for name in names if isinstance(name, str) and name in by_name)
        )
        found = Imported(candidate, running or self._nodes.admitting(spec))
        _count(found)
        zones = [
            [each.values for each in term if each.key in labels.ZONE_LABELS and each.operator == "In"]
            for term in spec.terms
        ]
        found.zones = tuple(sorted({zone for each in zones for zone in each[0]})) if all(zones) else ()
        stated = _stated_needs(candidate)
        if stated and stated.get("compute_type") == "cpu":
            found.fields = {**found.fields, **_with_room(stated, found)}
            return found
        hardware = (each.hardware for each in found.nodes)
        slot = self._slots.of(spec, hardware, usage.models if usage else (), runs_there=bool(running))
        if usage and len(usage.partitions) == 1 and not slot.carving.partition and slot.count == 1:
            slot = replace(slot, carving=replace(slot.carving, partition=min(usage.partitions)))
        if stated is not None and (stated.get("gpu_direct") or stated.get("gpus", 1) == slot.count):
            accelerators = {} if found.nodes else self._models(found, slot)
            found.fields |= accelerators | _with_room(stated, found)
            return found
        found.fields |= self._gpu(found, slot, usage) | _host(found) | _purchase(slot)
        return found

    def _gpu(self, found: Imported, slot: PresentSlot, usage: Usage | None) -> dict[str, Any]:
        carving, spec = slot.carving, found.candidate.spec
        fields, pin = self._models(found, slot), {"machine": slot.machine} if slot.machine else {}
        if carving.partition:
            pin["partition"] = carving.partition
        if carving.sharing:
            fields["isolation"] = (
                Isolation.PROCESS if carving.sharing is Sharing.MPS else Isolation.NONE
            ).value
            return fields | {"pin": pin | {"sharing": carving.sharing.value, "clients": carving.clients}}
        if slot.fraction < 1:
            return fields | {
                "gpu_share": str(slot.fraction),
                "isolation": Isolation.PROCESS.value,
                "pin": pin,
            }
        as_it_is = (
            ({} if carving.partition else {"gpus": slot.count}) | fields | ({"pin": pin} if pin else {})
        )
        found.has_unknown_gpu = not (slot.gpus or carving.partition)
        if _uses_gpu_direct(found.candidate):
            return as_it_is | {"gpu_direct": True}
        if (arguments := vllm.server_arguments(spec)) is not None:
            return _model(found, arguments, slot.count) | as_it_is
        if any(name in each.image.lower() for each in spec.containers for name in _OTHER_SERVERS):
            found.notes.append(
                "Its server fills the GPU with cache, so only model or gpu_memory can size it."
            )
        elif not (usage and usage.memory):
            found.is_unmeasured = True
        elif smaller := self._by_peak(found, slot, usage):
            found.has_unknown_gpu = False
            return smaller | fields | ({"pin": {"machine": slot.machine}} if slot.machine else {})
        return as_it_is

    def _models(self, found: Imported, slot: PresentSlot) -> dict[str, Any]:
        if sold := [gpu for gpu in slot.gpus if gpu in self._slots.sold]:
            return {"accelerators": sold}
        if not slot.gpus:
            return {}
        found.notes.append(f"GKE does not sell {', '.join(slot.gpus)}, so it asks for as much GPU memory.")
        capability = min(self._catalog.gpus[gpu].compute_capability or 0 for gpu in slot.gpus)
        memory = {"gpu_memory": format_size(slot.memory(self._catalog) // MIB * MIB)}
        return memory | ({"min_compute_capability": capability} if capability else {})

    def _by_peak(self, found: Imported, slot: PresentSlot, usage: Usage) -> dict[str, Any]:
        """Empty if the Pod needs the slot that it has."""
        span = usage.last - usage.first
        period = f"over {span / _DAY:.0f} days" if span >= 2 * _DAY else f"over only {span / 3600:.1f} hours"
        busy = f" and {usage.compute:.0%} busy" if usage.compute else ", with no figure for compute"
        found.notes.append(
            f"Its peak {period if span > 0 else 'at one moment'} was {about(usage.memory)}{busy}."
        )
        memory = math.ceil(usage.memory * (1 + MARGIN) / (GIB // 4)) * (GIB // 4)
        share = usage.compute * (1 + MARGIN)
        if slot.count > 1 or share >= 1 or memory >= (slot.memory(self._catalog) or math.inf):
            return {}
        profile = slot.carving.partition or ""
        gpus = (self._catalog.gpus[name] for name in slot.gpus)
        share *= max((each.slice_share(profile) for each in gpus if profile in each.mig), default=1)
        return {"gpu_memory": format_size(memory)} | (
            {"gpu_share": f"{math.ceil(share * 100)}%"} if share else {}
        )


def _count(found: Imported) -> None:
    group = found.candidate.group
    least, most = group.replicas if group.least is None else group.least, group.most
    if most and most > MAX_REPLICAS:
        most = group.replicas
        found.notes.append("Its autoscaler has no real ceiling. State max_replicas.")
    found.fields = {"replicas": least} | ({"max_replicas": most} if most and most > least else {})


def _stated_needs(candidate: Candidate) -> dict[str, Any] | None:
    """What one of this package's own manifests says of its workload."""
    if (text := candidate.origin.metadata.annotations.get(NEEDS_ANNOTATION)) is None:
        return None
    try:
        stated = json.loads(text) if len(text) < 10_000 else None
    except (TypeError, ValueError, RecursionError):
        stated = None
    if not (isinstance(stated, dict) and stated.keys() <= NEEDS_FIELDS):
        raise NotImportableError(f"its annotation {NEEDS_ANNOTATION} has been edited. Remove it")
    return stated


def _with_room(stated: dict[str, Any], found: Imported) -> dict[str, Any]:
    """The replicas may have been raised since, and an autoscaler's ceiling is the one that counts."""
    ceiling = stated.get("max_replicas")
    is_due = (
        isinstance(ceiling, int) and ceiling > found.fields["replicas"] and "max_replicas" not in found.fields
    )
    return {key: value for key, value in stated.items() if is_due or key != "max_replicas"}


def _model(found: Imported, arguments: list[str], gpus: int) -> dict[str, Any]:
    try:
        model = vllm.served_model(arguments, gpus)
    except ValueError as error:
        found.notes.append(f"It runs vLLM, and is not sized because {error}. State model and load.")
        return {}
    context = "" if "context" in model else " Its context is not stated, so check the default."
    found.notes.append(
        f"State load in place of replicas, gpus and accelerators to have those chosen.{context}"
    )
    found.has_unknown_gpu = False
    return {"model": model}


def _host(found: Imported) -> dict[str, Any]:
    spec, fields = found.candidate.spec, dict[str, Any]()
    requested = spec.requested
    if cpus := requested.get("cpu"):
        millicpus = math.ceil(cpus * 1000)
        fields["cpus"] = millicpus / 1000 if millicpus % 1000 else millicpus // 1000
    if memory := requested.get("memory"):
        fields["memory"] = format_size(
            math.ceil(memory) if memory % 10**6 == 0 else math.ceil(memory / MIB) * MIB
        )
        limits = (each.resources.limits.get("memory") for each in spec.containers if each.resources)
        if (limit := sum(filter(None, limits))) > memory:
            found.notes.append(f"memory is its request. Its limit is {about(int(limit))}.")
    return fields


def _purchase(slot: PresentSlot) -> dict[str, Any]:
    if slot.carving.capacity:
        return {"capacity": slot.carving.capacity.value}
    return {"reservation": slot.carving.reservation} if slot.carving.reservation else {}


def _uses_gpu_direct(candidate: Candidate) -> bool:
    spec, metadata = candidate.spec, candidate.group.template.metadata
    interfaces = str(metadata.annotations.get("networking.gke.io/interfaces", "")) if metadata else ""
    return (
        interfaces.count("interfaceName") > 4
        or any("rdma" in f"{each.name} {each.resource_claim_template_name}" for each in spec.resource_claims)
        or any("tcpgpudmarxd" in each.image for each in (*spec.containers, *spec.init_containers))
    )
