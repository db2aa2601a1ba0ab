"""The GPU nodes of the input: what each is, what it costs, and which Pods may land on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import Field

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.targets.gke.cloud.inputs import GPU_TAINT
from pulumi_accelerators.targets.gke.exports.resources import GPU
from pulumi_accelerators.targets.gke.exports.scheduling import POOL_NAME_LABEL
from pulumi_accelerators.targets.gke.importing import labels as known
from pulumi_accelerators.targets.gke.importing.labels import Carving
from pulumi_accelerators.targets.gke.importing.objects import (
    ACCELERATOR,
    Object,
    Part,
    PodSpec,
    Quantity,
    Taint,
)


class _Spec(Part):
    taints: tuple[Taint, ...] = ()


class _Status(Part):
    capacity: dict[str, Quantity] = Field(default_factory=dict)
    allocatable: dict[str, Quantity] = Field(default_factory=dict)


@dataclass(frozen=True)
class Hardware:
    pool: str | None
    machine_type: str | None
    row: str | None
    """The machine's name in the catalog. None if it is not there."""
    gpus: frozenset[str]
    """The catalog's GPUs that its labels can mean."""
    carving: Carving


@dataclass(eq=False)
class NodeGroup:
    """Nodes of one pool and zone that are alike. The first one's labels and taints stand for all."""

    hardware: Hardware
    zone: str | None
    labels: Mapping[str, str]
    taints: Sequence[Taint]
    names: list[str] = field(default_factory=list)


class Nodes:
    def __init__(self, objects: Iterable[Object], catalog: Catalog) -> None:
        self._catalog, self._matches = catalog, dict[str, list[NodeGroup]]()
        groups: dict[object, NodeGroup] = {}
        self.by_name: dict[str, NodeGroup] = {}
        for node in objects:
            if hardware := self._hardware(node):
                labels, taints = node.metadata.labels, node.read(_Spec, "spec").taints
                zone = known.first_of(labels, *known.ZONE_LABELS)
                group = groups.setdefault((hardware, zone), NodeGroup(hardware, zone, labels, taints))
                group.names.append(node.name)
                self.by_name[node.name] = group
        self.groups = list(groups.values())
        self._with_label: dict[tuple[str, str], list[NodeGroup]] = defaultdict(list)
        for group in self.groups:
            for label in group.labels.items():
                self._with_label[label].append(group)

    def admitting(self, spec: PodSpec) -> list[NodeGroup]:
        """The nodes that a Pod may land on. GKE itself adds the toleration of the GPU taint."""
        if not self.groups:
            return []
        if group := self.by_name.get(spec.node_name or spec.node_selector.get("kubernetes.io/hostname", "")):
            return [group]
        terms = spec.terms
        if (key := repr((terms, spec.tolerations))) not in self._matches:
            selected = (self._with_label.get(label, []) for label in spec.node_selector.items())
            self._matches[key] = [
                group
                for group in min(selected, key=len, default=self.groups)
                if any(all(each.matches(group.labels) for each in term) for term in terms)
                and all(any(own.tolerates(taint) for own in spec.tolerations) for taint in _repelling(group))
            ]
        return self._matches[key]

    @cached_property
    def _rows(self) -> dict[str, list[tuple[str, GkeMachine]]]:
        found: dict[str, list[tuple[str, GkeMachine]]] = defaultdict(list)
        for name, machine in self._catalog.table(GkeMachine).items():
            found[machine.machine_type] += [(name, machine)] if machine.gpu else []
        return found

    def _hardware(self, node: Object) -> Hardware | None:
        """None for a node with no GPU."""
        labels, status = node.metadata.labels, node.read(_Status, "status")
        amounts = status.allocatable | status.capacity
        name = known.first_of(labels, known.ACCELERATOR_LABEL, known.PRODUCT_LABEL)
        if not (name or any(amount and ACCELERATOR.fullmatch(key) for key, amount in amounts.items())):
            return None
        machine_type, carving = known.first_of(labels, *known.MACHINE_LABELS), known.carving_in(labels)
        gpus = known.gpus_named(name, self._catalog) if name else frozenset()
        rows = [each for each in self._rows.get(machine_type or "", ()) if not name or each[1].gpu in gpus]
        if len(rows) > 1:
            # N1 takes several numbers of GPUs. A shared GPU is advertised once for each client.
            stated = known.first_of(labels, "cloud.google.com/gke-accelerator-count", "nvidia.com/gpu.count")
            count = stated or str(int(amounts.get(GPU, 0)) // (carving.clients or 1))
            rows = [each for each in rows if str(each[1].gpu_count) == count]
        if len(rows) != 1:
            return Hardware(labels.get(POOL_NAME_LABEL), machine_type, None, gpus, carving)
        (row, machine), *_ = rows
        return Hardware(
            labels.get(POOL_NAME_LABEL), machine_type, row, frozenset({machine.gpu or ""}), carving
        )


def _repelling(group: NodeGroup) -> Iterable[Taint]:
    """Kubernetes and the autoscaler also taint a node for a while, which says nothing of its pool."""
    passing = (GPU_TAINT.key, "node.", "ToBeDeleted", "DeletionCandidate")
    return (
        each
        for each in group.taints
        if each.effect != "PreferNoSchedule" and not each.key.startswith(passing)
    )
