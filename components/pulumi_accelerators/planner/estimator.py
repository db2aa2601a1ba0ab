"""Rates a workload's model on any hardware, with the estimates of the `sizing` package."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.quantities import format_seconds
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.sizing import Basis, Rating, Serving
from pulumi_accelerators.planner.unfit import Unfit
from pulumi_accelerators.sizing import memory, server, speed
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.sizing.settings import settings_for

_STEADY_TARGET = 1.5
"""As a multiple of the time per token that one request takes alone."""


class Estimator:
    def __init__(self, workload: Workload, facts: Mapping[str, JsonValue], catalog: Catalog) -> None:
        assert workload.model
        self._workload, self._catalog = workload, catalog
        self._facts = parse(ModelFacts, facts, ("model",))
        try:
            self._settings = settings = settings_for(self._facts, workload.model)
        except IntentError as error:
            raise IntentError(problem.under("model") for problem in error.problems) from None
        self.knows_speed = self._facts.generates
        # A default target sizes a load. Without one it would only rule out hardware that nobody objected to.
        self._holds_target = workload.has_load or workload.model.time_per_token is not None
        assumptions = [*self._facts.assumptions, *settings.assumptions]
        if workload.model.time_per_token and not self.knows_speed:
            assumptions.append("time_per_token is not used, since the model generates no text.")
        self.serving = Serving(
            source=workload.model.source,
            revision=self._facts.revision,
            context=settings.context,
            input_tokens=settings.input_tokens,
            output_tokens=settings.output_tokens,
            time_per_token=settings.time_per_token,
            checkpoint_bytes=self._facts.checkpoint_bytes,
            disk_bytes=memory.disk_bytes(self._facts),
            assumptions=tuple(assumptions),
        )

    def host(self, gpus: int) -> tuple[int, int]:
        """The server's millicpus and memory. Each is 0 if the workload states its own."""
        stated, gpus = self._workload.model_fields_set, max(gpus, 1)
        return (
            0 if "cpus" in stated else 1000 * memory.host_cpus(gpus),
            0 if "memory" in stated else memory.host_memory(self._facts, self._settings, gpus),
        )

    def scale(self, hardware: Hardware, measured: float) -> float | None:
        """A measured throughput over the estimate, or None if there is no estimate to compare it with.

        The estimate falls to 0 as the target nears the time that one request takes alone, and dividing by it
        would multiply all others many times. So only what exceeds a looser target's estimate raises them.
        """
        settings, gpu = self._settings, self._catalog.gpus[hardware.gpu]
        device = Device(hardware.gpu, gpu, hardware.partition, max(hardware.gpus, 1))
        fit = memory.fit(self._facts, settings, device)
        if isinstance(fit, memory.Misfit) or not (fit.footprint and speed.can_estimate(device)):
            return None
        case = fit.footprint, device, settings.input_tokens, settings.output_tokens
        looser = max(settings.time_per_token, _STEADY_TARGET * speed.at_concurrency(*case, 1).time_per_token)
        low, high = (speed.capacity(*case, target) for target in (settings.time_per_token, looser))
        if low and measured < low.requests:
            return measured / low.requests
        return max(measured / high.requests, 1) if high else None

    def rate(self, hardware: Hardware, *, is_measured: bool) -> Rating | Unfit:
        """Hardware that the user has measured is not ruled out by an estimate of its speed."""
        settings, gpu = self._settings, self._catalog.gpus.get(hardware.gpu)
        if gpu is None:
            return Unfit(f"{hardware.gpu} is not in the catalog.")
        device = Device(hardware.gpu, gpu, hardware.partition, max(hardware.gpus, 1))
        fit = memory.fit(self._facts, settings, device)
        if isinstance(fit, memory.Misfit):
            return Unfit(fit.reason, fit.weights, fit.kv_cache_tokens)
        served = None
        if fit.footprint and speed.can_estimate(device):
            lengths = settings.input_tokens, settings.output_tokens
            served = speed.capacity(fit.footprint, device, *lengths, settings.time_per_token)
            if served is None and self._holds_target and not is_measured:
                alone = speed.at_concurrency(fit.footprint, device, *lengths, 1).time_per_token
                reason = (
                    f"Even one request takes an estimated {alone * 1000:.0f}ms a token, and time_per_token "
                    f"is {format_seconds(settings.time_per_token)}."
                )
                return Unfit(reason, fit.weights, fit.kv_cache_tokens, fits_in_memory=True)
        millicpus, host_memory = self.host(hardware.gpus)
        rating = Rating(
            **hardware._asdict(),
            weights=fit.weights,
            kv_cache_tokens=fit.kv_cache_tokens,
            millicpus=millicpus,
            memory=host_memory,
            arguments=tuple(server.arguments(self._facts, settings, fit)),
        )
        if served is None:
            return rating
        return replace(
            rating,
            throughput=served.requests,
            headroom=speed.default_headroom(device),
            basis=Basis.ESTIMATED if speed.is_validated(device) else Basis.UNVALIDATED,
            time_per_token=round(served.time_per_token, 4),
        )
