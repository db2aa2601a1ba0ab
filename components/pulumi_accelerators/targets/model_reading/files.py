"""The files of a checkpoint that say how large it is, wherever they are kept."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.quantities import MIB, format_size
from pulumi_accelerators.sizing.checkpoint import Tensor, facts_from
from pulumi_accelerators.sizing.checkpoint.config import BY_HAND, config_error
from pulumi_accelerators.sizing.facts import ModelFacts

CONFIG = "config.json"
MAX_CONFIG_BYTES = 8 * MIB
MAX_HEADER_BYTES = 64 * MIB
MAX_FILES = 1000
_SHARD = re.compile(r"(.+)-(?!0+-)([0-9]{5})-of-(?!0+\.)([0-9]{5})\.safetensors")
_MISSING = "is missing. Complete the checkpoint, or name a config.json alone"
_INDEX = "model.safetensors.index.json"
_MODELOPT = "hf_quant_config.json"
_POOLING = "modules.json"
_SENTENCE_CONFIG = "sentence_bert_config.json"
_LENGTH_BYTES = 8
_USUAL_HEADER_BYTES = 100_000
_THREADS = 8


@dataclass(frozen=True)
class Files:
    model: str
    """The name that the user gave."""
    names: Collection[str]
    read: Callable[[str, int], bytes]
    """Gives at most so many bytes from the start of a file."""

    def error(self, file: str, message: str) -> IntentError:
        return config_error(f"{file[:200]} of {self.model!r} {message}")


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    dtype: str
    shape: tuple[NonNegativeInt, ...]
    data_offsets: tuple[NonNegativeInt, NonNegativeInt]


def facts_in(files: Files, config_name: str = CONFIG, *, with_tensors: bool = True) -> ModelFacts:
    if config_name not in files.names:
        raise _no_config(files)
    config = dict(_mapping(files, config_name))
    if _MODELOPT in files.names and not config.get("quantization_config"):
        config["quantization_config"] = _mapping(files, _MODELOPT)
    pooled = _POOLING in files.names
    # The config alone comes first, so that an unknown architecture is refused before any header is read.
    facts = facts_from(config, pooled=pooled)
    if with_tensors and (tensors := _tensors(files)):
        facts = facts_from(config, tensors, pooled=pooled)
    if _SENTENCE_CONFIG in files.names:
        # vLLM refuses a context above this one.
        longest = _mapping(files, _SENTENCE_CONFIG).get("max_seq_length")
        if isinstance(longest, int) and longest > 0:
            facts = facts.model_copy(update={"max_positions": longest})
    return facts


def _no_config(files: Files) -> IntentError:
    if _only_gguf(files):
        return _gguf_error(files)
    if "adapter_config.json" in files.names:
        return config_error(f"{files.model!r} is an adapter, with no config.json. Name its base model")
    return config_error(f"{files.model!r} has no config.json, so it cannot be sized. {BY_HAND}")


def _only_gguf(files: Files) -> bool:
    kinds = {name.lower().rpartition(".")[2] for name in files.names}
    return "gguf" in kinds and not kinds & {"safetensors", "bin"}


def _gguf_error(files: Files) -> IntentError:
    return config_error(
        f"{files.model!r} has only GGUF files, which cannot be sized. Name a checkpoint in safetensors, such"
        " as the original or an AWQ or FP8 one"
    )


def _mapping(files: Files, name: str, limit: int = MAX_CONFIG_BYTES) -> Mapping[str, object]:
    content = files.read(name, limit + 1)
    if len(content) > limit:
        raise files.error(name, f"is larger than {format_size(limit)}, which is the most that is read")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise files.error(name, f"is not valid JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise files.error(name, "should hold a JSON object")
    return parsed


def _tensors(files: Files) -> list[Tensor]:
    if _only_gguf(files):
        raise _gguf_error(files)
    names = _weight_files(files)
    if len(names) > MAX_FILES:
        raise config_error(
            f"{files.model!r} has {len(names):,} files of weights. At most {MAX_FILES:,} are read"
        )
    with ThreadPoolExecutor(_THREADS) as threads:
        # If one header fails, `map` cancels those that have not started.
        return [tensor for found in threads.map(lambda name: _header(files, name), names) for tensor in found]


def _weight_files(files: Files) -> list[str]:
    """One copy of the weights. A repository may hold others, in subfolders or in Mistral's own format."""
    found = sorted(name for name in files.names if name.endswith(".safetensors") and "/" not in name)
    if found and _INDEX in files.names:
        weight_map = _mapping(files, _INDEX, MAX_HEADER_BYTES).get("weight_map")
        if not isinstance(weight_map, dict):
            raise files.error(_INDEX, "has no weight_map")
        listed = sorted(set(map(str, weight_map.values())))
        if absent := [name for name in listed if name not in files.names]:
            raise files.error(absent[0], _MISSING)
        return listed
    if "model.safetensors" in found:
        return ["model.safetensors"]
    for match in filter(None, map(_SHARD.fullmatch, found)):
        stem, place, count = match.groups()
        following = f"{stem}-{int(place) % int(count) + 1:05}-of-{count}.safetensors"
        if following not in files.names:
            raise files.error(following, _MISSING)
    whole = [name for name in found if not name.startswith("adapter")]
    return [name for name in whole if not name.startswith("consolidated")] or whole


def _header(files: Files, name: str) -> list[Tensor]:
    """A safetensors file starts with the length of its header, and then the header in JSON."""
    start = files.read(name, _USUAL_HEADER_BYTES)
    end = _LENGTH_BYTES + int.from_bytes(start[:_LENGTH_BYTES], "little")
    if end <= MAX_HEADER_BYTES:
        content = start if end <= len(start) else files.read(name, end)
        try:
            header = json.loads(content[_LENGTH_BYTES:end])
            if isinstance(header, dict):
                return [_tensor(key, entry) for key, entry in header.items() if key != "__metadata__"]
        except (ValueError, RecursionError):
            pass
    raise files.error(
        name,
        "has no valid safetensors header. If it is a Git LFS pointer, pull it, or name a config.json alone",
    )


def _tensor(name: str, data: object) -> Tensor:
    entry = _Entry.model_validate(data)
    first, last = entry.data_offsets
    if not first <= last < 2**50:
        raise ValueError(name)
    return Tensor(name, entry.dtype, entry.shape, last - first)
