"""The SageMaker-specific details that a plan stores with a shape."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict

from pulumi_accelerators.plan.offer import Details


class AdoptedComponent(BaseModel):
    """The running inference component that a workload has taken over."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str
    has_model: bool = False
    """True if the component refers to a model and has no container of its own. Adoption keeps it so."""


class SageMakerDetails(Details):
    ami: str | None = None
    """The `InferenceAmiVersion` that its images or its layout need. The argument `ami` wins over it."""
    adopted: dict[str, AdoptedComponent] = {}  # noqa: RUF012
    """The inference components of an adopted endpoint, by workload."""

    @classmethod
    def from_format_1(cls, traits: Mapping[str, str]) -> tuple[Self, tuple[str, ...]]:
        adopted = {
            workload: AdoptedComponent(name=name, has_model=f"model of {workload}" in traits)
            for key, name in traits.items()
            if (workload := key.removeprefix("component of ")) != key
        }
        return cls(ami=traits.get("ami"), adopted=adopted), ()

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        adopted = {new_names.get(name, name): each for name, each in self.adopted.items()}
        return self.model_copy(update={"adopted": adopted}) if adopted else self
