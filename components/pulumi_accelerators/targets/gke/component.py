"""`GkeNodePools`: workloads in, node pools out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar, cast

import pulumi
from pulumi import Input, Output

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.intent.supply import PricesInput, QuotaInput, ReservationsInput
from pulumi_accelerators.intent.teams import TeamsInput
from pulumi_accelerators.intent.workload import Container, Workload, WorkloadsInput
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.request import Adoption
from pulumi_accelerators.provider.resource import look_up
from pulumi_accelerators.rollout.change import Change
from pulumi_accelerators.rollout.handover import handovers
from pulumi_accelerators.rollout.plan_diff import shrink
from pulumi_accelerators.targets.allocations import FallbackInUse
from pulumi_accelerators.targets.component import (
    ALLOCATIONS,
    COSTS,
    Growth,
    PurchasingComponent,
    without_traceback,
)
from pulumi_accelerators.targets.gke.args import DaemonSets, GkeArgs, NodeOptions
from pulumi_accelerators.targets.gke.cloud.inputs import NodeRange
from pulumi_accelerators.targets.gke.cloud.lifecycle import NodePoolLifecycle
from pulumi_accelerators.targets.gke.exports.bodies import planned_pools
from pulumi_accelerators.targets.gke.exports.manifests import Manifest, containers
from pulumi_accelerators.targets.gke.exports.scheduling import (
    Scheduling,
    claim_templates,
    installers,
    scheduling,
    superseded_pools,
)
from pulumi_accelerators.targets.gke.fields import Network, TaintInput, cluster_of, cluster_path, pool_path
from pulumi_accelerators.targets.gke.planning.adoption import adoption
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.planning.settings import (
    own_zone,
    pool_arguments,
    size_of,
    stable_labels,
    trim_arguments,
)
from pulumi_accelerators.targets.gke.resources import NodePool, Trim
from pulumi_accelerators.targets.gke.target import TARGET
from pulumi_accelerators.targets.target import Planned

# A pool that only `keep_superseded` holds stays as it was set up, whatever its workloads have become.
_FROZEN_WHEN_SUPERSEDED = [
    *("cluster", "zones", "serviceAccount", "labels", "taints", "gpuDriverVersion", "diskType", "diskSizeGb"),
    *("networks", "acceleratorNetworkProfile", "placementPolicy", "maxPodsPerNode", "overrides", "replan"),
]


def _check_arguments(planned: Planned[GkeArgs]) -> tuple[()]:
    """Leaves the rules for requests to each `NodePool`, which alone knows whether its pool is deployed."""
    planned.derived(planned_pools)
    return ()


class GkeNodePools(PurchasingComponent[GkeArgs]):
    """The cheapest GKE node pools that meet what the workloads need."""

    token = "accelerators:gke:GkeNodePools"
    target = replace(TARGET, pool_settings=_check_arguments)
    outputs: ClassVar[Mapping[str, str]] = {
        **COSTS,
        "scheduling": "By workload: what a Pod needs in order to land on its slot.",
        "manifests": "By workload with a container: the Kubernetes objects that run it.",
        "node_pools": "By workload: the name of the node pool that serves it.",
        "superseded": "By workload: the names of the old node pools that keep_superseded holds.",
        "fallbacks": "By workload that is on a fallback: the machine and the capacity type in use.",
        "installers": "By workload: the address of the NCCL installer that is still to be applied.",
        "claim_templates": "The ResourceClaimTemplates that scheduling refers to.",
        "allocations": ALLOCATIONS,
    }

    scheduling: Output[Mapping[str, Scheduling]]
    manifests: Output[Mapping[str, Sequence[Mapping[str, Any]]]]
    node_pools: Output[Mapping[str, str]]
    superseded: Output[Mapping[str, Sequence[str]]]
    fallbacks: Output[Mapping[str, FallbackInUse]]
    installers: Output[Mapping[str, str]]
    claim_templates: Output[Sequence[Mapping[str, Any]]]

    def __init__(
        self,
        name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        cluster: Input[str],
        workloads: WorkloadsInput,
        zone: Input[str] | None = None,
        zones: Sequence[str] | None = None,
        service_account: Input[str] | None = None,
        labels: Mapping[str, Input[str]] | None = None,
        taints: Sequence[TaintInput] | None = None,
        driver: str | None = None,
        disk_type: str | None = None,
        disk_size_gb: int | None = None,
        networks: Sequence[Network | Mapping[str, Input[str]]] | None = None,
        placement_policy: Input[str] | None = None,
        overrides: Mapping[str, Any] | None = None,
        daemonsets: DaemonSets | Mapping[str, Any] | None = None,
        max_pods_per_node: int | None = None,
        pod_networks: Sequence[str] | None = None,
        stable_selectors: bool | None = None,
        keep_superseded: bool | None = None,
        adopt: Mapping[str, Sequence[str]] | None = None,
        per_workload: Mapping[str, NodeOptions | Mapping[str, Any]] | None = None,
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
        arguments = {key: value for key, value in locals().items() if key in GkeArgs.model_fields}
        super().__init__(name, opts, workloads=workloads, **arguments)

    def adoptions(self, args: GkeArgs, workloads: Mapping[str, Workload]) -> Mapping[str, Adoption | None]:
        if args.cluster is None:
            raise IntentError([Problem(("cluster",), "is required to deploy")])
        cluster = args.cluster if isinstance(args.cluster, str) else None
        found: dict[str, Adoption | None] = {}
        problems: list[Problem] = []
        self._found_sizes: dict[str, NodeRange] = {}
        for key, names in args.adopt.items():
            try:
                id = pool_path(key, cluster)
                if id in found or cluster not in (None, cluster_of(id)):
                    raise ValueError("is named twice" if id in found else f"is not in the cluster {cluster}")
                found[id] = None
                if live := look_up(NodePoolLifecycle, id, self):
                    found[id] = adoption(
                        live.inputs, live.outputs.nodes_at_import or 0, names, workloads, args, self.catalog
                    )
                    self._found_sizes[id] = live.inputs
            except ValueError as error:
                problems.append(Problem(("adopt", key), str(error)))
        refuse(problems)
        return found

    def grow(self, planned: Planned[GkeArgs], after: Sequence[pulumi.Resource]) -> Growth:
        args, plan = planned.args, planned.plan
        if args.zone is None and not args.zones:
            cluster = cast(str | Output[str], args.cluster)
            zone = (
                own_zone(cluster)
                if isinstance(cluster, str)
                else Output.from_input(cluster).apply(self._zone)
            )
            args = args.model_copy(update={"zone": zone})
        self._arguments = pool_arguments(args, plan, self.owner)
        residents = plan.residents()
        self._pools = {
            id: NodePool(
                f"{self.component_name}-{id}",
                self.child(
                    # Pulumi will not replace a resource that still asks to be imported.
                    import_=pool.adopted if pool.adopted in self._found_sizes else None,
                    ignore_changes=None if residents[id] else _FROZEN_WHEN_SUPERSEDED,
                ),
                **self._arguments[id],
            )
            for id, pool in plan.pools.items()
        }
        for pool in plan.pools.values():
            if found := self._found_sizes.get(pool.adopted or ""):
                live, wanted = _in_words(found), _in_words(size_of(pool))
                if live != wanted:
                    self.warn(
                        f"adopt: {pool.adopted} has {live} nodes, and its workloads bring it to {wanted}"
                    )
        names = {
            id: self._pools[id].serving.apply(_last_name) if pool.fallbacks else self._pools[id].name
            for id, pool in plan.pools.items()
        }
        held = planned.derived(superseded_pools)
        superseded = {name: [names[id] for id in ids] for name, ids in held.items()}
        placed = {name: self._scheduling(planned, name) for name in plan.placements}
        stated = containers(planned)
        if any(each.env is not None or _has_outputs(each) for each in stated.values()):
            self.may_be_secret = frozenset({"manifests"})
        return Growth(
            list(self._pools.values()),
            {
                "scheduling": placed,
                "manifests": {
                    name: _manifest(planned, name, placed[name], each) for name, each in stated.items()
                },
                "superseded": superseded,
                "node_pools": {name: names[each.preferred.pool] for name, each in plan.placements.items()},
                "fallbacks": self._fallbacks(plan),
                "installers": installers(planned),
                "claim_templates": claim_templates(planned),
            },
        )

    def trim(self, planned: Planned[GkeArgs], after: Sequence[pulumi.Resource]) -> Trim:
        plan = planned.plan
        pools = {
            id: {"pool": pool.id, **trim_arguments(self._arguments[id])} for id, pool in self._pools.items()
        }
        for id, labels in stable_labels(plan, self.owner).items() if planned.args.stable_selectors else ():
            pools[id]["labels"] = labels
        serving = {id: self._pools[id].serving for id, pool in plan.pools.items() if pool.fallbacks}
        return Trim(
            f"{self.component_name}-trim",
            self.child(depends_on=list(after)),
            revision=plan.revision,
            pools=pools,
            serving=serving or None,
            handovers=[asdict(each) for each in handovers(plan)],
            homes={plan.first_name(name): each.preferred.pool for name, each in plan.placements.items()},
            owed_changes=[asdict(each) for each in self._adoption_shrinks(plan)],
        )

    def _fallbacks(self, plan: Plan) -> Input[Mapping[str, Mapping[str, str]]]:
        def by_workload(pools: Mapping[str, Any]) -> dict[str, Mapping[str, str]]:
            in_use = {
                id: {"machine": serving[-1]["machineType"], "capacity": serving[-1]["capacity"]}
                for id, (first, serving) in pools.items()
                if _last_name(serving) not in (None, first)
            }
            found: dict[str, Mapping[str, str]] = {}
            for name, allocation in plan.allocations():
                if allocation.pool in in_use:
                    found.setdefault(name, in_use[allocation.pool])
            return found

        pools = {
            id: [each.name, each.serving] for id, each in self._pools.items() if plan.pools[id].fallbacks
        }
        return Output.from_input(pools).apply(by_workload) if pools else {}

    def _adoption_shrinks(self, plan: Plan) -> Iterator[Change]:
        """State has no earlier size for an adopted pool, so a retry's diff would not show that it shrinks."""
        for id, residents in plan.residents().items() if self._found_sizes else ():
            pool = plan.pools[id]
            found = self._found_sizes.get(pool.adopted or "")
            if found and (ceiling := found.max_node_count or found.node_count) > pool.max_count:
                cause = f"adopt: {pool.adopted}"
                yield shrink(id, found.node_count, ceiling, pool.max_count, tuple(residents), (cause,))

    def _scheduling(self, planned: Planned[GkeArgs], name: str) -> Output[Scheduling]:
        id = planned.plan.placements[name].preferred.pool
        pool = self._pools[id]
        if GkeDetails.of(planned.plan.pools[id].offer).adopted and not planned.args.stable_selectors:
            return pool.name.apply(lambda in_cluster: scheduling(planned, name, pool_name=in_cluster))
        # Going through the URNs makes the output depend on the pools, and still leaves it known in a preview.
        urns = Output.all(*(self._pools[each].urn for each in planned.plan.placements[name].pools))
        return urns.apply(lambda _: scheduling(planned, name, self.owner))

    def _zone(self, cluster: str) -> str:
        try:
            return own_zone(cluster_path(cluster))
        except ValueError as error:
            raise pulumi.RunError(f"{self.component_name}:\n{error}") from error


def _has_outputs(container: Container) -> bool:
    parts = (container.image, container.command, container.ports)
    return any(is_pending(each) or (isinstance(each, tuple) and any(map(is_pending, each))) for each in parts)


def _manifest(
    planned: Planned[GkeArgs], name: str, placed: Output[Scheduling], container: Container
) -> Output[list[dict[str, Any]]]:
    def objects(known: Sequence[Any]) -> list[dict[str, Any]]:
        with without_traceback(name):
            return Manifest(planned, name, known[0], parse(Container, known[1], ("container",))).objects()

    fields = {key: list(value) if isinstance(value, tuple) else value for key, value in container}
    found = Output.all(placed, fields | {"model_data": None}).apply(objects)
    return found if container.env is None else Output.secret(found)


def _last_name(serving: Sequence[Mapping[str, Any]] | None) -> str | None:
    """Of several choices in use, the last is the one that grows."""
    return serving[-1]["name"] if serving else None


def _in_words(size: NodeRange) -> str:
    return f"{size.node_count} to {size.max_node_count}" if size.max_node_count else str(size.node_count)


COMPONENT = GkeNodePools
