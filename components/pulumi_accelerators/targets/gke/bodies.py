"""The request bodies of a whole plan, for the command line and exports, where no stack exists."""

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.targets.gke import rules
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.fields import region_of
from pulumi_accelerators.targets.gke.overrides import respelled
from pulumi_accelerators.targets.gke.pool import PoolInputs
from pulumi_accelerators.targets.gke.settings import Body, check_plan, own_zone, pool_arguments, request_body
from pulumi_accelerators.targets.target import Planned

_ARGUMENT = {"zones": "zone"}


def located(args: GkeArgs) -> tuple[str, str]:
    """The cluster and the zone. Those of a section that names no cluster are placeholders."""
    if isinstance(args.cluster, str):
        return args.cluster, args.zone if isinstance(args.zone, str) else own_zone(args.cluster)
    zone = args.zone if isinstance(args.zone, str) else "us-central1-a"
    return f"projects/PROJECT/locations/{region_of(zone)}/clusters/cluster", zone


def planned_pools(planned: Planned[GkeArgs]) -> dict[str, PoolInputs]:
    """By pool id. Raises `IntentError` for what GKE would refuse."""
    check_plan(planned.args, planned.plan)
    cluster, zone = located(planned.args)
    known = {"cluster": cluster, "zone": zone, "overrides": respelled(planned.args.overrides)}
    args = planned.args.model_copy(update=known)
    pools = {}
    for id, pool in planned.plan.pools.items():
        given = {key: value for key, value in pool_arguments(args, id, pool).items() if value is not None}
        pools[id] = parse(PoolInputs, given | {"planned": True})
    found = (
        (_ARGUMENT.get(field, field), message)
        for pool in pools.values()
        for field, message in (*rules.inconsistencies(pool), *rules.omissions(pool))
    )
    refuse(dict.fromkeys(rules.problems(found)))
    return pools


def planned_bodies(planned: Planned[GkeArgs]) -> dict[str, Body]:
    """Each pool's NodePool, by pool id, which is also its name here."""
    return {id: request_body(pool, id) for id, pool in planned_pools(planned).items()}
