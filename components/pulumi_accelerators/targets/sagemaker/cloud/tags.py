"""The records that this package keeps on SageMaker's objects."""

from collections.abc import Mapping

from pulumi_accelerators.targets.sagemaker.args import OWN_TAGS

OWNER = f"{OWN_TAGS}owner"
"""The resource's ownership mark."""
UNFINISHED = f"{OWN_TAGS}unfinished"
"""Its create has not finished."""
REVISION = f"{OWN_TAGS}revision"
"""Changes with each update, so that the trim runs after it."""
BASED_ON = f"{OWN_TAGS}based-on"
"""On a fitted config: the config that it was made from."""
BORROWED_FROM = f"{OWN_TAGS}borrowed-from"
"""On an endpoint: the most instances that it had before a component borrowed more."""
PLANNED = f"{OWN_TAGS}planned"
"""On a component: `SageMakerEndpoints` made it, so the trim may scale it to zero once the plan has dropped
it.
"""


def users(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.startswith((OWN_TAGS, "aws:"))}
