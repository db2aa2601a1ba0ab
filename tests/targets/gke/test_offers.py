import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators import Pin, Sharing, Workload
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.quantities import GIB
from pulumi_accelerators.targets.gke.planning import allocatable
from pulumi_accelerators.targets.gke.planning.machines import max_clients, profiles
from pulumi_accelerators.targets.gke.planning.offers import GkeMarket, Provisioning

CATALOG = Catalog()
MACHINES = CATALOG.table(GkeMachine)
MARKET = GkeMarket({}, CATALOG)


def holds(offer, w):
    (slot,) = offer.shape.slots
    return (
        w.millicpus <= slot.millicpus
        and w.memory <= slot.memory
        and w.whole_gpus <= slot.gpus
        and (w.gpu_memory or 0) <= slot.gpu_memory
        and (w.gpu_share or 0) <= slot.gpu_share
        and w.isolation.strength <= slot.isolation.strength
    )


def every_offer(name):
    machine = MACHINES[name]
    for profile in (None, *profiles(machine, CATALOG)):
        devices = MARKET.devices(machine, profile).count
        yield from (MARKET.offer(name, Provisioning(), n, profile) for n in range(1, devices + 1))
        for sharing in [Sharing.TIME_SHARING] if profile else Sharing:
            most = min(devices * max_clients(machine.accelerator_type, sharing), MARKET.room(machine).pods)
            for n in range(devices + 1, most + 1):
                yield MARKET.offer(name, Provisioning(), n, profile, sharing, -(-n // devices))


EVERY_OFFER = {
    name: list(every_offer(name)) for name in ("g2-standard-24", "a2-highgpu-2g", "n1-standard-8+1xp4")
}
WORKLOADS = st.builds(
    Workload,
    gpu_memory=st.sampled_from([None, "500MB", "3GB", "5GiB", "10GB", "30GB"]),
    gpu_share=st.sampled_from([None, "1/40", "1/7", "0.3"]),
    gpus=st.sampled_from([None, None, None, 1, 2]),
    isolation=st.sampled_from(["none", "process", "hardware"]),
    cpus=st.sampled_from([0.1, 1, 3, 9]),
    memory=st.sampled_from(["100MB", "2GiB", "20GiB"]),
)


@given(st.lists(WORKLOADS, min_size=1, max_size=3))
def test_no_carving_that_is_left_out_holds_more_replicas_than_one_offered(workloads):
    def densest(offers):
        return max((o.shape.slots[0].count for o in offers if all(holds(o, w) for w in workloads)), default=0)

    offered = MARKET.offers(workloads)
    for name, every in EVERY_OFFER.items():
        assert densest(offer for offer in offered if offer.shape.name == name) == densest(every)


@given(st.lists(WORKLOADS, min_size=1, max_size=3))
def test_the_slots_of_a_node_never_add_up_to_more_than_it_has(workloads):
    for offer in MARKET.offers(workloads):
        (slot,), room = offer.shape.slots, MARKET.room(MACHINES[offer.shape.name])
        assert slot.count * slot.millicpus <= room.millicpus
        assert slot.count * slot.memory <= room.memory
        assert slot.count <= 100
        assert (
            slot.count * slot.gpu_memory * max(slot.gpus, 1)
            <= offer.shape.gpu_count * CATALOG.gpus[offer.shape.gpu].usable
        )
        assert not (offer.shape.layout and offer.shape.sharing is Sharing.MPS)


def test_allocatable_is_just_within_that_of_googles_example_node():
    found = allocatable.allocatable(MACHINES["e2-standard-4"], 110)
    assert found.millicpus == 3920
    assert 0 <= 13498416 * 1024 - found.memory < GIB / 10


def test_more_than_110_pods_cost_a_node_400_millicpus():
    assert allocatable.allocatable(MACHINES["e2-standard-4"], 111).millicpus == 3520


def test_the_daemonset_allowance_and_the_pod_limit_bound_the_slots():
    def slots(**planning):
        offers = GkeMarket(planning, CATALOG).offers([Workload(compute_type="cpu", cpus=0.1, memory="10MB")])
        return next(offer.shape.slots[0].count for offer in offers if offer.shape.name == "e2-standard-4")

    assert (slots(), slots(daemonsets={"cpus": 2}), slots(max_pods_per_node=32)) == (34, 19, 22)


def test_pinned_clients_are_offered_though_the_host_holds_fewer_replicas():
    pinned = Workload(isolation="none", pin=Pin(sharing="time-sharing", clients=12))
    found = {
        (o.shape.clients, o.shape.slots[0].count)
        for o in MARKET.offers([pinned])
        if o.shape.name == "g2-standard-4"
    }
    assert (12, 3) in found


def test_arm_and_suffixed_profiles_are_only_for_those_who_ask():
    def open_to_all(workload):
        return [offer for offer in MARKET.offers([workload]) if not offer.shape.pinned_only]

    assert not any(offer.shape.gpu == "gb200" for offer in open_to_all(Workload(reservation="r")))
    assert any(
        offer.shape.gpu == "gb200" for offer in open_to_all(Workload(reservation="r", accelerators="gb200"))
    )
    graphics = Workload(pin=Pin(partition="1g.24gb+gfx"))
    assert {o.shape.pinned_only for o in MARKET.offers([graphics]) if "1g.24gb+gfx" in o.shape.layout} == {
        True
    }


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"accelerators": "a100-40gb", "pin": {"partition": "1g.10gb"}}, "pin.partition", "1g.5gb"),
        ({"accelerators": "l4", "pin": {"partition": "1g.5gb"}}, "pin.partition", "no MIG"),
        ({"pin": {"layout": ["3g.20gb", "1g.5gb"]}}, "pin.layout", "cannot mix"),
        ({"pin": {"layout": ["1g.5gb"] * 3}}, "pin.layout", "pin.partition: 1g.5gb"),
        ({"isolation": "none", "pin": {"clients": 49}}, "pin.clients", "2 to 48"),
        ({"isolation": "none", "pin": {"clients": 1}}, "pin.clients", "2 to 48"),
        (
            {"isolation": "none", "accelerators": "p4", "pin": {"sharing": "mps", "clients": 17}},
            "pin.clients",
            "2 to 16",
        ),
        (
            {"isolation": "none", "pin": {"sharing": "mps", "partition": "1g.5gb"}},
            "pin.sharing",
            "MPS on MIG",
        ),
        ({"isolation": "none", "pin": {"machine": "g4-standard-6", "clients": 2}}, "pin", "part of a GPU"),
        ({"accelerators": "l4", "gpu_direct": True}, "gpu_direct", "a3-ultragpu-8g"),
        ({"accelerators": "h200"}, "capacity", "reservation, spot, flex-start"),
        (
            {"accelerators": "gb300", "reservation": "r"},
            "accelerators",
            "a4x-maxgpu-4g-metal is not supported",
        ),
        ({"accelerators": "a10g"}, "accelerators", "GKE has no a10g"),
        ({"pin": {"machine": "g2-standrad-8"}}, "pin.machine", "Did you mean 'g2-standard-8'"),
        ({"pin": {"machine": "e2-standard-4"}}, "pin.machine", "compute_type: cpu"),
        ({"compute_type": "cpu", "capacity": "flex-start"}, "capacity", "on-demand, reservation, spot"),
        ({"replicas": 0, "capacity": "flex-start"}, "max_replicas", "only autoscale"),
    ],
)
def test_what_gke_can_never_do_is_refused_by_name(fields, place, words):
    (problem,) = MARKET.refusals(Workload(**fields))
    assert problem.field == place
    assert words in problem.message
