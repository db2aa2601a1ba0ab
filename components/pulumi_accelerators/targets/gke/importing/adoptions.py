"""Which of the cluster's pools can be adopted without losing a node."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.workload import Capacity, Workload
from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.planner.fit import gives, unmet
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.inputs import PoolInputs, Strategy
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS
from pulumi_accelerators.targets.gke.importing.nodes import NodeGroup
from pulumi_accelerators.targets.gke.planning.adoption import adoption
from pulumi_accelerators.targets.gke.planning.machines import partition_size_of


@dataclass(frozen=True)
class Suggestion:
    pool: str
    workloads: Sequence[str]
    is_safe: bool
    """False if adopting the pool would shrink it, or be refused."""
    remark: str


def suggestions(
    groups: Sequence[NodeGroup],
    homes: Mapping[str, Sequence[NodeGroup]],
    workloads: Mapping[str, Workload],
    catalog: Catalog,
) -> Iterator[Suggestion]:
    """One for each pool. `homes` has the nodes of each workload."""
    pools: dict[str, list[NodeGroup]] = defaultdict(list)
    for group in groups:
        if group.hardware.pool and group.zone:
            pools[group.hardware.pool].append(group)
    residents: dict[str | None, list[str]] = defaultdict(list)
    for name, nodes in homes.items():
        pool, *others = {each.hardware.pool for each in nodes} or {None}
        residents[None if others else pool].append(name)
    for pool, own in sorted(pools.items()):
        names = sorted(residents[pool])
        yield Suggestion(pool, names, *_verdict(own, {name: workloads[name] for name in names}, catalog))


def _verdict(
    groups: Sequence[NodeGroup], workloads: Mapping[str, Workload], catalog: Catalog
) -> tuple[bool, str]:
    hardware, nodes = groups[0].hardware, sum(len(each.names) for each in groups)
    if not workloads:
        return False, "no imported workload is known to run on it alone"
    if hardware.row is None or any(each.hardware != hardware for each in groups):
        return False, "its nodes are not all of one machine that the catalog has"
    machine, carving = catalog.table(GkeMachine)[hardware.row], hardware.carving
    pool = PoolInputs.model_construct(
        zones=tuple(sorted(each.zone or "" for each in groups)),
        machine_type=machine.machine_type,
        accelerator_type=machine.accelerator_type,
        accelerator_count=machine.gpu_count,
        gpu_partition_size=carving.partition and partition_size_of(carving.partition),
        gpu_sharing_strategy=Strategy[carving.sharing.name] if carving.sharing else None,
        max_shared_clients_per_gpu=carving.clients,
        # A node does not show its networks. The Pods that run there do.
        accelerator_network_profile="auto" if any(each.gpu_direct for each in workloads.values()) else None,
        spot=carving.capacity is Capacity.SPOT,
        flex_start=carving.capacity is Capacity.FLEX_START,
        reservation=carving.reservation,
        max_pods_per_node=USUAL_MAX_PODS,
    )  # type: ignore[call-arg]
    try:
        offer = adoption(pool, nodes, list(workloads), workloads, GkeArgs.model_construct(), catalog).offer
    except IntentError as error:
        return False, error.problems[0].message
    slot = offer.shape.slots[0]
    for name, workload in workloads.items():
        if lacks := unmet(Need.of(workload), offer, slot, catalog):
            return False, f"it does not meet {name}, since it gives {gives(lacks, offer, slot, catalog)}"
    counts = (sum(w.replicas for w in workloads.values()), sum(w.ceiling for w in workloads.values()))
    least, most = offer.terms.pool_size(*(-(-count // slot.count) for count in counts))
    has, size = f"has {counted(nodes, 'node')}", f"{least:,} to {most:,}" if most > least else f"{most:,}"
    if most < nodes:
        return False, f"it {has}, and would shrink to {size}"
    return True, f"it {has}" + (f", and gets {size}" if (least, most) != (nodes, nodes) else "")
