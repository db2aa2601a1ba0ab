"""A model on this machine, and the rule that tells its path from a Hugging Face id."""

import difflib
import os
from pathlib import Path

from pulumi_accelerators.sizing.checkpoint.config import config_error
from pulumi_accelerators.sizing.facts import ModelFacts, is_hub_id
from pulumi_accelerators.targets.model_reading.files import CONFIG, Files, facts_in

_TYPO_SIMILARITY = 0.8


def is_local(name: str, folder: Path) -> bool:
    """Whether `name` is taken as a path, and so is never sent to Hugging Face.

    Only `owner/model` is an id. Even that is a path if `owner` is a folder of models in `folder`, or a slip
    for one that holds `model`.
    """
    if not is_hub_id(name):
        return True
    owner, model = name.split("/")
    try:
        here = [entry.name for entry in folder.iterdir() if entry.is_dir()]
        near = difflib.get_close_matches(owner, here, cutoff=_TYPO_SIMILARITY)
        has_models = owner in here and any((folder / owner).glob(f"*/{CONFIG}"))
        return has_models or any((folder / each / model).exists() for each in near)
    except OSError:
        return False


def read_local(name: str, folder: Path) -> ModelFacts:
    if "://" in name:
        raise config_error("is a URL. Write the model's Hugging Face id, as owner/model, or a path")
    # Unlike Path's, this expanduser leaves an unknown user's name as it is.
    path = folder / os.path.expanduser(name)  # noqa: PTH111
    try:
        if path.is_dir():
            return facts_in(_files(name, path))
        if not path.is_file():
            hint = (
                f"It is not looked up on Hugging Face, because there is a folder like {name.split('/')[0]!r}"
                if is_hub_id(name)
                else "A Hugging Face id has the form owner/model"
            )
            raise config_error(f"there is no file or folder {name!r} in {folder}. {hint}")
        if path.suffix.lower() != ".json":
            raise config_error(f"{name!r} is not a JSON file. Name the model's folder or its config.json")
        # A config under another name is one of several, so the files beside it are not its own.
        only = None if path.name == CONFIG else path.name
        return facts_in(_files(name, path.parent, only), path.name, with_tensors=False)
    except OSError as error:
        raise config_error(f"{name!r} cannot be read: {error.strerror}") from None


def _files(name: str, folder: Path, only: str | None = None) -> Files:
    def read(file: str, limit: int) -> bytes:
        with (folder / file).open("rb") as opened:
            return opened.read(limit)

    return Files(
        name, {only} if only else {entry.name for entry in folder.iterdir() if entry.is_file()}, read
    )
