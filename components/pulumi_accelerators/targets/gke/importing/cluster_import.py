"""A whole import: the workloads, the `gke` section, and what the plan costs beside today's nodes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.catalog.regions import Region
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import MAX_WORKLOADS, Capacity, Workload
from pulumi_accelerators.plan.describe import counted, some
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.fields import is_zone, location_of, region_of
from pulumi_accelerators.targets.gke.importing.adoptions import Suggestion, suggestions
from pulumi_accelerators.targets.gke.importing.documents import Stream
from pulumi_accelerators.targets.gke.importing.inventory import Candidate, Inventory, left_out
from pulumi_accelerators.targets.gke.importing.metrics import Usage, read_usage
from pulumi_accelerators.targets.gke.importing.nodes import Nodes
from pulumi_accelerators.targets.gke.importing.objects import Object, objects_in
from pulumi_accelerators.targets.gke.importing.present_slot import NotImportableError
from pulumi_accelerators.targets.gke.importing.workloads import Imported, Importer
from pulumi_accelerators.targets.gke.target import PURCHASING
from pulumi_accelerators.targets.requests import build_request


@dataclass(frozen=True)
class Costs:
    """USD an hour. None is unknown."""

    today: float | None
    planned: float | None
    """With as many replicas as run today, so that the two can be compared."""
    nodes: int


class ClusterImport:
    def __init__(self, streams: Sequence[Stream], metrics: Sequence[Stream], cluster: str | None) -> None:
        self._catalog, self._cluster = Catalog(), cluster
        self.warnings: list[Problem] = []
        inventory = Inventory(each for stream in streams for each in self._objects(stream))
        if (count := len(inventory.candidates)) > MAX_WORKLOADS:
            message = (
                f"there are {count:,} workloads, and the limit is {MAX_WORKLOADS:,}. Give fewer namespaces"
            )
            raise streams[0].refusal(message)
        self.omissions = list(inventory.omissions)
        """What asks for a GPU, and is not in the intent."""
        self._nodes = Nodes(inventory.nodes, self._catalog)
        usage = read_usage(metrics, inventory.candidates)
        if metrics and not usage:
            self.warnings.append(
                Problem((), "names no Pod of these workloads, so it sizes none", metrics[0].name)
            )
        self.workloads = dict(self._imported(inventory.candidates, usage))
        self._parsed: dict[str, Workload] = {}
        self.section: dict[str, Any] = self._section()
        self.costs = Costs(self._cost_today(), self._planned_cost(), len(self._nodes.by_name))
        homes = {name: each.nodes for name, each in self.workloads.items()}
        self.adoptions: list[Suggestion] = list(
            suggestions(self._nodes.groups, homes, self._parsed, self._catalog)
        )

    def _objects(self, stream: Stream) -> Iterator[Object]:
        objects = list(objects_in(stream))
        others = [each for each in objects if each.kind == "document"]
        if not stream.documents or (others and len(others) == len(objects)):
            raise stream.refusal(
                "holds no Kubernetes object. Give what `kubectl get -o yaml`, Helm or Kustomize prints"
            )
        self.warnings += [Problem((), "has no kind, so it is not read", each.source) for each in others[:5]]
        yield from objects

    def _imported(
        self, candidates: Sequence[Candidate], usage: Mapping[Candidate, Usage]
    ) -> Iterator[tuple[str, Imported]]:
        importer = Importer(self._nodes, self._catalog)
        for name, candidate in sorted(
            zip(_names(candidates), candidates, strict=True), key=lambda pair: pair[0]
        ):
            try:
                yield name, importer.workload(candidate, usage.get(candidate))
            except NotImportableError as error:
                self.omissions.append(left_out(candidate.origin, str(error)))

    def _section(self) -> dict[str, Any]:
        of_nodes = {each.zone for each in self._nodes.groups if each.zone and is_zone(each.zone)}
        zones = sorted(
            of_nodes or {zone for each in self.workloads.values() for zone in each.zones if is_zone(zone)}
        )
        location = location_of(self._cluster) if self._cluster else None
        regions = sorted({region_of(each) for each in (*zones, *filter(None, [location]))})
        if len(regions) > 1:
            message = f"the input is in {' and '.join(regions)}, and a cluster is in one region"
            raise IntentError([Problem(("--cluster",) if location else (), message)])
        if location and not zones and not is_zone(location):
            zones = [f"{location}-b"]
            self.warnings.append(
                Problem(("gke", "zone"), f"{zones[0]} is a guess, since no GPU node is given")
            )
        where = {"zones": zones} if zones[1:] else {"zone": zones[0]} if zones else {}
        section = ({"cluster": self._cluster} if self._cluster else {}) | where | {"stable_selectors": True}
        if any("gb200" in each.fields.get("accelerators", ()) for each in self.workloads.values()):
            self.warnings.append(Problem(("gke", "placement_policy"), "is a placeholder. A4X needs your own"))
            return section | {"placement_policy": "WORKLOAD_POLICY"}
        return section

    @property
    def per_workload(self) -> dict[str, dict[str, list[str]]]:
        """A workload that selects zones may have a volume there."""
        everywhere = set(self.section.get("zones", ()))
        own = {name: sorted(everywhere.intersection(each.zones)) for name, each in self.workloads.items()}
        return {name: {"zones": zones} for name, zones in own.items() if 0 < len(zones) < len(everywhere)}

    def _cost_today(self) -> float | None:
        costs, unpriced, overstated = [], Counter[str](), set[str]()
        for group in self._nodes.groups:
            hardware, zone = group.hardware, group.zone
            region = Region(self._catalog, GkeMachine, region_of(zone) if zone else None)
            price = hardware.row and region.price(
                hardware.row, hardware.carving.capacity or Capacity.ON_DEMAND
            )
            if price:
                costs.append(price.usd * len(group.names))
                if hardware.carving.capacity and price.capacity != hardware.carving.capacity:
                    overstated.add(f"{hardware.carving.capacity} {hardware.machine_type}")
            else:
                unpriced[hardware.machine_type or "an unnamed machine"] += len(group.names)
        if overstated:
            message = f"no price is known for {some(sorted(overstated))}, so today's cost has that on demand"
            self.warnings.append(Problem((), message))
        if unpriced:
            listed = some([f"{counted(count, 'node')} of {name}" for name, count in unpriced.items()])
            self.warnings.append(
                Problem((), f"today's cost is unknown, since there is no price for {listed}")
            )
        return None if unpriced or not costs else sum(costs)

    def _planned_cost(self) -> float | None:
        """Leaves out each workload that cannot be planned, so that the file plans as it is."""
        while True:
            try:
                return self._plan()
            except IntentError as error:
                refused = {
                    p.place[1]: p
                    for p in reversed(error.problems)
                    if p.place[:1] == ("workloads",) and p.place[1:]
                }
                if not refused:
                    raise
                for name, problem in refused.items():
                    why = str(Problem(problem.place[2:], problem.message))
                    self.omissions.append(left_out(self.workloads.pop(str(name)).candidate.origin, why))

    def _plan(self) -> float | None:
        """A model is on the network, so its workload is priced by the GPUs that it has."""
        problems, self._parsed = list[Problem](), {}
        for name, each in self.workloads.items():
            try:
                parsed = parse(Workload, each.fields, ("workloads", name))
                self._parsed[name] = parsed.model_copy(update={"model": None})
            except IntentError as error:
                problems += error.problems
        refuse(problems)
        args = parse(GkeArgs, self.section | {"per_workload": self.per_workload}, ("gke",))
        as_today = {
            name: each.model_copy(
                update={"replicas": min(self.workloads[name].candidate.running, each.ceiling)}
            )
            for name, each in self._parsed.items()
        }
        return make_plan(build_request(PURCHASING, args, as_today)).plan.hourly_cost


def _names(candidates: Sequence[Candidate]) -> list[str]:
    """Each object's own name. Where several have one, the namespace and then the kind tell them apart."""
    names = [each.name for each in candidates]
    for prefixes in (
        [each.origin.namespace for each in candidates],
        [each.origin.kind.lower() for each in candidates],
    ):
        spread = Counter(name for name, _ in set(zip(names, prefixes, strict=True)))
        names = [
            f"{prefix}-{name}" if prefix and spread[name] > 1 else name
            for name, prefix in zip(names, prefixes, strict=True)
        ]
    found, taken = [], Counter[str]()
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9.]+", "-", name)[:90].strip("-") or "workload"
        taken[stem] += 1
        # No Kubernetes name has an underscore, so a numbered name is free.
        found.append(f"{stem}_{taken[stem]}" if taken[stem] > 1 else stem)
    return found
