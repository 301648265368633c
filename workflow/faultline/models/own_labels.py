"""The class names and the label that an exporter left in a graph."""

import ast
from contextlib import suppress

import numpy as np
from onnx import numpy_helper

from faultline.arrays import Array
from faultline.data.classes import names_in, told_apart
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.graph import Graph
from faultline.models.loading import load_sample
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches

_COMPARED = 500


def stored_classes(graph: Graph) -> list[str]:
    """As scikit-learn's, LightGBM's or Ultralytics' exporter keeps them."""
    body = graph.model.graph
    for attribute in (attribute for node in reversed(body.node) for attribute in node.attribute):
        if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
            return [s.decode() for s in attribute.strings] or list(map(str, attribute.ints))
    for tensor in (one for one in body.initializer if one.name == "classes"):
        return list(map(str, numpy_helper.to_array(tensor).ravel().tolist()))
    for entry in (one for one in graph.model.metadata_props if one.key == "names"):
        with suppress(ValueError, SyntaxError, TypeError, LookupError):
            return told_apart(names_in(ast.literal_eval(entry.value)))
    return []


def own_label_output(graph: Graph, scores: str) -> str:
    labels = (port for port in graph.outputs if port.dtype.startswith(("int", "object")))
    single = (port.name for port in labels if (port.shape or ())[1:] in ((), (1,)))
    return next((name for name in single if name in graph.varying and name != scores), "")


def label_positions(spec: ModelSpec, labels: Array) -> Array:
    """Among the outputs, or −1."""
    places = {str(index): index for index in range(max(spec.width, 2))}
    places |= {name: index for index, name in enumerate(spec.names)}
    return np.array([places.get(str(label), -1) for label in labels.tolist()])


def contradicted(spec: ModelSpec, decision: Decision, samples: Samples) -> tuple[int, int]:
    """How often the graph's own label is not the class with the highest score, and of how many."""
    if not spec.label or decision.multi_label or decision.threshold != 0.5:
        return 0, 0
    network, rows = (
        Network(spec, [spec.label]),
        range(0, len(samples), len(samples) // _COMPARED + 1),
    )
    # Where the graph has the same names in another order, it is the names that must agree.
    same = sorted(spec.names) == sorted(decision.outputs)
    order = np.array(
        [*map(spec.names.index, decision.outputs)] if same else range(len(decision.outputs))
    )
    differing = 0
    for part in batches(len(rows), spec.batch):
        feed = spec.input.feed([load_sample(spec.input, samples, row) for row in rows[part]])
        scores, labels = network.run(feed)
        own, logits = (
            label_positions(spec, labels),
            Decision(decision.outputs).logits(scores, spec.scores),
        )
        if (own < 0).any():  # it is no class
            return 0, 0
        theirs = logits[np.arange(len(own)), np.argsort(order)[own]]
        differing += int((theirs < logits.max(axis=1) - 1e-5).sum())  # a tie may go either way
    return differing, len(rows)
