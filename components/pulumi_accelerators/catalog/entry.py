"""The base class of the catalog's rows, and their prices."""

from typing import ClassVar

from pydantic import Field

from pulumi_accelerators.intent.model import Model
from pulumi_accelerators.intent.quantities import Dollars


class Entry(Model):
    """A row of one table. The table's rows ship in `data/<table>.yaml`, by name."""

    table: ClassVar[str]


class Price(Model):
    """A list price, and how far to trust it."""

    usd: Dollars = Field(description="USD per machine-hour.")
    date: str | None = Field(None, description="When the figure was collected.")
    region: str | None = Field(None, description="Where it applies.")
    basis: str = Field("your own", description="Where it comes from.")
