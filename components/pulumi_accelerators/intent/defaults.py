"""`defaults`: the fields that a workload has unless it states its own."""

from collections.abc import Iterator, Mapping, Set

from pydantic import Field

from pulumi_accelerators.intent.merging import Fields, as_stated, field_in, merged, spelling_in
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.intent.workload import GPU_FIELDS, ComputeType, Word, Workload


class DefaultModel(ServedModel):
    """Settings for every workload that has a model. With a name, every GPU workload has this model."""

    name: Word | None = Field(None, description=ServedModel.model_fields["name"].description)  # type: ignore[assignment]


class Defaults(Workload):
    """The fields that a workload has unless it states its own."""

    model: DefaultModel | None = Field(None, description=Workload.model_fields["model"].description)

    def _contradictions(self) -> Iterator[tuple[str, str]]:
        """Whether the fields go together shows only in each workload."""
        if self.renamed_from:
            yield "renamed_from", "belongs to one workload. Move it there"


def with_defaults(own: object, defaults: Fields, used: Set[str] | None) -> object:
    """A default is left out where it cannot apply, so that a workload is not refused or warned for it.

    `defaults` has passed as `Defaults`. `used` has the fields that the workload's target acts on.
    """
    stated = as_stated(own)
    if not isinstance(stated, Mapping):
        return own
    unsuited = set(map(fold, _unsuited(stated, defaults)))
    applied = {key: value for key, value in defaults.items() if fold(key) not in unsuited}
    return merged(applied if used is None else _only(applied, used), stated, Workload)


def _unsuited(own: Mapping[str, object], defaults: Fields) -> Iterator[str]:
    def value(name: str) -> object:
        return own.get(spelling_in(own, name), field_in(defaults, name))

    is_cpu = fold(str(value("compute_type"))) == ComputeType.CPU
    if is_cpu:
        yield from (*GPU_FIELDS, "model")
        if fold(str(field_in(defaults, "compute_type"))) != ComputeType.CPU:
            yield from ("pin", "throughput")
    model = value("model")
    has_model = not is_cpu and bool(
        field_in(own, "model") or isinstance(model, str) or field_in(model, "name")
    )
    if not has_model:
        yield "model"
        if not (field_in(own, "container") or field_in(field_in(defaults, "container"), "image")):
            yield "container"
    if not (has_model or (field_in(own, "throughput") if is_cpu else value("throughput"))):
        yield from ("headroom", "load", "max_load")
    elif (value("load"), value("max_load")) != (None, None):
        yield "max_replicas"
    if field_in(own, "reservation"):
        yield "capacity"


def _only(defaults: Fields, used: Set[str]) -> Fields:
    folded = set(map(fold, used))
    container = as_stated(field_in(defaults, "container"))
    fields = container.items() if isinstance(container, Mapping) else ()
    of_container = {key: value for key, value in fields if fold(f"container.{key}") in folded}
    found = {key: value for key, value in defaults.items() if fold(key) in folded}
    return found | ({"container": of_container} if of_container else {})
