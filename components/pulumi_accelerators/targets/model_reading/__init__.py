"""Reads a model's facts from a folder or from Hugging Face. No weights are read, and no code is run."""

from pathlib import Path

from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.targets.model_reading.local import is_local, read_local

__all__ = ["is_local", "read_model"]


def read_model(name: str, revision: str | None, folder: Path) -> ModelFacts:
    """`name` is a Hugging Face id, or the path from `folder` to a model's folder or config.json.

    Raises `IntentError` at the place `name` or `revision`.
    """
    if is_local(name, folder):
        return read_local(name, folder)
    # huggingface_hub is slow to import, and a local model does not need it.
    from pulumi_accelerators.targets.model_reading.hub import read_hub

    return read_hub(name, revision)
