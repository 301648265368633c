"""Saliency maps without gradients, the deletion check, and the saliency outside marked regions.

Class activation maps: Zhou et al. (CVPR 2016). Occlusion: Zeiler and Fergus (ECCV 2014).
RISE and deletion: Petsiuk, Das and Saenko (BMVC 2018).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.graph import RESHAPING_OPS, Graph
from faultline.models.image_input import require_images
from faultline.models.inference import check_outputs
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches

_GRID_CELLS = 7  # along each side of the image
_RISE_MASKS = 2000
_DELETION_STEPS = 10
_FLAT_BELOW = 0.01  # in logits, or for RISE in probability
_POOLING_OPS = {"GlobalAveragePool", "AveragePool", "ReduceMean"}
MODEL_CALLS = {"cam": 1, "occlusion": (2 * _GRID_CELLS - 1) ** 2, "rise": _RISE_MASKS}
DELETION_CALLS = 2 * (_DELETION_STEPS + 1)


def resize_map(values: Array, shape: tuple[int, ...]) -> Array:
    """To the height and width with which `shape` starts."""
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class _PooledHead:
    """The end of a graph: global pooling, and then at most one linear layer."""

    features: str  # the tensor that is pooled
    weights: Array | None  # (n_channels, n_outputs), or None where each channel is a class
    bias: Array

    def class_maps(self, features: Array) -> Array:
        """(height, width, n_outputs), from (height, width, n_channels)."""
        return features if self.weights is None else features @ self.weights

    def reproduces(self, features: Array, logits: Array) -> bool:
        """A map's mean plus the bias is the logit, or the graph is not what it seemed."""
        n_channels = len(logits if self.weights is None else self.weights)
        if features.shape[2] != n_channels:
            return False
        rebuilt = self.class_maps(features).mean(axis=(0, 1)) + self.bias
        tolerance = 0.01 * max(np.abs(logits).max(), 1)
        return rebuilt.shape == logits.shape and np.abs(rebuilt - logits).max() <= tolerance


def _find_pooled_head(graph: Graph, logits: str) -> _PooledHead | None:
    """Walks back from the logits to the pooling."""
    initializers = {tensor.name: tensor for tensor in graph.model.graph.initializer}

    def load_constant(name: str) -> Array:
        return numpy_helper.to_array(initializers[name], str(graph.path.parent)).astype(np.float32)

    weights = None
    bias = np.zeros(1, np.float32)
    for node in graph.chain(logits):
        if node.op_type in _POOLING_OPS:
            return _PooledHead(node.input[0], weights, bias)
        if node.op_type in RESHAPING_OPS:
            continue
        constants = [name for name in node.input if name and name not in graph.varying]
        if weights is not None or not constants or not set(constants) <= set(initializers):
            return None
        if node.op_type in ("Gemm", "MatMul", "Conv"):
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            weights = load_constant(constants.pop(0))
            weights = weights.reshape(len(weights), -1)
            if node.op_type == "Conv" or attributes.get("transB"):
                weights = weights.T
        elif node.op_type != "Add":
            return None
        bias = bias + sum(load_constant(name).ravel() for name in constants)
    return None


@dataclass(frozen=True)
class _Cam:
    head: _PooledHead
    network: Network  # it returns the model's output, the logits and the head's features
    channel_axis: int  # of one image's features


def _prepare_cam(spec: ModelSpec, graph: Graph, logits: str) -> _Cam | None:
    """None unless the class activation maps of a random image reproduce its logits."""
    head = _find_pooled_head(graph, logits)
    if head is None:
        return None
    image_input = require_images(spec.input)
    network = Network(spec, [logits, head.features])
    example = image_input.example(np.random.default_rng(0))
    _, example_logits, features = network.run(image_input.feed([example]))
    if features.ndim != 4:
        return None
    for channel_axis in (0, 2):
        channels_last = np.moveaxis(features[0], channel_axis, 2)
        is_spatial = channels_last[..., 0].size > 1
        if is_spatial and head.reproduces(channels_last, example_logits.ravel()):
            return _Cam(head, network, channel_axis)
    return None


@dataclass(frozen=True)
class Saliency:
    heat: Array  # (height, width): evidence for the predicted class, from 0 to 1
    flat: bool  # no pixel matters more than another
    deletion: float  # the class's mean probability as the most salient pixels go; lower is better
    random_deletion: float  # the same for a random map


