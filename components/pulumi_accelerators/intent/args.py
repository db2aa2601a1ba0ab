"""The arguments that components share. A target's section of an intent file holds its component's."""

from typing import ClassVar

from pydantic import Field

from pulumi_accelerators.intent.model import Model, Text
from pulumi_accelerators.intent.quantities import Dollars


class Args(Model):
    """A component's arguments, but for `workloads` and `opts`."""

    paths: ClassVar[tuple[str, ...]] = ()
    """Fields that name a file. In an intent file they are relative to that file."""


class PurchaseArgs(Args):
    """The arguments of a component that buys machines."""

    paths: ClassVar[tuple[str, ...]] = ("catalog",)

    prices: dict[str, Dollars] = Field({}, description="USD per machine-hour, over the catalog's.")
    catalog: Text | None = Field(None, description="The path of your own catalog file.")
    max_hourly_cost: Dollars | None = Field(
        None, description="The budget, held against the cost at max_replicas."
    )
    replan: Text | None = Field(None, description="Any new value lets workloads move, once.")

    @property
    def retains_departed(self) -> bool:
        """Whether an allocation keeps running after its workload has moved. A target may offer this."""
        return False
