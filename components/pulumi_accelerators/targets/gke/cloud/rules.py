"""Rules that catch inputs which contradict each other or the catalog. They hold for every pool, on every run.

Each finding names the input to change. `request_rules` and `cluster_rules` hold only for what is to be sent.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.workload import Sharing
from pulumi_accelerators.targets.gke.cloud.choices import choices_of, fallback_name, inputs_of
from pulumi_accelerators.targets.gke.cloud.inputs import (
    FALLBACK_INPUTS,
    FALLBACK_LABEL,
    GVISOR_KEY,
    HAS_FALLBACKS_LABEL,
    MARK_LABEL,
    UNFINISHED_LABEL,
    PoolInputs,
    Strategy,
)
from pulumi_accelerators.targets.gke.fields import NAME_LIMIT, location_of, region_of
from pulumi_accelerators.targets.gke.planning import shipped
from pulumi_accelerators.targets.gke.planning.machines import MIN_CLIENTS, max_clients
from pulumi_accelerators.targets.gke.workload_labels import MAX_LABEL_CHARACTERS

Finding = tuple[str, str]
"""An input's Python name, or a dotted path into `overrides`, and what is wrong with it."""

_MAX_LABEL_CHARACTERS = MAX_LABEL_CHARACTERS - len(MARK_LABEL) - 16 - len(UNFINISHED_LABEL) - len("true")
# These inputs often come from other resources' outputs. `omissions` can run while they are unknown.
MAY_BE_UNKNOWN = {
    "cluster",
    "zones",
    "service_account",
    "oauth_scopes",
    "labels",
    "taints",
    "networks",
    "overrides",
    *FALLBACK_INPUTS,
}
# GKE is known to refuse these keys. `request_rules.doubts` warns of the others in its domains.
_REFUSED_LABELS = re.compile(
    rf"(node-role\.)?kubernetes\.io/.*|{re.escape(GVISOR_KEY)}|cloud\.google\.com/gke-"
    r"(nodepool|spot|accelerator|gpu-partition-size|gpu-sharing-strategy|max-shared-clients-per-gpu)"
)


def problems(findings: Iterator[Finding]) -> list[Problem]:
    return [Problem(tuple(field.split(".")), message) for field, message in findings]


def of_every_choice(pool: PoolInputs, rule: Callable[[PoolInputs], Iterator[Finding]]) -> list[Problem]:
    """Applies a rule to a pool and to each of its fallbacks. What they share is reported once."""
    own = list(rule(pool))
    return problems(iter(own)) + [
        Problem(("fallbacks", index, *field.split(".")), message)
        for index, fallback in enumerate(fallbacks_of(pool))
        for field, message in rule(fallback)
        if (field, message) not in own
    ]


def fallbacks_of(pool: PoolInputs) -> list[PoolInputs]:
    """The inputs of each fallback's pool, with labels as long as they can become."""
    if not pool.fallbacks:
        return []
    name, sized = "x" * NAME_LIMIT, pool.model_copy(update={"node_count": pool.node_count or 0})
    return [inputs_of(pool, choice, name) for choice in choices_of(sized, name)[1:]]


def _fallback_inconsistencies(pool: PoolInputs) -> Iterator[Finding]:
    for key in (pool.labels or {}).keys() & {FALLBACK_LABEL, HAS_FALLBACKS_LABEL}:
        yield "labels", f"{key} is set by the resource itself"
    names = [fallback_name("pool", each) for each in pool.fallbacks or ()]
    if len(set(names)) < len(names):
        yield "fallbacks", "two have the same hardware and capacity type. Keep one, with the zones of both"


def inconsistencies(pool: PoolInputs) -> Iterator[Finding]:
    """Applies the rules that need no catalog. In a preview, an input that is not known yet is None."""
    if pool.fallbacks:
        yield from _fallback_inconsistencies(pool)
    if pool.cluster and pool.zones:
        region = region_of(location_of(pool.cluster))
        for zone in (zone for zone in pool.zones if region_of(zone) != region):
            yield "zones", f"{zone} is not in the cluster's region, {region}"
        if pool.accelerator_network_profile and len(pool.zones) > 1:
            yield "zones", "the automatic network profile needs a single zone"
    labels = pool.labels or {}
    if (length := sum(map(len, (*labels, *labels.values())))) > _MAX_LABEL_CHARACTERS:
        yield "labels", f"they have {length} characters, and GKE leaves room for {_MAX_LABEL_CHARACTERS}"
    for key in labels.keys() & {MARK_LABEL, UNFINISHED_LABEL}:
        yield "labels", f"{key} is set by the resource itself"
    for key in filter(_REFUSED_LABELS.fullmatch, labels):
        yield "labels", f"GKE keeps the key {key} to itself. Use a key of your own"
    taints = Counter((taint.key, taint.effect.value) for taint in pool.taints or ())
    for (key, effect), count in taints.items():
        if key == GVISOR_KEY:
            yield "taints", f"GKE sets {key} itself. Remove it"
        elif count > 1:
            yield "taints", f"{count} have the key {key} and the effect {effect}, and GKE takes one"
    strategy, clients = pool.gpu_sharing_strategy, pool.max_shared_clients_per_gpu
    client_limit = max_clients(pool.accelerator_type, Sharing[strategy.name] if strategy else None)
    if clients is not None and not MIN_CLIENTS <= clients <= client_limit:
        yield (
            "max_shared_clients_per_gpu",
            f"{clients} is out of range. GKE takes {MIN_CLIENTS} to {client_limit}",
        )
    if strategy is Strategy.MPS and pool.gpu_partition_size:
        yield "gpu_sharing_strategy", "GKE does not offer MPS on MIG slices. Write TIME_SHARING"
    if uses_gpu_direct(pool) and (strategy or pool.gpu_partition_size):
        field = "gpu_sharing_strategy" if strategy else "gpu_partition_size"
        yield field, "GPUDirect needs whole GPUs, so they cannot be partitioned or shared"
    if pool.accelerator_network_profile and pool.networks:
        yield "networks", "the automatic network profile makes its own. Keep one of the two"
    if sum(map(bool, (pool.spot, pool.flex_start, pool.reservation))) > 1:
        yield "spot" if pool.spot else "flex_start", "keep one of spot, flex_start and reservation"


