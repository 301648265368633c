"""The repaired model: the original graph, with the correction applied to its scores."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from faultline.models.building import Builder, add_pooling
from faultline.models.graph import Graph
from faultline.models.repair_records import ORIGIN_FORMAT, ORIGIN_KEY, Origin
from faultline.models.spec import ModelSpec
from faultline.stages.repair.corrections import Correction

_FLOAT = onnx.TensorProto.FLOAT
_OPSET = 13
_STANDARD_DOMAINS = ("", "ai.onnx")
_MAX_SINGLE_FILE_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the new nodes


class _Splice:
    """New nodes that replace some tensors, so that all who read those get the new values."""

    def __init__(self, graph: Graph) -> None:
        earlier_repairs = {
            name.partition("/")[0] for name in graph.producers if name.startswith("repair")
        }
        self.graph = graph
        self.builder = Builder(f"repair{len(earlier_repairs) + 1}/")
        self._replacements: dict[str, str] = {}
        self._types = _element_types(graph.model.graph.output)

    def as_matrix(self, tensor: str, width: int) -> str:
        floats = self.builder.add("Cast", tensor, to=_FLOAT)
        return self.builder.add("Reshape", floats, np.array([-1, width]))

    def replace(self, tensor: str, new: str, *, cast: bool = True) -> None:
        """`new` gets the shape of `tensor`, and with `cast` its type."""
        if cast:
            new = self.builder.add("Cast", new, to=self._type_of(tensor))
        shape = self.builder.add("Shape", tensor)
        self._replacements[tensor] = self.builder.add("Reshape", new, shape)

    def _type_of(self, tensor: str) -> int:
        if tensor not in self._types:
            inferred = onnx.shape_inference.infer_shapes(self.graph.model)
            self._types |= _element_types(inferred.graph.value_info)
        return self._types.get(tensor) or _FLOAT

    def insert(self) -> None:
        """Put the new nodes into the graph, after all that they depend on."""
        body = self.graph.model.graph
        new_nodes = self.builder.nodes
        upstream_tensors: set[str] = set()
        for tensor in {tensor for node in new_nodes for tensor in node.input}:
            for ancestor in self.graph.ancestors(tensor):
                upstream_tensors.update(ancestor.output)
        upstream = [node for node in body.node if upstream_tensors.intersection(node.output)]
        downstream = [node for node in body.node if upstream_tensors.isdisjoint(node.output)]

        # The old values take new names, and the new values take the names that others read.
        renamed = {name: f"{self.builder.prefix}original/{name}" for name in self._replacements}
        for node in (*upstream, *new_nodes):
            node.input[:] = [renamed.get(name, name) for name in node.input]
            node.output[:] = [renamed.get(name, name) for name in node.output]
        identities = [
            onnx.helper.make_node("Identity", [new], [name])
            for name, new in self._replacements.items()
        ]

        # They are copied, since clearing the graph's list would take its nodes along.
        ordered = onnx.GraphProto(node=[*upstream, *new_nodes, *identities, *downstream])
        del body.node[:]
        body.node.extend(ordered.node)
        body.initializer.extend(self.builder.weights)


def _element_types(tensors: Iterable[onnx.ValueInfoProto]) -> dict[str, int]:
    return {tensor.name: tensor.type.tensor_type.elem_type for tensor in tensors}


def repaired(spec: ModelSpec, correction: Correction, target: int | None) -> Graph:
    """Build the repaired graph. `target` is the audited output of a multi-label model."""
    graph = Graph(Path(spec.path))
    splice = _Splice(graph)
    logits = _add_corrected_logits(splice, spec, correction, target)
    if spec.scores == "probabilities":
        scores = splice.builder.add("Sigmoid" if _is_log_odds(spec, target) else "Softmax", logits)
    elif graph.last_operator(spec.output) == "LogSoftmax":
        scores = splice.builder.add("LogSoftmax", logits)
    else:
        scores = logits
    splice.replace(spec.output, scores)
    if old_logits := graph.logits(spec.output):  # which the graph may give out too
        splice.replace(old_logits, logits)
    if spec.label and target is None:
        _replace_label(splice, spec, logits)
    splice.insert()
    _raise_versions(graph.model)
    return graph


def _is_log_odds(spec: ModelSpec, target: int | None) -> bool:
    """Whether one column stands for two classes."""
    return spec.width == 1 or target is not None


def _add_original_logits(splice: _Splice, spec: ModelSpec, target: int | None) -> str:
    add = splice.builder.add
    scores = splice.as_matrix(spec.output, spec.width)
    if spec.scores != "probabilities":
        return scores
    is_log_odds = _is_log_odds(spec, target)
    floor = np.array(1e-8 if is_log_odds or spec.width == 2 else 1e-38)  # as in `Decision.logits`

    def add_log(probabilities: str) -> str:
        return add("Log", add("Add", add("Relu", probabilities), floor))

    if not is_log_odds:
        return add_log(scores)
    complement = add("Sub", np.array(1.0), scores)
    return add("Sub", add_log(scores), add_log(complement))


def _add_corrected_logits(
    splice: _Splice, spec: ModelSpec, correction: Correction, target: int | None
) -> str:
    """They have the columns of the model's output, which may not be one for each class."""
    add = splice.builder.add
    class_to_column = np.eye(spec.width)  # (n_classes, width)
    if _is_log_odds(spec, target):
        class_to_column = np.outer([-1, 1], class_to_column[target or 0])
    if spec.turned:
        class_to_column = class_to_column[:, ::-1]
    slopes = np.where(class_to_column.any(axis=0), correction.slope, 1.0)

    scaled = add("Mul", _add_original_logits(splice, spec, target), slopes)
    logits = add("Add", scaled, correction.bias @ class_to_column)
    if correction.weights is None:
        return logits
    pooled = add_pooling(splice.builder, add("Cast", spec.embedding, to=_FLOAT), spec)
    embeddings = splice.as_matrix(pooled, len(correction.weights))
    return add("Add", logits, add("MatMul", embeddings, correction.weights @ class_to_column))