class Explainer:
    """Makes a model's saliency maps. `fill` is the colour that stands for a removed pixel."""

    def __init__(self, spec: ModelSpec, decision: Decision, method: str, fill: Array) -> None:
        self._spec = spec
        self._input = require_images(spec.input)
        self._decision = decision
        self._fill = fill
        graph = Graph(Path(spec.path))
        inner_logits = graph.logits(spec.output)
        tensor = inner_logits or spec.output
        self._has_logits = bool(inner_logits) or spec.scores == "logits"
        self._network = Network(spec, [tensor])
        may_use_cam = method in ("auto", "cam") and self._has_logits
        self._cam = _prepare_cam(spec, graph, tensor) if may_use_cam else None
        if method == "cam" and not self._cam:
            raise FaultlineError(
                f"{spec.path} does not end in global pooling and one plain linear layer, as class "
                "activation maps need. Set `mechanisms.saliency` to auto."
            )
        if method == "auto":
            method = "cam" if self._cam else "occlusion"
        self.method = method

    def explain(self, image: Array, class_index: int, seed: int) -> Saliency:
        """`image` is as the model's input loads it: (height, width, n_channels)."""
        rng = np.random.default_rng(seed)
        if self._cam:
            attribution = self._class_activation(self._cam, image, class_index)
        elif self.method == "rise":
            attribution = self._rise(image, class_index, rng)
        else:
            attribution = self._occlusion(image, class_index)
        flat = bool(min(attribution.max(), np.ptp(attribution)) < _FLAT_BELOW)
        positive = np.maximum(attribution - max(attribution.min(), 0), 0)
        # As coarse as a real map.
        random_map = resize_map(rng.random((_GRID_CELLS, _GRID_CELLS)), image.shape)
        return Saliency(
            heat=np.zeros_like(positive) if flat else positive / positive.max(),
            flat=flat,
            deletion=self._deletion_area(image, class_index, attribution),
            random_deletion=self._deletion_area(image, class_index, random_map),
        )

    def _masked_log_odds(
        self, image: Array, class_index: int, make_mask: Callable[[int], Array], n_masks: int
    ) -> Array:
        """Of the class against the rest, (n_masks,). A mask is the share of each pixel to keep."""
        score_kind = "logits" if self._has_logits else self._spec.scores
        log_odds = []
        for batch in batches(n_masks, self._spec.batch):
            masks = np.array([make_mask(i) for i in range(batch.start, batch.stop)], np.float32)
            pixels = self._fill + (image - self._fill) * masks[..., None]
            outputs = self._network.run(self._input.feed_tensors(self._input.tensors(pixels)))
            check_outputs(self._spec, outputs, lambda _: "a partly hidden image")
            logits = self._decision.logits(outputs[1].reshape(len(masks), -1), score_kind)
            other_classes = np.logaddexp.reduce(np.delete(logits, class_index, axis=1), axis=1)
            log_odds.append(logits[:, class_index] - other_classes)
        return np.concatenate(log_odds)

    def _class_activation(self, cam: _Cam, image: Array, class_index: int) -> Array:
        features = cam.network.run(self._input.feed([image]))[2]
        maps = cam.head.class_maps(np.moveaxis(features[0], cam.channel_axis, 2))
        height, width, n_outputs = maps.shape
        logits = self._decision.logits(maps.reshape(-1, n_outputs), "logits")
        logits -= self._decision.logits(np.zeros((1, n_outputs)), "logits")  # the threshold
        activation = logits[:, class_index]
        if logits.shape[1] == 2:
            activation = activation - logits[:, 1 - class_index]
        return resize_map(activation.reshape(height, width), image.shape)

    def _occlusion(self, image: Array, class_index: int) -> Array:
        """Each pixel gets the mean loss of the half-overlapping patches that hide it."""
        height, width = image.shape[:2]
        patches = [(y, x) for y in _overlapping_slices(height) for x in _overlapping_slices(width)]

        def make_mask(index: int) -> Array:
            """The first hides nothing."""
            mask = np.ones((height, width))
            if index:
                mask[patches[index - 1]] = 0
            return mask

        whole, *occluded = self._masked_log_odds(image, class_index, make_mask, len(patches) + 1)
        total_loss = np.zeros((height, width))
        n_patches = np.zeros((height, width))
        for patch, log_odds in zip(patches, occluded, strict=True):
            total_loss[patch] += whole - log_odds
            n_patches[patch] += 1
        return total_loss / n_patches

    def _rise(self, image: Array, class_index: int, rng: np.random.Generator) -> Array:
        height, width = image.shape[:2]
        cell_height = math.ceil(height / _GRID_CELLS)
        cell_width = math.ceil(width / _GRID_CELLS)
        grids = rng.random((_RISE_MASKS, _GRID_CELLS, _GRID_CELLS)) < 0.5
        shifts = rng.integers((cell_height, cell_width), size=(_RISE_MASKS, 2))

        def make_mask(index: int) -> Array:
            oversized = resize_map(grids[index], (height + cell_height, width + cell_width))
            y, x = shifts[index]
            return oversized[y : y + height, x : x + width]

        probabilities = _sigmoid(self._masked_log_odds(image, class_index, make_mask, _RISE_MASKS))
        gains = probabilities - probabilities.mean()  # so that the masks' own unevenness cancels
        weighted_masks = sum(gain * make_mask(index) for index, gain in enumerate(gains))
        return np.asarray(weighted_masks) / (_RISE_MASKS * 0.25)

    def _deletion_area(self, image: Array, class_index: int, attribution: Array) -> float:
        """The area under the class's probability, as pixels go in order of their attribution."""
        order = np.argsort(-attribution, axis=None, kind="stable")
        ranks = np.argsort(order).reshape(attribution.shape)

        def make_mask(step: int) -> Array:
            return ranks >= step / _DELETION_STEPS * attribution.size

        log_odds = self._masked_log_odds(image, class_index, make_mask, _DELETION_STEPS + 1)
        return float(np.trapezoid(_sigmoid(log_odds), dx=1 / _DELETION_STEPS))


def _overlapping_slices(length: int) -> list[slice]:
    """Each is a cell long, and starts half a cell after the last."""
    edges = np.linspace(0, length, 2 * _GRID_CELLS + 1).round().astype(int)
    spans = dict.fromkeys(zip(edges[:-2], edges[2:], strict=True))
    return [slice(start, stop) for start, stop in spans if start < stop]


def _sigmoid(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))


def shares_outside(saliency_map: Array, region: Array | None) -> tuple[float, float] | None:
    """The shares of saliency and of area outside the region. An even map makes them equal."""
    if region is None or not region.any() or not saliency_map.any():
        return None
    saliency_inside = float((saliency_map * region).sum() / saliency_map.sum())
    return 1 - saliency_inside, 1 - float(region.mean())
