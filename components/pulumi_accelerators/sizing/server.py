"""The settings under which vLLM uses memory as estimated: its arguments, and SageMaker's variables."""

import math
import re
from collections.abc import Mapping, Sequence

from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.sizing.memory import Fit
from pulumi_accelerators.sizing.settings import Settings

VLLM_VERSION = "0.19.0"
"""The release whose start-up logs the overhead is fitted on."""
IMAGE = f"vllm/vllm-openai:v{VLLM_VERSION}"

_OTHER_SPELLINGS = {
    "-tp": "--tensor-parallel-size",
    "-pp": "--pipeline-parallel-size",
    "-dp": "--data-parallel-size",
    "-q": "--quantization",
    "--device-memory-utilization": "--gpu-memory-utilization",
}
_CLI_MODULE = "vllm.entrypoints.cli.main"
_SERVER_MODULES = ("vllm.entrypoints.openai.api_server", "vllm.entrypoints.api_server")
_PROGRAM = re.compile(r"[^/]+|.*/s?bin/.*|.*/(python[\d.]*|uv|vllm|[^/]*\.(sh|py))")
"""A model is an id or a path, so a first word with no slash is taken for a program."""

_LMI_IMAGE = re.compile(r"djl|(^|[^a-z])lmi([^a-z]|$)")
_LMI_NAMES = {
    "model": "HF_MODEL_ID",
    "tensor-parallel-size": "OPTION_TENSOR_PARALLEL_DEGREE",
    "max-num-seqs": "OPTION_MAX_ROLLING_BATCH_SIZE",
    "max-num-batched-tokens": "OPTION_MAX_ROLLING_BATCH_PREFILL_TOKENS",
    "quantization": "OPTION_QUANTIZE",
}
"""LMI hands any other OPTION_ variable to vLLM under its own name."""
_MODEL_VARIABLES = {"SM_VLLM_MODEL", "HF_MODEL_ID", "OPTION_MODEL_ID"}
_REVISION_VARIABLES = {"SM_VLLM_REVISION", "OPTION_REVISION", "HF_REVISION"}
_SAME_VARIABLES = (
    _MODEL_VARIABLES,
    {"OPTION_REVISION", "HF_REVISION"},
    {"OPTION_TENSOR_PARALLEL_DEGREE", "TENSOR_PARALLEL_DEGREE", "OPTION_TENSOR_PARALLEL_SIZE"},
    {"OPTION_MAX_ROLLING_BATCH_SIZE", "OPTION_MAX_NUM_SEQS"},
    {"OPTION_MAX_ROLLING_BATCH_PREFILL_TOKENS", "OPTION_MAX_NUM_BATCHED_TOKENS"},
    {"OPTION_QUANTIZE", "OPTION_QUANTIZATION"},
)


def arguments(facts: ModelFacts, settings: Settings, fit: Fit) -> list[str]:
    """What follows `vllm serve`, the entry point of the vllm/vllm-openai image. The model comes first."""
    options = _options(facts, settings, fit)
    model = [options.pop("model")] if "model" in options else []
    return model + [word for name, value in options.items() for word in (f"--{name}", value)]


def merged_arguments(ours: Sequence[str], users: Sequence[str]) -> list[str]:
    """The user's command, with those of our `arguments` that it does not state.

    A command for which `takes_arguments` is false comes back as it is.
    """
    split = _split(users)
    if split is None:
        return list(users)
    program, rest = split
    our_model, our_flags = _model_and_flags(ours)
    their_model, their_flags = _model_and_flags(rest)
    stated = {_flag(word) for word in their_flags}
    named = their_model or stated_value("--model", their_flags)
    if named and our_model and named != our_model:
        stated.add("--revision")  # A commit of our model means nothing to another.
    added = [
        word
        for flag, value in zip(our_flags[::2], our_flags[1::2], strict=True)
        if flag not in stated
        for word in (flag, value)
    ]
    model = [their_model] if their_model else []
    if our_model and not named:
        model = ["--model", our_model] if program and program[-1] in _SERVER_MODULES else [our_model]
    # The last of two values counts, so the user's also win where they abbreviate a flag.
    return [*program, *model, *added, *their_flags]


def names_model(words: Sequence[str]) -> bool:
    """Whether a command for which `takes_arguments` is true says which model to load."""
    return bool(model_in((_split(words) or ([], []))[1]))


def model_in(arguments: Sequence[str]) -> str | None:
    model, flags = _model_and_flags(arguments)
    return model or stated_value("--model", flags)


def arguments_in(words: Sequence[str]) -> list[str] | None:
    """What follows the words that start vLLM's server. None if no words do."""
    start = _end_of_program(words)
    return list(words[start:]) if start else None


