"""Converts a plan to the inputs of resources, keyed by their Python names.

The user's values pass through unchanged, since any of them may be an `Output`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import is_pending
from pulumi_accelerators.intent.workload import Container, Workload
from pulumi_accelerators.plan.model import Allocation, Fallback, Pool
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.plan.sizing import Sizing
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.cloud.inputs import WHOLE, Choice, ComponentChoice
from pulumi_accelerators.targets.sagemaker.locations import in_ecr, in_other_regions, too_few_zones
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.slots import HostResources

Keywords = dict[str, Any]


def component_name(workload: str, allocation: Allocation) -> str:
    """Names an inference component. The pool's id lets a moving workload run on two endpoints at once."""
    return f"{workload}-{allocation.pool}"


def resource_names(workload: str, allocation: Allocation) -> list[str]:
    """An endpoint and its config are named after the pool, and a model like its inference component."""
    return [allocation.pool, component_name(workload, allocation)]


def slot_counts(offer: Offer) -> dict[str, int]:
    return {slot.partition or WHOLE: slot.count for slot in offer.shape.slots}


def pool_args(args: SageMakerArgs, pool: Pool, residents: Collection[str]) -> SageMakerArgs:
    """The arguments of a pool's endpoint. Workloads stay on an adopted one, whatever settings they state."""
    if not (pool.adopted and residents and args.per_workload):
        return args.for_pool(pool.offer.shape.tenant, residents or pool.retained)
    tenants, first = args.supply().tenants, min(residents)
    refuse(
        Problem(
            ("per_workload",),
            f"{first} and {name} share the adopted endpoint {pool.adopted}, so they need the same "
            f"{', '.join(args.pool_fields)}, and neither can have own_pool",
        )
        for name in sorted(residents)
        if tenants.get(name) != tenants.get(first)
    )
    return args.for_workload(first)


def _choices(pool: Pool, residents: Mapping[str, Allocation]) -> list[Fallback]:
    """The pool's own offer, and then its fallbacks. Empty if it has no fallback."""
    partitions = {name: each.partition for name, each in residents.items() if each.partition}
    own = Fallback(pool.offer, pool.count, pool.max_count, partitions=partitions)
    return [own, *pool.fallbacks] if pool.fallbacks else []


def _hardware(offer: Offer) -> Keywords:
    shape, reserved = offer.shape, bool(offer.terms.reservation)
    return {
        "instance_type": shape.machine,
        "layout": shape.layout,
        "reserved": reserved,
        "slots": slot_counts(offer),
    }


def sizes(pool: Pool) -> list[Keywords] | None:
    """The endpoint's size on each of its choices."""
    return [
        Choice(**_hardware(each.offer), instances=each.count, max_instances=each.max_count).plain()
        for each in _choices(pool, {})
    ] or None


def component_choices(name: str, allocation: Allocation, pool: Pool) -> list[Keywords] | None:
    return [
        ComponentChoice(**_hardware(each.offer), partition=each.slot(name).partition).plain()
        for each in _choices(pool, {name: allocation})
    ] or None


