"""How a checkpoint's weights are stored, from the several spellings of `quantization_config`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import Field

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.checkpoint.config import (
    BY_HAND,
    Positive,
    Section,
    config_error,
    parse_section,
    spelled,
    text_part,
)

GROUP_SIZE = 128
_SCALE_BYTES = 2.5
"""For each group of integer weights: a 16-bit scale and, unless they are symmetric, a 4-bit zero point."""
BYTES_PER_PARAMETER = {
    Quantization.NONE: 2,
    Quantization.FP8: 1,
    Quantization.INT8: 1,
    Quantization.AWQ: 0.5 + _SCALE_BYTES / GROUP_SIZE,
    Quantization.GPTQ: 0.5 + _SCALE_BYTES / GROUP_SIZE,
    Quantization.MXFP4: 0.5 + 1 / 32,
    Quantization.NVFP4: 0.5 + 1 / 16,
}
_MODELOPT = {
    "FP8": Quantization.FP8,
    "FP8_PER_CHANNEL_PER_TOKEN": Quantization.FP8,
    "FP8_PB_WO": Quantization.FP8,
    "NVFP4": Quantization.NVFP4,
}

# A checkpoint lists the modules that it leaves at 16 bits, by name, glob or regular expression. Those are
# not run as patterns, since a stranger wrote them. These find the ones that name a large part of a layer.
ATTENTION = re.compile(r"(self|linear)_attn\W*($|\W(o|out)_proj)")
SHARED_EXPERTS = re.compile(r"shared_experts?\W*($|\Wdown_proj)")
DENSE_MLP = re.compile(r"(mlp|feed_forward)\W*($|\W(\([\w|]*)?down[\w|)]*proj)")
_LAYER = re.compile(r"layers\W+(\d{1,5})\b")
_NOT_TEXT = re.compile(r"vis(ual|ion)|mtp|projector")


class _Numbers(Section):
    num_bits: int = Field(8, ge=1, le=16)
    type: str = "int"
    group_size: int = 0
    symmetric: bool = True
    block_structure: tuple[Positive, Positive] | None = None


class _Group(Section):
    weights: _Numbers | None = None
    input_activations: _Numbers | None = None


class _Stated(Section):
    quant_method: str = ""
    quant_algo: str = ""
    bits: int = spelled("bits", "w_bit", default=0)
    group_size: int = spelled("group_size", "q_group_size", default=0)
    weight_block_size: tuple[Positive, Positive] | None = None
    config_groups: Mapping[str, _Group] = {}
    kv_cache: object = spelled("kv_cache_scheme", "kv_cache_quant_algo", default=None)
    skipped: tuple[str, ...] = spelled(
        "modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", default=()
    )


@dataclass(frozen=True)
class Storage:
    quantization: Quantization = Quantization.NONE
    bytes_per_parameter: float = 2
    block: int = 0
    fp8_activations: bool = False
    fp8_cache: bool = False
    min_compute_capability: float | None = None
    skipped: tuple[str, ...] = ()

    def bytes_of(self, parameters: int, modules: re.Pattern[str], layers: int) -> int:
        """The bytes of the `modules` of all `layers`, of which the checkpoint may leave some at 16 bits."""
        named = [_LAYER.search(name) for name in self.skipped if modules.search(name)]
        numbers = {int(found[1]) for found in named if found}
        share = min(1, len(numbers) / layers) if all(named) else 1
        return int(parameters * (2 * share + self.bytes_per_parameter * (1 - share)))


def storage_of(config: Mapping[str, object], assumptions: list[str]) -> Storage:
    found = (
        config.get("quantization_config")
        or (text_part(config) or {}).get("quantization_config")
        or config.get("compression_config")
    )
    if isinstance(mlx := config.get("quantization"), Mapping) and "bits" in mlx:
        raise _unknown("mlx")
    if not found:
        return Storage()
    if isinstance(found, Mapping) and isinstance(inner := found.get("quantization"), Mapping):
        found = inner  # ModelOpt's own file has one more level.
    stated = parse_section(_Stated, found, "quantization_config")
    return replace(
        _by_method(stated, assumptions),
        fp8_cache=bool(stated.kv_cache) and str(stated.kv_cache).lower() != "none",
        skipped=tuple(name[:200] for name in stated.skipped if not _NOT_TEXT.search(name)),
    )


def _by_method(stated: _Stated, assumptions: list[str]) -> Storage:
    method = stated.quant_method.lower().replace("_", "-")
    if stated.quant_algo or method.startswith("modelopt"):
        kind = _MODELOPT.get(stated.quant_algo.upper())
        if kind is None:
            raise _unknown(f"modelopt {stated.quant_algo}".strip())
        fp8 = kind is Quantization.FP8
        return replace(_plain(kind), fp8_activations=fp8, min_compute_capability=8.9 if fp8 else None)
    match method:
        case "fp8" | "fbgemm-fp8":
            return replace(
                _plain(Quantization.FP8),
                block=stated.weight_block_size[1] if stated.weight_block_size else 0,
                fp8_activations=True,
                min_compute_capability=None if method == "fp8" else 8.0,
            )
        case "int8" | "mxfp4" | "nvfp4":
            return _plain(Quantization(method))
        case "awq" | "awq-marlin":
            return _integers(Quantization.AWQ, stated.bits, stated.group_size, assumptions)
        case "gptq" | "gptq-marlin":
            return _integers(Quantization.GPTQ, stated.bits, stated.group_size, assumptions)
        case "compressed-tensors":
            return _compressed(stated, assumptions)
    raise _unknown(stated.quant_method or "with no quant_method")


def _compressed(stated: _Stated, assumptions: list[str]) -> Storage:
    schemes = [(g.weights, g.input_activations) for g in stated.config_groups.values() if g.weights]
    if not schemes:
        if stated.kv_cache:
            return Storage()
        raise _unknown("compressed-tensors with no config_groups")
    weights, activations = max(schemes, key=lambda scheme: scheme[0].num_bits)
    if len({each.num_bits for each, _ in schemes}) > 1:
        assumptions.append(f"The checkpoint mixes precisions, and is taken to be {weights.num_bits}-bit.")
    match weights.type, weights.num_bits:
        case "float", 8:
            block = weights.block_structure[1] if weights.block_structure else 0
            return replace(_plain(Quantization.FP8), block=block, fp8_activations=activations is not None)
        case "float", 4:
            return _plain(Quantization.MXFP4 if weights.group_size == 32 else Quantization.NVFP4)
        case "int", 8 if weights.group_size <= 0:
            return _plain(Quantization.INT8)
        case "int", bits:
            kind = Quantization.INT8 if bits == 8 else Quantization.GPTQ
            return _integers(kind, bits, weights.group_size or -1, assumptions, weights.symmetric)
    raise _unknown(f"compressed-tensors {weights.type}{weights.num_bits}")


def _plain(kind: Quantization) -> Storage:
    return Storage(kind, BYTES_PER_PARAMETER[kind])


def _integers(
    kind: Quantization, bits: int, group: int, assumptions: list[str], symmetric: bool = False
) -> Storage:
    """A `group` of -1 stands for one scale to a row, and 0 for a size that is not stated."""
    if not 0 <= bits <= 8:
        raise _unknown(f"{kind} with {bits} bits")
    if not bits:
        assumptions.append(f"The config gives no bits for {kind}, so 4 are assumed.")
    if not group:
        assumptions.append(f"The config gives no group_size for {kind}, so {GROUP_SIZE} is assumed.")
    scales = 0 if group < 0 else (2 if symmetric else _SCALE_BYTES) / (group or GROUP_SIZE)
    return Storage(kind, (bits or 4) / 8 + scales, block=max(group, 0))


def _unknown(method: str) -> IntentError:
    return config_error(
        f"the quantization {method[:80]!r} cannot be sized. FP8, INT8, AWQ, GPTQ, MXFP4 and NVFP4 can."
        f" {BY_HAND}"
    )
