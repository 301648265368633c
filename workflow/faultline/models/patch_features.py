"""DINOv2 (Oquab et al., 2024), built from its weights for onnxruntime."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from faultline.arrays import Array
from faultline.models.hub import DINO_REPOSITORY
from faultline.models.transformer import TransformerBuilder, as_square_batch, weights_from

_SIDE = 224
_GRID = 16
_WIDTH = 384
_N_HEADS = 6
_N_LAYERS = 12
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_STD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]


def _embed(builder: TransformerBuilder) -> str:
    """The class token and the patches. The positions were learned on a finer grid."""
    add = builder.graph.add
    positions = builder.weights["embeddings.position_embeddings"]
    learned_side = round(np.sqrt(positions.shape[1] - 1))
    learned_grid = positions[:, 1:].transpose(0, 2, 1).reshape(1, _WIDTH, learned_side, -1)
    grid = add("Resize", learned_grid, "", "", np.array([1, _WIDTH, _GRID, _GRID]), mode="cubic")
    grid = add("Transpose", add("Reshape", grid, np.array([1, _WIDTH, -1])), perm=[0, 2, 1])
    patches = builder.embed_patches("input", "embeddings.patch_embeddings.projection")
    class_token = builder.weights["embeddings.cls_token"] + positions[:, :1]
    return add("Concat", class_token, add("Add", patches, grid), axis=1)


def _add_layer(builder: TransformerBuilder, x: str, layer: str) -> str:
    def add_scaled(x: str, branch: str, scale: str) -> str:
        scaled = builder.graph.add("Mul", branch, builder.weights[f"{layer}.{scale}.lambda1"])
        return builder.graph.add("Add", x, scaled)

    normal = builder.normalise(x, f"{layer}.norm1")
    query, key, value = (
        builder.linear(normal, f"{layer}.attention.attention.{name}")
        for name in ("query", "key", "value")
    )
    attended = builder.linear(builder.attend(query, key, value), f"{layer}.attention.output.dense")
    x = add_scaled(x, attended, "layer_scale1")
    hidden = builder.linear(builder.normalise(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
    return add_scaled(x, builder.linear(builder.gelu(hidden), f"{layer}.mlp.fc2"), "layer_scale2")


class PatchEncoder:
    def __init__(self, weights: Path) -> None:
        with weights_from(weights, DINO_REPOSITORY) as tensors:
            builder = TransformerBuilder(tensors, _N_HEADS, _WIDTH)
            x = _embed(builder)
            for index in range(_N_LAYERS):
                x = _add_layer(builder, x, f"encoder.layer.{index}")
            output = builder.normalise(x, "layernorm")
        self._run = builder.compile(TensorProto.FLOAT, output)

    def __call__(self, image: Array) -> Array:
        """(16, 16, 384), from pixels (height, width, 1 or 3) of 0 to 255."""
        (tokens,) = self._run((as_square_batch(image, _SIDE) - _MEAN) / _STD)
        return tokens[0, 1:].reshape(_GRID, _GRID, _WIDTH)
