"""What an ONNX graph says about itself."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from faultline.core.errors import FaultlineError
from faultline.core.models.port import Port

# Operators that only move or retype values.
_PLUMBING = {
    "Cast", "DequantizeLinear", "Dropout", "DynamicQuantizeLinear", "Flatten", "Identity",
    "QuantizeLinear", "Reshape", "Squeeze", "Transpose", "Unsqueeze", "ZipMap",
}  # fmt: skip
RESHAPING = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_PRODUCTS = {
    "Gemm", "MatMul", "FusedGemm", "FusedMatMul", "MatMulInteger", "MatMulIntegerToFloat",
    "MatMulNBits", "DynamicQuantizeMatMul", "QGemm", "QLinearMatMul",
}  # fmt: skip
_CONVOLUTIONS = {"Conv", "FusedConv", "ConvInteger", "QLinearConv"}
_CLASSIFIERS = {"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}
_SPATIAL = ("Conv", "Pool", "BatchNormalization", "InstanceNormalization")
LINEAR = _PRODUCTS | _CONVOLUTIONS


class Graph:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.model = onnx.load(path, format="protobuf", load_external_data=False)
        except OSError as error:
            raise FaultlineError(f"{path}: {error.strerror}. Correct the model's path.") from error
        except DecodeError:
            self.model = onnx.ModelProto()
        graph = self.model.graph
        if not graph.output:
            raise FaultlineError(f"{path} is not an ONNX model. Export the model to ONNX.")
        weights = {tensor.name for tensor in graph.initializer}
        self.inputs = [_port(value) for value in graph.input if value.name not in weights]
        self.outputs = [_port(value) for value in graph.output]
        self.producers = {name: node for node in graph.node for name in node.output if name}
        # Tensors whose values follow the sample, unlike weights and shapes.
        self.varying = {port.name for port in self.inputs}
        for node in graph.node:
            nested = any(attribute.HasField("g") for attribute in node.attribute)
            if node.op_type != "Shape" and (nested or self.varying.intersection(node.input)):
                self.varying.update(filter(None, node.output))

    def files(self) -> list[Path]:
        """The model's file, then any beside it that hold its weights."""
        graph = self.model.graph
        constants = (attribute.t for node in graph.node for attribute in node.attribute)
        entries = (e for tensor in (*graph.initializer, *constants) for e in tensor.external_data)
        external = {self.path.parent / e.value for e in entries if e.key == "location"}
        return [self.path, *sorted(external)]

    def depends_on_batch(self) -> bool:
        """Dynamic quantisation takes its scale from the whole batch."""
        return any(node.op_type.startswith("DynamicQuantize") for node in self.model.graph.node)

    def multiplies_signed(self) -> bool:
        """Whether a quantised operator takes int8 activations, not uint8."""
        graph = self.model.graph
        signed = {t.name for t in graph.initializer if t.data_type == onnx.TensorProto.INT8}
        products = (n for n in graph.node if n.op_type in LINEAR and n.op_type.startswith("Q"))
        return any(node.input[2] in signed for node in products)

    def ancestors(self, tensor: str) -> list[onnx.NodeProto]:
        """The nodes that `tensor` is computed by, last first."""
        needed, nodes = {tensor}, []
        for node in reversed(self.model.graph.node):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
                nodes.append(node)
        return nodes

    def chain(self, tensor: str) -> Iterator[onnx.NodeProto]:
        """The nodes back from `tensor`, as far as there is only one way to go."""
        while node := self.producers.get(tensor):
            yield node
            ways = {name for name in node.input if name in self.varying}
            if len(ways) != 1:
                return
            tensor = ways.pop()

    def last_operator(self, tensor: str) -> str:
        """The operator that gave `tensor` its values."""
        return next((n.op_type for n in self.chain(tensor) if n.op_type not in _PLUMBING), "")

    def logits(self, output: str) -> str | None:
        """The input of a closing softmax or sigmoid, which does not saturate as they do."""
        node = next((node for node in self.chain(output) if node.op_type not in RESHAPING), None)
        squashed = node and node.op_type in ("Softmax", "LogSoftmax", "Sigmoid")
        return node.input[0] if node and squashed else None

    def without_dicts(self, output: str) -> str:
        """The plain tensor behind scikit-learn's list of dicts."""
        zipped = [node for node in self.chain(output) if node.op_type == "ZipMap"]
        return zipped[0].input[0] if zipped else output

    def last_linear_input(self, output: str) -> str | None:
        for node in self.ancestors(output):
            fed = [name for name in node.input if name in self.varying]
            # A product of two varying tensors is attention, not a layer.
            layer = node.op_type in LINEAR | _CLASSIFIERS and fed
            if layer and not (node.op_type == "MatMul" and len(fed) > 1):
                producer = self.producers.get(fed[0])
                dynamic = producer and producer.op_type == "DynamicQuantizeLinear"
                return producer.input[0] if producer and dynamic else fed[0]
        return None

    def features(self) -> str:
        """What a head should read: a classifier's embedding, or a headless model's output."""
        output = self.without_dicts(self.outputs[0].name)
        for node in self.chain(output):
            kernels = [max(a.ints) for a in node.attribute if a.name == "kernel_shape"]
            if node.op_type in _PRODUCTS or (node.op_type in _CONVOLUTIONS and kernels == [1]):
                return self.last_linear_input(output) or output
            if node.op_type in _CONVOLUTIONS or "Normalization" in node.op_type:
                break
        if self.outputs[0].dtype.startswith(("int", "object")):  # a label, then scores
            return self.last_linear_input(self.outputs[-1].name) or output
        return output


def channel_axis(graph: Graph, tensor: str) -> int:
    """1 behind a convolution, unless it was transposed since, and otherwise the last."""
    moves: list[list[int]] = []
    while node := graph.producers.get(tensor):
        if any(word in node.op_type for word in _SPATIAL):
            axis = 1
            for order in reversed(moves):
                axis = order.index(axis) if axis in order else axis
            return axis
        fed = [name for name in node.input if name in graph.varying]
        if node.op_type in LINEAR or not fed:
            break
        moves += [list(a.ints) for a in node.attribute if a.name == "perm"]
        tensor = fed[0]
    return -1


def _port(value: onnx.ValueInfoProto) -> Port:
    if not value.type.HasField("tensor_type") or not value.type.tensor_type.elem_type:
        return Port(value.name, "dicts", None)
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    shape = tuple(axis.dim_value if axis.dim_value > 0 else None for axis in tensor.shape.dim)
    return Port(value.name, dtype, shape if tensor.HasField("shape") else None)
