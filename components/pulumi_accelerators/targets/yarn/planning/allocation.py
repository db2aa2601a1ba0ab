"""Reads a queue's `maximum-allocation`, the size of its largest container."""

import re

from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import decimal, pairs


def stated_maximum(own: k.Keys, gpu: str) -> dict[str, int]:
    """What a queue's own keys allow one container, by the field names of `Amounts`.

    A resource that is left out is inherited from the parent.
    """
    if k.ALLOCATION not in own:
        older = {"memory": own.get(f"{k.ALLOCATION}-mb"), "cpus": own.get(f"{k.ALLOCATION}-vcores")}
        return {name: int(n) for name, value in older.items() if (n := decimal(value) or 0) > 0}
    # This key has a syntax of its own: M and G are binary, and a resource that it omits is 0.
    found = {"memory": 0, "cpus": 0, "gpus": 0}
    names = {"memory-mb": "memory", "memory": "memory", "vcores": "cpus", "gpu": "gpus", gpu: "gpus"}
    for name, amount in pairs(own[k.ALLOCATION]):
        if name in names and (match := re.fullmatch(r"([0-9]{1,18}) *([MmGg]?)i?", amount.strip())):
            found[names[name]] = int(match[1]) * (1024 if match[2] in ("G", "g") else 1)
    return found
