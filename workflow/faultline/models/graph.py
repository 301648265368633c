"""What an ONNX graph says about itself."""

import os
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from faultline.errors import FaultlineError
from faultline.models.port import Port

# Operators that only move or retype values.
_PLUMBING = {
    "Cast", "DequantizeLinear", "Dropout", "DynamicQuantizeLinear", "Flatten", "Identity",
    "QuantizeLinear", "Reshape", "Squeeze", "Transpose", "Unsqueeze", "ZipMap",
}  # fmt: skip
RESHAPING = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_PRODUCTS = {
    "Gemm", "MatMul", "FusedGemm", "FusedMatMul", "MatMulInteger", "MatMulIntegerToFloat",
    "MatMulNBits", "DynamicQuantizeMatMul", "QGemm", "QLinearMatMul", "Einsum",
}  # fmt: skip
_CONVOLUTIONS = {"Conv", "FusedConv", "ConvInteger", "QLinearConv"}
_CLASSIFIERS = {"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}
_SQUASHING = ("Sigmoid", "Softmax")  # and those whose names end so, bar LogSoftmax
_ENCODERS = {"OneHotEncoder", "LabelEncoder", "CategoryMapper"}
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
        if self.model.functions:  # or the layers within them would stay hidden
            self.model = onnx.inliner.inline_local_functions(self.model)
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

    def locations(self) -> list[onnx.StringStringEntryProto]:
        """The entries that name a file of weights."""
        entries = (e for tensor in _tensors(self.model.graph) for e in tensor.external_data)
        found = [entry for entry in entries if entry.key == "location"]
        for place in (Path(entry.value) for entry in found):
            if place.is_absolute() or ".." in place.parts:
                raise FaultlineError(
                    f"{self.path} names weights outside its folder. Export it with them beside it."
                )
        return found

    def files(self) -> list[Path]:
        """The model's file, then any beside it that hold its weights."""
        return [self.path, *sorted({self.path.parent / one.value for one in self.locations()})]

    def follow_links(self) -> str:
        """The folder of the weights. onnxruntime refuses links, which Hugging Face's cache has."""
        entries = self.locations()
        real = [(self.path.parent / entry.value).resolve() for entry in entries]
        folder = os.path.commonpath([file.parent for file in real or [self.path.absolute()]])
        for entry, file in zip(entries, real, strict=True):
            entry.value = file.relative_to(folder).as_posix()
        return folder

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

    def is_layer(self, node: onnx.NodeProto) -> bool:
        """A product of two varying tensors is attention."""
        general = node.op_type in ("MatMul", "Einsum")
        return node.op_type in LINEAR and not (general and self.varying.issuperset(node.input))

    def is_squashed(self, tensor: str) -> bool:
        """Whether all that it is computed from has passed a sigmoid or softmax since any layer."""
        waiting = {tensor}
        for node in self.ancestors(tensor):
            if waiting.intersection(node.output):
                if node.op_type in LINEAR | _CLASSIFIERS | {"LogSoftmax", "Log"}:
                    return False
                waiting -= set(node.output)
                if not node.op_type.endswith(_SQUASHING):
                    waiting |= self.varying.intersection(node.input[node.op_type == "Where" :])
        return not waiting

    def encoders(self, tensor: str) -> list[onnx.NodeProto]:
        """The first nodes after it that look categories up."""
        reached, found = {tensor}, []
        for node in (node for node in self.model.graph.node if reached.intersection(node.input)):
            if node.op_type in _ENCODERS:
                found.append(node)
            else:
                reached.update(node.output)
        return found

    def categories(self, tensor: str) -> list[str]:
        """The texts that the graph knows in this input."""
        attributes = (a for node in self.encoders(tensor) for a in node.attribute)
        named = (a.strings for a in attributes if a.name in ("cats_strings", "keys_strings"))
        return list(dict.fromkeys(text.decode() for texts in named for text in texts))

    def last_linear_input(self, output: str) -> str | None:
        for node in self.ancestors(output):
            fed = [name for name in node.input if name in self.varying]
            if fed and (self.is_layer(node) or node.op_type in _CLASSIFIERS):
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


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Its weights and constants, and those within its branches and loops."""
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield from (attribute.t, *attribute.tensors)
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from _tensors(inner)


def _port(value: onnx.ValueInfoProto) -> Port:
    if not value.type.HasField("tensor_type") or not value.type.tensor_type.elem_type:
        return Port(value.name, "dicts", None)
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    shape = tuple(axis.dim_value if axis.dim_value > 0 else None for axis in tensor.shape.dim)
    return Port(value.name, dtype, shape if tensor.HasField("shape") else None)
