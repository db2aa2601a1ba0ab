"""Decides how many of the nodes that a pool asks for it gets, and reports those that it does not."""

from pulumi_accelerators.sandbox.gke.cloud import GkeState, Limit, Pool, running_in
from pulumi_accelerators.sandbox.gke.errors import ApiError, require
from pulumi_accelerators.sandbox.wire import Json


def grant(cloud: GkeState, path: str, before: Pool | None, pool: Pool) -> Json | None:
    """Gives `pool` the nodes that the limits have room for. Returns an operation's error if it lacks some."""
    if not (cloud.limits or "missing" in pool):
        return None
    had = {
        zone: running_in(before, zone) if before and zone in before["sizes"] else 0 for zone in pool["sizes"]
    }
    pool["missing"] = {zone: max(size - had[zone], 0) for zone, size in pool["sizes"].items()}
    cause = None
    for zone, wanted in pool["missing"].items():
        for limit in cloud.limits if wanted else ():
            if _covers(limit, pool, zone) and (room := _room(cloud, limit, path, pool)) < wanted:
                wanted, cause = room, (limit, zone)
        pool["missing"][zone] -= wanted
    if cause is None:
        del pool["missing"]
        pool.pop("preempted", None)
        if "shortage" not in pool:
            clear_error(pool)
        return None
    return report(pool, cause[1], over_quota=cause[0]["kind"] != "stock")


def refuse_at_request(cloud: GkeState, path: str, before: Pool | None, pool: Pool) -> None:
    """Refuses a request to GKE for machines that a zone lacks, or past a quota that is checked at once."""
    for limit in cloud.limits:
        for zone in pool["sizes"] if limit["kind"] == "not-sold" else ():
            machine = pool["body"]["config"]["machineType"]
            require(not _covers(limit, pool, zone), f'Invalid machine type "{machine}" in zone "{zone}".')
        asked = sum(size for zone, size in pool["sizes"].items() if _covers(limit, pool, zone))
        grows = asked > (sum(before["sizes"].values()) if before else 0)
        if limit["kind"] == "quota-at-request" and grows and asked > _room(cloud, limit, path, None):
            raise ApiError("PERMISSION_DENIED", "Insufficient regional quota to satisfy request.")


def report(pool: Pool, zone: str, *, over_quota: bool = False) -> Json:
    """Puts a pool in error for lack of nodes, and returns the error of its operation."""
    code = "GCE_QUOTA_EXCEEDED" if over_quota else "GCE_STOCKOUT"
    message = f"[{code}]: {instance_error(zone, over_quota=over_quota)['message']}"
    has_nodes = any(running_in(pool, each) for each in pool["sizes"])
    pool["body"] |= {
        "status": "RUNNING_WITH_ERROR" if has_nodes else "ERROR",
        "statusMessage": message,
        "conditions": [{"code": code, "canonicalCode": "RESOURCE_EXHAUSTED", "message": message}],
    }
    pool["over_quota"] = over_quota
    return {"code": 8, "message": message}


def instance_error(zone: str, *, over_quota: bool) -> Json:
    if over_quota:
        return {"code": "QUOTA_EXCEEDED", "message": "Quota exceeded in the region."}
    message = (
        f"The zone '{zone}' does not have enough resources available to fulfill the request. "
        "Try a different zone, or try again later."
    )
    return {"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": message}


def clear_error(pool: Pool) -> None:
    pool.pop("over_quota", None)
    pool["body"].pop("conditions", None)
    pool["body"].pop("statusMessage", None)
    if pool["body"]["status"] in ("ERROR", "RUNNING_WITH_ERROR"):
        pool["body"]["status"] = "RUNNING"


def retry_missing(cloud: GkeState) -> None:
    """An instance group keeps trying for its target size, so a pool gets its nodes once there is room."""
    busy = {operation["pool"] for operation in cloud.running.values()}
    for path, pool in cloud.pools.items():
        if "missing" in pool and path not in busy:
            grant(cloud, path, pool, pool)


def _room(cloud: GkeState, limit: Limit, path: str, pool: Pool | None) -> int:
    """The nodes that a limit has left, with `pool` in the place of the one at `path`."""
    under_way = {operation["pool"]: operation["outcome"] for operation in cloud.running.values()}
    pools = [under_way.get(name) or each for name, each in cloud.pools.items() if name != path]
    pools += [pool] if pool else []
    used = sum(
        running_in(each, zone) for each in pools for zone in each["sizes"] if _covers(limit, each, zone)
    )
    return max(limit["nodes"] - used, 0)


def _covers(limit: Limit, pool: Pool, zone: str) -> bool:
    config = pool["body"]["config"]
    reserved = config.get("reservationAffinity", {}).get("values")
    types = {"spot": config.get("spot"), "flex-start": config.get("flexStart"), "reserved": reserved}
    capacity = next((name for name, chosen in types.items() if chosen), "on-demand")
    return (
        config["machineType"].startswith(limit["machine"] or "")
        and limit["capacity"] in (None, capacity)
        and limit["zone"] in (None, zone)
    )
