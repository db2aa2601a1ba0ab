"""Converts the GKE API's NodePool to the arguments of a node pool in Terraform or `pulumi-gcp`."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import JsonValue

from pulumi_accelerators.intent.errors import Problem, refuse

Fields = dict[str, JsonValue]
Dialect = Literal["terraform", "pulumi"]

# Google's provider has these fields at the same path as the API, in snake case or under the name in
# `_RENAMED`. `[]` marks a list of messages.
_SAME_PATH = {
    "": "name initialNodeCount locations version",
    "autoscaling.": "totalMinNodeCount totalMaxNodeCount locationPolicy",
    "management.": "autoRepair autoUpgrade",
    "placementPolicy.": "type policyName",
    "queuedProvisioning.": "enabled",
    "upgradeSettings.": "maxSurge maxUnavailable strategy",
    "networkConfig.": """acceleratorNetworkProfile createPodRange enablePrivateNodes podIpv4CidrBlock podRange
        subnetwork networkPerformanceConfig.totalEgressBandwidthTier""",
    "networkConfig.additionalNodeNetworkConfigs[].": "network subnetwork",
    "config.": """bootDiskKmsKey diskSizeGb diskType flexStart imageType labels localSsdCount machineType
        maxRunDuration metadata minCpuPlatform nodeGroup oauthScopes resourceLabels serviceAccount
        spot storagePools tags advancedMachineFeatures.threadsPerCore confidentialNodes.enabled
        ephemeralStorageLocalSsdConfig.localSsdCount localNvmeSsdBlockConfig.localSsdCount fastSocket.enabled
        gcfsConfig.enabled gvnic.enabled workloadMetadataConfig.mode""",
    "config.accelerators[].": """acceleratorType acceleratorCount gpuPartitionSize
        gpuDriverInstallationConfig.gpuDriverVersion gpuSharingConfig.gpuSharingStrategy
        gpuSharingConfig.maxSharedClientsPerGpu""",
    "config.bootDisk.": "provisionedIops provisionedThroughput",
    "config.kubeletConfig.": "cpuManagerPolicy cpuCfsQuota cpuCfsQuotaPeriod podPidsLimit",
    "config.linuxNodeConfig.": "sysctls cgroupMode",
    "config.reservationAffinity.": "consumeReservationType key values",
    "config.secondaryBootDisks[].": "diskImage mode",
    "config.shieldedInstanceConfig.": "enableSecureBoot enableIntegrityMonitoring",
    "config.taints[].": "key value effect",
}
# Google's provider flattens these single-field messages to a plain value. Each maps to its one field and the
# provider's name for it.
_FLATTENED = {
    "maxPodsConstraint": ("maxPodsPerNode", "max_pods_per_node"),
    "config.gpuDirectConfig": ("gpuDirectStrategy", "gpudirect_strategy"),
    "config.loggingConfig": ("variantConfig.variant", "logging_variant"),
    "config.resourceManagerTags": ("tags", "resource_manager_tags"),
}
EXPORTED = {
    *(prefix + name for prefix, names in _SAME_PATH.items() for name in names.split()),
    *(f"{message}.{field}" for message, (field, _) in _FLATTENED.items()),
}
_MESSAGES = {path[: end.start()] for path in EXPORTED for end in re.finditer(r"(\[\])?\.", path)}
_RENAMED = {
    "locations": "node_locations",
    "config": "node_config",
    "acceleratorType": "type",
    "acceleratorCount": "count",
}
_BLOCK_LISTS: Mapping[Dialect, Mapping[str, str]] = {
    "terraform": {"accelerators": "guest_accelerator", "taints": "taint"},
    "pulumi": {"accelerators": "guest_accelerators"},
}
# These fields are 64-bit integers, which the API's JSON writes as strings.
_INT64 = re.compile(r"acceleratorCount|maxShared.*|maxPodsPerNode|threadsPerCore|podPidsLimit|provisioned.*")
# These are the API's defaults for fields that Google's provider either requires or defaults differently.
_API_DEFAULTS: Mapping[str, Fields] = {
    "management": {"autoRepair": False, "autoUpgrade": False},
    "placementPolicy": {"type": ""},
    "queuedProvisioning": {"enabled": False},
    "config.ephemeralStorageLocalSsdConfig": {"localSsdCount": 0},
    "config.fastSocket": {"enabled": False},
    "config.gcfsConfig": {"enabled": False},
    "config.gvnic": {"enabled": False},
    "config.shieldedInstanceConfig": {"enableIntegrityMonitoring": False},
    "config.taints[]": {"value": ""},
}


def provider_arguments(pool: Mapping[str, JsonValue], dialect: Dialect) -> Fields:
    """Converts a NodePool. A field with no known counterpart raises `IntentError`, so none is dropped."""
    body = dict(pool)
    scaling = body.pop("autoscaling", None)
    autoscaled = isinstance(scaling, dict) and scaling.get("enabled")
    if isinstance(scaling, dict) and autoscaled:  # The provider reads the block's presence as enabled.
        body["autoscaling"] = {name: value for name, value in scaling.items() if name != "enabled"}
    refuse(
        Problem(
            ("overrides", path.replace("[]", "")),
            "cannot be exported. Remove it here, and set it on the exported resource",
        )
        for path in dict(leaves(body))
        if path not in EXPORTED
    )
    arguments = _message(body, "", dialect)
    if not autoscaled:  # node_count resizes in place, where a new initial_node_count replaces the pool.
        arguments["node_count"] = arguments.pop("initial_node_count", 0)
    return arguments


def leaves(message: Mapping[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, JsonValue]]:
    """Yields each leaf value with its path, written as in `EXPORTED`."""
    for name, value in message.items():
        path = prefix + name
        if path not in _MESSAGES or not isinstance(value, dict | list):
            yield path, value
        elif isinstance(value, dict):
            yield from leaves(value, f"{path}.")
        else:
            for item in value:
                yield from leaves(item, f"{path}[].") if isinstance(item, dict) else [(path, item)]


def _message(message: Mapping[str, JsonValue], prefix: str, dialect: Dialect) -> Fields:
    arguments: Fields = {}
    for name, value in {**_API_DEFAULTS.get(prefix.rstrip("."), {}), **message}.items():
        path = prefix + name
        argument = (
            _BLOCK_LISTS[dialect].get(name) or _RENAMED.get(name) or re.sub("(?=[A-Z])", "_", name).lower()
        )
        if path in EXPORTED:
            arguments[argument] = _value(name, value)
        elif isinstance(value, list):
            arguments[argument] = [
                _message(item, f"{path}[].", dialect) for item in value if isinstance(item, dict)
            ]
        elif isinstance(value, dict) and path in _FLATTENED:
            field, argument = _FLATTENED[path]
            for _, inner in leaves(value, f"{path}."):
                arguments[argument] = _value(field, inner)
        elif isinstance(value, dict):
            arguments[argument] = _message(value, f"{path}.", dialect)
    return arguments


def _value(name: str, value: JsonValue) -> JsonValue:
    return int(value) if isinstance(value, str) and _INT64.fullmatch(name) else value
