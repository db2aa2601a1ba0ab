"""A model on Hugging Face, read at one commit. huggingface_hub supplies the endpoint and the user's token."""

import re
from collections.abc import Callable
from typing import TypeVar

from huggingface_hub import HfApi, hf_hub_url
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    get_session,
    hf_raise_for_status,
)

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.sizing.checkpoint.config import config_error
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.targets.model_reading.files import Files, facts_in

TIMEOUT_SECONDS = 8.0
_OR_LOCAL = "or name a local copy of its config.json"

T = TypeVar("T")


def read_hub(name: str, revision: str | None) -> ModelFacts:
    def asked(request: Callable[[], T]) -> T:
        try:
            return request()
        except Exception as error:
            problem = _explained(error, name, revision)
        # The library's error holds the request, and so the token. Raising out here leaves no link to it.
        raise problem

    info = asked(lambda: HfApi().model_info(name, revision=revision, timeout=TIMEOUT_SECONDS))
    commit = info.sha or ""
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
        raise config_error(f"Hugging Face gave no commit for {name!r}. Check HF_ENDPOINT, {_OR_LOCAL}")
    files = Files(
        name,
        {sibling.rfilename for sibling in info.siblings or ()},
        lambda file, limit: asked(lambda: _first_bytes(hf_hub_url(name, file, revision=commit), limit)),
    )
    return facts_in(files).model_copy(update={"hub_id": name, "revision": commit})


def _first_bytes(url: str, limit: int) -> bytes:
    """The reply is streamed, so that a mirror which ignores `Range` does not send the weights."""
    content = bytearray()
    with get_session().stream(
        "GET", url, headers={**build_hf_headers(), "range": f"bytes=0-{limit - 1}"}, timeout=TIMEOUT_SECONDS
    ) as response:
        hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) >= limit:
                break
    return bytes(content[:limit])


def _explained(error: Exception, name: str, revision: str | None) -> IntentError:
    """The error's own text is left out, since it can quote the request's headers."""
    if isinstance(error, RevisionNotFoundError):
        message = f"{name!r} has no branch, tag or commit {revision or 'main'!r} on Hugging Face. Check it"
        return IntentError([Problem(("revision",), message)])
    if isinstance(error, GatedRepoError):
        return config_error(
            f"{name!r} is gated. Accept its terms on Hugging Face and set HF_TOKEN to your token, {_OR_LOCAL}"
        )
    if isinstance(error, OfflineModeIsEnabled):
        return config_error(f"{name!r} cannot be read while HF_HUB_OFFLINE is set. Unset it, {_OR_LOCAL}")
    if not isinstance(error, HfHubHTTPError):
        return config_error(
            f"Hugging Face could not be reached for {name!r} ({type(error).__name__}). Check the network,"
            f" HF_ENDPOINT and HF_TOKEN, {_OR_LOCAL}"
        )
    status = error.response.status_code
    if status == 429:
        return config_error(
            f"Hugging Face is limiting requests, so {name!r} was not read. Try again in a few minutes, set"
            f" HF_TOKEN for a higher limit, {_OR_LOCAL}"
        )
    if status in (401, 403, 404):
        # The hub answers alike for a model that does not exist and for a private one.
        return config_error(
            f"{name!r} was not found on Hugging Face, or access was denied (HTTP {status}). Check the"
            f" spelling, set a valid HF_TOKEN if it is private or gated, {_OR_LOCAL}. Start a path with ./"
        )
    return config_error(f"Hugging Face answered HTTP {status} for {name!r}. Try again later, {_OR_LOCAL}")
