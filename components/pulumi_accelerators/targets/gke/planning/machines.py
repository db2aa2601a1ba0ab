"""The features that GKE supports on each machine, and the workload requirements that it cannot meet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Isolation, Sharing, Workload

MIN_CLIENTS = 2
ISOLATION = {None: Isolation.HARDWARE, Sharing.MPS: Isolation.PROCESS, Sharing.TIME_SHARING: Isolation.NONE}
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


def capacity_word(capacity: Capacity) -> str:
    """The capacity type as the catalog's `capacity` spells it."""
    return "reservation" if capacity is Capacity.RESERVED else capacity.value


def refusals(workload: Workload, catalog: Catalog) -> list[Problem]:
    """Filters the machines by each requirement in turn, and reports the first one that leaves no machine."""
    pin, table = workload.pin, catalog.table(GkeMachine)
    if problems := list(_unsupported_settings(workload)):
        return problems
    remaining = table
    if pin.machine:
        remaining = {n: m for n, m in table.items() if pin.machine.lower() in (n.lower(), m.machine_type)}
        if not remaining:
            names = dict.fromkeys(machine.machine_type for machine in table.values())
            message = f"{pin.machine!r} is not in GKE's catalog. {choices(pin.machine, names)}"
            return [Problem(("pin", "machine"), message)]
    for field, meets, why in _requirements(workload, catalog):
        kept = {name: machine for name, machine in remaining.items() if meets(machine)}
        if remaining and not kept:
            return [Problem(tuple(field.split(".")), why(remaining))]
        remaining = kept
    return []


def _unsupported_settings(workload: Workload) -> Iterator[Problem]:
    """Yields the problems that hold on every GKE machine."""
    pin = workload.pin
    if pin.layout and len(set(pin.layout)) > 1:
        yield Problem(
            ("pin", "layout"),
            f"a GKE pool has one size of slice, so it cannot mix {', '.join(sorted(set(pin.layout)))}. "
            "Write pin.partition",
        )
    if pin.sharing is Sharing.MPS and (pin.partition or pin.layout):
        yield Problem(("pin", "sharing"), "GKE does not offer MPS on MIG slices. Write time-sharing")
    if Capacity.FLEX_START in workload.capacities and workload.ceiling == 0 and not workload.has_load:
        yield Problem(("max_replicas",), "flex-start pools only autoscale, so this must be 1 or more")


# A requirement is the workload's field, a test of one machine, and a function that explains why none of the
# remaining machines passes.
_Requirement = tuple[str, Callable[[GkeMachine], object], Callable[[Machines], str]]


def _requirements(workload: Workload, catalog: Catalog) -> Iterator[_Requirement]:
    pin, table = workload.pin, catalog.table(GkeMachine)
    if workload.compute_type is ComputeType.CPU:
        yield (
            "pin.machine",
            lambda m: not m.gpu,
            lambda remaining: f"{_describe(remaining)} has GPUs, and compute_type is cpu",
        )
    else:
        yield (
            "pin.machine",
            lambda m: m.gpu,
            lambda remaining: f"{_describe(remaining)} has no GPU. Write compute_type: cpu",
        )
    # Accelerator names that match no GPU are skipped here, because the planner reports them.
    if wanted := {gpu for name in workload.accelerators for gpu in catalog.gpus_called(name)}:
        # The name of a variant once stood for its whole family, and must not block a pool that runs on it.
        wanted |= {base for gpu in wanted if (base := catalog.gpus[gpu].variant_of)}
        yield (
            "accelerators",
            lambda m: m.gpu in wanted,
            lambda remaining: (
                f"{pin.machine or 'GKE'} has no {' or '.join(workload.accelerators)}. "
                f"Allowed: {', '.join(sorted({m.gpu for m in remaining.values() if m.gpu}))}"
            ),
        )
    yield (
        "pin.machine" if pin.machine else "accelerators",
        lambda m: not m.unsupported,
        lambda remaining: "; ".join(
            f"{name} is not supported: {m.unsupported}" for name, m in remaining.items()
        ),
    )
    if workload.gpu_direct:
        capable = ", ".join(name for name, m in table.items() if m.gpu_direct and not m.unsupported)
        yield (
            "gpu_direct",
            lambda m: m.gpu_direct,
            lambda remaining: f"there is no GPUDirect on {_describe(remaining)}. These have it: {capable}",
        )
    if pin.carves:
        yield (
            "pin",
            lambda m: m.gpu_fraction == 1,
            lambda remaining: f"{_describe(remaining)} has a part of a GPU, which cannot be divided further",
        )
    yield from _gpu_division_requirements(workload, catalog)
    ways = list(map(capacity_word, workload.capacities))
    yield (
        "reservation" if workload.reservation else "capacity",
        lambda m: any(way in m.capacity for way in ways),
        lambda remaining: (
            f"{' or '.join(ways)} is not a way to get {_describe(remaining)}. "
            f"Allowed: {', '.join(dict.fromkeys(w for m in remaining.values() for w in m.capacity))}"
        ),
    )


def _gpu_division_requirements(workload: Workload, catalog: Catalog) -> Iterator[_Requirement]:
    pin = workload.pin
    if profile := pin.partition or (pin.layout[0] if pin.layout else None):

        def missing_profile(remaining: Machines) -> str:
            known = dict.fromkeys(
                name for machine in remaining.values() for name in profiles(machine, catalog)
            )
            hint = choices(profile, known) if known else "It has no MIG: share it with pin.sharing instead"
            return f"GKE has no {profile} partition on {_describe(remaining)}. {hint}"

        yield (
            "pin.partition" if pin.partition else "pin.layout",
            lambda m: profile in profiles(m, catalog),
            missing_profile,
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
            lambda remaining: (
                f"{clients} is out of range. GKE takes {MIN_CLIENTS} to "
                f"{max(max_clients(m.accelerator_type, pin.sharing) for m in remaining.values())} clients"
            ),
        )


def _describe(machines: Machines) -> str:
    types = list(dict.fromkeys(machine.machine_type for machine in machines.values()))
    gpus = list(dict.fromkeys(machine.gpu for machine in machines.values() if machine.gpu))
    return " or ".join(types if len(types) <= 3 else gpus if 0 < len(gpus) <= 3 else ["any machine"])


@dataclass(frozen=True)
class Devices:
    """The GPUs or MIG slices of one node, before any sharing."""

    count: int
    memory: int
    share: Fraction


def devices(machine: GkeMachine, profile: str | None, catalog: Catalog) -> Devices:
    gpu = catalog.gpus[machine.gpu or ""]
    if profile is None:
        return Devices(machine.gpu_count, int(gpu.usable * machine.gpu_fraction), machine.gpu_fraction)
    count = machine.gpu_count * gpu.mig[profile].max_count
    return Devices(count, gpu.slice_memory(profile), gpu.slice_share(profile))
