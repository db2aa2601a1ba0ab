"""`SageMakerEndpoints`: workloads in, endpoints with partitioned GPUs out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import pulumi
from pulumi import Input, Output
from pydantic import Field
from typing_extensions import TypedDict

from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.supply import PricesInput, QuotaInput, ReservationsInput
from pulumi_accelerators.intent.teams import TeamsInput
from pulumi_accelerators.intent.workload import Capacity, Container, Workload, WorkloadsInput
from pulumi_accelerators.plan.model import Allocation, Plan, Pool
from pulumi_accelerators.plan.renaming import rekeyed
from pulumi_accelerators.planner.request import Adoption
from pulumi_accelerators.targets.allocations import FallbackInUse
from pulumi_accelerators.targets.component import ALLOCATIONS, COSTS, Growth, PurchasingComponent
from pulumi_accelerators.targets.sagemaker import resources
from pulumi_accelerators.targets.sagemaker.args import EndpointOptions, HostAllowance, SageMakerArgs, Vpc
from pulumi_accelerators.targets.sagemaker.cloud.importing import Importer
from pulumi_accelerators.targets.sagemaker.cloud.inputs import Home
from pulumi_accelerators.targets.sagemaker.planning.adoption import (
    Running,
    adoption,
)
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.layouts import in_words
from pulumi_accelerators.targets.sagemaker.planning.settings import (
    ResourceInputs,
    component_choices,
    component_name,
    missing_for_deployment,
    pool_args,
    sizes,
    slot_counts,
)
from pulumi_accelerators.targets.sagemaker.target import TARGET
from pulumi_accelerators.targets.target import Planned

# What is superseded keeps running what it ran, as it was set up, whatever its workload has become.
_SETTINGS = ["roleArn", "vpc", "tags"]
_CONFIG = [*_SETTINGS, "kmsKey", "ami"]
_CONTAINER = ["image", "modelData", "env"]
_SPECIFICATION = [*_CONTAINER, "model", "gpus", "cpus", "memoryMib", "startupTimeout"]
_COMPONENT = [*_SPECIFICATION, "returnedIn", "targetConcurrency", "choices", "tags"]
_NO_LONGER_STATED = Workload(container=Container(image="superseded"))


class ModelAddress(TypedDict):
    """The arguments with which `invoke_endpoint` reaches a workload."""

    EndpointName: Annotated[str, Field(description="The endpoint's name.")]
    InferenceComponentName: Annotated[str, Field(description="The name of the workload's component there.")]


@dataclass(frozen=True)
class _Deployed:
    endpoint: resources.SageMakerEndpoint
    components: dict[str, resources.SageMakerInferenceComponent] = field(default_factory=dict)

    def address(self, workload: str) -> dict[str, Output[str]]:
        return {"EndpointName": self.endpoint.name, "InferenceComponentName": self.components[workload].name}


def _fallback_of(in_use: Mapping[str, Any] | None) -> dict[str, str] | None:
    """No reservation is a fallback."""
    machine = (in_use or {}).get("fallback")
    return {"machine": machine, "capacity": Capacity.ON_DEMAND.value} if machine else None


def _component_names(plan: Plan) -> list[str]:
    retained = (each for pool in plan.pools.values() for each in pool.retained.items())
    return [component_name(plan.first_name(name), each) for name, each in (*plan.allocations(), *retained)]


class SageMakerEndpoints(PurchasingComponent[SageMakerArgs]):
    """Packs models onto the cheapest SageMaker instances and GPU layouts that meet their needs."""

    token = "accelerators:sagemaker:SageMakerEndpoints"
    target = TARGET
    child_stems = staticmethod(_component_names)
    outputs: ClassVar[Mapping[str, str]] = {
        **COSTS,
        "endpoints": "By workload: the EndpointName and InferenceComponentName for invoke_endpoint.",
        "superseded": "By workload: the same, for each old endpoint that keep_superseded holds.",
        "fallbacks": "By workload, for those that run on a fallback: its machine and capacity.",
        "allocations": ALLOCATIONS,
    }

    endpoints: Output[Mapping[str, ModelAddress]]
    superseded: Output[Mapping[str, Sequence[ModelAddress]]]
    fallbacks: Output[Mapping[str, FallbackInUse]]

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        region: str,
        role_arn: Input[str],
        workloads: WorkloadsInput,
        vpc: Vpc | Mapping[str, Any] | None = None,
        kms_key: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        ami: str | None = None,
        startup_timeout: int | None = None,
        target_concurrency: float | None = None,
        host_allowance: HostAllowance | Mapping[str, Any] | None = None,
        keep_superseded: bool | None = None,
        adopt: Mapping[str, Sequence[str]] | None = None,
        per_workload: Mapping[str, EndpointOptions | Mapping[str, Any]] | None = None,
        quota: QuotaInput | None = None,
        reservations: ReservationsInput | None = None,
        max_fallbacks: int | None = None,
        prices: PricesInput | None = None,
        catalog: str | None = None,
        max_hourly_cost: float | None = None,
        teams: TeamsInput | None = None,
        replan: str | None = None,
        max_moves: int | None = None,
    ) -> None:
        arguments = {key: value for key, value in locals().items() if key in SageMakerArgs.model_fields}
        super().__init__(name, opts, workloads=workloads, **arguments)

    def adoptions(
        self, args: SageMakerArgs, workloads: Mapping[str, Workload]
    ) -> Mapping[str, Adoption | None]:
        problems = list(missing_for_deployment(args, workloads))
        self._importer = Importer(self, args.region)
        self._running: dict[str, Running] = {}
        found: dict[str, Adoption | None] = {}
        for key, names in args.adopt.items():
            try:
                if (id := self._importer.id_of(key)) in found:
                    raise ValueError("is named twice")
                if unknown := [name for name in names if name not in workloads]:
                    raise ValueError(f"{unknown[0]!r} is not a workload. {choices(unknown[0], workloads)}")
                found[id] = None
                if running := self._importer.running(id):
                    found[id] = adoption(
                        running, {name: workloads[name] for name in names}, args, self.catalog
                    )
                    self._running[id] = running
            except ValueError as error:
                problems.append(Problem(("adopt", key), str(error)))
        refuse(problems)
        return found

    def grow(self, planned: Planned[SageMakerArgs], after: Sequence[pulumi.Resource]) -> Growth:
        plan = planned.plan
        self._residents = plan.residents()
        self._deployed = {id: _Deployed(self._endpoint(planned, id, pool)) for id, pool in plan.pools.items()}
        superseded: dict[str, list[dict[str, Output[str]]]] = {}
        for id, pool in sorted(plan.pools.items()):
            for name, allocation in pool.retained.items():
                self._deployed[id].components[name] = self._component(planned, name, allocation, frozen=True)
                superseded.setdefault(name, []).append(self._deployed[id].address(name))
        for name, allocation in plan.allocations():
            component = self._component(planned, name, allocation, frozen=False)
            self._deployed[allocation.pool].components[name] = component
        addresses = {
            name: self._deployed[placement.preferred.pool].address(name)
            for name, placement in plan.placements.items()
        }
        return Growth(
            [child for one in self._deployed.values() for child in (one.endpoint, *one.components.values())],
            {"endpoints": addresses, "superseded": superseded, "fallbacks": self._fallbacks(plan)},
        )

    def _fallbacks(self, plan: Plan) -> Output[dict[str, dict[str, str]]]:
        in_use = {id: self._deployed[id].endpoint.in_use for id, pool in plan.pools.items() if pool.fallbacks}
        by_pool: Output[Any] = Output.from_input(in_use)
        return by_pool.apply(
            lambda found: {
                name: fallback
                for name, placement in plan.placements.items()
                if (fallback := _fallback_of(found.get(placement.preferred.pool)))
            }
        )

    def trim(self, planned: Planned[SageMakerArgs], after: Sequence[pulumi.Resource]) -> resources.Trim:
        plan, endpoints, homes = planned.plan, {}, {}
        for id, pool in plan.pools.items():
            endpoint, hosted = self._deployed[id].endpoint, self._deployed[id].components
            # The engine keeps no order in a map, and another order here would be a change.
            components = [hosted[name] for name in sorted(hosted, key=plan.first_name)]
            endpoints[id] = {
                "name": endpoint.name,
                "instances": pool.count,
                "maxInstances": pool.max_count,
                "slots": slot_counts(pool.offer),
                "components": [component.name for component in components],
                "revisions": [endpoint.revision, *(component.revision for component in components)],
            } | ({"choices": sizes(pool)} if pool.fallbacks else {})
        for name, placement in plan.placements.items():
            offer = plan.offer(placement.preferred)
            homes[plan.first_name(name)] = Home(
                pool=placement.preferred.pool,
                instance_type=offer.shape.machine,
                layout=in_words(offer.shape.layout),
                reservation=offer.terms.reservation,
            ).plain()
        return resources.Trim(
            f"{self.component_name}-trim",
            self.child(depends_on=list(after)),
            region=planned.args.region,
            revision=plan.revision,
            homes=homes,
            endpoints=endpoints,
            keep_superseded=planned.args.keep_superseded,
            superseded={
                id: sorted(map(plan.first_name, pool.retained))
                for id, pool in plan.pools.items()
                if pool.retained
            },
        )

    def _endpoint(self, planned: Planned[SageMakerArgs], id: str, pool: Pool) -> resources.SageMakerEndpoint:
        residents, child = self._residents[id], f"{self.component_name}-{id}"
        settings = ResourceInputs(pool_args(planned.args, pool, residents))
        running, wanted = self._running.get(pool.adopted or ""), settings.config(pool)
        imported = running and self._importer.import_id(
            resources.SageMakerEndpointConfig.lifecycle, running.endpoint.config, child, wanted
        )
        config = resources.SageMakerEndpointConfig(
            child, self.child(import_=imported, ignore_changes=None if residents else _CONFIG), **wanted
        )
        own = settings.endpoint(pool)
        if choices := settings.choices(pool, residents):
            first_names = {name: planned.plan.first_name(name) for name in residents}
            own |= {
                "choices": [
                    each.model_copy(update={"partitions": rekeyed(each.partitions, first_names)}).plain()
                    for each in choices
                ],
                "replan": planned.plan.history.replan_of_fallbacks or "",
            }
        # A superseded endpoint may be on a fallback, which the plan no longer has.
        options = self.child(
            import_=pool.adopted if running else None,
            ignore_changes=None if residents else ["tags", "choices"],
        )
        return resources.SageMakerEndpoint(child, options, config=config.name, **own)

    def _component(
        self, planned: Planned[SageMakerArgs], name: str, allocation: Allocation, *, frozen: bool
    ) -> resources.SageMakerInferenceComponent:
        pool = planned.plan.pools[allocation.pool]
        settings = ResourceInputs(
            pool_args(planned.args, pool, self._residents[allocation.pool])
            if frozen
            else planned.args.for_workload(name)
        )
        child = self.child_names[component_name(planned.plan.first_name(name), allocation)]
        workload = planned.workloads.get(name, _NO_LONGER_STATED)
        container = workload.container or Container()
        slot, sizing = planned.plan.slot(allocation), planned.plan.sizings.get(name)
        wanted = settings.component(name, workload, allocation, pool.offer, slot, sizing)
        wanted["returned_in"] = planned.plan.rollout.returns.get(name)
        wanted["choices"] = None if frozen else component_choices(name, allocation, pool)

        adopted = SageMakerDetails.of(pool.offer).adopted.get(name)
        running, theirs = self._running.get(pool.adopted or ""), adopted.name if adopted else None
        live = running and running.components.get(theirs or "")
        imported = live and self._importer.import_id(
            resources.SageMakerInferenceComponent.lifecycle,
            theirs,
            child,
            wanted | {"endpoint": live.endpoint},
        )
        if settings.needs_model(container) or (adopted and adopted.has_model):
            model = settings.model(container)
            own = running and running.own_model(theirs or "")
            found = (
                self._importer.import_id(resources.SageMakerModel.lifecycle, own, child, model)
                if own
                else None
            )
            options = self.child(import_=found, ignore_changes=[*_CONTAINER, *_SETTINGS] if frozen else None)
            wanted["model"] = resources.SageMakerModel(child, options, **model).name
        else:
            wanted |= settings.container(container)
        options = self.child(import_=imported, ignore_changes=_COMPONENT if frozen else None)
        endpoint = self._deployed[allocation.pool].endpoint
        return resources.SageMakerInferenceComponent(child, options, endpoint=endpoint.name, **wanted)


COMPONENT = SageMakerEndpoints
