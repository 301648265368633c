"""The repaired model: the original graph, with the correction applied to its scores."""

from pathlib import Path

import numpy as np
import onnx

from faultline.models import repair_records
from faultline.models.building import Builder, add_pooling
from faultline.models.graph import Graph
from faultline.models.spec import ModelSpec
from faultline.stages.repair.corrections import Correction

_FLOAT, _OPSET, _ONE_FILE = onnx.TensorProto.FLOAT, 13, 2**31 - 2**26


class _Splice:
    """New nodes that take over some tensors, so that all who read those get the new values."""

    def __init__(self, graph: Graph) -> None:
        earlier = {name.partition("/")[0] for name in graph.producers if name.startswith("repair")}
        self.graph, self.nodes = graph, Builder(f"repair{len(earlier) + 1}/")
        self._taken: dict[str, str] = {}
        self._types = {one.name: one.type.tensor_type.elem_type for one in graph.model.graph.output}

    def _type(self, name: str) -> int:
        if name not in self._types:
            inferred = onnx.shape_inference.infer_shapes(self.graph.model).graph.value_info
            self._types |= {one.name: one.type.tensor_type.elem_type for one in inferred}
        return self._types.get(name) or _FLOAT

    def rows(self, name: str, width: int) -> str:
        return self.nodes.add(
            "Reshape", self.nodes.add("Cast", name, to=_FLOAT), np.array([-1, width])
        )

    def take_over(self, name: str, value: str, *, cast: bool = True) -> None:
        value = self.nodes.add("Cast", value, to=self._type(name)) if cast else value
        self._taken[name] = self.nodes.add("Reshape", value, self.nodes.add("Shape", name))

    def finish(self) -> None:
        body, mine = self.graph.model.graph, self.nodes.nodes
        read = {name for node in mine for name in node.input}
        early = {name for own in read for node in self.graph.ancestors(own) for name in node.output}
        first = [node for node in body.node if early.intersection(node.output)]
        rest = [node for node in body.node if not early.intersection(node.output)]
        old = {name: f"{self.nodes.prefix}original/{name}" for name in self._taken}
        for node in (*first, *mine):
            node.input[:] = [old.get(name, name) for name in node.input]
            node.output[:] = [old.get(name, name) for name in node.output]
        ends = [
            onnx.helper.make_node("Identity", [new], [name]) for name, new in self._taken.items()
        ]
        ordered = onnx.GraphProto(node=[*first, *mine, *ends, *rest])
        del body.node[:]
        body.node.extend(ordered.node)
        body.initializer.extend(self.nodes.weights)


def _corrected_logits(
    splice: _Splice, spec: ModelSpec, correction: Correction, target: int | None
) -> str:
    """In the outputs' own columns. One that stands alone is the log-odds of two classes."""
    add, scores = splice.nodes.add, splice.rows(spec.output, spec.width)
    alone = spec.width == 1 or target is not None
    if spec.scores == "probabilities":
        floor = np.array(1e-8 if alone or spec.width == 2 else 1e-38)  # as in `Decision.logits`
        sides = [scores, *([add("Sub", np.array(1.0), scores)] if alone else [])]
        logs = [add("Log", add("Add", add("Relu", side), floor)) for side in sides]
        scores = add("Sub", *logs) if alone else logs[0]
    columns = np.eye(spec.width)
    if alone:
        columns = np.outer([-1, 1], columns[target or 0])
    columns = columns[:, ::-1] if spec.turned else columns
    slopes = np.where(columns.any(axis=0), correction.slope, 1.0)
    found = add("Add", add("Mul", scores, slopes), correction.bias @ columns)
    if correction.weights is None:
        return found
    pooled = add_pooling(splice.nodes, add("Cast", spec.embedding, to=_FLOAT), spec)
    vectors = splice.rows(pooled, len(correction.weights))
    return add("Add", found, add("MatMul", vectors, correction.weights @ columns))


def _relabel(splice: _Splice, spec: ModelSpec, logits: str) -> None:
    """The graph's own verdict, where that does not follow from its scores."""
    add, count = splice.nodes.add, max(spec.width, 2)
    names = spec.names if len(spec.names) == count else list(map(str, range(count)))
    text = any(port.name == spec.label and port.dtype == "object" for port in splice.graph.outputs)
    numbered = all(name.lstrip("-").isdecimal() for name in names)
    labels = np.array(names, object) if text else np.array(names if numbered else range(count), int)
    logits = add("MatMul", logits, np.array([[0.0, 1.0]])) if spec.width == 1 else logits
    chosen = add("Gather", labels[::-1] if spec.turned else labels, add("ArgMax", logits, axis=1))
    splice.take_over(spec.label, chosen, cast=not text)


def repaired(spec: ModelSpec, correction: Correction, target: int | None) -> Graph:
    """`target` is the audited output of a multi-label model."""
    splice = _Splice(graph := Graph(Path(spec.path)))
    scores = logits = _corrected_logits(splice, spec, correction, target)
    if spec.scores == "probabilities":
        alone = spec.width == 1 or target is not None
        scores = splice.nodes.add("Sigmoid" if alone else "Softmax", logits)
    elif graph.last_operator(spec.output) == "LogSoftmax":
        scores = splice.nodes.add("LogSoftmax", logits)
    splice.take_over(spec.output, scores)
    if inner := graph.logits(spec.output):  # which the graph may give out too
        splice.take_over(inner, logits)
    if spec.label and target is None:
        _relabel(splice, spec, logits)
    splice.finish()
    model = graph.model
    if not any(one.domain in ("", "ai.onnx") and one.version > 6 for one in model.opset_import):
        kept = [one for one in model.opset_import if one.domain not in ("", "ai.onnx")]
        del model.opset_import[:]
        model.opset_import.extend([*kept, onnx.helper.make_opsetid("", _OPSET)])
    model.ir_version = max(model.ir_version, 4)  # before 4, weights had to be inputs too
    return graph


def save(graph: Graph, note: repair_records.Origin, path: Path) -> None:
    """With all its weights, in one file if they fit."""
    model, size = graph.model, sum(file.stat().st_size for file in graph.files())
    onnx.load_external_data_for_model(model, graph.follow_links())
    own = {repair_records.ORIGIN_KEY: repair_records.ORIGIN_FORMAT.dump_json(note).decode()}
    onnx.helper.set_model_props(model, {one.key: one.value for one in model.metadata_props} | own)
    onnx.save(model, path, save_as_external_data=size > _ONE_FILE, location=f"{path.name}.data")
