"""Answers a `Check` from state when nothing has changed, so that the plugin need not load the resource type.

A resource whose `Check` depends only on its inputs, its earlier inputs and the release can be marked as
settled: checking it again would give the same inputs. The mark holds a digest of all three, and the warnings
that such a check gives.
"""

import hashlib
import json
from collections.abc import Sequence

from pulumi_accelerators.provider.values import PropertyMap, reveal

SETTLED = "settled"
_MOST_CHARACTERS = 30_000
"""With more warnings than this, a resource is checked anew each time, and state is spared them."""


def marked(version: str, news: PropertyMap, checked: PropertyMap, warnings: Sequence[str]) -> PropertyMap:
    if sum(map(len, warnings)) > _MOST_CHARACTERS:
        return checked
    return checked | {SETTLED: [_digest(version, news, checked), *warnings]}


def settled_warnings(version: str, news: PropertyMap, olds: PropertyMap) -> Sequence[str] | None:
    """None unless `olds` are what a check of `news` would give."""
    mark = olds.get(SETTLED)
    return mark[1:] if isinstance(mark, list) and mark[:1] == [_digest(version, news, olds)] else None


def _digest(version: str, news: PropertyMap, checked: PropertyMap) -> str:
    facts = [version, news, {key: value for key, value in checked.items() if key != SETTLED}]
    return hashlib.sha256(json.dumps(reveal(facts), sort_keys=True).encode()).hexdigest()[:32]
