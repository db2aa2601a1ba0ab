"""What a plan keeps about workloads that are sized from a model or a throughput, or are split."""

import math
from dataclasses import dataclass
from enum import StrEnum

from pulumi_accelerators.intent.load import Hardware


class Basis(StrEnum):
    """Where a throughput comes from."""

    MEASURED = "measured"
    ESTIMATED = "estimated"
    UNVALIDATED = "unvalidated"
    """An estimate for hardware on which no measurement is known, so that its error is not known either."""


@dataclass(frozen=True, kw_only=True)
class Rating:
    """What one replica of a workload does on one hardware, and what it needs there."""

    gpu: str
    partition: str | None = None
    gpus: int = 0
    throughput: float | None = None
    """Work a second, before headroom. None for a model that is sized for memory only."""
    headroom: float = 0.0
    basis: Basis | None = None
    time_per_token: float | None = None
    """In seconds, at that throughput. It is known only where the throughput is estimated."""
    weights: int | None = None
    """The bytes on each GPU. This field and the later ones are for a workload with `model`."""
    kv_cache_tokens: int | None = None
    millicpus: int = 0
    memory: int = 0
    """With `millicpus`: what the server needs of the host. 0 where the workload states its own."""
    arguments: tuple[str, ...] = ()
    """Those of `vllm serve` that make the estimate true."""

    @property
    def hardware(self) -> Hardware:
        return Hardware(self.gpu, self.partition, self.gpus)

    @property
    def planned_throughput(self) -> float | None:
        return self.throughput and self.throughput * (1 - self.headroom)


@dataclass(frozen=True, kw_only=True)
class Serving:
    """A workload's `model`, with its defaults filled in."""

    source: str
    """Its key in `Plan.models`."""
    earlier_sources: tuple[str, ...] = ()
    """The workload's models before its last edits, so that a revert gets the same revision again."""
    revision: str | None = None
    context: int
    input_tokens: int
    output_tokens: int
    time_per_token: float
    """The target, in seconds."""
    checkpoint_bytes: int
    disk_bytes: int
    """The checkpoint and the server's image."""
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """How one workload was sized. It holds until the workload is edited, through any new release."""

    digest: str
    """Of the fields and the facts that the rating follows from."""
    rating: Rating
    replicas: int = 0
    max_replicas: int = 0
    stand_ins: tuple[str, ...] = ()
    """Other hardware on which the same replicas, with the same settings, do at least as much."""
    serving: Serving | None = None

    @property
    def concurrency(self) -> int | None:
        """The requests that a replica has under way at its planned throughput, if it generates text."""
        rating, serving = self.rating, self.serving
        if not (serving and rating.kv_cache_tokens and rating.planned_throughput):
            return None
        seconds = serving.output_tokens * (rating.time_per_token or serving.time_per_token)
        return math.ceil(rating.planned_throughput * seconds)


@dataclass(frozen=True, kw_only=True)
class Part:
    """One of the parts of a split workload. Each is planned and deployed as a workload of its own."""

    workload: str
    share: float
    """Of the workload's load. The shares of its parts add up to 1."""
    replicas: int
    """What the part had when the workload was split. A stated number of replicas is divided by these."""
