"""Warns of images that may not start on their endpoint's driver, or on that of one of its fallbacks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.sagemaker import AMIS, Driver, SageMakerInstance
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.model import is_pending
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.drivers import NEWEST_CUDA, ami_for, cuda_version

BUILT_IN_CATALOG = Catalog()


def built_in_row(instance_type: str) -> SageMakerInstance | None:
    return BUILT_IN_CATALOG.table(SageMakerInstance).get(instance_type)


def ami_doubt(instance_type: str, ami: str) -> str | None:
    """Why SageMaker may refuse the AMI. It is no refusal here, since AWS adds AMIs between releases."""
    row = built_in_row(instance_type)
    if row is None or ami in (row.amis or AMIS):
        return None
    return f"{ami} is not known to run on {instance_type}. Use one of {', '.join(row.amis or AMIS)}"


def _unread(workload: Workload, row: SageMakerInstance, driver: Driver) -> str:
    is_output = is_pending(workload.container and workload.container.image)
    why = "is an Output, so its tag is not read" if is_output else "has no CUDA version in its tag"
    fitting = {cuda: ami_for(row, cuda) for cuda in range(driver.cuda, NEWEST_CUDA + 1)}
    options = ", or ".join(f"{ami} for CUDA {cuda}" for cuda, ami in fitting.items() if ami)
    return (
        f"{why}, and the default AMI on {{}} has driver {driver.version}, for CUDA {driver.cuda}. "
        f"An image for a later CUDA dies there with no log. Set ami to {options}"
    )


def _predates_gpu(workload: Workload, row: SageMakerInstance) -> bool:
    """Blackwell came with CUDA 12.8. A tag that reads as 12.0 may only have left out the minor version."""
    version, gpu = cuda_version(workload), BUILT_IN_CATALOG.gpus.get(row.gpu or "")
    is_blackwell = gpu is not None and (gpu.compute_capability or 0) >= 10
    return is_blackwell and version is not None and version != (12, 0) and version < (12, 8)


def _misfit(workload: Workload, instance_type: str, ami: str | None) -> str | None:
    """What may go wrong with the image on one instance type, and the way out. `{}` stands for the type."""
    if (row := built_in_row(instance_type)) is None:
        return None
    if _predates_gpu(workload, row):
        return (
            "is for a CUDA before 12.8, and is unlikely to have kernels for the Blackwell GPUs of {}. "
            "Use a later image, or set max_compute_capability to 9.0"
        )
    if (driver := row.driver(ami)) is None:
        return None
    if (version := cuda_version(workload)) is None:
        return None if ami or driver.cuda == NEWEST_CUDA else _unread(workload, row, driver)
    cuda, fitting = version[0], ami_for(row, version[0])
    said = (
        f"is for CUDA {cuda}, and {ami or 'the default AMI'} on {{}} has driver {driver.version}, "
        f"for CUDA {driver.cuda}"
    )
    if cuda > driver.cuda:
        fix = f"Set ami to {fitting}" if fitting else f"Use an image for CUDA {NEWEST_CUDA} or earlier"
        return f"{said}. The container is likely to die with no log. {fix}"
    if fitting and cuda < driver.cuda:
        return f"{said}. An earlier image can hang there. Set ami to {fitting}"
    return None


def driver_warnings(args: SageMakerArgs, workloads: Mapping[str, Workload], plan: Plan) -> Iterator[Problem]:
    """Workloads with the same fault get one warning, at the first of them."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    doubts: dict[str, None] = {}
    for name, allocation in plan.allocations():
        workload, pool, stated = workloads[name], plan.pools[allocation.pool], args.for_workload(name).ami
        types: dict[str, list[str]] = defaultdict(list)
        for offer in (pool.offer, *(each.offer for each in pool.fallbacks)):
            machine = offer.shape.machine
            if stated and (doubt := ami_doubt(machine, stated)):
                doubts[doubt] = None
            has_image = workload.container and workload.container.image is not None
            if has_image and (said := _misfit(workload, machine, stated or SageMakerDetails.of(offer).ami)):
                types[said].append(machine)
        for said, machines in types.items():
            alike[said, some(list(dict.fromkeys(machines)))].append(plan.whole_of(name))
    yield from (Problem(("ami",), doubt) for doubt in doubts)
    for (said, where), names in alike.items():
        first, *others = dict.fromkeys(names)
        also = f". The same goes for {some(others)}" if others else ""
        message = said.format(where) + also
        yield Problem(("workloads", first, "container", "image"), message)
