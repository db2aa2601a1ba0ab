"""A pod's name holds its ownership mark and its "not finished" flag.

They cannot go elsewhere: pods have no labels, and a change of env resets the pod.
"""

import re

from pulumi_accelerators.provider.call import Call, slug

UNFINISHED_FLAG = "-creating"
_MARKED = re.compile(rf".*-(?P<mark>[0-9a-f]{{16}})-[0-9a-f]{{6}}(?:{UNFINISHED_FLAG})?")


def new_name(call: Call) -> str:
    return f"{slug(call.name, 60)}-{call.mark}-{call.suffix}{UNFINISHED_FLAG}"


def mark_in(name: str) -> str | None:
    """The mark of the resource that created the pod, or None if the pod was named by someone else."""
    match = _MARKED.fullmatch(name)
    return match["mark"] if match else None


def unfinished_mark(name: str) -> str | None:
    """The mark in the name, if the pod's create has not finished."""
    return mark_in(name) if name.endswith(UNFINISHED_FLAG) else None
