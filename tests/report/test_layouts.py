from collections import Counter
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_accelerators.plan.model import Allocation, Pool
from pulumi_accelerators.plan.offer import Details, Offer, Shape, Slot, Terms
from pulumi_accelerators.report.layouts import cells, rows


def drawn(slots, gpus, workloads, spare=0):
    """`slots` has (partition, slots per machine, share), and `workloads` (name, partition, replicas)."""
    kinds = tuple(Slot(partition=p, count=n, gpu_share=share, millicpus=1, memory=1) for p, n, share in slots)
    offer = Offer(
        Shape(name="m", machine="m", slots=kinds, details=Details(), gpu="g", gpu_count=gpus), Terms()
    )
    count = spare + max(-(-sum(r for _, p, r in workloads if p == s.partition) // s.count) for s in kinds)
    allocations = {n: Allocation(pool="p", partition=p, replicas=r, max_replicas=r) for n, p, r in workloads}
    return count, list(rows(Pool(offer=offer, count=count, max_count=count), allocations))


def lines(found, width):
    return [f"{row.label} {''.join(text for _, text in cells(row, width))}" for row in found]


def test_slices_are_as_wide_as_their_share_and_gpus_that_look_alike_share_a_row():
    slots = [("1g", 2, Fraction(1, 7)), ("2g", 1, Fraction(2, 7)), ("3g", 1, Fraction(3, 7))]
    _, found = drawn(slots, 1, [("big", "3g", 3), ("mid", "2g", 2), ("a", "1g", 4), ("b", "1g", 1)])
    assert lines(found, 49) == [
        "2 GPUs [        big        ][    mid     ][  a  ][  a  ]",
        "1 GPU [        big        ][     ·      ][  b  ][  ·  ]",
    ]


def test_slots_too_narrow_to_draw_are_counted():
    _, found = drawn([(None, 48, Fraction(1, 48))], 1, [("a", None, 24), ("b", None, 12)])
    assert lines(found, 40) == ["1 GPU [      a x24       ][ b x12  ][ · x12  ]"]


def test_a_hundred_thousand_replicas_are_two_rows():
    _, found = drawn([("1g", 7, Fraction(1, 7))], 1, [("a", "1g", 100_000)])
    assert [row.label for row in found] == ["14,285 GPUs", "1 GPU"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=3),
    st.integers(1, 8),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 90)), max_size=30),
    st.integers(0, 2),
    st.integers(28, 90),
)
def test_every_replica_slot_and_gpu_is_drawn_once_within_the_width(counts, gpus, wants, spare, width):
    slots = [(f"p{i}", count, Fraction(1, sum(counts))) for i, count in enumerate(counts)]
    workloads = [(f"workload-{i}", f"p{kind % len(counts)}", n) for i, (kind, n) in enumerate(wants)]
    machines, found = drawn(slots, gpus, workloads, spare)
    seated = Counter()
    for row in found:
        for run in row.runs:
            seated[run.workload] += run.slots * row.repeats
        assert sum(len(text) for _, text in cells(row, width)) <= width
    assert seated.total() == machines * sum(counts)
    assert {name: seated[name] for name, _, _ in workloads} == {name: n for name, _, n in workloads}
    assert sum(row.repeats for row in found) == machines * gpus
