"""Write ONNX graphs a node at a time: the builder, the pooling of an embedding, and ResNet-18."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.hub import RESNET_REPOSITORY, resnet_weights_file
from faultline.models.inference import is_token_sequence
from faultline.models.network import Network
from faultline.models.spec import ModelSpec, example_samples
from faultline.models.text_input import MASK

# onnx's defaults can be newer than onnxruntime accepts.
_OPSET = 17
_IR_VERSION = 8


class Builder:
    """Collects nodes and their weights. `prefix` keeps their names apart from another graph's."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """Append a node, storing any arrays as weights, and return its output's name."""
        output = self.prefix + (name or f"{operator.lower()}_{len(self.nodes)}")
        input_names = [
            value if isinstance(value, str) else self._store(value, f"{output}.weight{position}")
            for position, value in enumerate(inputs)
        ]
        self.nodes.append(helper.make_node(operator, input_names, [output], **attributes))
        return output

    def _store(self, array: Array, name: str) -> str:
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self.weights.append(numpy_helper.from_array(array, name))
        return name

    def model(self, shape: Sequence[int | str], output: str, width: int) -> onnx.ModelProto:
        """Make a model from `input` of shape (batch, *shape) to `output` of (batch, width)."""
        return self.model_of([declare_batch("input", shape)], [declare_batch(output, [width])])

    def model_of(
        self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
    ) -> onnx.ModelProto:
        graph = helper.make_graph(self.nodes, "faultline", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def declare_batch(name: str, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    """Declare a float32 input or output, with a free batch axis before `shape`."""
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])


def add_pooling(head: Builder, x: str, backbone: ModelSpec) -> str:
    """Do to `x` what `pool_embeddings` does, in operators that are the same in every opset."""
    feed = backbone.input.feed(example_samples(backbone.input, 1))
    _, embedding = Network(backbone, [backbone.embedding]).run(feed)
    if is_token_sequence(embedding, feed):
        mask = head.add("Cast", MASK, to=onnx.TensorProto.FLOAT)
        mask = head.add("Reshape", mask, np.array([0, 1, -1]))
        n_tokens = head.add("MatMul", mask, head.add("Transpose", mask, perm=[0, 2, 1]))
        return head.add("Div", head.add("MatMul", mask, x), n_tokens)
    if embedding.ndim == 3 and embedding.shape[2] > 1:
        return head.add("GlobalAveragePool", head.add("Transpose", x, perm=[0, 2, 1]))
    if embedding.ndim > 3 and embedding.shape[1:3] != (1, 1):
        return head.add("GlobalAveragePool", x)
    return x


def resnet18(source: str) -> onnx.ModelProto:
    """Build ResNet-18 (He et al., 2016) from timm's weights (Wightman et al., 2021).

    `source` is a repository on Hugging Face, or a folder. The image's size is left free.
    """
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = resnet_weights_file(source)
    try:
        weights = load_file(path)
        if "layer1.2.conv1.weight" in weights or "layer1.0.conv3.weight" in weights:
            raise KeyError("a deeper network")
        return _build_resnet18(weights)
    except (OSError, KeyError, SafetensorError) as error:
        raise FaultlineError(
            f"{path} does not hold ResNet-18's weights ({error}). Use those of "
            f"{RESNET_REPOSITORY}, or export your model to ONNX."
        ) from error


def _build_resnet18(weights: dict[str, Array]) -> onnx.ModelProto:
    graph = Builder()

    def convolve(x: str, layer: str, norm: str, stride: int) -> str:
        # Batch normalisation is folded into the kernel and a bias.
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        kernel = weights[f"{layer}.weight"] * scale[:, None, None, None]
        side = kernel.shape[-1]
        sizes = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return graph.add("Conv", x, kernel, bias, name=layer, **sizes)

    def residual_block(x: str, block: str) -> str:
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        residual = convolve(x, f"{block}.conv1", f"{block}.bn1", stride)
        residual = graph.add("Relu", residual, name=f"{block}.act1")
        residual = convolve(residual, f"{block}.conv2", f"{block}.bn2", 1)
        if stride == 2:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return graph.add("Relu", graph.add("Add", x, residual), name=block)

    x = graph.add("Relu", convolve("input", "conv1", "bn1", 2), name="act1")
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(1, 5):
        x = residual_block(x, f"layer{stage}.0")
        x = residual_block(x, f"layer{stage}.1")
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x), name="features")
    x = graph.add("Gemm", x, weights["fc.weight"], weights["fc.bias"], name="logits", transB=1)
    return graph.model([3, "height", "width"], x, len(weights["fc.bias"]))