def omissions(pool: PoolInputs, unknown: frozenset[str] = frozenset()) -> Iterator[Finding]:
    """Applies the rules that could mistake an input that is not known yet for one that was left out.

    All of them are skipped while any input outside `MAY_BE_UNKNOWN` is unknown.
    """
    if unknown - MAY_BE_UNKNOWN:
        return
    if (pool.gpu_sharing_strategy is None) != (pool.max_shared_clients_per_gpu is None):
        yield "gpu_sharing_strategy", "and max_shared_clients_per_gpu go together. Give both or neither"
    if not pool.accelerator_type and (pool.gpu_sharing_strategy or pool.gpu_partition_size):
        yield "accelerator_type", "is required to share or partition GPUs"
    if pool.max_node_count is not None and pool.max_node_count < max(pool.node_count, 1):
        yield "max_node_count", f"{pool.max_node_count} is too few. Write {max(pool.node_count, 1)} or more"
    if pool.zones and pool.max_node_count is None and pool.node_count % len(pool.zones) and not pool.any_zone:
        uneven = f"{pool.node_count} nodes cannot be spread evenly over {len(pool.zones)} zones"
        yield "node_count", f"{uneven}. Change it, or set any_zone"
    if pool.fallbacks and len(pool.zones or ()) > 1 and not pool.any_zone:
        yield "any_zone", "is required for fallbacks in several zones, since a shortfall is not spread evenly"
    if pool.node_count and any(not (each.node_count or each.flex_start) for each in pool.fallbacks or ()):
        yield "fallbacks", "one has no nodes, so it cannot stand in for the pool. Give it a node_count"
    if pool.flex_start and (pool.node_count or not pool.max_node_count):
        yield "flex_start", "flex-start pools only autoscale. Write node_count 0, and a max_node_count"
    # A machine type that the catalog lacks has no rows, and is not checked here.
    if not pool.planned and (entries := shipped.rows_of(pool.machine_type)):
        yield from _against_catalog(pool, entries)


def _against_catalog(pool: PoolInputs, entries: list[GkeMachine]) -> Iterator[Finding]:
    name = pool.machine_type
    asked = (pool.accelerator_type, pool.accelerator_count if pool.accelerator_type else 0)
    machine = next((m for m in entries if (m.accelerator_type, m.gpu_count) == asked), None)
    if machine is None:
        # N1 machines also run without GPUs, and with GPU models that are no longer in the catalog.
        if not name.startswith("n1-") or any(m.accelerator_type == asked[0] for m in entries):
            supported = " or ".join(f"{m.gpu_count} of {m.accelerator_type}" for m in entries if m.gpu)
            yield (
                "accelerator_type",
                f"{name} takes {supported or 'no GPU'}. Match this and accelerator_count to it",
            )
        return
    if (partition_size := pool.gpu_partition_size) and partition_size not in machine.partitions:
        hint = choices(partition_size, machine.partitions) if machine.partitions else "It has no MIG"
        yield "gpu_partition_size", f"GKE has no {partition_size} partition on {name}. {hint}"
    if pool.gpu_sharing_strategy and machine.gpu_fraction < 1:
        yield "gpu_sharing_strategy", f"{name} has a part of a GPU, which cannot be shared"
    if pool.gpu_direct_strategy and (machine.gpu_direct != "RDMA" or machine.arm):
        yield "gpu_direct_strategy", f"GKE installs RDMA on A3 Ultra and A4, and not on {name}"
    if pool.accelerator_network_profile and not machine.gpu_direct:
        yield "accelerator_network_profile", f"there is no GPUDirect on {name}"
    if pool.networks and machine.node_networks not in (None, len(pool.networks)):
        yield (
            "networks",
            f"GPUDirect on {name} needs exactly {machine.node_networks}, not {len(pool.networks)}",
        )
    capacity_types = {"spot": pool.spot, "flex-start": pool.flex_start, "reservation": pool.reservation}
    if (
        capacity_type := next(
            (capacity_type for capacity_type in capacity_types if capacity_types[capacity_type]), "on-demand"
        )
    ) not in machine.capacity:
        yield (
            "machine_type",
            f"{capacity_type} is not a way to get {name}. Allowed: {', '.join(machine.capacity)}",
        )
    nodes = pool.max_node_count or pool.node_count
    if pool.zones and nodes > machine.max_nodes * len(pool.zones):
        yield "node_count", f"{nodes} is too many. A pool of {name} has at most {machine.max_nodes} in a zone"
    if name.startswith("a4x-") and not pool.placement_policy:
        yield "placement_policy", f"is required for {name}"


def uses_gpu_direct(pool: PoolInputs) -> bool:
    own_networks = pool.networks and (pool.machine_type or "").startswith(("a3-", "a4"))
    return bool(pool.gpu_direct_strategy or pool.accelerator_network_profile or own_networks)
