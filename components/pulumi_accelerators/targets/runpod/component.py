"""`RunPodPods`: one pod for each replica."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pulumi
from pulumi import Input, Output

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.supply import PricesInput
from pulumi_accelerators.intent.teams import TeamsInput
from pulumi_accelerators.intent.workload import WorkloadsInput
from pulumi_accelerators.targets.component import ALLOCATIONS, COSTS, Growth, PurchasingComponent
from pulumi_accelerators.targets.runpod.args import PodOptions, RunPodArgs
from pulumi_accelerators.targets.runpod.planning.fallbacks import fallbacks
from pulumi_accelerators.targets.runpod.planning.settings import (
    missing_images,
    pod_arguments,
    workloads_with_pods,
)
from pulumi_accelerators.targets.runpod.resources import Pod
from pulumi_accelerators.targets.runpod.target import TARGET
from pulumi_accelerators.targets.target import Planned


class RunPodPods(PurchasingComponent[RunPodArgs]):
    """Runs each replica of each workload in a RunPod pod of the cheapest type that meets its needs."""

    token = "accelerators:runpod:RunPodPods"
    target = TARGET
    child_stems = staticmethod(workloads_with_pods)
    outputs: ClassVar[Mapping[str, str]] = {
        "pod_ids": "By workload: the id of each replica's pod.",
        "urls": "By workload: for each replica, the public address of each HTTP port.",
        "tcp_addresses": "By workload: for each replica, the public host:port of each TCP port.",
        "ssh_commands": "By workload with start_ssh: each replica's login. Empty while it is stopped.",
        "obtained_types": "By workload: the GPU type or CPU flavour that each replica runs on.",
        **COSTS,
        "charged_hourly_cost": "USD an hour that RunPod charges for the pods that it gave.",
        "allocations": ALLOCATIONS,
    }

    pod_ids: Output[Mapping[str, Sequence[str]]]
    urls: Output[Mapping[str, Sequence[Mapping[str, str]]]]
    tcp_addresses: Output[Mapping[str, Sequence[Mapping[str, str]]]]
    ssh_commands: Output[Mapping[str, Sequence[str]]]
    obtained_types: Output[Mapping[str, Sequence[str]]]
    charged_hourly_cost: Output[float | None]
    pods: Mapping[str, Sequence[Pod]] = {}
    """By workload: the resources, for their other outputs."""

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        workloads: WorkloadsInput,
        cloud: str | None = None,
        data_centers: Input[Sequence[str]] | None = None,
        disk: str | None = None,
        network_volume: Input[str] | None = None,
        volume_path: str | None = None,
        min_cuda_version: str | None = None,
        allowed_cuda_versions: Sequence[str] | None = None,
        registry: Input[str] | None = None,
        start_ssh: bool | None = None,
        running: bool | None = None,
        per_workload: Mapping[str, PodOptions | Mapping[str, Any]] | None = None,
        max_fallbacks: int | None = None,
        prices: PricesInput | None = None,
        catalog: str | None = None,
        max_hourly_cost: float | None = None,
        teams: TeamsInput | None = None,
        replan: str | None = None,
        max_moves: int | None = None,
    ) -> None:
        arguments = {key: value for key, value in locals().items() if key in RunPodArgs.model_fields}
        super().__init__(name, opts, workloads=workloads, **arguments)

    def grow(self, planned: Planned[RunPodArgs], after: Sequence[pulumi.Resource]) -> Growth:
        """There is no trim: Pulumi deletes a pod that is replaced or left out after all else succeeded."""
        refuse(missing_images(planned.workloads))
        pods = {}
        allowed = fallbacks(planned, self.catalog, self.spare_budget, self.spare_team_budgets)
        for name, others in allowed.items():
            placed, stem = planned.plan.placements[name].preferred, planned.plan.first_name(name)
            arguments = pod_arguments(planned, name)
            arguments |= {"fallback_types": others.types, "unfit_types": others.unfit}
            arguments |= {"replica_set": self.child_names.get(stem), "replicas": placed.replicas}
            arguments["returned_in"] = planned.plan.rollout.returns.get(name)
            pods[name] = [
                Pod(f"{self.child_names[stem]}-{number}", self.child(), **arguments)
                for number in range(placed.replicas)
            ]
        self.pods = pods
        every = [pod for replicas in pods.values() for pod in replicas]
        costs = Output.all(*(pod.hourly_cost for pod in every)) if every else Output.from_input([])
        outputs = {
            "pod_ids": {name: [pod.id for pod in pods[name]] for name in pods},
            "urls": {name: [pod.urls for pod in pods[name]] for name in pods},
            "tcp_addresses": {name: [pod.tcp_addresses for pod in pods[name]] for name in pods},
            "ssh_commands": {
                name: [pod.ssh_command.apply(lambda command: command or "") for pod in pods[name]]
                for name in pods
                if planned.args.options(name).start_ssh
            },
            "obtained_types": {name: [pod.obtained_type for pod in pods[name]] for name in pods},
            "charged_hourly_cost": costs.apply(lambda each: self._charged(planned, each)),
        }
        return Growth(every, outputs)

    def _charged(self, planned: Planned[RunPodArgs], costs: Sequence[float | None]) -> float | None:
        if None in costs:
            return None
        charged = round(sum(cost or 0 for cost in costs), 6)
        allowed = (planned.plan.ceiling_cost or 0) + (self.spare_budget or 0)
        if self.spare_budget is not None and charged > round(allowed, 6):
            self.warn(
                f"RunPod charges ${charged:,.2f} an hour, and max_hourly_cost leaves ${allowed:,.2f} for "
                "these pods. Its prices are above the catalog's, or pods fell back under an earlier budget"
            )
        return charged


COMPONENT = RunPodPods
