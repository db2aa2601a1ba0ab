"""Brings deployed offers up to date with the user's own edits. The catalog's changes never reach them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.fit import Need, unmet
from pulumi_accelerators.planner.offer import Market, Offer


def edited_prices(before: Mapping[str, float], now: Mapping[str, float]) -> set[str]:
    """The folded names whose own price was added, changed or removed."""
    old, new = ({(fold(name), usd) for name, usd in prices.items()} for prices in (before, now))
    return {name for name, _ in old ^ new}


def under_new_options(
    offer: Offer, residents: Sequence[tuple[Workload, str | None]], market: Market, catalog: Catalog
) -> Offer | None:
    """The same carving after an edit of the arguments that offers depend on, such as the room for DaemonSets.

    Its slots share the host that is now left, and are fewer if the residents need that. None if the hardware
    is no longer sold, or no longer holds them.
    """
    needs = {(Need.of(workload), partition) for workload, partition in residents}
    found = []
    for sold in market.offers([workload for workload, _ in residents]):
        if (sold.hardware, sold.sharing, sold.gpu_count) != (offer.hardware, offer.sharing, offer.gpu_count):
            continue
        theirs, slots = {slot.partition: slot for slot in sold.slots}, {}
        for slot in offer.slots:
            if other := theirs.get(slot.partition):
                count = min(slot.count, other.count)
                millicpus, memory = (part * other.count // count for part in (other.millicpus, other.memory))
                slots[slot.partition] = replace(slot, count=count, millicpus=millicpus, memory=memory)
        if all(kind in slots and not unmet(need, offer, slots[kind], catalog) for need, kind in needs):
            # Other traits, such as RunPod's cloud tier, make it another thing to buy.
            traits = {**offer.traits, **sold.traits} if offer.exclusive else offer.traits
            price = offer.price if traits == offer.traits else sold.price
            found.append(replace(offer, slots=tuple(slots.values()), traits=traits, price=price))
    return max(found, key=lambda each: sum(slot.count for slot in each.slots), default=None)
