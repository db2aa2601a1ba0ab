"""How much of what an autoscaler has added to one pool must follow the workloads that move to another."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pulumi_accelerators.plan.model import Plan


@dataclass(frozen=True)
class Handover:
    """Autoscaled workloads that have moved from one pool to another."""

    source: str
    destination: str
    since: int
    until: int
    """The revisions after `since`, up to and including `until`, had the workloads in the source."""
    source_slots: int
    """The slots on each machine of the source."""
    staying: int
    """The replicas that the source guaranteed to other workloads."""
    replicas: int
    """The replicas that the destination guarantees to the workloads that move."""
    max_replicas: int
    destination_slots: int
    """The slots on each machine of the destination."""
    destination_replicas: int
    """The replicas that the destination guarantees to all its workloads."""

    def is_due(self, rolled_out: int) -> bool:
        """Whether the workloads are in the source, given the last revision that was rolled out to its end."""
        return self.since < rolled_out <= self.until

    def extra_replicas(self, source_machines: int) -> int:
        """How many replicas beyond their guarantee the workloads may be running on so many machines.

        A cloud does not say whose replicas fill a shared pool, so this is the most that they can be.
        """
        possible = min(source_machines * self.source_slots - self.staying, self.max_replicas)
        return max(possible - self.replicas, 0)


def handovers(plan: Plan) -> Iterator[Handover]:
    residents = plan.residents() if plan.rollout.departures else {}
    guaranteed = {id: sum(each.replicas for each in held.values()) for id, held in residents.items()}
    last_left: dict[str, int] = {}
    for departure in plan.rollout.departures:
        arrivals: dict[tuple[str, int], list[str]] = defaultdict(list)
        for name in departure.allocations:
            placement = plan.placements.get(name)
            if (
                placement
                and placement.max_replicas > placement.replicas
                and not placement.in_pool(departure.pool)
            ):
                arrivals[placement.preferred.pool, last_left.get(name, 0)].append(name)
            last_left[name] = departure.until
        for (id, since), names in sorted(arrivals.items()):
            yield Handover(
                source=departure.pool,
                destination=id,
                since=since,
                until=departure.until,
                source_slots=departure.slots_per_machine,
                staying=departure.pool_replicas - sum(departure.allocations[name].replicas for name in names),
                replicas=sum(residents[id][name].replicas for name in names),
                max_replicas=sum(residents[id][name].max_replicas for name in names),
                destination_slots=sum(slot.count for slot in plan.pools[id].offer.shape.slots),
                destination_replicas=guaranteed[id],
            )
