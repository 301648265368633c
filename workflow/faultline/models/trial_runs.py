"""What trial runs on made-up samples show of a model, where its graph alone does not."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import onnx

from faultline.arrays import Array
from faultline.config.models import Scores, Wiring
from faultline.errors import FaultlineError, listing
from faultline.models.graph import LINEAR_OPS, Graph, ints_attribute
from faultline.models.inference import label_indices
from faultline.models.network import Feed, Network
from faultline.models.row_input import Column, RowInput
from faultline.models.spec import ModelSpec, example_samples
from faultline.models.text_input import TextInput

_UNBOUNDED_OPS = LINEAR_OPS | {"Add", "QLinearAdd", "BatchNormalization", "LogSoftmax"}

_BERT_TOKEN_LIMIT = 512
_TEXTS = ("good", "it was bad", "it was not a good day", "a bad day it was not a good day it was")

# Given NaN, operators with these endings give a number that means nothing.
_NAN_HIDING_SUFFIXES = ("Classifier", "Regressor", "Binarizer", "Less", "Greater", "Relu", "Clip")
_BOOSTING_EXPORTERS = ("onnxmltools", "lightgbm", "lgbm", "xgb", "catboost")
_ROWS_TO_TRACE_COLUMNS = 64


# Scores


def infer_scores(spec: ModelSpec, graph: Graph, wiring: Wiring) -> ModelSpec:
    """Find the number, kind and order of the scores, and refuse any that depend on the batch."""
    feed = spec.input.feed(example_samples(spec.input, 4))
    try:
        scores = Network(spec).run(feed)[0]
    except FaultlineError:
        # Exports often declare a free batch and then reshape to one sample.
        spec = replace(spec, batch=1)
        scores = Network(spec).run(feed)[0]
    spec = _infer_score_kind(spec, graph, scores, wiring.scores)

    may_see_batches = wiring.batch != 1 or spec.fixed_batch
    if may_see_batches and _outputs_depend_on_batch(spec, feed):
        if not graph.depends_on_batch():
            raise FaultlineError(
                "its scores for one sample depend on the rest of the batch, or on chance. Export "
                "it in evaluation mode, with any softmax over the classes. If it is meant to see "
                "one sample a call, set `batch: 1`"
            )
        if spec.batch > 1:
            spec = _add_remark(
                spec, "Its scores depend a little on the batch. `batch: 1` prevents that."
            )

    if _is_svm_with_swapped_scores(spec, graph, feed, scores):
        spec = _add_remark(
            replace(spec, turned=True),
            "Its two scores contradict its own label, so they are read the other way round.",
        )
    return spec


def _add_remark(spec: ModelSpec, remark: str) -> ModelSpec:
    return replace(spec, remarks=[*spec.remarks, remark])


def _infer_score_kind(
    spec: ModelSpec, graph: Graph, scores: Array, configured_kind: Scores | None
) -> ModelSpec:
    operator = graph.last_operator(spec.output)
    n_scores = scores.shape[1]
    scores = scores[np.isfinite(scores).all(axis=1)]
    # A forest's sum of votes may miss 0 or 1 by rounding.
    in_unit_range = len(scores) > 0 and bool(((scores >= -1e-5) & (scores <= 1.001)).all())
    sums_to_one = n_scores > 1 and bool(np.allclose(scores.sum(axis=1), 1, atol=0.02))
    ends_squashed = operator.removeprefix("QLinear") in ("Sigmoid", "HardSigmoid", "Softmax")

    if configured_kind:
        kind = configured_kind
    elif ends_squashed or (in_unit_range and (sums_to_one or graph.is_squashed(spec.output))):
        kind = "probabilities"
    elif operator in _UNBOUNDED_OPS or not in_unit_range:
        kind = "logits"
    elif n_scores > 2:
        kind = "logits"
        spec = _add_remark(
            spec,
            "Its scores lay from 0 to 1 in a trial, but are taken as logits. `scores` sets this.",
        )
    else:
        raise FaultlineError(
            f"its output {spec.output!r} comes from {operator} and could be either kind of score. "
            "Set `scores` to logits or probabilities"
        )
    exclusive = sums_to_one or "Softmax" in operator
    independent = kind == "probabilities" and n_scores > 1 and not exclusive
    return replace(spec, scores=kind, width=n_scores, independent=independent)


def _outputs_depend_on_batch(spec: ModelSpec, feed: Feed) -> bool:
    """Run one sample beside two others in turn, in batches of one size so that rounding is equal.

    The embedding is compared too, since probabilities may saturate.
    """
    in_pairs = replace(spec, batch=spec.fixed_batch or 2)
    try:
        network = Network(in_pairs, [spec.embedding or spec.output])
        first_run = network.run({name: values[[0, 1]] for name, values in feed.items()})
        second_run = network.run({name: values[[0, 2]] for name, values in feed.items()})
    except FaultlineError:  # it takes one sample a call
        return False
    return any(
        np.abs(first[0] - second[0]).max() > 5e-3 * np.abs(first).max()
        for first, second in zip(first_run, second_run, strict=True)
    )


def _is_svm_with_swapped_scores(spec: ModelSpec, graph: Graph, feed: Feed, scores: Array) -> bool:
    """Whether a binary SVM's label is always the class with the lower score."""
    if spec.width != 2 or not spec.label or graph.last_operator(spec.output) != "SVMClassifier":
        return False
    _, labels = Network(spec, [spec.label]).run(feed)
    labels_lowest = (label_indices(spec, labels) == scores.argmin(axis=1)).all()
    return bool(labels_lowest) and spec.scores == "logits"


