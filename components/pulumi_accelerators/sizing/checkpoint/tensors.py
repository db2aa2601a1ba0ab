"""A checkpoint's tensors, summed by the part of the model that they are loaded into."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

_BUFFER = re.compile(r"\.(attn|attention)\.(masked_)?bias$|inv_freq$|position_ids$|(^|\.)mtp[._]")
_TOWER = re.compile(r"vis(ion|ual)|audio_tower|(modal|mm)_projector|connector|^mlp1\.")
_LAYER = re.compile(r"(?:^|\.)layers\.(\d{1,9})\.")
_EXPERTS = re.compile(r"\.experts\.|_moe\.(in|out)put_linear")
_HEAD = re.compile(r"(^|\.)(lm_head|embed_out|output_layer|proj_out)\.|^(language_model\.)?output\.")
_PRETRAINING_HEAD = re.compile(r"^(cls|lm_head|decoder|vocab_\w+)\.")
_EMBEDDING = re.compile(r"embed|(^|\.)w[tp]e\.")
_MISTRAL_FORMAT = re.compile(r"(layers|tok_embeddings|norm|output|vision_encoder|vision_language_adapter)\.")
_SHRINKS = {"F32": 2, "F64": 4}


@dataclass(frozen=True)
class Tensor:
    """One entry of a safetensors header."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    bytes: int


@dataclass(frozen=True)
class Parts:
    """Bytes on the GPU."""

    dense: int = 0
    experts: int = 0
    embedding: int = 0
    head: int = 0
    tower: int = 0


def distinct(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Each tensor once. Mistral's repositories hold a second copy of the weights, under other names."""
    by_name = {tensor.name: tensor for tensor in tensors}
    if "tok_embeddings.weight" in by_name and any(name.endswith(".embed_tokens.weight") for name in by_name):
        return [tensor for name, tensor in by_name.items() if not _MISTRAL_FORMAT.match(name)]
    return list(by_name.values())


def loaded_parts(tensors: Iterable[Tensor], *, layers: int, with_head: bool, speech: bool) -> Parts:
    sizes: Counter[str] = Counter()
    for tensor in tensors:
        name = tensor.name
        if _BUFFER.search(name):
            continue
        if _TOWER.search(name) or (speech and "encoder." in name):
            part = "tower"
        elif layer := _LAYER.search(name):
            if int(layer[1]) >= layers:
                continue  # Layers past the last predict further tokens, and vLLM leaves them out.
            part = "experts" if _EXPERTS.search(name) else "dense"
        elif _HEAD.search(name) or (not speech and _PRETRAINING_HEAD.match(name)):
            if not with_head:
                continue
            part = "head"
        else:
            part = "embedding" if _EMBEDDING.search(name) else "dense"
        sizes[part] += tensor.bytes // _SHRINKS.get(tensor.dtype.upper(), 1)
    return Parts(**sizes)


def is_packed(tensors: Iterable[Tensor]) -> bool:
    """Whether most of the bytes are in types that only quantized weights have."""
    balance = 0
    for tensor in tensors:
        if not _BUFFER.search(tensor.name):
            balance += -tensor.bytes if tensor.dtype.upper() in ("F16", "BF16", *_SHRINKS) else tensor.bytes
    return balance > 0
