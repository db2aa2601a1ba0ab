"""Configs of open models, cut down to what sizing reads, and small checkpoints to go with them."""

import json
import math

from pulumi_accelerators.sizing.checkpoint import Tensor


def config(model_type, layers, hidden, heads, kv_heads, mlp, vocabulary, **more):
    return {
        "model_type": model_type,
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "intermediate_size": mlp,
        "vocab_size": vocabulary,
        "max_position_embeddings": 131_072,
        "tie_word_embeddings": False,
        **more,
    }


def quantized(base, method, **more):
    return {**base, "quantization_config": {"quant_method": method, **more}}


LLAMA_8B = config("llama", 32, 4096, 32, 8, 14_336, 128_256, _name_or_path="meta-llama/Llama-3.1-8B")
LLAMA_70B = config("llama", 80, 8192, 64, 8, 28_672, 128_256)
QWEN_7B = config("qwen2", 28, 3584, 28, 4, 18_944, 152_064, sliding_window=4096)
QWEN_MOE = config("qwen3_moe", 48, 2048, 32, 4, 6144, 151_936, head_dim=128) | {
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 768,
}
MIXTRAL = config("mixtral", 32, 4096, 32, 8, 14_336, 32_000, num_local_experts=8, num_experts_per_tok=2)
DEEPSEEK = config("deepseek_v3", 61, 7168, 128, 128, 18_432, 129_280, kv_lora_rank=512, q_lora_rank=1536) | {
    "n_routed_experts": 256,
    "num_experts_per_tok": 8,
    "n_shared_experts": 1,
    "moe_intermediate_size": 2048,
    "first_k_dense_replace": 3,
}
GPT_OSS = quantized(config("gpt_oss", 24, 2880, 64, 8, 2880, 201_088), "mxfp4") | {
    "num_local_experts": 32,
    "num_experts_per_tok": 4,
}
GEMMA_4B = {
    "model_type": "gemma3",
    "text_config": {
        "model_type": "gemma3_text",
        "num_hidden_layers": 34,
        "hidden_size": 2560,
        "intermediate_size": 10_240,
        "sliding_window": 1024,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
    },
    "vision_config": {"num_hidden_layers": 27, "hidden_size": 1152, "intermediate_size": 4304},
}
QWEN_LINEAR = config("qwen3_5_text", 64, 5120, 24, 4, 17_408, 248_320, linear_num_value_heads=48)
BERT = config("bert", 12, 768, 12, None, 3072, 30_522, max_position_embeddings=512)
WHISPER = {
    "model_type": "whisper",
    "d_model": 768,
    "decoder_layers": 12,
    "encoder_layers": 12,
    "decoder_attention_heads": 12,
    "vocab_size": 51_865,
    "max_target_positions": 448,
}
TINY = config("llama", 2, 64, 4, 4, 128, 1000)


def tensor(name, *shape, dtype="BF16"):
    return Tensor(name, dtype, shape, math.prod(shape) * {"BF16": 2, "F32": 4, "I32": 4, "U8": 1}[dtype])


def tiny_tensors(dtype="BF16"):
    """Those of `TINY`, with the matrices of a block fused and no norms: 419,840 bytes at 16 bits."""
    shapes = {"model.embed_tokens": (1000, 64), "lm_head": (1000, 64)}
    for layer in range(2):
        shapes |= {f"model.layers.{layer}.self_attn": (256, 64), f"model.layers.{layer}.mlp": (384, 64)}
    return [tensor(f"{name}.weight", *shape, dtype=dtype) for name, shape in shapes.items()]


def safetensors(tensors, note=""):
    """A file's bytes, with zeros for weights."""
    header, offset = {"__metadata__": {"note": note}}, 0
    for each in tensors:
        offsets = [offset, offset := offset + each.bytes]
        header[each.name] = {"dtype": each.dtype, "shape": each.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(offset)