# Texts


def infer_token_limit(spec: ModelSpec) -> ModelSpec:
    """For a model whose limit nothing states: cut texts only if it fails on a long one."""
    assert isinstance(spec.input, TextInput)
    long_text = "a " * (_BERT_TOKEN_LIMIT + 8)
    try:
        Network(replace(spec, batch=1)).run(spec.input.feed([long_text]))
    except FaultlineError:
        return replace(spec, input=replace(spec.input, max_tokens=_BERT_TOKEN_LIMIT))
    return spec


def avoid_harmful_padding(spec: ModelSpec) -> ModelSpec:
    """Feed texts one at a time if padding changes their scores.

    It does in a decoder that finds the last token by another pad token than the tokenizer's.
    """
    text_input = spec.input
    assert isinstance(text_input, TextInput)
    if text_input.fixed_length or text_input.one_at_a_time:
        return spec
    network = Network(replace(spec, batch=1))
    unpadded = np.vstack([network.run(text_input.feed([text]))[0] for text in _TEXTS])
    padded = network.run(text_input.feed(_TEXTS))[0]
    if np.abs(unpadded - padded).max() <= 1e-4 * np.abs(unpadded).max():
        return spec
    return replace(spec, input=replace(text_input, pad_id=None), batch=1)


# Missing values in tables


def infer_missing_value_support(spec: ModelSpec, graph: Graph) -> ModelSpec:
    """Mark the columns in which a tabular model can take a blank.

    A blank number is NaN. The model can take it if it imputes it, or if only trees that route NaN
    see it.
    """
    row_input = spec.input
    assert isinstance(row_input, RowInput)
    must_not_be_nan = [
        node.input[0]
        for node in graph.ancestors(spec.output)
        if node.op_type.endswith(_NAN_HIDING_SUFFIXES)
        and node.input[0] in graph.varying
        and not _routes_nan(graph, node)
    ]
    network = Network(replace(spec, batch=1), must_not_be_nan)
    row = row_input.example(np.random.default_rng(0))

    def takes_blanks(column: Column) -> bool:
        if not _can_encode_blank(graph, column):
            return False
        try:
            tensors = network.run(row_input.feed([row | {column.name: None}]))
        except FaultlineError:
            return False
        return not any(np.isnan(tensor).any() for tensor in tensors)

    columns = [replace(column, takes_blanks=takes_blanks(column)) for column in row_input.columns]
    return replace(spec, input=replace(row_input, columns=columns))


def _can_encode_blank(graph: Graph, column: Column) -> bool:
    if column.dtype != "object":
        return "float" in column.dtype
    if not column.known or column.blank in column.known:
        return True
    # To a one-hot encoder, a blank is an unknown category, as it is in scikit-learn.
    return not any(node.op_type == "LabelEncoder" for node in graph.encoders(column.port))


def _routes_nan(graph: Graph, node: onnx.NodeProto) -> bool:
    """The trees of LightGBM, XGBoost and CatBoost always say where NaN goes, if only by default."""
    if not node.op_type.startswith("TreeEnsemble"):
        return False
    if any(ints_attribute(node, "nodes_missing_value_tracks_true")):
        return True
    exporter = f"{graph.model.producer_name} {node.name}".lower()
    return any(name in exporter for name in _BOOSTING_EXPORTERS)


