"""The node labels behind `stable_selectors`: one for each workload, on every pool that it may run on."""

import hashlib
import re
from collections.abc import Iterable, Mapping

MAX_LABEL_CHARACTERS = 1024
"""GKE's limit for all labels of a pool."""

# A pool has a label for each of its workloads, so every character lowers the number that it can hold.
_KEY, _VALUE = re.compile(r"pa/[0-9a-f]{10}"), "1"
_LONGEST_VALUE = "x" * 63
_OTHER_OWN_CHARACTERS = 312
"""The most that this package's other labels can take: those of a GPUDirect pool that is a fallback."""


def workload_labels(workloads: Iterable[str]) -> dict[str, str]:
    return {f"pa/{hashlib.sha256(name.encode()).hexdigest()[:10]}": _VALUE for name in sorted(workloads)}


def is_workload_label(key: str) -> bool:
    return _KEY.fullmatch(key) is not None


def characters(labels: Mapping[str, object]) -> int:
    """As in `key=value,key=value`. A value that is an `Output` counts as the longest that it can be."""
    values = (value if isinstance(value, str) else _LONGEST_VALUE for value in labels.values())
    return sum(map(len, (*labels, *values))) + 2 * len(labels)


def workloads_per_pool(user_labels: Mapping[str, object]) -> int:
    """How many workloads' labels fit beside the user's."""
    room = MAX_LABEL_CHARACTERS - _OTHER_OWN_CHARACTERS - characters(user_labels)
    return max(room // characters(workload_labels([""])), 0)