@dataclass(frozen=True)
class ResourceInputs:
    args: SageMakerArgs

    @property
    def _common(self) -> Keywords:
        return {"region": self.args.region, "tags": self.args.tags}

    @property
    def _access(self) -> Keywords:
        vpc = self.args.vpc
        network = vpc and {"subnets": vpc.subnets, "securityGroups": vpc.security_groups}
        return {"role_arn": self.args.role_arn, "vpc": network}

    def config(self, pool: Pool) -> Keywords:
        offer = pool.offer
        return {
            **self._common,
            **self._access,
            "instance_type": offer.shape.machine,
            "layout": offer.shape.layout,
            "ami": self.args.ami or SageMakerDetails.of(offer).ami,
            "kms_key": self.args.kms_key,
            "reservation": offer.terms.reservation,
            "initial_instances": max(1, pool.count),
        }

    def endpoint(self, pool: Pool) -> Keywords:
        return {
            **self._common,
            "layout": pool.offer.shape.layout,
            "instances": pool.count,
            "max_instances": pool.max_count if pool.max_count > pool.count else None,
            "grow_only": True,
        }

    def choices(self, pool: Pool, residents: Mapping[str, Allocation]) -> list[Choice]:
        return [
            Choice(
                **_hardware(each.offer),
                instances=each.count,
                max_instances=each.max_count,
                ami=self.args.ami or SageMakerDetails.of(each.offer).ami,
                partitions={name: found for name in residents if (found := each.slot(name).partition)},
                # A reservation is paid for whether or not it runs.
                price=0 if each.offer.terms.reservation else Pool(each.offer).cost(1),
            )
            for each in _choices(pool, residents)
        ]

    def needs_model(self, container: Container) -> bool:
        """Whether the container needs a separate `Model` resource.

        An inference component's own container takes only an ECR image and a .tar.gz, and an `Output` may turn
        out to be neither.
        """
        image, data = container.image, container.model_data
        prefix = is_pending(data) or (isinstance(data, str) and data.endswith("/"))
        return prefix or (self.args.vpc is not None and not (isinstance(image, str) and in_ecr(image)))

    def container(self, container: Container) -> Keywords:
        return {"image": container.image, "model_data": container.model_data, "env": container.env}

    def model(self, container: Container) -> Keywords:
        return self._common | self._access | self.container(container)

    def component(
        self,
        name: str,
        workload: Workload,
        allocation: Allocation,
        offer: Offer,
        slot: Slot,
        sizing: Sizing | None,
    ) -> Keywords:
        """The inputs of an inference component, except its endpoint and its model or container."""
        host = HostResources.needed_by(workload)
        varies = allocation.max_replicas > allocation.replicas
        return {
            **self._common,
            "partition": slot.partition,
            "gpus": workload.whole_gpus or (1 if slot.gpu_share else 0),
            "cpus": host.millicpus / 1000,
            "memory_mib": host.mib,
            "startup_timeout": self.args.startup_timeout,
            "copies": allocation.replicas,
            "max_copies": allocation.max_replicas if varies else None,
            "target_concurrency": self._target_concurrency(sizing) if varies else None,
            "workload": name,
            "slots": slot_counts(offer),
        }

    def _target_concurrency(self, sizing: Sizing | None) -> float:
        """The general default would scale a model's server out long before it carries its planned load."""
        is_stated = "target_concurrency" in self.args.model_fields_set
        return (None if is_stated or sizing is None else sizing.concurrency) or self.args.target_concurrency


def missing_for_deployment(args: SageMakerArgs, workloads: Mapping[str, Workload]) -> Iterator[Problem]:
    """Reports the missing values that are optional for planning but required to deploy."""
    if any(args.for_workload(name).role_arn is None for name in workloads or [""]):
        yield Problem(
            ("role_arn",), "is required to deploy: the role with which SageMaker pulls images and models"
        )
    for name, workload in workloads.items():
        if workload.container is None or workload.container.image is None:
            yield Problem(("workloads", name, "container", "image"), "is required to deploy to SageMaker")


def _own_place(args: SageMakerArgs, workload: str, field: str) -> tuple[str, ...]:
    """The place of the mapping that a workload has an argument from."""
    own = args.per_workload.get(workload)
    return ("per_workload", workload) if own and field in own.model_fields_set else ()


def refusals(args: SageMakerArgs, workloads: Mapping[str, Workload]) -> Iterator[Problem]:
    for name, workload in workloads.items():
        container, place = workload.container or Container(), ("workloads", name, "container")
        if container.command is not None:
            message = "SageMaker always runs the image with the argument serve. Use its ENTRYPOINT, or env"
            yield Problem((*place, "command"), message)
        for problem in in_other_regions(args.region, image=container.image):
            yield problem.under(*place)
        for problem in in_other_regions(args.region, kms_key=args.for_workload(name).kms_key):
            yield problem.under(*_own_place(args, name, "kms_key"))


def network_warnings(args: SageMakerArgs, workloads: Collection[str]) -> Iterator[Problem]:
    vpcs = {_own_place(args, name, "vpc"): args.for_workload(name).vpc for name in workloads}
    for place, vpc in vpcs.items():
        yield from (problem.under(*place) for problem in too_few_zones(vpc and vpc.subnets))


def container_warnings(args: SageMakerArgs, workloads: Mapping[str, Workload]) -> Iterator[Problem]:
    for name, workload in workloads.items():
        container, place = workload.container or Container(), ("workloads", name, "container")
        ports, own = container.ports, args.for_workload(name)
        if isinstance(ports, tuple) and any(
            not str(port).startswith("8080") for port in ports if isinstance(port, str)
        ):
            yield Problem((*place, "ports"), "SageMaker calls port 8080 only, through InvokeEndpoint")
        if isinstance(container.image, str) and not in_ecr(container.image) and not own.vpc:
            message = "SageMaker pulls only from ECR, or from a private registry in the network given as vpc"
            yield Problem((*place, "image"), message)
        if (
            isinstance(container.env, dict)
            and len(container.env) > 16
            and not ResourceInputs(own).needs_model(container)
        ):
            message = f"has {len(container.env)} variables. The API allows 100, but its documentation says 16"
            yield Problem((*place, "env"), message)
