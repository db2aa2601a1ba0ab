"""The encoders of images and sound that come before a language model."""

import math
from dataclasses import dataclass

from pulumi_accelerators.sizing.checkpoint.architectures import Kind
from pulumi_accelerators.sizing.checkpoint.config import Config


@dataclass(frozen=True)
class Tower:
    parameters: int = 0
    activation_bytes: int = 0


def tower_of(config: Config) -> Tower:
    text, vision, multimodal = config.text, config.vision, config.multimodal
    if config.architecture.kind is Kind.SPEECH:
        width, positions = text.hidden_size, text.max_source_positions
        mlp = text.encoder_ffn_dim or 4 * width
        layers = (text.encoder_layers or text.num_hidden_layers) * width * (4 * width + 2 * mlp)
        return Tower(layers + width * (3 * width + positions), _activation_bytes(positions, width, mlp))
    if not (multimodal and vision and vision.layers and vision.width):
        return Tower()
    width, mlp = vision.width, vision.intermediate_size or 4 * vision.width
    layers = vision.layers * width * (4 * width + multimodal.mlp_matrices * mlp)
    merged = width * multimodal.merged_patches
    projectors = (1 + len(vision.deepstack_visual_indexes)) * merged * (merged + text.hidden_size)
    patches = multimodal.largest_image * multimodal.merged_patches or (
        _area(vision.image_size) // _area(vision.patch_size)
    )
    return Tower(layers + projectors, _activation_bytes(patches, width, mlp))


def _area(side: int | tuple[int, int]) -> int:
    return side * side if isinstance(side, int) else math.prod(side)


def _activation_bytes(patches: int, width: int, mlp: int) -> int:
    """A tower is not compiled, so a layer holds its MLP's input and output, and about six hidden states."""
    return 2 * patches * (2 * mlp + 6 * width)
