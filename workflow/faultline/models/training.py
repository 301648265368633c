"""The models that the workflow fits: a small network, or a linear head on a backbone.

Both are exported to ONNX, with logits as their output.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from faultline.arrays import Array
from faultline.config.models import Train, Wiring
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.building import Builder, add_pooling, declare_batch
from faultline.models.describe import describe, infer_input
from faultline.models.graph import Graph, has_subgraph
from faultline.models.inference import extract
from faultline.models.port import Port
from faultline.models.spec import ModelSpec


class LinearHead(NamedTuple):
    weights: Array  # (n_features, n_outputs)
    bias: Array  # (n_outputs,)


def train_network(
    samples: Samples, y_true: Array, recipe: Train, wiring: Wiring, seed: int
) -> onnx.ModelProto:
    """Fit a multi-layer perceptron on the preprocessed samples."""
    try:
        model_input = infer_input([Port("input", "float32", None)], _with_image_defaults(wiring))
    except FaultlineError as error:
        raise FaultlineError(f"The network to fit on {recipe.dataset!r}: {error}.") from error
    loaded = (model_input.load_sample(samples, index) for index in range(len(samples)))
    tensors = np.concatenate([model_input.feed([sample])["input"] for sample in loaded])
    network = fit_network(
        tensors,
        y_true,
        hidden=recipe.hidden,
        epochs=recipe.epochs,
        l2=recipe.l2,
        seed=seed,
        standardise=bool(wiring.audio),
    )
    return export_network(network, tensors.shape[1:])


def _with_image_defaults(wiring: Wiring) -> Wiring:
    """With no graph to infer from, a network takes grey images, channels first."""
    preprocess = wiring.preprocess
    defaults = {
        "channels": preprocess.channels or "grey",
        "layout": preprocess.layout or "channels_first",
    }
    return wiring.model_copy(update={"preprocess": preprocess.model_copy(update=defaults)})


def fit_network(
    tensors: Array,
    y_true: Array,
    *,
    hidden: Sequence[int],
    epochs: int,
    l2: float,
    seed: int,
    standardise: bool = False,
) -> MLPClassifier:
    """Fit on flattened tensors. `standardise` rescales them, and folds that into layer one."""
    mean = tensors.mean() if standardise else 0
    std = (tensors.std() or 1) if standardise else 1
    network = MLPClassifier(hidden, alpha=l2 / 1000, max_iter=epochs, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((tensors.reshape(len(tensors), -1) - mean) / std, y_true)
    network.coefs_[0] /= std
    network.intercepts_[0] -= mean * network.coefs_[0].sum(axis=0)
    return network


def export_network(network: MLPClassifier, shape: Sequence[int]) -> onnx.ModelProto:
    """Export a network whose input has the shape (batch, *shape)."""
    graph = Builder()
    x = graph.add("Flatten", "input")
    *hidden_layers, output_layer = zip(network.coefs_, network.intercepts_, strict=True)
    for number, (weights, bias) in enumerate(hidden_layers, start=1):
        x = graph.add("Relu", graph.add("Gemm", x, weights, bias), name=f"hidden{number}")
    weights, bias = output_layer
    logits = graph.add("Gemm", x, weights, bias, name="logits")
    return graph.model(shape, logits, len(bias))


def train_head(
    samples: Samples, y_true: Array, recipe: Train, wiring: Wiring, backbone: Path, threads: int
) -> onnx.ModelProto:
    """Fit a linear head on a backbone's embeddings of the samples."""
    spec = describe(backbone, wiring.model_copy(update={"embedding": recipe.layer}), backbone=True)
    embeddings = np.vstack([batch for _, batch in extract(spec, samples, threads)])
    head = fit_head(embeddings, y_true, l2=recipe.l2)
    return export_head(spec, head.weights, head.bias)


def fit_head(embeddings: Array, y_true: Array, *, l2: float) -> LinearHead:
    """Fit a logistic regression on standardised embeddings, and fold the standardisation in."""
    scaler = StandardScaler()
    standardised = scaler.fit_transform(embeddings.astype(np.float64))
    regression = LogisticRegression(C=1 / l2, max_iter=5000).fit(standardised, y_true)
    weights = regression.coef_ / scaler.scale_
    return LinearHead(weights.T, regression.intercept_ - weights @ scaler.mean_)


def export_head(backbone: ModelSpec, weights: Array, bias: Array) -> onnx.ModelProto:
    """Join the backbone, as far as its embedding, and the head into one model."""
    source = Graph(Path(backbone.path))
    onnx.load_external_data_for_model(source.model, str(source.path.parent))
    head = Builder(prefix="head/")
    x = head.add("Cast", backbone.embedding, to=onnx.TensorProto.FLOAT)
    x = head.add("Flatten", add_pooling(head, x, backbone), name="embedding")
    logits = head.add("Gemm", x, weights, bias, name="logits")

    body = source.model.graph
    if any(has_subgraph(node) for node in body.node):
        backbone_nodes = list(body.node)  # a subgraph can read tensors that its node does not list
    else:
        backbone_nodes = source.ancestors(backbone.embedding)[::-1]
    joined = onnx.helper.make_graph(
        backbone_nodes + head.nodes,
        name="faultline",
        inputs=[value for value in body.input if value.name in source.varying],
        outputs=[declare_batch(logits, [bias.size])],
        initializer=[*body.initializer, *head.weights],
    )
    return onnx.helper.make_model(
        joined,
        opset_imports=source.model.opset_import,
        functions=source.model.functions,
        ir_version=max(source.model.ir_version, 4),  # before 4, weights had to be inputs too
    )