# Category codes in tables


@dataclass(frozen=True)
class _Split:
    by_equality: bool
    threshold: float


def check_category_codes(spec: ModelSpec, graph: Graph, wiring: Wiring) -> None:
    """Refuse trees that seem to read category codes in a column of which the config says nothing.

    Fitted on a pandas column of the type `category`, LightGBM and XGBoost number its values from 0.
    The exported graph keeps those codes and loses the values that they stand for.
    """
    unexplained: list[str] = []
    for node in graph.ancestors(spec.output):
        if node.op_type not in ("TreeEnsembleClassifier", "TreeEnsembleRegressor"):
            continue
        for column, splits in _splits_by_column(spec, node):
            is_settled = column.name in wiring.category_codes or column.name in unexplained
            if not is_settled and _splits_on_codes(node, column, splits):
                unexplained.append(column.name)
    if unexplained:
        raise FaultlineError(
            f"its trees seem to read {listing(unexplained)} as codes of categories, and its graph "
            "does not say which value has which code. For a pandas column of the type `category`, "
            "list its categories in their order in training, as in the model's key "
            f"`category_codes: {{{unexplained[0]}: [10, 20, 30]}}`. If it was fitted on the "
            f"table's own numbers, write `category_codes: {{{unexplained[0]}: as_is}}`"
        )


def _splits_by_feature(trees: onnx.NodeProto) -> dict[int, list[_Split]]:
    """Group the splits by their feature's position in the trees' input."""
    attributes = {attribute.name: attribute for attribute in trees.attribute}
    if "nodes_values" in attributes:
        thresholds = list(attributes["nodes_values"].floats)
    else:
        thresholds = onnx.numpy_helper.to_array(attributes["nodes_values_as_tensor"].t).tolist()
    features = attributes["nodes_featureids"].ints
    modes = attributes["nodes_modes"].strings
    splits = defaultdict(list)
    for feature, mode, threshold in zip(features, modes, thresholds, strict=True):
        if mode != b"LEAF":
            splits[feature].append(_Split(mode in (b"BRANCH_EQ", b"BRANCH_NEQ"), threshold))
    return dict(splits)


def _splits_by_column(
    spec: ModelSpec, trees: onnx.NodeProto
) -> Iterator[tuple[Column, list[_Split]]]:
    """Yield the splits on each column of numbers that reaches the trees unchanged."""
    assert isinstance(spec.input, RowInput)
    splits = _splits_by_feature(trees)
    tensor = trees.input[0]
    fed_directly = [column for column in spec.input.columns if column.port == tensor]
    if fed_directly:
        columns = dict(enumerate(fed_directly))
    else:
        columns = _trace_columns(spec, tensor, list(splits))
    for feature, column in columns.items():
        if feature in splits and not column.is_text:
            yield column, splits[feature]


def _trace_columns(spec: ModelSpec, tensor: str, features: list[int]) -> dict[int, Column]:
    """Find which of these features of an inner tensor equal a column of the input."""
    row_input = spec.input
    assert isinstance(row_input, RowInput)
    rng = np.random.default_rng(0)
    rows = [row_input.example(rng) for _ in range(_ROWS_TO_TRACE_COLUMNS)]
    _, matrix = Network(replace(spec, batch=1), [tensor]).run(row_input.feed(rows))
    column_by_values = {}
    for column in row_input.columns:
        if not column.is_text:
            values = np.array([row[column.name] for row in rows], np.float32)
            column_by_values[values.tobytes()] = column
    return {
        feature: column_by_values[matrix[:, feature].tobytes()]
        for feature in features
        if matrix[:, feature].tobytes() in column_by_values
    }


def _splits_on_codes(trees: onnx.NodeProto, column: Column, splits: list[_Split]) -> bool:
    if any(split.by_equality for split in splits):
        return True
    if not any(name in trees.name.lower() for name in ("lgbm", "lightgbm")):
        return False
    # LightGBM splits an ordered category halfway between codes, and so below the lowest value.
    thresholds = np.round([split.threshold for split in splits], 6)  # its split above 0 is 1e-35
    lowest_value = float(column.values[0])
    code_limit = max(len(set(column.values)), lowest_value)
    between_codes = (thresholds % 0.5 == 0) & (thresholds >= 0) & (thresholds < code_limit)
    return bool(between_codes.all() and thresholds.min() < lowest_value)
