"""A plan's pools for teams that keep them in Terraform or `pulumi-gcp`."""

import json
from collections.abc import Callable, Mapping
from typing import cast

from pydantic import JsonValue
from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud.cluster_rules import floors
from pulumi_accelerators.targets.gke.cloud.inputs import PROFILE_LABEL, PoolInputs
from pulumi_accelerators.targets.gke.exports import scheduling
from pulumi_accelerators.targets.gke.exports.bodies import (
    cloud_pools,
    cluster_and_zone,
    planned_bodies,
    planned_pools,
)
from pulumi_accelerators.targets.gke.exports.provider_fields import Dialect, Fields, provider_arguments
from pulumi_accelerators.targets.gke.fields import cluster_path
from pulumi_accelerators.targets.target import Planned

_FRESH_PLAN_NOTE = (
    "This is a fresh plan: after any edit of the intent, the prices or this package, another render may "
    "choose other hardware and so replace pools. To hold a workload's hardware still, add its entry under "
    "pins to that workload."
)
_FALLBACK_NOTE = (
    "Of the fallbacks, only the standby pools are here. Google's provider takes no other choice after a "
    "stock-out or a quota error."
)
_OLD_VERSION = "1.30.0-gke.0"
_UNEVEN_NOTE = (
    "Google's provider starts as many nodes in each zone, which is fewer than planned. "
    "GKE's autoscaler adds the rest once Pods wait for them."
)


def exported_pools(planned: Planned[GkeArgs], dialect: Dialect) -> dict[str, Fields]:
    """The provider's arguments for each pool, standby pools included, by name."""
    if planned.args.cluster is None:
        raise IntentError([Problem(("cluster",), "is required to export")])
    if planned.args.adopt:
        message = "cannot be exported: a fresh plan would buy those pools a second time. Remove it"
        raise IntentError([Problem(("adopt",), message)])
    cluster, _ = cluster_and_zone(planned.args)
    return {
        id: {"project": project_of(cluster), "cluster": cluster, **provider_arguments(body, dialect)}
        for id, body in planned_bodies(planned).items()
    }


def project_of(cluster: str) -> str:
    """Returns the cluster's project, which Google's provider requires although the cluster's path has it."""
    return cluster_path(cluster).split("/")[1]


def pins(planned: Planned[GkeArgs]) -> dict[str, Fields]:
    """Returns, by workload, the fields that keep it on its planned machine, partition and GPU sharing."""
    found: dict[str, Fields] = {}
    for name, placement in sorted(planned.plan.placements.items()):
        offer, slot = planned.plan.offer(placement.preferred), planned.plan.slot(placement.preferred)
        pin = {
            "machine": offer.shape.name,
            "partition": slot.partition,
            "sharing": offer.shape.sharing and offer.shape.sharing.value,
            "clients": offer.shape.clients,
        }
        found[name] = {"pin": {key: value for key, value in pin.items() if value}}
        if planned.plan.whole_of(name) != name:
            del found[name]
        elif slot.gpus and not planned.workloads[name].whole_gpus:
            found[name]["gpus"] = 1  # No `pin` field can ask for an undivided GPU.
    return found


def render_terraform(planned: Planned[GkeArgs]) -> str:
    """Renders one `.tf.json` file. It configures no provider, so it can be added to an existing module."""
    pools = exported_pools(planned, "terraform")
    notes = [_FRESH_PLAN_NOTE]
    notes += [f"Still to be applied: {url}" for url in sorted(set(scheduling.installers(planned).values()))]
    if any("gpudirect_strategy" in cast(Fields, pool["node_config"]) for pool in pools.values()):
        notes.append("gpudirect_strategy needs hashicorp/google 7.34 or later.")
    notes += version_notes(planned)
    if uneven := [id for id, pool in planned_pools(planned).items() if _starts_short(pool)]:
        notes.append(f"{', '.join(uneven)}: {_UNEVEN_NOTE}")
    if any(pool.fallbacks for pool in planned.plan.pools.values()):
        notes.append(_FALLBACK_NOTE)
    document: dict[str, object] = {"//": {"notes": notes, "pins": pins(planned)}}
    if pools:
        blocks = {id: _literal(pool) | {"lifecycle": _lifecycle(pool)} for id, pool in pools.items()}
        document["resource"] = {"google_container_node_pool": blocks}
    return json.dumps(document, indent=2) + "\n"


def version_notes(planned: Planned[GkeArgs]) -> list[str]:
    """An export cannot look at the cluster, so it names each floor that a cluster in service may miss."""
    pools = [pool for each in cloud_pools(planned).values() for pool in each.values()]
    notes = (
        f"The cluster's version is not checked, and {floor.subject} needs GKE {' or '.join(floor.versions)}, "
        "or a later patch or minor version."
        for pool in pools
        for floor in floors(pool)
        if floor.missed_by(_OLD_VERSION)
    )
    return list(dict.fromkeys(notes))


def _starts_short(pool: PoolInputs) -> bool:
    return bool(pool.any_zone and pool.node_count % len(pool.zones))


def server_filled(pool: Fields, dialect: Dialect) -> list[str]:
    """Returns the paths that GKE changes itself. Google's provider would revert them or replace the pool."""
    spell: Callable[[str], str] = str if dialect == "terraform" else to_camel
    config = "node_config[0]" if dialect == "terraform" else "nodeConfig"
    ssds, network = "ephemeral_storage_local_ssd_config", cast(Fields, pool.get("network_config", {}))
    paths = {
        spell("initial_node_count"): "initial_node_count" in pool,
        f"{config}.{spell(ssds)}": ssds not in cast(Fields, pool["node_config"]),
        f'{config}.labels["{PROFILE_LABEL}"]': "accelerator_network_profile" in network,
    }
    return [path for path, filled in paths.items() if filled]


def _lifecycle(pool: Fields) -> JsonValue:
    return {"ignore_changes": list(server_filled(pool, "terraform"))}


def _literal(fields: Mapping[str, JsonValue]) -> Fields:
    """Escapes template syntax, because Terraform reads every string as a template, including keys."""
    return {_escaped(key): _literal_value(value) for key, value in fields.items()}


def _literal_value(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return _literal(value)
    if isinstance(value, list):
        return [_literal_value(item) for item in value]
    return _escaped(value) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")
