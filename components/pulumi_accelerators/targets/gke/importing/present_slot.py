"""The slot that a Pod has today, from its resources, its selectors and the nodes that it runs on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.workload import Sharing
from pulumi_accelerators.targets.gke.exports.resources import GPU
from pulumi_accelerators.targets.gke.importing import labels as known
from pulumi_accelerators.targets.gke.importing.labels import Carving
from pulumi_accelerators.targets.gke.importing.nodes import Hardware
from pulumi_accelerators.targets.gke.importing.objects import ACCELERATOR, Expression, PodSpec
from pulumi_accelerators.targets.gke.planning.machines import MIN_CLIENTS


class NotImportableError(ValueError):
    """No workload can state what the Pod asks for. The message says why."""


@dataclass(frozen=True)
class PresentSlot:
    count: int
    gpus: tuple[str, ...]
    """The catalog's GPUs that it may be. Empty if nothing says."""
    carving: Carving
    machine: str | None = None
    """The machine that its selector names, or the one whose part of a GPU it has."""
    fraction: Fraction = Fraction(1)
    """Below 1 on a machine with a part of a GPU."""

    def memory(self, catalog: Catalog) -> int:
        """The usable bytes of the largest GPU that it may be, or of its part of that. 0 if not known."""
        profile, gpus = self.carving.partition, [catalog.gpus[name] for name in self.gpus]
        sizes = (each.slice_memory(profile) if profile in each.mig else each.usable for each in gpus)
        return int(max(sizes, default=0) * self.fraction) // (self.carving.clients or 1)


