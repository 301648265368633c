"""What can be read from an ONNX graph without running it."""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from faultline.data.label_formats import class_names_from_json, make_names_unique
from faultline.errors import FaultlineError
from faultline.models.port import Port

RESHAPING_OPS = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
# These only move or retype values.
_PASS_THROUGH_OPS = RESHAPING_OPS | {
    "DequantizeLinear",
    "DynamicQuantizeLinear",
    "QuantizeLinear",
    "Transpose",
    "ZipMap",
}
_MATMUL_OPS = {
    "DynamicQuantizeMatMul",
    "Einsum",
    "FusedGemm",
    "FusedMatMul",
    "Gemm",
    "MatMul",
    "MatMulInteger",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "QGemm",
    "QLinearMatMul",
}
_CONVOLUTION_OPS = {"Conv", "FusedConv", "ConvInteger", "QLinearConv"}
LINEAR_OPS = _MATMUL_OPS | _CONVOLUTION_OPS
_CLASSIFIER_OPS = {"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}
_ENCODER_OPS = {"OneHotEncoder", "LabelEncoder", "CategoryMapper"}
_SQUASHING_SUFFIXES = ("Sigmoid", "Softmax")  # apart from LogSoftmax
_CHANNELS_FIRST_WORDS = ("Conv", "Pool", "BatchNormalization", "InstanceNormalization")


class Graph:
    """An ONNX model, loaded without its external weights. Tensors are referred to by name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = _load_model(path)
        graph = self.model.graph
        weights = {tensor.name for tensor in graph.initializer}
        self.inputs = [_to_port(value) for value in graph.input if value.name not in weights]
        self.outputs = [_to_port(value) for value in graph.output]
        self.producers = {name: node for node in graph.node for name in node.output if name}
        # The tensors whose values vary with the sample, unlike weights and shapes.
        self.varying = {port.name for port in self.inputs}
        for node in graph.node:
            if node.op_type != "Shape" and (has_subgraph(node) or self.varying_inputs(node)):
                self.varying.update(filter(None, node.output))

    def varying_inputs(self, node: onnx.NodeProto) -> list[str]:
        return [name for name in node.input if name in self.varying]

    # Files

    def files(self) -> list[Path]:
        """The model's file, then any files beside it that hold its weights."""
        weight_files = {self.path.parent / entry.value for entry in self._weight_locations()}
        return [self.path, *sorted(weight_files)]

    def follow_links(self) -> str:
        """Point the graph at the real files of its weights, and return their folder.

        onnxruntime refuses symbolic links, which Hugging Face's cache is made of.
        """
        entries = self._weight_locations()
        real_files = [(self.path.parent / entry.value).resolve() for entry in entries]
        folder = os.path.commonpath([file.parent for file in real_files or [self.path.absolute()]])
        for entry, file in zip(entries, real_files, strict=True):
            entry.value = file.relative_to(folder).as_posix()
        return folder

    def _weight_locations(self) -> list[onnx.StringStringEntryProto]:
        entries = [
            entry
            for tensor in _iter_constants(self.model.graph)
            for entry in tensor.external_data
            if entry.key == "location"
        ]
        for entry in entries:
            location = Path(entry.value)
            if location.is_absolute() or ".." in location.parts:
                raise FaultlineError(
                    f"{self.path} names weights outside its folder. Export it with them beside it."
                )
        return entries

    # Quantisation

    def depends_on_batch(self) -> bool:
        """Whether it is quantised dynamically, which takes its scale from the whole batch."""
        return any(node.op_type.startswith("DynamicQuantize") for node in self.model.graph.node)

    def has_signed_activations(self) -> bool:
        """Whether a quantised operator takes int8 activations, rather than uint8."""
        graph = self.model.graph
        signed = {
            tensor.name for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.INT8
        }
        zero_points = [
            node.input[2]
            for node in graph.node
            if node.op_type in LINEAR_OPS and node.op_type.startswith("Q")
        ]
        return not signed.isdisjoint(zero_points)

    # Walking back from a tensor

    def ancestors(self, tensor: str) -> list[onnx.NodeProto]:
        """All nodes that `tensor` is computed by, the last first."""
        needed = {tensor}
        nodes = []
        for node in reversed(self.model.graph.node):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
                nodes.append(node)
        return nodes

    def chain(self, tensor: str) -> Iterator[onnx.NodeProto]:
        """Yield the nodes back from `tensor`, for as long as there is only one way to go."""
        while node := self.producers.get(tensor):
            yield node
            inputs = set(self.varying_inputs(node))
            if len(inputs) != 1:
                return
            tensor = inputs.pop()

    def last_operator(self, tensor: str) -> str:
        """The operator that gave `tensor` its values. It is blank if they are the input's."""
        for node in self.chain(tensor):
            if node.op_type not in _PASS_THROUGH_OPS:
                return node.op_type
        return ""

    # Scores

    def logits(self, output: str) -> str | None:
        """The input of a final softmax or sigmoid, which does not saturate as they do."""
        for node in self.chain(output):
            if node.op_type in ("Softmax", "LogSoftmax", "Sigmoid"):
                return node.input[0]
            if node.op_type not in RESHAPING_OPS:
                break
        return None

    def before_zipmap(self, output: str) -> str:
        """The plain tensor behind scikit-learn's list of dicts, or else `output` itself."""
        for node in self.chain(output):
            if node.op_type == "ZipMap":
                return node.input[0]
        return output

    def is_squashed(self, tensor: str) -> bool:
        """Whether every path back from `tensor` meets a sigmoid or softmax before any layer."""
        open_paths = {tensor}
        for node in self.ancestors(tensor):
            if open_paths.isdisjoint(node.output):
                continue
            if node.op_type in LINEAR_OPS | _CLASSIFIER_OPS | {"LogSoftmax", "Log"}:
                return False
            open_paths -= set(node.output)
            if not node.op_type.endswith(_SQUASHING_SUFFIXES):
                # The first input of Where is a condition, which adds no values to the output.
                inputs = node.input[1:] if node.op_type == "Where" else node.input
                open_paths |= self.varying.intersection(inputs)
        return not open_paths

    def label_output(self, score_output: str) -> str:
        """The output that holds the predicted label. It is blank if there is none."""
        for port in self.outputs:
            is_one_per_sample = (port.shape or ())[1:] in ((), (1,))
            is_computed = port.name in self.varying and port.name != score_output
            if _holds_labels(port) and is_one_per_sample and is_computed:
                return port.name
        return ""

    # Embeddings

    def is_layer(self, node: onnx.NodeProto) -> bool:
        """Whether it applies weights. A product of two varying tensors is attention instead."""
        is_attention = node.op_type in ("MatMul", "Einsum") and self.varying.issuperset(node.input)
        return node.op_type in LINEAR_OPS and not is_attention

    def last_linear_input(self, output: str) -> str | None:
        """The tensor that the last layer before `output` reads, before any dynamic quantisation."""
        for node in self.ancestors(output):
            inputs = self.varying_inputs(node)
            if inputs and (self.is_layer(node) or node.op_type in _CLASSIFIER_OPS):
                producer = self.producers.get(inputs[0])
                if producer and producer.op_type == "DynamicQuantizeLinear":
                    return producer.input[0]
                return inputs[0]
        return None

    def backbone_output(self) -> str:
        """What a new head should read: a classifier's embedding, or a headless model's output."""
        output = self.before_zipmap(self.outputs[0].name)
        for node in self.chain(output):
            if node.op_type in _MATMUL_OPS or _is_pointwise_convolution(node):
                return self.last_linear_input(output) or output
            if node.op_type in _CONVOLUTION_OPS or "Normalization" in node.op_type:
                break
        if _holds_labels(self.outputs[0]):  # the scores then come last
            return self.last_linear_input(self.outputs[-1].name) or output
        return output

    # Categories

    def encoders(self, tensor: str) -> list[onnx.NodeProto]:
        """The first nodes after `tensor` that look categories up."""
        reached = {tensor}
        encoders = []
        for node in self.model.graph.node:
            if reached.isdisjoint(node.input):
                continue
            if node.op_type in _ENCODER_OPS:
                encoders.append(node)
            else:
                reached.update(node.output)
        return encoders

    def categories(self, tensor: str) -> list[str]:
        """The categories that the graph knows for an input of text."""
        categories: list[str] = []
        for node in self.encoders(tensor):
            for attribute in node.attribute:
                if attribute.name in ("cats_strings", "keys_strings"):
                    categories += [text.decode() for text in attribute.strings]
        return list(dict.fromkeys(categories))


def channel_axis(graph: Graph, tensor: str) -> int:
    """Return 1 after a convolution, or where transposes have moved that axis, and otherwise −1."""
    permutations: list[list[int]] = []
    while node := graph.producers.get(tensor):
        if any(word in node.op_type for word in _CHANNELS_FIRST_WORDS):
            axis = 1
            for permutation in reversed(permutations):
                if axis in permutation:
                    axis = permutation.index(axis)
            return axis
        inputs = graph.varying_inputs(node)
        if node.op_type in LINEAR_OPS or not inputs:
            break
        permutations.append(ints_attribute(node, "perm"))
        tensor = inputs[0]
    return -1


def stored_classes(graph: Graph) -> list[str]:
    """Read the class names that scikit-learn's, LightGBM's or Ultralytics' exporter stored."""
    for node in reversed(graph.model.graph.node):
        for attribute in node.attribute:
            if not attribute.name.startswith("classlabels_"):
                continue
            if attribute.strings:
                return [name.decode() for name in attribute.strings]
            if attribute.ints:
                return [str(number) for number in attribute.ints]
    for tensor in graph.model.graph.initializer:
        if tensor.name == "classes":
            return [str(name) for name in onnx.numpy_helper.to_array(tensor).ravel().tolist()]
    for entry in graph.model.metadata_props:
        if entry.key == "names":
            with suppress(ValueError, SyntaxError, TypeError, LookupError):
                return make_names_unique(class_names_from_json(ast.literal_eval(entry.value)))
    return []


def has_subgraph(node: onnx.NodeProto) -> bool:
    """Whether it is a branch or a loop, which can read tensors that it does not list as inputs."""
    return any(attribute.HasField("g") for attribute in node.attribute)


def ints_attribute(node: onnx.NodeProto, name: str) -> list[int]:
    """The integers of an attribute. The list is empty if the node has no such attribute."""
    for attribute in node.attribute:
        if attribute.name == name:
            return list(attribute.ints)
    return []


def _is_pointwise_convolution(node: onnx.NodeProto) -> bool:
    return node.op_type in _CONVOLUTION_OPS and set(ints_attribute(node, "kernel_shape")) == {1}


def _holds_labels(port: Port) -> bool:
    return port.dtype.startswith(("int", "object"))


def _load_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Correct the model's path.") from error
    except DecodeError:
        model = onnx.ModelProto()
    if model.functions:  # the layers within them would stay hidden
        model = onnx.inliner.inline_local_functions(model)
    if not model.graph.output:
        raise FaultlineError(f"{path} is not an ONNX model. Export the model to ONNX.")
    return model


def _iter_constants(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Yield its weights and constants, and those within its branches and loops."""
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            yield attribute.t
            yield from attribute.tensors
            subgraphs = [attribute.g] if attribute.HasField("g") else attribute.graphs
            for subgraph in subgraphs:
                yield from _iter_constants(subgraph)


def _to_port(value: onnx.ValueInfoProto) -> Port:
    if not value.type.HasField("tensor_type") or not value.type.tensor_type.elem_type:
        return Port(value.name, "dicts", None)
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    shape = tuple(axis.dim_value if axis.dim_value > 0 else None for axis in tensor.shape.dim)
    return Port(value.name, dtype, shape if tensor.HasField("shape") else None)
