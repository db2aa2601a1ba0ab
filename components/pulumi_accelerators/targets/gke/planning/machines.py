"""What GKE can do with each machine, and what it can never do for a workload."""

from collections.abc import Callable, Iterator

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Sharing, Workload

MIN_CLIENTS = 2
_BEFORE_VOLTA = ("nvidia-tesla-p4", "nvidia-tesla-p100")

Machines = dict[str, GkeMachine]


def max_clients(accelerator_type: str | None, sharing: Sharing | None) -> int:
    return 16 if sharing is Sharing.MPS and accelerator_type in _BEFORE_VOLTA else 48


def profile_of(partition_size: str) -> str:
    """NVIDIA's name for a partition size: GKE writes `1g.24gb.gfx` for `1g.24gb+gfx`."""
    return partition_size.replace("gb.", "gb+", 1)


def partition_size_of(profile: str) -> str:
    return profile.replace("+", ".")


def profiles(machine: GkeMachine, catalog: Catalog) -> list[str]:
    known = catalog.gpus[machine.gpu].mig if machine.gpu else {}
    return [profile for profile in map(profile_of, machine.partitions) if profile in known]


def sold_as(workload: Workload) -> str:
    return "reservation" if workload.reservation else workload.capacity.value


def refusals(workload: Workload, catalog: Catalog) -> list[Problem]:
    """Narrows the machines by each demand in turn, and names the first that leaves none."""
    pin, table = workload.pin, catalog.table(GkeMachine)
    if problems := list(_never(workload)):
        return problems
    left = table
    if pin.machine:
        left = {n: m for n, m in table.items() if pin.machine.lower() in (n.lower(), m.machine_type)}
        if not left:
            names = dict.fromkeys(machine.machine_type for machine in table.values())
            message = f"{pin.machine!r} is not in GKE's catalog. {choices(pin.machine, names)}"
            return [Problem(("pin", "machine"), message)]
    for field, meets, why in _demands(workload, catalog):
        kept = {name: machine for name, machine in left.items() if meets(machine)}
        if left and not kept:
            return [Problem(tuple(field.split(".")), why(left))]
        left = kept
    return []


def _never(workload: Workload) -> Iterator[Problem]:
    pin = workload.pin
    if pin.layout and len(set(pin.layout)) > 1:
        yield Problem(
            ("pin", "layout"),
            f"a GKE pool has one size of slice, so it cannot mix {', '.join(sorted(set(pin.layout)))}. "
            "Write pin.partition",
        )
    if pin.sharing is Sharing.MPS and (pin.partition or pin.layout):
        yield Problem(("pin", "sharing"), "GKE does not offer MPS on MIG slices. Write time-sharing")
    if workload.capacity is Capacity.FLEX_START and workload.ceiling == 0:
        yield Problem(("max_replicas",), "flex-start pools only autoscale, so this must be 1 or more")


_Demand = tuple[str, Callable[[GkeMachine], object], Callable[[Machines], str]]


def _demands(workload: Workload, catalog: Catalog) -> Iterator[_Demand]:
    pin, table = workload.pin, catalog.table(GkeMachine)
    if workload.compute_type is ComputeType.CPU:
        yield (
            "pin.machine",
            lambda m: not m.gpu,
            lambda left: f"{_named(left)} has GPUs, and compute_type is cpu",
        )
    else:
        yield (
            "pin.machine",
            lambda m: m.gpu,
            lambda left: f"{_named(left)} has no GPU. Write compute_type: cpu",
        )
    # The planner reports names that mean no GPU at all.
    if wanted := {gpu for name in workload.accelerators for gpu in catalog.gpus_called(name)}:
        yield (
            "accelerators",
            lambda m: m.gpu in wanted,
            lambda left: (
                f"{pin.machine or 'GKE'} has no {' or '.join(workload.accelerators)}. "
                f"Allowed: {', '.join(sorted({m.gpu for m in left.values() if m.gpu}))}"
            ),
        )
    yield (
        "pin.machine" if pin.machine else "accelerators",
        lambda m: not m.unsupported,
        lambda left: "; ".join(f"{name} is not supported: {m.unsupported}" for name, m in left.items()),
    )
    if workload.gpu_direct:
        capable = ", ".join(name for name, m in table.items() if m.gpu_direct and not m.unsupported)
        yield (
            "gpu_direct",
            lambda m: m.gpu_direct,
            lambda left: f"there is no GPUDirect on {_named(left)}. These have it: {capable}",
        )
    if pin.carves:
        yield (
            "pin",
            lambda m: m.gpu_fraction == 1,
            lambda left: f"{_named(left)} has a part of a GPU, which cannot be divided further",
        )
    yield from _carving_demands(workload, catalog)
    way = sold_as(workload)
    yield (
        "reservation" if workload.reservation else "capacity",
        lambda m: way in m.capacity,
        lambda left: (
            f"{way} is not a way to get {_named(left)}. "
            f"Allowed: {', '.join(dict.fromkeys(w for m in left.values() for w in m.capacity))}"
        ),
    )


def _carving_demands(workload: Workload, catalog: Catalog) -> Iterator[_Demand]:
    pin = workload.pin
    if profile := pin.partition or (pin.layout[0] if pin.layout else None):

        def lacking(left: Machines) -> str:
            known = dict.fromkeys(name for machine in left.values() for name in profiles(machine, catalog))
            hint = choices(profile, known) if known else "It has no MIG: share it with pin.sharing instead"
            return f"GKE has no {profile} partition on {_named(left)}. {hint}"

        yield (
            "pin.partition" if pin.partition else "pin.layout",
            lambda m: profile in profiles(m, catalog),
            lacking,
        )
        if layout := pin.layout:
            yield (
                "pin.layout",
                lambda m: catalog.gpus[m.gpu or ""].mig[profile].max_count == len(layout),
                lambda _: (
                    f"GKE fills each GPU with {profile}, which is not {len(layout)} of them. "
                    f"Write pin.partition: {profile}"
                ),
            )
    if clients := pin.clients:
        yield (
            "pin.clients",
            lambda m: MIN_CLIENTS <= clients <= max_clients(m.accelerator_type, pin.sharing),
            lambda left: (
                f"{clients} is out of range. GKE takes {MIN_CLIENTS} to "
                f"{max(max_clients(m.accelerator_type, pin.sharing) for m in left.values())} clients"
            ),
        )


def _named(machines: Machines) -> str:
    types = list(dict.fromkeys(machine.machine_type for machine in machines.values()))
    gpus = list(dict.fromkeys(machine.gpu for machine in machines.values() if machine.gpu))
    return " or ".join(types if len(types) <= 3 else gpus if 0 < len(gpus) <= 3 else ["any machine"])
