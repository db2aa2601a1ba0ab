"""Places a target's offers in the component's zones, and marks those that are not sold there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.runtimes import runtime_in


def by_tenant(request: Request, names: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[request.demands[name].need.tenant].append(name)
    return list(groups.values())


def on_sale(request: Request, names: Sequence[str]) -> Sequence[Offer]:
    """The offers for workloads of one tenant."""
    tenant, found = request.demands[names[0]].need.tenant if names else None, []
    offers = request.market.offers_to(tenant, request.as_stated(names))
    if request.market.region is None or not names:
        return offers
    spellings = {spelling for name in names for spelling in request.demands[name].need.accelerators}
    named_gpus = {gpu for spelling in spellings for gpu in request.catalog.gpus_called(spelling)}
    rated = (ratings for name in names if (ratings := request.demands[name].ratings))
    named_gpus |= {hardware.gpu for ratings in rated for hardware in ratings.rater.measured}
    placed: dict[object, Offer | None] = {}
    for offer in offers:
        # The offers of one machine mostly share their terms, so each is worked out once.
        if (key := (offer.shape.name, offer.shape.gpu_direct, offer.terms)) not in placed:
            placed[key] = _located(request, tenant, offer, is_named=offer.shape.gpu in named_gpus)
        if located := placed[key]:
            shape = replace(offer.shape, tenant=tenant) if tenant else offer.shape
            if runtime := runtime_in(tenant):
                shape = request.market.for_runtime(shape, runtime)
            found.append(Offer(shape, located.terms))
    return found


def _located(request: Request, tenant: str | None, offer: Offer, *, is_named: bool) -> Offer | None:
    """None for a reservation that is outside the tenant's zones. `is_named` if a workload names its GPU."""
    supply, region, wanted = request.supply, request.market.region, _wanted_zones(request, tenant)
    if reservation := request.market.reservations.get(offer.terms.reservation or ""):
        # One that the component declares is used wherever it is, unless the workload has zones of its own.
        anywhere = offer.terms.reservation in supply.reservations and request.zones(tenant) == supply.zones
        if reservation.zone and wanted and reservation.zone not in wanted and not anywhere:
            return None
    # A machine that no region lists is only for those who ask for its GPU. Otherwise a region without GPUs
    # would put a small workload on the largest machine there is, and not say which regions would do.
    is_worth_trying = is_named and region is not None and region.may_sell(offer.shape.name)
    terms = replace(offer.terms, listed=is_worth_trying or is_listed(request, tenant, offer))
    return in_zones(request, tenant, Offer(offer.shape, terms), ())


def _wanted_zones(request: Request, tenant: str | None) -> tuple[str, ...]:
    return request.zones(tenant) or ((request.supply.zone,) if request.supply.zone else ())


def is_listed(request: Request, tenant: str | None, offer: Offer) -> bool:
    """False if the catalog does not list the machine as sold where the tenant's pools go."""
    region, name, wanted = request.market.region, offer.shape.name, _wanted_zones(request, tenant)
    if region is None or offer.terms.reservation:
        return True
    return bool(region.zones_selling(name, wanted)) if wanted else region.sells(name)


def in_zones(request: Request, tenant: str | None, offer: Offer, present: Sequence[str]) -> Offer:
    """The offer in those of the tenant's zones that sell it, or that its pool is `present` in."""
    region, wanted = request.market.region, request.zones(tenant)
    reservation = request.market.reservations.get(offer.terms.reservation or "")
    if reservation and reservation.zone:
        zones: Sequence[str] = (reservation.zone,)
    elif region and wanted:
        selling = region.zones_selling(offer.shape.name, wanted)
        zones = [zone for zone in wanted if zone in present or zone in selling] or wanted
        # GPUDirect's networks are in one zone, and so is a reservation.
        if offer.shape.gpu_direct or offer.terms.reservation:
            zones = [next((zone for zone in zones if zone in present), zones[0])]
    else:
        zones = ()
    return Offer(offer.shape, replace(offer.terms, zones=tuple(sorted(zones)), any_zone=len(zones) > 1))
