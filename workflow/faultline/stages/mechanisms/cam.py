"""Class activation maps (Zhou et al., CVPR 2016), for a graph that ends in global pooling."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from faultline.arrays import Array
from faultline.models.graph import RESHAPING_OPS, Graph

_POOLS = {"GlobalAveragePool", "AveragePool", "ReduceMean"}


@dataclass(frozen=True)
class Head:
    features: str  # the tensor that is pooled
    weights: Array | None  # (channels, outputs), or None where each channel is a class
    bias: Array | float

    def maps(self, features: Array) -> Array:
        """(height, width, outputs), from (height, width, channels)."""
        return features if self.weights is None else features @ self.weights

    def explains(self, features: Array, logits: Array) -> bool:
        """A map's mean plus the bias is the logit, or the graph is not what it seemed."""
        if features.shape[2] != len(logits if self.weights is None else self.weights):
            return False
        rebuilt = self.maps(features).mean(axis=(0, 1)) + self.bias
        tolerance = 0.01 * max(np.abs(logits).max(), 1)
        return rebuilt.shape == logits.shape and np.abs(rebuilt - logits).max() <= tolerance


def find_head(graph: Graph, logits: str) -> Head | None:
    stored = {tensor.name: tensor for tensor in graph.model.graph.initializer}

    def constant(name: str) -> Array:
        return numpy_helper.to_array(stored[name], str(graph.path.parent)).astype(np.float32)

    weights, bias = None, np.zeros(1, np.float32)
    for node in graph.chain(logits):
        fixed = [name for name in node.input if name and name not in graph.varying]
        if node.op_type in _POOLS:
            return Head(node.input[0], weights, bias)
        if node.op_type in RESHAPING_OPS:
            continue
        if weights is not None or not fixed or not set(fixed) <= set(stored):
            return None
        if node.op_type in ("Gemm", "MatMul", "Conv"):
            settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            weights = constant(fixed.pop(0))
            weights = weights.reshape(len(weights), -1)
            weights = weights.T if node.op_type == "Conv" or settings.get("transB") else weights
        elif node.op_type != "Add":
            return None
        bias = bias + sum(constant(name).ravel() for name in fixed)
    return None
