"""Applies the rules for requests and clusters in a preview, to as much of a pool as is new."""

import json
from collections.abc import Callable, Iterator

from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import replaces
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.gke.cloud import cluster_rules, request_rules, rules
from pulumi_accelerators.targets.gke.cloud.inputs import FALLBACK_INPUTS, MachineFacts, NodeRange, PoolInputs
from pulumi_accelerators.targets.gke.cloud.updating import connect

Rule = Callable[[PoolInputs], Iterator[rules.Finding]]


def check_changes(call: Call, old: PoolInputs | None, new: PoolInputs) -> None:
    """Raises `IntentError` for what GKE would refuse, unless the deployed pool has it too.

    So neither a stricter release nor a cluster's automatic upgrade blocks a running pool. The engine checks a
    replacement once more, without `old`.
    """
    if old == new:
        return
    found = _new_problems(cluster_rules.against_own_version, old, new)
    if call.unknown <= rules.MAY_BE_UNKNOWN:
        found += _new_problems(request_rules.refusals, old, new)
    # A component gives these warnings itself, once for all its pools.
    doubts = [] if new.planned else _new_problems(request_rules.doubts, old, new)
    found += _cluster_problems(call, old, new)
    # While an input is unknown there is no `old`, so the pool may be running unless that input replaces it.
    if call.unknown and not any(replaces(PoolInputs, (to_camel(name),)) for name in call.unknown):
        found, doubts = [], found + doubts
    refuse(found)
    for doubt in doubts:
        call.warn(str(doubt))


def _new_problems(rule: Rule, old: PoolInputs | None, new: PoolInputs) -> list[Problem]:
    deployed = {finding for choice in _choices(old) for finding in rule(choice)}
    return rules.of_every_choice(new, lambda choice: (each for each in rule(choice) if each not in deployed))


def _cluster_problems(call: Call, old: PoolInputs | None, new: PoolInputs) -> list[Problem]:
    """Resizing a pool needs no look at its cluster, and so no credentials."""
    is_checked = set(map(_settings, _choices(new))) <= set(map(_settings, _choices(old)))
    if call.offline or not new.cluster or is_checked:
        return []
    try:
        cluster = connect(call).cluster(new.cluster)
    except CloudError as error:
        call.warn(f"the cluster's version and dataplane were not checked: {error}")
        return []
    # A cluster that does not exist may be created earlier in this very update.
    if cluster is None:
        return []
    in_cluster = old if old and old.cluster == new.cluster else None
    return _new_problems(lambda choice: cluster_rules.against_cluster(choice, cluster), in_cluster, new)


def _choices(pool: PoolInputs | None) -> list[PoolInputs]:
    return [pool, *rules.fallbacks_of(pool)] if pool else []


def _settings(pool: PoolInputs) -> str:
    unchecked = {*NodeRange.model_fields, *FALLBACK_INPUTS, *MachineFacts.model_fields, "returned_in"}
    return json.dumps(pool.model_dump(mode="json", exclude=unchecked), sort_keys=True)
