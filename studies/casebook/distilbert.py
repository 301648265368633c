"""DistilBERT (Sanh et al., 2019) with its head for sentiment, as ONNX. It needs no PyTorch."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from faultline.models.building import declare_batch
from faultline.models.transformer import TransformerBuilder, weights_from

_N_LAYERS = 6


def _embed(builder: TransformerBuilder) -> str:
    add = builder.graph.add
    n_tokens = add("Shape", "input_ids", start=1)
    positions = builder.weights["distilbert.embeddings.position_embeddings.weight"]
    words = add(
        "Gather", builder.weights["distilbert.embeddings.word_embeddings.weight"], "input_ids"
    )
    tokens = add("Add", words, add("Slice", positions, np.array([0]), n_tokens))
    return builder.normalise(tokens, "distilbert.embeddings.LayerNorm")


def _add_layer(builder: TransformerBuilder, x: str, padding: str, layer: str) -> str:
    add = builder.graph.add
    query, key, value = (builder.linear(x, f"{layer}.attention.{name}_lin") for name in "qkv")
    attended = builder.linear(
        builder.attend(query, key, value, padding), f"{layer}.attention.out_lin"
    )
    x = builder.normalise(add("Add", x, attended), f"{layer}.sa_layer_norm")
    hidden = builder.gelu(builder.linear(x, f"{layer}.ffn.lin1"))
    x = add("Add", x, builder.linear(hidden, f"{layer}.ffn.lin2"))
    return builder.normalise(x, f"{layer}.output_layer_norm")


def write_distilbert(weights: Path, model: Path) -> None:
    with weights_from(weights, "DistilBERT") as tensors:
        builder = TransformerBuilder(tensors, n_heads=12, width=768, epsilon=1e-12)
        add = builder.graph.add
        mask = add("Cast", "attention_mask", to=TensorProto.FLOAT)
        padding = add("Mul", add("Sub", mask, np.array(1.0)), np.array(1e9))
        padding = add("Unsqueeze", padding, np.array([1, 2]))
        x = _embed(builder)
        for index in range(_N_LAYERS):
            x = _add_layer(builder, x, padding, f"distilbert.transformer.layer.{index}")
        pooled = add(
            "Relu", builder.linear(add("Gather", x, np.array(0), axis=1), "pre_classifier")
        )
        head = tensors["classifier.weight"], tensors["classifier.bias"]
        logits = add("Gemm", pooled, *head, transB=1, name="logits")
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    onnx.save(builder.graph.model_of(inputs, [declare_batch(logits, [2])]), model)
