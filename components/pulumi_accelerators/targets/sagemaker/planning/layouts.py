"""The ways in which SageMaker can partition one GPU. A layout is a sorted multiset of MIG profiles."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pulumi_accelerators.catalog.gpus import Gpu

Layout = tuple[str, ...]


def profiles(gpu: Gpu) -> list[str]:
    """Returns the GPU's MIG profiles that SageMaker accepts.

    SageMaker refuses a profile with a suffix such as `+me`, although its API's pattern allows one.
    """
    return sorted(name for name in gpu.mig if re.fullmatch(r"\d+g\.\d+gb", name))


def canonical(layout: Iterable[str]) -> Layout:
    return tuple(sorted(layout))


def misfit(gpu: Gpu, layout: Sequence[str]) -> str | None:
    """Returns the reason why the GPU cannot hold the layout, or None if it can.

    On an empty GPU it is enough to check the compute slices, the memory slices and each profile's limit.
    """
    known = profiles(gpu)
    if unknown := [name for name in layout if name not in known]:
        return f"has no profile {unknown[0]} on SageMaker, only {', '.join(known)}"
    compute = sum(gpu.mig[name].compute_slices for name in layout)
    memory = sum(gpu.mig[name].memory_slices for name in layout)
    if compute > gpu.compute_slices or memory > gpu.memory_slices:
        return (
            f"has {gpu.compute_slices} compute and {gpu.memory_slices} memory slices, "
            f"and this needs {compute} compute and {memory} memory slices"
        )
    for name, count in Counter(layout).items():
        if count > gpu.mig[name].max_count:
            return f"holds at most {gpu.mig[name].max_count} of {name}"
    return None


def maximal_layouts(gpu: Gpu) -> list[Layout]:
    """Returns the layouts to which no partition can be added. Every valid layout is part of one of them."""
    names = profiles(gpu)

    def grow(layout: Layout) -> Iterator[Layout]:
        addable = [name for name in names if not misfit(gpu, (*layout, name))]
        if layout and not addable:
            yield layout
        for name in addable:
            if not layout or name >= layout[-1]:
                yield from grow((*layout, name))

    return list(grow(()))


def in_words(layout: Iterable[str]) -> str:
    counts = Counter(canonical(layout))
    return " + ".join(f"{n} x {name}" if n > 1 else name for name, n in counts.items()) or "whole GPUs"
