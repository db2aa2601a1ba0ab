"""Rates one workload on any hardware, from its measured throughput and from its model."""

import hashlib
import json
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.sizing import Basis, Rating, Serving
from pulumi_accelerators.planner.fit import is_new_enough, is_old_enough
from pulumi_accelerators.planner.unfit import Unfit

if TYPE_CHECKING:
    from pulumi_accelerators.planner.estimator import Estimator

Facts = Mapping[str, JsonValue]

_USUAL_GPU_COUNTS = (1, 2, 4, 8)
_RATED_FIELDS = {"model", "throughput", "headroom", "gpus"}


def rating_digest(workload: Workload, facts: Facts | None) -> str:
    """Covers all that a `Rater` reads, apart from the catalog."""
    fields = _RATED_FIELDS | ({"cpus", "memory"} & workload.model_fields_set if workload.model else set())
    stated = workload.model_dump(mode="json", include=fields, exclude_none=True)
    if workload.model:
        stated["model"] = workload.model.model_dump(mode="json", exclude_defaults=True)
    # The engine gives every number back as a float.
    exact = json.loads(json.dumps([stated, facts, workload.has_load]), parse_int=float)
    return hashlib.sha256(json.dumps(exact, sort_keys=True).encode()).hexdigest()[:10]


class Rater:
    """Raises `IntentError`, with places inside the workload, for one that cannot be sized."""

    def __init__(self, workload: Workload, facts: Facts | None, catalog: Catalog) -> None:
        self._workload, self._catalog = workload, catalog
        self.digest = rating_digest(workload, facts)
        self.is_for_load = workload.has_load
        self.measured = _measured(workload, catalog)
        self._estimator: Estimator | None = None
        self._rated: dict[Hardware, Rating | Unfit] = {}
        if workload.model and facts:
            # Imported here, so that a stack with no model loads none of it.
            from pulumi_accelerators.planner import estimator

            self._estimator = estimator.Estimator(workload, facts, catalog)
        if workload.has_load and not (self.measured or (self._estimator and self._estimator.knows_speed)):
            message = (
                "is required for a load, since only a model that generates text has its speed estimated. "
                "Measure one replica, and write it like {l4: 140}"
            )
            raise IntentError([Problem(("throughput",), message)])

    @cached_property
    def serving(self) -> Serving | None:
        if self._estimator is None:
            return None
        serving = self._estimator.serving
        if self.measured and self._estimator.knows_speed:
            said = f"The measured throughput scales the estimates for other hardware by {self._scale:.2g}."
            return replace(serving, assumptions=(*serving.assumptions, said))
        return serving

    @cached_property
    def gpu_counts(self) -> tuple[int, ...]:
        """The numbers of whole GPUs that a replica may have, rising."""
        if self._workload.gpus:
            return (self._workload.gpus,)
        measured = {each.gpus for each in self.measured if each.gpus}
        return tuple(sorted(measured.union(_USUAL_GPU_COUNTS if self._estimator else ())))

    def options(self) -> Iterator[Hardware]:
        """All the hardware that has a rating, or a reason why it has none that is worth showing."""
        if not self._estimator:
            yield from self.measured
            return
        for name, gpu in self._catalog.gpus.items():
            slices = (Hardware(name, profile, 0) for profile in gpu.mig)
            yield from (each for each in slices if str(each).endswith("gb") or each in self.measured)
            yield from (Hardware(name, None, count) for count in self.gpu_counts)

    def host(self, gpus: int) -> tuple[int, int]:
        """`Rating.millicpus` and `Rating.memory` on so many GPUs."""
        return self._estimator.host(gpus) if self._estimator else (0, 0)

    def rate(self, hardware: Hardware) -> Rating | Unfit:
        if hardware not in self._rated:
            self._rated[hardware] = self._rate(hardware)
        return self._rated[hardware]

    def _rate(self, hardware: Hardware) -> Rating | Unfit:
        workload, measured = self._workload, self.measured.get(hardware)
        if workload.gpus not in (None, hardware.gpus):
            return Unfit(f"gpus is {workload.gpus}.")
        rating: Rating | Unfit = Rating(**hardware._asdict())
        if self._estimator:
            rating = self._estimator.rate(hardware, is_measured=measured is not None)
        if isinstance(rating, Unfit):
            return rating
        if measured is not None:
            headroom = workload.headroom or 0.0
            return replace(
                rating, throughput=measured, headroom=headroom, basis=Basis.MEASURED, time_per_token=None
            )
        if rating.throughput is not None:
            headroom = rating.headroom if workload.headroom is None else workload.headroom
            return replace(rating, throughput=_rounded(rating.throughput * self._scale), headroom=headroom)
        if workload.has_load or (self.measured and not (self._estimator and self._estimator.knows_speed)):
            return Unfit("Its throughput there is not known.", rating.weights, rating.kv_cache_tokens, True)
        return rating

    @cached_property
    def _scale(self) -> float:
        """What was measured, over what is estimated on the same hardware."""
        assert self._estimator
        ratios = list(filter(None, starmap(self._estimator.scale, self.measured.items())))
        return statistics.geometric_mean(ratios) if ratios else 1.0


def allowed_gpus(workload: Workload, catalog: Catalog) -> set[str]:
    """The rows of `gpus` that the workload's `accelerators` and compute capabilities allow."""
    named = {gpu for spelling in workload.accelerators for gpu in catalog.gpus_called(spelling)}
    return {
        gpu
        for gpu in named or catalog.gpus
        if is_new_enough(workload.min_compute_capability, gpu, catalog)
        and is_old_enough(workload.max_compute_capability, gpu, catalog)
    }


def _rounded(estimate: float) -> float:
    """Four digits are more than an estimate is good for, and are the same on every machine."""
    return float(f"{estimate:.4g}")


def _measured(workload: Workload, catalog: Catalog) -> dict[Hardware, float]:
    """The workload's `throughput`, with each GPU under its name in the catalog."""
    found: dict[Hardware, float] = {}
    problems = []
    for key, work in workload.throughput.items() if isinstance(workload.throughput, dict) else ():
        try:
            if (hardware := _in_catalog(Hardware.parse(key), catalog)) in found:
                raise ValueError(f"is {hardware} again. Keep one")
            found[hardware] = work
        except ValueError as error:
            problems.append(Problem(("throughput", key), str(error)))
    refuse(problems)
    return found


def _in_catalog(stated: Hardware, catalog: Catalog) -> Hardware:
    called = catalog.gpus_called(stated.gpu)
    # A name covers its variants, such as the PCIe card, but a measurement is of one of them.
    names = sorted(name for name in called if catalog.gpus[name].variant_of not in called)
    if not names:
        raise ValueError(f"{stated.gpu!r} is not a known GPU. {choices(stated.gpu, catalog.gpus)}")
    if len(names) > 1:
        raise ValueError(f"{stated.gpu} may be {' or '.join(names)}. Write the one that was measured")
    profiles = catalog.gpus[names[0]].mig
    if stated.partition and stated.partition not in profiles:
        known = choices(stated.partition, profiles) if profiles else "It has no MIG"
        raise ValueError(f"{names[0]} has no profile {stated.partition}. {known}")
    return stated._replace(gpu=names[0])
