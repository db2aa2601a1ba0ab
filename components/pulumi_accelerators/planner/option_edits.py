"""Brings deployed offers up to date with the user's own edits. The catalog's changes never reach them."""

from collections.abc import Mapping
from dataclasses import replace

from pulumi_accelerators.catalog.catalog import prices_of
from pulumi_accelerators.intent.supply import Prices, for_capacity
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.availability import on_sale
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.request import Request


def has_edited_price(offer: Offer, before: Mapping[str, Prices], now: Mapping[str, Prices]) -> bool:
    """Whether the user's own price for the offer was added, changed or removed."""
    old, new = (prices_of(prices, offer.shape.name) for prices in (before, now))
    types = offer.terms.bought_as, Capacity.ON_DEMAND
    return any(for_capacity(old, capacity) != for_capacity(new, capacity) for capacity in types)


def under_new_options(draft: Draft, request: Request, *, new_region: bool) -> Offer | None:
    """A deployed offer after an edit of the arguments that offers depend on, such as the room for DaemonSets.

    Its GPUs are carved as before. Its slots share the host that is now left, and are fewer if its workloads
    need that. None if the hardware is no longer sold, or no longer holds those workloads.
    """
    offer, shape = draft.offer, draft.offer.shape
    demands = {(request.demands[name], partition) for name, partition in draft.workloads.items()}
    found = []
    is_pinned = all(demand.need.machine for demand, _ in demands)
    for other_offer in on_sale(request, list(draft.workloads)):
        sold = other_offer.shape
        if new_region and not (other_offer.terms.listed or is_pinned):
            continue
        if (other_offer.for_tenant(shape.tenant).hardware, sold.sharing, sold.gpu_count) != (
            offer.hardware,
            shape.sharing,
            shape.gpu_count,
        ):
            continue
        theirs, slots = {slot.partition: slot for slot in sold.slots}, {}
        for slot in shape.slots:
            if other := theirs.get(slot.partition):
                count = min(slot.count, other.count)
                millicpus, memory = (part * other.count // count for part in (other.millicpus, other.memory))
                slots[slot.partition] = replace(slot, count=count, millicpus=millicpus, memory=memory)
        if all(
            kind in slots and demand.is_met_by(offer, slots[kind], request.catalog)
            for demand, kind in demands
        ):
            details = shape.details.after_option_edit(sold.details)
            updated = Offer(replace(shape, slots=tuple(slots.values()), details=details), offer.terms)
            # With other details it is another product, which has its own price.
            found.append(updated if details == shape.details else updated.priced(other_offer.terms.price))
    return max(found, key=lambda each: sum(slot.count for slot in each.shape.slots), default=None)
