"""In which columns a tabular model can take a missing value."""

from dataclasses import replace

import numpy as np
import onnx

from faultline.errors import FaultlineError
from faultline.models.graph import Graph
from faultline.models.network import Network
from faultline.models.row_input import Column, RowInput
from faultline.models.spec import ModelSpec

# Given NaN, these give a number that means nothing.
_SWALLOWING = ("Classifier", "Regressor", "Binarizer", "Less", "Greater", "Relu", "Clip")
_BOOSTERS = ("onnxmltools", "lightgbm", "lgbm", "xgb", "catboost")


def with_blanks_tried(spec: ModelSpec, graph: Graph) -> ModelSpec:
    """A blank number is NaN. It is taken if it is imputed, or meets only trees that route it."""
    form = spec.input
    assert isinstance(form, RowInput)
    exposed = [
        node.input[0]
        for node in graph.ancestors(spec.output)
        if node.op_type.endswith(_SWALLOWING)
        and node.input[0] in graph.varying
        and not _routes_nan(graph, node)
    ]
    network = Network(replace(spec, batch=1), exposed)
    row = form.example(np.random.default_rng(0))

    def takes(column: Column) -> bool:
        if column.dtype == "object" and column.known and column.blank not in column.known:
            # To a one-hot encoder, a blank is an unknown category, as it is in scikit-learn.
            if any(node.op_type == "LabelEncoder" for node in graph.encoders(column.port)):
                return False
        elif column.dtype != "object" and "float" not in column.dtype:
            return False
        try:
            return not any(
                np.isnan(one).any() for one in network.run(form.feed([row | {column.name: None}]))
            )
        except FaultlineError:
            return False

    columns = [replace(column, takes_blanks=takes(column)) for column in form.columns]
    return replace(spec, input=replace(form, columns=columns))


def _routes_nan(graph: Graph, node: onnx.NodeProto) -> bool:
    """The trees of LightGBM, XGBoost and CatBoost always say where NaN goes, if only by default."""
    tracks = (any(a.ints) for a in node.attribute if a.name == "nodes_missing_value_tracks_true")
    boosted = f"{graph.model.producer_name} {node.name}".lower()
    return node.op_type.startswith("TreeEnsemble") and (
        any(tracks) or any(name in boosted for name in _BOOSTERS)
    )
