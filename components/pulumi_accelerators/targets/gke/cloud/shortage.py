"""Tells a stock-out or a quota error from other failures."""

import re

from pulumi_accelerators.provider.errors import CloudError

# Google has no one code for these. It puts Compute's codes, or only their wording, into its messages.
_STOCKOUT = re.compile(r"STOCKOUT|RESOURCE_POOL_EXHAUSTED|(enough|available) resources", re.IGNORECASE)
_NOT_SOLD = re.compile(r"does not exist in zone|invalid machine type .* in zone", re.IGNORECASE)
_QUOTA = re.compile(r"QUOTA_EXCEEDED|insufficient .*quota|quota .*exceeded", re.IGNORECASE)


class ShortageError(CloudError):
    """Google has no such machines in the zone or in stock, or the project has no quota for them."""

    @property
    def over_quota(self) -> bool:
        return _QUOTA.search(str(self)) is not None


def is_stockout(cause: str) -> bool:
    return _STOCKOUT.search(cause) is not None


def is_shortage(cause: str) -> bool:
    return bool(is_stockout(cause) or _NOT_SOLD.search(cause) or _QUOTA.search(cause))


def failure(message: str) -> CloudError:
    """The error to raise for a message that quotes Google's cause."""
    return ShortageError(message) if is_shortage(message) else CloudError(message)
