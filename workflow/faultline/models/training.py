"""The models that the workflow fits, exported to ONNX with logits as their output."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from faultline.arrays import Array
from faultline.config.models import Wiring
from faultline.models.building import Builder, batch_of
from faultline.models.graph import Graph
from faultline.models.pooling import add_pooling
from faultline.models.spec import ModelSpec


def on_pixels(wiring: Wiring) -> Wiring:
    """With no graph to infer from, a network takes grey images, channels first."""
    given = wiring.preprocess
    defaults = {"channels": given.channels or "grey", "layout": given.layout or "channels_first"}
    return wiring.model_copy(update={"preprocess": given.model_copy(update=defaults)})


def fit_network(
    tensors: Array,
    truth: Array,
    *,
    hidden: Sequence[int],
    epochs: int,
    l2: float,
    seed: int,
    standardise: bool = False,
) -> MLPClassifier:
    """`standardise` fits on rescaled input, and folds that into the first layer."""
    mean, spread = (tensors.mean(), tensors.std() or 1) if standardise else (0, 1)
    network = MLPClassifier(hidden, alpha=l2 / 1000, max_iter=epochs, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((tensors.reshape(len(tensors), -1) - mean) / spread, truth)
    network.coefs_[0] /= spread
    network.intercepts_[0] -= mean * network.coefs_[0].sum(axis=0)
    return network


def export_network(network: MLPClassifier, shape: Sequence[int]) -> onnx.ModelProto:
    graph = Builder()
    x = graph.add("Flatten", "input")
    *hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
    for number, layer in enumerate(hidden, start=1):
        x = graph.add("Relu", graph.add("Gemm", x, *layer), name=f"hidden{number}")
    return graph.model(shape, graph.add("Gemm", x, *last, name="logits"), len(last[1]))


def fit_head(embeddings: Array, truth: Array, *, l2: float) -> tuple[Array, Array]:
    """Weights (dimensions, outputs) and bias, with the standardisation folded in."""
    scaler = StandardScaler()
    scaled = scaler.fit_transform(embeddings.astype(np.float64))
    head = LogisticRegression(C=1 / l2, max_iter=5000).fit(scaled, truth)
    weights = head.coef_ / scaler.scale_
    return weights.T, head.intercept_ - weights @ scaler.mean_


def export_head(backbone: ModelSpec, weights: Array, bias: Array) -> onnx.ModelProto:
    """The backbone as far as its embedding, then the head, in one file."""
    source = Graph(Path(backbone.path))
    onnx.load_external_data_for_model(source.model, str(source.path.parent))
    head = Builder(prefix="head/")
    x = head.add("Cast", backbone.embedding, to=onnx.TensorProto.FLOAT)
    x = head.add("Flatten", add_pooling(head, x, backbone), name="embedding")
    x = head.add("Gemm", x, weights, bias, name="logits")

    graph = source.model.graph
    nodes = source.ancestors(backbone.embedding)[::-1]
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        nodes = list(graph.node)  # a subgraph can read tensors that its node does not list
    inputs = [value for value in graph.input if value.name in source.varying]
    outputs = [batch_of(x, [math.prod(bias.shape)])]
    initializers = [*graph.initializer, *head.weights]
    joined = onnx.helper.make_graph(nodes + head.nodes, "faultline", inputs, outputs, initializers)
    return onnx.helper.make_model(
        joined,
        opset_imports=source.model.opset_import,
        functions=source.model.functions,
        ir_version=max(source.model.ir_version, 4),  # before 4, weights had to be inputs too
    )
