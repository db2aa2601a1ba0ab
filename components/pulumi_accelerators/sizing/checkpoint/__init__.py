"""From a checkpoint's config.json and safetensors headers to its `ModelFacts`."""

from pulumi_accelerators.sizing.checkpoint.summary import facts_from
from pulumi_accelerators.sizing.checkpoint.tensors import Tensor

__all__ = ["Tensor", "facts_from"]
