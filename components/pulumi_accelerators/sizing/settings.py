"""A workload's `model` with every default filled in, checked against the checkpoint."""

import re
from dataclasses import dataclass

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.quantities import format_seconds
from pulumi_accelerators.intent.serving import KvCache, Quantization, ServedModel
from pulumi_accelerators.sizing.facts import ModelFacts

CONTEXT = 8192
"""A model's own limit is a poor default: one request of 131,072 tokens takes as much as 8B weights do."""
UNKNOWN_POSITIONS = 2048
"""What vLLM allows a model whose config states no limit."""
INPUT_TOKENS = 1000
OUTPUT_TOKENS = 250
TIME_PER_TOKEN = 0.1
UTILIZATION_PERCENT = 90
SAFE_UTILIZATION = 0.92
"""The highest default that vLLM has had with a cache sized in advance. gpt-oss-20b has failed at 0.95."""
_QUANTIZED_NAME = re.compile(r"awq|gptq|quant|(int|fp)[48]|w\da\d|[48]-?bit", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Settings:
    hub_id: str | None
    """What the server loads. It is None if the user's own command has to say."""
    revision: str | None
    context: int
    input_tokens: int
    output_tokens: int
    time_per_token: float
    """In seconds."""
    quantization: Quantization
    quantizes_at_start: bool
    """True if vLLM converts 16-bit weights to FP8 as it loads them."""
    fp8_cache: bool
    utilization: float | None
    """As stated. None stands for the default, which `Fit.utilization` gives for each device."""
    defaulted: tuple[str, ...] = ()
    """The fields of `model` that were not stated, and whose defaults matter."""
    assumptions: tuple[str, ...] = ()
    """Sentences that say what was assumed. Those about the checkpoint are in its facts."""


def settings_for(facts: ModelFacts, model: ServedModel) -> Settings:
    """Raises `IntentError`, with places inside `model`, for what the checkpoint cannot do."""
    context = model.context or _default_context(facts, model)
    refuse([*_length_problems(facts, model, context), *_quantization_problems(facts, model)])
    output_tokens = model.output_tokens or max(
        1, min(OUTPUT_TOKENS, context - model.input_tokens if model.input_tokens else context // 5)
    )
    input_tokens = model.input_tokens or max(1, min(INPUT_TOKENS, context - output_tokens))
    quantization = model.quantization or facts.quantization

    defaults = {"context": f"{context:,}"}
    if facts.generates:
        defaults |= {
            "input_tokens": f"{input_tokens:,}",
            "output_tokens": f"{output_tokens:,}",
            "time_per_token": format_seconds(TIME_PER_TOKEN),
        }
    defaults["memory_utilization"] = f"up to {UTILIZATION_PERCENT}%"
    defaulted = tuple(name for name in defaults if getattr(model, name) is None)
    used = ", ".join(f"{name} {defaults[name]}" for name in defaulted)
    assumptions = [f"These defaults are used: {used}."] if used else []
    hub_id = facts.hub_id
    if quantization not in (facts.quantization, Quantization.FP8):
        hub_id = None
        assumptions.append(
            f"The config is not quantized, and vLLM does not convert to {quantization}. The sizes are those"
            f" of a checkpoint in {quantization}, which your own command must name."
        )
    elif hub_id and facts.revision is None and _may_name_its_base_model(facts, hub_id):
        assumptions.append(
            f"The config is in {quantization}, and its _name_or_path, {hub_id}, may be the model that it was"
            " quantized from. So your own command must name the model."
        )
        hub_id = None
    elif hub_id is None:
        assumptions.append(
            "The config has no Hugging Face id in _name_or_path, so your own command must name the model."
        )
    elif facts.revision is None:
        assumptions.append(f"The server loads {hub_id}, which the config's _name_or_path names.")
    if (model.memory_utilization or 0) > SAFE_UTILIZATION:
        assumptions.append(
            f"With a memory_utilization above {SAFE_UTILIZATION:.0%}, vLLM can run out of memory even though"
            " its cache fits."
        )
    if facts.max_positions is None and context > UNKNOWN_POSITIONS:
        assumptions.append(f"The config states no longest sequence, so {context:,} is taken to be allowed.")
    return Settings(
        hub_id=hub_id,
        revision=facts.revision or model.revision,
        context=context,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        time_per_token=model.time_per_token or TIME_PER_TOKEN,
        quantization=quantization,
        quantizes_at_start=quantization is Quantization.FP8 and facts.quantization is Quantization.NONE,
        fp8_cache=facts.fp8_cache or model.kv_cache is KvCache.FP8,
        utilization=model.memory_utilization,
        defaulted=defaulted,
        assumptions=tuple(assumptions),
    )


def _may_name_its_base_model(facts: ModelFacts, hub_id: str) -> bool:
    """Tools that quantize leave the 16-bit model's id in the config. MXFP4 models have no such base."""
    is_converted = facts.quantization not in (Quantization.NONE, Quantization.MXFP4)
    return is_converted and not _QUANTIZED_NAME.search(hub_id)


def _default_context(facts: ModelFacts, model: ServedModel) -> int:
    # The token counts are averages, so the longest request is given at least twice their sum.
    average = (model.input_tokens or 0) + (model.output_tokens or 0)
    roomy = 1 << (2 * average - 1).bit_length()
    if facts.max_positions is None:
        return max(UNKNOWN_POSITIONS, roomy)
    return min(facts.max_positions, max(CONTEXT, roomy))


def _length_problems(facts: ModelFacts, model: ServedModel, context: int) -> list[Problem]:
    problems = []
    if facts.max_positions and context > facts.max_positions:
        message = f"is {context:,}, and the model takes at most {facts.max_positions:,} tokens. Lower it"
        problems.append(Problem(("context",), message))
    stated = {name: count for name in ("input_tokens", "output_tokens") if (count := getattr(model, name))}
    # An answer needs a prompt, and a prompt to a model that generates gets an answer.
    unstated = 2 - len(stated) if facts.generates else 0
    if stated and sum(stated.values()) + unstated > context:
        counts = " and ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in stated.items())
        limit, fix = (
            ("the context of", ", or raise context") if model.context else ("the model's limit of", "")
        )
        message = f"a request with {counts} does not fit in {limit} {context:,} tokens. Shorten it{fix}"
        problems.append(Problem((next(iter(stated)),), message))
    if model.memory_utilization == 0:
        problems.append(Problem(("memory_utilization",), "is 0. Write a part above 0, such as 0.9"))
    return problems


def _quantization_problems(facts: ModelFacts, model: ServedModel) -> list[Problem]:
    wanted = model.quantization
    if wanted is None or wanted is facts.quantization:
        return []
    if facts.quantization is not Quantization.NONE:
        why = f"the checkpoint is in {facts.quantization}, which vLLM does not convert"
    elif wanted is Quantization.FP8 or not (facts.from_tensors or facts.revision):
        # A config alone describes an architecture, of which there may be a checkpoint in any format.
        return []
    else:
        why = "the checkpoint is not quantized, and vLLM converts only to fp8"
    other = "that is not quantized" if wanted is Quantization.NONE else f"in {wanted}"
    return [Problem(("quantization",), f"is {wanted}, but {why}. Leave it out, or name a checkpoint {other}")]
