"""The platform team's component: all of the company's GPUs in one environment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi

from pulumi_accelerators import Fleet

HERE = Path(__file__).parent


class CompanyGpus(pulumi.ComponentResource):
    """Merges the platform's file, every team's file, the environment's file, and then `overrides`."""

    team_costs: pulumi.Output[Mapping[str, float | None]]
    """USD an hour, by team."""
    manifests: pulumi.Output[Mapping[str, Any]]
    """By workload on GKE: its Kubernetes objects."""

    def __init__(
        self,
        name: str,
        environment: str,
        overrides: Mapping[str, Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("company:index:CompanyGpus", name, None, opts)
        environments = {path.stem: path for path in HERE.glob("stacks/*.yaml")}
        if environment not in environments:
            raise pulumi.RunError(
                f"{environment} has no file in stacks/. Use {' or '.join(sorted(environments))}"
            )
        fleet = Fleet.from_file(
            name,
            [
                HERE / "platform.yaml",
                *sorted(HERE.glob("teams/*.yaml")),
                environments[environment],
                overrides or {},
            ],
            pulumi.ResourceOptions(parent=self),
            # The company's rule: every node says which environment pays for it, whatever the files say.
            gke={"labels": {"environment": environment}},
        )
        self.team_costs = fleet.team_costs
        self.manifests = fleet.outputs["gke"]["manifests"]
        self.register_outputs({"team_costs": self.team_costs})
