"""Columns that a model's trees read as the codes of categories.

Fitted on a pandas column of the type `category`, LightGBM and XGBoost number its values from 0.
The exported graph keeps those codes and loses the values that they stand for.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import onnx

from faultline.config.models import Wiring
from faultline.errors import FaultlineError, listing
from faultline.models.graph import Graph
from faultline.models.network import Network
from faultline.models.row_input import Column, RowInput
from faultline.models.spec import ModelSpec
from faultline.models.trial import examples

_ROWS = 64


@dataclass(frozen=True)
class _Split:
    feature: int  # its position in the trees' input
    by_equality: bool
    value: float


def check_category_codes(spec: ModelSpec, graph: Graph, wiring: Wiring) -> None:
    """Refuses a model that seems to read codes in a column of which the config says nothing."""
    coded = dict.fromkeys(
        column.name
        for node in graph.ancestors(spec.output)
        if node.op_type in ("TreeEnsembleClassifier", "TreeEnsembleRegressor")
        for column, splits in _splits_by_column(spec, node)
        if any(split.by_equality for split in splits) or _splits_as_if_ordered(node, column, splits)
    )
    if unsettled := [name for name in coded if name not in wiring.category_codes]:
        raise FaultlineError(
            f"its trees seem to read {listing(unsettled)} as codes of categories, and its graph "
            "does not say which value has which code. For a pandas column of the type `category`, "
            "list its categories in their order in training, as in the model's key "
            f"`category_codes: {{{unsettled[0]}: [10, 20, 30]}}`. If it was fitted on the table's "
            f"own numbers, write `category_codes: {{{unsettled[0]}: as_is}}`"
        )


def _splits(node: onnx.NodeProto) -> list[_Split]:
    attributes = {attribute.name: attribute for attribute in node.attribute}
    if "nodes_values" in attributes:
        values = list(attributes["nodes_values"].floats)
    else:
        values = onnx.numpy_helper.to_array(attributes["nodes_values_as_tensor"].t).tolist()
    features = attributes["nodes_featureids"].ints
    modes = attributes["nodes_modes"].strings
    return [
        _Split(feature, mode in (b"BRANCH_EQ", b"BRANCH_NEQ"), value)
        for feature, mode, value in zip(features, modes, values, strict=True)
        if mode != b"LEAF"
    ]


def _splits_by_column(
    spec: ModelSpec, node: onnx.NodeProto
) -> Iterator[tuple[Column, list[_Split]]]:
    """Of the columns of numbers that reach the trees unchanged, as a trial run shows."""
    form = spec.input
    assert isinstance(form, RowInput)
    splits: dict[int, list[_Split]] = {}
    for split in _splits(node):
        splits.setdefault(split.feature, []).append(split)
    numeric = [column for column in form.columns if not column.is_text]
    if node.input[0] in {column.port for column in form.columns}:
        matrix = [column for column in form.columns if column.port == node.input[0]]
        reached = dict(enumerate(matrix))
    else:
        rows = examples(form, _ROWS)
        seen = Network(replace(spec, batch=1), [node.input[0]]).run(form.feed(rows))[1]
        fed = {np.array([row[c.name] for row in rows], np.float32).tobytes(): c for c in numeric}
        reached = {f: fed[key] for f in splits if (key := seen[:, f].tobytes()) in fed}
    for feature, column in reached.items():
        if feature in splits and not column.is_text:
            yield column, splits[feature]


def _splits_as_if_ordered(node: onnx.NodeProto, column: Column, splits: list[_Split]) -> bool:
    """LightGBM cuts an ordered category halfway between codes, and so below the least value."""
    if not any(name in node.name.lower() for name in ("lgbm", "lightgbm")):
        return False
    cuts = np.round([split.value for split in splits], 6)  # its cut above 0 is 1e-35
    least = float(column.values[0])
    between_codes = (cuts % 0.5 == 0) & (cuts >= 0) & (cuts < max(len(set(column.values)), least))
    return bool(between_codes.all() and cuts.min() < least)
