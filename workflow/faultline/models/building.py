"""Write ONNX graphs a node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from faultline.arrays import Array

# onnx's own defaults can be newer than onnxruntime accepts.
_OPSET, _IR_VERSION = 17, 8


class Builder:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """Append a node, storing any arrays as weights, and return its output's name."""
        name = self.prefix + (name or f"{operator.lower()}_{len(self.nodes)}")
        names = []
        for position, value in enumerate(inputs):
            if not isinstance(value, str):
                array = value.astype(np.float32) if value.dtype.kind == "f" else value
                self.weights.append(numpy_helper.from_array(array, f"{name}.weight{position}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def model(self, shape: Sequence[int | str], output: str, width: int) -> onnx.ModelProto:
        """A whole model with a free batch, whose input is called `input`."""
        ports = [batch_of("input", shape)], [batch_of(output, [width])]
        graph = helper.make_graph(self.nodes, "faultline", *ports, self.weights)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def batch_of(name: str, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