class Slots:
    """Works out slots, each kind once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._machines = {name: row for name, row in catalog.table(GkeMachine).items() if row.gpu}
        self.sold = frozenset(row.gpu or "" for row in self._machines.values() if not row.unsupported)
        self._known: dict[object, PresentSlot] = {}

    def of(
        self, spec: PodSpec, nodes: Iterable[Hardware], models: Iterable[str], *, runs_there: bool
    ) -> PresentSlot:
        """`nodes` are those that its Pods run on, or else may land on. `models` are from its metrics."""
        devices = {name: amount for name, amount in spec.requested.items() if ACCELERATOR.fullmatch(name)}
        if not devices:
            raise NotImportableError("it claims devices through DRA, which does not say what they are")
        (resource, amount), *others = devices.items()
        if others or not resource.startswith((GPU, "nvidia.com/mig-")) or amount % 1:
            asked = " and ".join(f"{amount:f} of {name}" for name, amount in devices.items())
            raise NotImportableError(f"it asks for {asked}, and a replica has whole NVIDIA GPUs or one part")
        terms, seen, named = spec.terms, frozenset(nodes), frozenset(models)
        if (key := (resource, amount, repr(terms), seen, named, runs_there)) not in self._known:
            slot = self._selected(resource, int(amount), terms)
            self._known[key] = self._narrowed(slot, seen, named, runs_there)
        slot = self._known[key]
        if slot.count > 1 and (slot.carving.partition or slot.carving.sharing):
            raise NotImportableError(f"it asks for {slot.count} parts of a GPU, and GKE gives a Pod one")
        return slot

    def _selected(self, resource: str, count: int, terms: Sequence[Sequence[Expression]]) -> PresentSlot:
        allowed = [self._gpus_allowed(term) for term in terms]
        gpus = () if None in allowed else tuple(sorted({gpu for each in allowed for gpu in each or ()}))
        ways = [labels for term in terms for labels in _choices(term)]
        carvings = {known.carving_in(labels) for labels in ways}
        carving = max(carvings, key=lambda each: (_size(each), each.capacity is None, repr(each)))
        if "/mig-" in resource:
            carving = replace(carving, partition=resource.partition("/mig-")[2].removesuffix(".shared"))
        if resource.endswith(".shared") and not carving.sharing:
            carving = replace(carving, sharing=Sharing.TIME_SHARING)
        types = {known.first_of(labels, *known.MACHINE_LABELS) for labels in ways}
        rows = [row for row in self._machines.values() if {row.machine_type} == types]
        return PresentSlot(
            count, gpus, carving, *((rows[0].machine_type, rows[0].gpu_fraction) if rows else ())
        )

    def _gpus_allowed(self, term: Sequence[Expression]) -> frozenset[str] | None:
        """None if the term says nothing of GPUs."""
        found: frozenset[str] | None = None
        for each in term:
            if (operator := each.operator.lower()) not in ("in", "notin"):
                continue
            if each.key in (known.ACCELERATOR_LABEL, known.PRODUCT_LABEL):
                named = frozenset().union(*(known.gpus_named(value, self._catalog) for value in each.values))
                if operator == "in" and not named:
                    raise NotImportableError(
                        f"it selects the GPU {', '.join(each.values)}, which is not known"
                    )
                named = named if operator == "in" else self.sold - named
            elif each.key in (*known.MACHINE_LABELS, known.FAMILY_LABEL) and operator == "in":
                rows = self._machines.values()
                matching = (
                    r for r in rows if {r.machine_type, r.machine_type.partition("-")[0]} & {*each.values}
                )
                if not (named := frozenset(row.gpu or "" for row in matching)):
                    continue
            else:
                continue
            found = named if found is None else found & named
        return found

    def _narrowed(
        self, slot: PresentSlot, nodes: frozenset[Hardware], models: frozenset[str], runs_there: bool
    ) -> PresentSlot:
        """Of several kinds of node, the one with the largest slot counts, so that nothing gets smaller."""
        if nodes and (runs_there or not slot.gpus or len(nodes) == 1):
            options = [self._on(slot, node) for node in nodes]
            largest = max(options, key=lambda each: (each.memory(self._catalog), repr(each)))
            if len({(each.carving.capacity, each.carving.reservation) for each in options}) > 1:
                stated = {"capacity": slot.carving.capacity, "reservation": slot.carving.reservation}
                largest = replace(largest, carving=replace(largest.carving, **stated))  # type: ignore[arg-type]
            slot = largest
        elif seen := frozenset().union(*(known.gpus_named(name, self._catalog) for name in models)):
            slot = replace(
                slot,
                gpus=(max(seen, key=lambda gpu: (gpu in self.sold, self._catalog.gpus[gpu].usable, gpu)),),
            )
        if slot.carving.sharing and not slot.carving.clients:
            slot = replace(slot, carving=replace(slot.carving, clients=MIN_CLIENTS))
        return slot

    def _on(self, slot: PresentSlot, node: Hardware) -> PresentSlot:
        machine = self._machines.get(node.row or "")
        fraction = machine.gpu_fraction if machine else slot.fraction
        # A reservation holds one machine type, and so does a part of a GPU.
        is_bound = machine and (fraction < 1 or node.carving.reservation)
        own = slot.carving
        carving = replace(
            node.carving,
            partition=node.carving.partition or own.partition,
            sharing=node.carving.sharing or own.sharing,
        )
        gpus = tuple(sorted(node.gpus)) or slot.gpus
        return PresentSlot(
            slot.count, gpus, carving, node.machine_type if is_bound else slot.machine, fraction
        )


def _choices(term: Sequence[Expression]) -> list[Mapping[str, str]]:
    """Labels that a matching node may have. Each value that the term allows is in one of them."""
    allowed = [each for each in term if each.operator.lower() == "in" and each.values]
    first = {each.key: each.values[0] for each in allowed}
    return [first, *(first | {each.key: value} for each in allowed for value in each.values[1:20])]


def _size(carving: Carving) -> float:
    """For ordering only: a profile's name ends in its memory."""
    digits = "".join(filter(str.isdecimal, (carving.partition or "").partition(".")[2]))[:6]
    return (int(digits or 0) if carving.partition else 1e9) / (
        carving.clients or (MIN_CLIENTS if carving.sharing else 1)
    )
