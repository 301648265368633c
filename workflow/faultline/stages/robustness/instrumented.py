"""An ONNX model with its hidden layers exposed, and which tensors count as those layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import onnx

from faultline.arrays import Array
from faultline.data.kinds import Sample
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.describe import check_tensor
from faultline.models.graph import Graph, channel_axis
from faultline.models.image_input import ImageInput
from faultline.models.inference import check_outputs, embed_batch, token_mean
from faultline.models.network import Network
from faultline.models.spec import Input, ModelSpec
from faultline.stages.robustness.config import Criteria
from faultline.stages.robustness.coverage import (
    CALCULATORS,
    CUSTOM,
    Bounds,
    CustomCoverage,
    Layout,
    Neurons,
    Unit,
    calculator,
    channel_means,
    neurons,
)
from faultline.stages.robustness.outcomes import Calculators
from faultline.user_code import load_function, short_name

_GATES = {"Erf", "Tanh", "Sigmoid", "HardSigmoid", "Clip"}  # they may be part of a longer formula
_ACTIVATIONS = _GATES | {
    "BiasGelu",
    "Celu",
    "Elu",
    "FastGelu",
    "Gelu",
    "HardSwish",
    "LeakyRelu",
    "Mish",
    "PRelu",
    "QuickGelu",
    "Relu",
    "Selu",
    "Softplus",
    "Softsign",
    "Swish",
    "ThresholdedRelu",
}

_Consumers = dict[str, list[onnx.NodeProto]]  # the nodes that read each tensor


def choose_layers(graph: Graph, output: str, requested: Sequence[str]) -> list[str]:
    """The tensors that count as layers of neurons. `requested` names operators or tensors."""
    nodes = [node for node in graph.ancestors(output)[::-1] if node.output[0] in graph.varying]
    if not requested:
        return _default_layers(graph, nodes) or [output]
    layers = []
    for name in requested:
        outputs = [node.output[0] for node in nodes if node.op_type == name]
        if not outputs:
            if name not in graph.varying and onnx.defs.has(name):
                raise FaultlineError(f"{graph.path} has no {name}. Correct `coverage.layers`.")
            check_tensor(graph, name)
        layers += outputs or [name]
    return list(dict.fromkeys(layers))


def _default_layers(graph: Graph, nodes: list[onnx.NodeProto]) -> list[str]:
    """The activations between the first and the last linear layer, or else the linear layers."""
    consumers: _Consumers = {}
    for node in nodes:
        for name in set(node.input):
            consumers.setdefault(name, []).append(node)

    linear_positions = [position for position, node in enumerate(nodes) if graph.is_layer(node)]
    if not linear_positions:
        return []
    hidden = nodes[linear_positions[0] : linear_positions[-1]]
    activations = [node for node in hidden if node.op_type in _ACTIVATIONS]
    layers = [_activation_output(graph, node, consumers) for node in activations]
    if not layers:
        linear = [nodes[position] for position in linear_positions[:-1]]
        layers = [node.output[0] for node in linear if "Integer" not in node.op_type]
    return list(dict.fromkeys(_after_quantisation(name, consumers) for name in layers))


def _activation_output(graph: Graph, node: onnx.NodeProto, consumers: _Consumers) -> str:
    """Exporters spell GELU and SiLU as x times a gate. The neuron is that product."""
    tensor = node.output[0]
    if node.op_type not in _GATES:
        return tensor
    is_multiplied = False
    while len(consumers.get(tensor, [])) == 1:
        (consumer,) = consumers[tensor]
        if consumer.op_type not in ("Add", "Mul", "Div"):
            break
        if sum(name in graph.varying for name in consumer.input) > 1:
            if is_multiplied or consumer.op_type != "Mul":
                break
            is_multiplied = True
        tensor = consumer.output[0]
    return tensor if is_multiplied else node.output[0]


def _after_quantisation(tensor: str, consumers: _Consumers) -> str:
    """Exposing a tensor before it is quantised would stop its layer from running in integers."""
    for operator in ("QuantizeLinear", "DequantizeLinear"):
        matches = [node for node in consumers.get(tensor, []) if node.op_type == operator]
        if matches:
            tensor = matches[0].output[0]
    return tensor


def load_original(model_input: Input, samples: Samples, index: int) -> Sample:
    """A sample as it is perturbed: at the model's size or rate, and a grey image still grey."""
    if not isinstance(model_input, ImageInput):
        return model_input.load_sample(samples, index)
    pixels = model_input.load_sample(samples, index)
    if (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    as_bytes = pixels.astype(np.uint8)
    return as_bytes if (as_bytes == pixels).all() else np.clip(pixels / np.float32(255), 0, 1)


def _feed(model_input: Input, samples: Sequence[Sample]) -> dict[str, Array]:
    """For samples in the form that `load_original` gives."""
    if not isinstance(model_input, ImageInput):
        return model_input.feed(samples)
    n_channels = 1 if model_input.channels == "grey" else 3
    pixels = np.empty((len(samples), *model_input.size, n_channels), np.float32)
    for index, sample in enumerate(samples):
        image = np.asarray(sample)
        pixels[index] = np.atleast_3d(image if image.dtype == np.uint8 else image * 255)
    return model_input.feed_tensors(model_input.tensors(pixels))


@dataclass(frozen=True)
class ModelOutputs:
    scores: Array
    embeddings: Array
    neurons: Neurons | None  # None where no layer is exposed


class InstrumentedModel:
    """One call gives the scores, the embeddings and the neurons of `layers`."""

    def __init__(self, spec: ModelSpec, layers: Sequence[str] = (), unit: Unit = "channel") -> None:
        self.spec = spec
        self._unit = unit
        graph = Graph(Path(spec.path))
        self._channel_axes = [channel_axis(graph, name) for name in layers]
        self._network = Network(spec, [spec.embedding or spec.output, *layers])

    def run(self, samples: Sequence[Sample], places: Sequence[str]) -> ModelOutputs:
        """For at most one batch. `places` name the samples in errors."""
        feed = _feed(self.spec.input, samples)
        scores, embedding_tensor, *tensors = self._network.run(feed)
        embeddings = embed_batch(self.spec, samples, embedding_tensor, feed)
        if self._unit == "channel":
            for index, axis in enumerate(self._channel_axes):
                mean = token_mean(tensors[index], feed)
                tensors[index] = channel_means(tensors[index], axis) if mean is None else mean
        check_outputs(self.spec, [scores, embeddings, *tensors], places.__getitem__)
        layers = [tensor.reshape(len(scores), -1) for tensor in tensors]
        activations = neurons(layers, unit=self._unit) if layers else None
        return ModelOutputs(scores, embeddings, activations)

    def check_scores_unchanged(self, samples: Sequence[Sample], places: Sequence[str]) -> None:
        """Exposing a layer can undo the runtime's fusions, which must not change the scores."""
        plain_scores = Network(self.spec).run(_feed(self.spec.input, samples))[0]
        change = np.abs(self.run(samples, places).scores - plain_scores).max()
        if change > 0.02 * max(np.abs(plain_scores).max(), 1):
            raise FaultlineError(
                f"{self.spec.path}: reading its layers changes its scores, by up to {change:.2g}. "
                "Name other layers in `robustness.coverage.layers`."
            )


@dataclass(frozen=True)
class LayerBounds:
    """The exposed layers and their neurons' extremes, as jobs hand them on."""

    layers: list[str]
    extremes: Neurons

    def save(self, path: Path) -> None:
        layout = self.extremes.layout
        np.savez(
            path,
            extremes=self.extremes.values,
            layers=self.layers,
            unit=layout.unit,
            widths=layout.widths,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            layout = Layout(file["unit"].item(), tuple(file["widths"].tolist()))
            return cls(file["layers"].tolist(), Neurons(file["extremes"], layout))

    def instrument(self, spec: ModelSpec, embedding: str | None = None) -> InstrumentedModel:
        """`embedding` names a tensor to use in place of the spec's."""
        spec = replace(spec, embedding=embedding or spec.embedding)
        return InstrumentedModel(spec, self.layers, self.extremes.layout.unit)

    def calculators(self, criteria: Criteria) -> Calculators:
        bounds = Bounds(margin=criteria.margin).update(self.extremes)
        settings: dict[str, dict[str, float]] = {
            "nc": {"t": criteria.nc},
            "kmnc": {"k": criteria.kmnc},
            "tknc": {"k": criteria.tknc},
            "tknp": {"k": criteria.tknp},
        }
        by_criterion = {
            name: calculator(name, bounds, **settings.get(name, {})) for name in CALCULATORS
        }
        for function in criteria.custom:
            name = CUSTOM + short_name(function)
            by_criterion[name] = CustomCoverage(bounds, load_function(function))
        return Calculators(by_criterion, self.extremes.layout)
