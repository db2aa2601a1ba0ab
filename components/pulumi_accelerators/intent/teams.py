"""The teams that workloads belong to, and their budgets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import Model, repeated_keys
from pulumi_accelerators.intent.quantities import Dollars
from pulumi_accelerators.intent.workload import Name


class Team(Model):
    """What the workloads of one team may cost together. They still share GPUs with other teams."""

    max_hourly_cost: Dollars | None = Field(
        None, description="The budget, held against the team's part of the cost at max_replicas."
    )

    if TYPE_CHECKING:

        def __init__(self, *, max_hourly_cost: float | None = None) -> None: ...


def _each_once(teams: object) -> object:
    """A team that is left blank has no budget."""
    if not isinstance(teams, Mapping):
        return teams
    refuse(repeated_keys(teams))
    return {name: {} if team is None else team for name, team in teams.items()}


Teams = Annotated[dict[Name, Team], BeforeValidator(_each_once)]
TeamsInput = Mapping[str, Team | Mapping[str, Any] | None]
