"""SigLIP (Zhai et al., 2023), a vision-language model, built from its weights for onnxruntime."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from faultline.arrays import Array
from faultline.errors import FaultlineError, import_extra
from faultline.models.hub import SIGLIP_REPOSITORY
from faultline.models.transformer import TransformerBuilder, as_square_batch, weights_from
from faultline.parallel import ordered_map

GRID = 7  # regions along each side of an image, of 2 × 2 patches each
_SIDE = 224
_WIDTH = 768
_N_HEADS = 12
_N_LAYERS = 12
_N_TOKENS = 64  # it was trained on texts padded to this length, with no mask
_PAD_ID = 1


class ImageEmbeddings(NamedTuple):
    """Of length 1."""

    whole: Array  # (width,)
    regions: Array  # (GRID * GRID, width), row by row


def _feed_forward(builder: TransformerBuilder, x: str, norm: str, mlp: str) -> str:
    hidden = builder.gelu_by_tanh(builder.linear(builder.normalise(x, norm), f"{mlp}.fc1"))
    return builder.graph.add("Add", x, builder.linear(hidden, f"{mlp}.fc2"))


def _encode(builder: TransformerBuilder, tokens: str) -> str:
    add = builder.graph.add
    x = add("Add", tokens, builder.weights["embeddings.position_embedding.weight"])
    for index in range(_N_LAYERS):
        layer = f"encoder.layers.{index}"
        normal = builder.normalise(x, f"{layer}.layer_norm1")
        query, key, value = (builder.linear(normal, f"{layer}.self_attn.{k}_proj") for k in "qkv")
        attended = builder.attend(query, key, value)
        x = add("Add", x, builder.linear(attended, f"{layer}.self_attn.out_proj"))
        x = _feed_forward(builder, x, f"{layer}.layer_norm2", f"{layer}.mlp")
    return x


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def embed_phrases(weights: Path, tokenizer: Path, phrases: Sequence[str], threads: int) -> Array:
    """(n_phrases, width). A row's product with an image's embedding is their match, as a logit."""
    try:
        splitter = import_extra("tokenizers", "text").Tokenizer.from_file(str(tokenizer))
    except FaultlineError:
        raise
    except Exception as error:  # the library raises plain exceptions
        raise FaultlineError(f"{tokenizer} cannot be read ({error}). Download it again.") from error
    splitter.enable_truncation(_N_TOKENS)
    splitter.enable_padding(pad_id=_PAD_ID, length=_N_TOKENS)
    token_ids = np.array([encoding.ids for encoding in splitter.encode_batch(list(phrases))])

    with weights_from(weights, SIGLIP_REPOSITORY, "logit_") as logit:
        scale = np.exp(logit["scale"])
    with weights_from(weights, SIGLIP_REPOSITORY, "text_model.") as tower:
        builder = TransformerBuilder(tower, _N_HEADS, _WIDTH)
        add = builder.graph.add
        x = _encode(builder, add("Gather", tower["embeddings.token_embedding.weight"], "input"))
        last_token = add("Gather", builder.normalise(x, "final_layer_norm"), np.array(-1), axis=1)
        run = builder.compile(TensorProto.INT64, builder.linear(last_token, "head"))
    embeddings = ordered_map(lambda ids: run(ids[None])[0][0], list(token_ids), threads)
    return scale * _unit(np.array(list(embeddings)))


def _region_means() -> Array:
    """(n_regions, n_patches): averages the patches of each region."""
    along_one_side = np.repeat(np.eye(GRID), 2, axis=1) / 2
    return np.kron(along_one_side, along_one_side)


class ImageEncoder:
    """One pass embeds an image and each region of it.

    A region goes through the same head as the image, with even attention on its own patches
    (after Xiao et al., TextRegion, 2025).
    """

    def __init__(self, weights: Path) -> None:
        with weights_from(weights, SIGLIP_REPOSITORY, "vision_model.") as tower:
            builder = TransformerBuilder(tower, _N_HEADS, _WIDTH)
            add = builder.graph.add
            x = _encode(builder, builder.embed_patches("input", "embeddings.patch_embedding"))
            x = builder.normalise(x, "post_layernorm")
            matrices = np.split(tower["head.attention.in_proj_weight"], 3)
            biases = np.split(tower["head.attention.in_proj_bias"], 3)
            query = builder.affine(tower["head.probe"], matrices[0], biases[0])
            key = builder.affine(x, matrices[1], biases[1])
            value = builder.affine(x, matrices[2], biases[2])
            whole = builder.attend(query, key, value)
            pooled = add("Concat", whole, add("MatMul", _region_means(), value), axis=1)
            pooled = builder.linear(pooled, "head.attention.out_proj")
            output = _feed_forward(builder, pooled, "head.layernorm", "head.mlp")
        self._run = builder.compile(TensorProto.FLOAT, output)

    def __call__(self, image: Array) -> ImageEmbeddings:
        """`image` has the shape (height, width, 1 or 3), with values from 0 to 255."""
        embeddings = _unit(self._run(2 * as_square_batch(image, _SIDE) - 1)[0][0])
        return ImageEmbeddings(embeddings[0], embeddings[1:])