def stated_number(flag: str, words: Sequence[str]) -> int | None:
    value = stated_value(flag, words) or ""
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else None


def gpus_used(words: Sequence[str]) -> int:
    kinds = ("tensor", "pipeline", "data")
    return math.prod(stated_number(f"--{kind}-parallel-size", words) or 1 for kind in kinds)


def takes_arguments(users: Sequence[str]) -> bool:
    """False for a shell line or another program, and for `--config`, whose file our flags would override."""
    return _split(users) is not None


def entry_point(words: Sequence[str]) -> list[str]:
    """The words that a command leaves to the image's entry point. None are left if it names its program."""
    split = _split(words)
    if split is None:
        is_arguments = bool(words) and (words[0].startswith("-") or not _PROGRAM.fullmatch(words[0]))
        return ["vllm", "serve"] if is_arguments else []
    return {(): ["vllm", "serve"], ("serve",): ["vllm"]}.get(tuple(split[0]), [])


def variables(ours: Sequence[str], image: str | None) -> dict[str, str]:
    """Our `arguments` for AWS's LMI container if `image` names it, and otherwise for AWS's vLLM container."""
    model, flags = _model_and_flags(ours)
    options = {flag.removeprefix("--"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    lmi = image is not None and _LMI_IMAGE.search(image.lower().rpartition("/")[2])

    def variable(option: str) -> str:
        name = option.upper().replace("-", "_")
        return _LMI_NAMES.get(option, f"OPTION_{name}") if lmi else f"SM_VLLM_{name}"

    return {
        variable(option): value for option, value in (({"model": model} if model else {}) | options).items()
    }


def merged_variables(
    ours: Mapping[str, str], users: Mapping[str, str], *, has_model_data: bool = False
) -> dict[str, str]:
    """The user's variables, with those of ours that they do not state under any name.

    With `has_model_data`, the container loads the weights that SageMaker mounts, so no model is named.
    """
    stated = set(users).union(*(same for same in _SAME_VARIABLES if not same.isdisjoint(users)))
    our_models = {ours[name] for name in _MODEL_VARIABLES & set(ours)}
    their_models = {users[name] for name in _MODEL_VARIABLES & set(users)}
    if has_model_data or (our_models and their_models - our_models):
        stated |= _MODEL_VARIABLES | _REVISION_VARIABLES
    return {**{name: value for name, value in ours.items() if name not in stated}, **users}


def _options(facts: ModelFacts, settings: Settings, fit: Fit) -> dict[str, str]:
    # Sentence Transformers can give a model a lower limit than its config does, and vLLM then refuses more.
    own_limit = not facts.generates and "context" in settings.defaulted
    own_limit = own_limit and settings.context == facts.max_positions
    options = {
        "model": settings.hub_id,
        "revision": settings.revision,
        "tensor-parallel-size": fit.gpus,
        "max-model-len": None if own_limit else settings.context,
        "max-num-seqs": fit.max_sequences,
        "max-num-batched-tokens": fit.max_batch_tokens,
        "gpu-memory-utilization": fit.utilization,
        "dtype": fit.dtype,
        # vLLM reads a checkpoint's own format from its config, and naming that can pick a slower kernel.
        "quantization": "fp8" if settings.quantizes_at_start else None,
        "kv-cache-dtype": "fp8" if settings.fp8_cache and not facts.fp8_cache else None,
    }
    return {name: str(value) for name, value in options.items() if value is not None}


def _split(words: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """The words that start vLLM's server, and its arguments."""
    words = list(words)
    if any(_flag(word) == "--config" for word in words):
        return None
    if start := _end_of_program(words):
        return words[:start], words[start:]
    # Arguments alone start with a flag, or with the model and then a flag.
    if words and not words[0].startswith("-"):
        if _PROGRAM.fullmatch(words[0]) or len(words[0].split()) > 1:
            return None
        if len(words) > 1 and not words[1].startswith("-"):
            return None
    return None if words[:1] == ["-c"] else ([], words)


def _end_of_program(words: Sequence[str]) -> int:
    """0 if the words do not start vLLM's server."""
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        serves = word == "serve" and (not index or before.rpartition("/")[2] in ("vllm", _CLI_MODULE))
        if serves or (before == "-m" and word in _SERVER_MODULES):
            return index + 1
    return 0


def _model_and_flags(words: Sequence[str]) -> tuple[str | None, Sequence[str]]:
    return (words[0], words[1:]) if words and not words[0].startswith("-") else (None, words)


def _flag(word: str) -> str:
    flag = word.partition("=")[0].replace("_", "-")
    return _OTHER_SPELLINGS.get(flag, flag)


def stated_value(flag: str, words: Sequence[str]) -> str | None:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if _flag(word) == flag:
            return word.partition("=")[2] or following
    return None