def _replace_label(splice: _Splice, spec: ModelSpec, logits: str) -> None:
    """Correct the graph's predicted label too, since it may not be computed from its scores."""
    add = splice.builder.add
    n_classes = max(spec.width, 2)
    names = spec.names if len(spec.names) == n_classes else [str(i) for i in range(n_classes)]
    outputs = splice.graph.outputs
    is_text = any(port.name == spec.label and port.dtype == "object" for port in outputs)
    if is_text:
        labels = np.array(names, object)
    elif all(name.lstrip("-").isdecimal() for name in names):
        labels = np.array(names, int)
    else:
        labels = np.array(range(n_classes), int)
    if spec.turned:
        labels = labels[::-1]

    if spec.width == 1:
        logits = add("MatMul", logits, np.array([[0.0, 1.0]]))
    predicted = add("Gather", labels, add("ArgMax", logits, axis=1))
    splice.replace(spec.label, predicted, cast=not is_text)


def _raise_versions(model: onnx.ModelProto) -> None:
    """The new nodes need the standard operators, which a model of trees may not import."""
    opsets = model.opset_import
    if not any(opset.domain in _STANDARD_DOMAINS and opset.version > 6 for opset in opsets):
        others = [opset for opset in opsets if opset.domain not in _STANDARD_DOMAINS]
        del opsets[:]
        opsets.extend([*others, onnx.helper.make_opsetid("", _OPSET)])
    model.ir_version = max(model.ir_version, 4)  # before 4, weights had to be inputs too


def weights_file(model: Path) -> Path:
    """Where the weights go if they do not fit in the model's file."""
    return model.with_name(f"{model.name}.data")


def save(graph: Graph, origin: Origin, path: Path) -> None:
    """Save it with its origin and all its weights, in one file if they fit."""
    model = graph.model
    n_bytes = sum(file.stat().st_size for file in graph.files())
    onnx.load_external_data_for_model(model, graph.follow_links())
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    metadata[ORIGIN_KEY] = ORIGIN_FORMAT.dump_json(origin).decode()
    onnx.helper.set_model_props(model, metadata)
    is_large = n_bytes > _MAX_SINGLE_FILE_BYTES
    onnx.save(model, path, save_as_external_data=is_large, location=weights_file(path).name)
