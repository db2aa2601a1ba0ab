"""Checks that a running endpoint can serve the workloads that adopt it, and finds each one's component."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import LiveSize
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.fit import fits
from pulumi_accelerators.planner.request import Adoption
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ComponentInputs, ConfigInputs, EndpointInputs
from pulumi_accelerators.targets.sagemaker.planning.details import AdoptedComponent, SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.layouts import in_words, misfit
from pulumi_accelerators.targets.sagemaker.planning.offers import SageMakerMarket


@dataclass(frozen=True)
class Running:
    endpoint: EndpointInputs
    config: ConfigInputs
    components: Mapping[str, ComponentInputs]
    untouched: bool
    """True until this package changes the endpoint. After that, the plan has each workload's component."""
    instances: int = 0
    """The endpoint's current instance count."""

    def own_model(self, component: str) -> str | None:
        """Returns the component's model, or None if other components use it too.

        A shared model is not adopted, because the others would lose it when this component's model is
        replaced.
        """
        models = {name: inputs.model for name, inputs in self.components.items()}
        model = models.pop(component, None)
        return None if model in models.values() else model


def _delimited_words(name: str) -> str:
    return f"-{re.sub(r'[^a-z0-9]+', '-', name.lower())}-"


def pair(workloads: Mapping[str, Workload], components: Mapping[str, ComponentInputs]) -> dict[str, str]:
    """Maps each workload to its inference component.

    These rules are tried in order, and only an unambiguous match counts: the names are equal, the component's
    name contains the workload's, the same holds for its earlier name, the images are equal, or only one of
    each is left.
    """

    def same_image(workload: str, component: str) -> bool:
        container = workloads[workload].container
        return bool(
            container and isinstance(container.image, str) and container.image == components[component].image
        )

    rules: list[Callable[[str, str], bool]] = [
        lambda workload, component: fold(workload) == fold(component),
        lambda workload, component: _delimited_words(workload) in _delimited_words(component),
        lambda workload, component: fold(workloads[workload].renamed_from or "") == fold(component),
        lambda workload, component: (
            _delimited_words(workloads[workload].renamed_from or workload) in _delimited_words(component)
        ),
        same_image,
        lambda workload, component: True,
    ]
    paired: dict[str, str] = {}
    for rule in rules:
        unpaired = components.keys() - paired.values()
        found = [(w, c) for w in workloads.keys() - paired.keys() for c in unpaired if rule(w, c)]
        paired |= {w: c for w, c in found if sum(w == other[0] or c == other[1] for other in found) == 1}
    return paired


def _check_args(running: Running, args: SageMakerArgs) -> None:
    for field in ("vpc", "kms_key"):
        if getattr(running.config, field) and getattr(args, field) is None:
            raise ValueError(f"its config has a {field}, which it would lose. Give the same {field} here")


def _check_hardware(config: ConfigInputs, catalog: Catalog) -> None:
    row = catalog.table(SageMakerInstance).get(config.instance_type)
    if row is None:
        raise ValueError(f"{config.instance_type} is not in the catalog. Add it in a catalog file")
    if config.layout and (why := misfit(catalog.gpus[row.gpu], config.layout) if row.gpu else "is missing"):
        raise ValueError(f"it has {in_words(config.layout)}, but the catalog's {row.gpu or 'GPU'} {why}")


def adoption(
    running: Running, workloads: Mapping[str, Workload], args: SageMakerArgs, catalog: Catalog
) -> Adoption:
    """Raises `ValueError` for an endpoint that cannot be taken over as it is."""
    config, paired = running.config, pair(workloads, running.components)
    if running.untouched:
        for name in workloads or [""]:
            _check_args(running, args.for_workload(name))
        if unclaimed := sorted(running.components.keys() - paired.values()):
            raise ValueError(
                f"no workload is clearly that of its component {', '.join(unclaimed)}. "
                "List a workload for each, with the component's name"
            )
    _check_hardware(config, catalog)
    partitions = {name: running.components[component].partition for name, component in paired.items()}

    def unmet_workloads(offer: Offer) -> list[str]:
        return [
            name
            for name, workload in workloads.items()
            if not any(
                fits(workload, offer, slot, catalog)
                and partitions.get(name, slot.partition) == slot.partition
                for slot in offer.shape.slots
            )
        ]

    market = SageMakerMarket(args.model_dump(mode="json", include={"region", "host_allowance"}), catalog)
    offers = market.offers_on(
        config.instance_type, config.layout, list(workloads.values()), config.reservation
    )
    hardware = f"{config.instance_type} with {in_words(config.layout)}"
    if not offers:
        raise ValueError(f"{hardware} has no room for these workloads")
    offer = min(
        offers,
        key=lambda offer: (len(unmet_workloads(offer)), -sum(slot.count for slot in offer.shape.slots)),
    )
    if running.untouched and (unmet := unmet_workloads(offer)):
        where = [f"{name} (on {partitions[name]})" if partitions.get(name) else name for name in unmet]
        raise ValueError(f"{hardware} does not meet the intent of {', '.join(where)}")
    adopted = {
        name: AdoptedComponent(name=component, has_model=bool(running.components[component].model))
        for name, component in sorted(paired.items())
    }
    # The endpoint keeps its AMI, whose driver is known to support its layout.
    shape = replace(offer.shape, details=SageMakerDetails(ami=config.ami, adopted=adopted))
    minimum, maximum = running.endpoint.instances, running.endpoint.max_instances
    return Adoption(
        Offer(shape, offer.terms),
        LiveSize(minimum, maximum or minimum, running=max(running.instances, minimum)),
        tuple(workloads),
        {name: partition for name, partition in partitions.items() if partition},
    )
