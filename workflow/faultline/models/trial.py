"""What a trial run on made-up samples shows of a model's scores."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Scores, Wiring
from faultline.errors import FaultlineError
from faultline.models.graph import LINEAR, Graph
from faultline.models.network import Network
from faultline.models.own_labels import label_positions
from faultline.models.spec import Input, ModelSpec

_UNBOUNDED = LINEAR | {"Add", "QLinearAdd", "BatchNormalization", "LogSoftmax"}


def examples(model_input: Input, count: int) -> list[Any]:
    rng = np.random.default_rng(0)
    return [model_input.example(rng) for _ in range(count)]


def tried(spec: ModelSpec, graph: Graph, wiring: Wiring) -> ModelSpec:
    feed = spec.input.feed(examples(spec.input, 4))
    try:
        scores = Network(spec).run(feed)[0]
    except FaultlineError:
        # Exports often declare a free batch and then reshape to one sample.
        spec = replace(spec, batch=1)
        scores = Network(spec).run(feed)[0]
    spec = _with_kind(spec, graph, scores, wiring.scores)
    if (wiring.batch != 1 or spec.fixed_batch) and _follows_the_batch(spec, feed):
        if not graph.depends_on_batch():
            raise FaultlineError(
                "its scores for one sample depend on the rest of the batch, or on chance. Export "
                "it in evaluation mode, with any softmax over the classes. If it is meant to see "
                "one sample a call, set `batch: 1`"
            )
        if spec.batch > 1:
            remark = "Its scores depend a little on the batch. `batch: 1` prevents that."
            spec = replace(spec, remarks=[*spec.remarks, remark])
    if spec.width == 2 and spec.label and graph.last_operator(spec.output) == "SVMClassifier":
        own = label_positions(spec, Network(spec, [spec.label]).run(feed)[1])
        if (own == scores.argmin(axis=1)).all() and spec.scores == "logits":
            remark = (
                "Its two scores contradict its own label, so they are read the other way round."
            )
            spec = replace(spec, turned=True, remarks=[*spec.remarks, remark])
    return spec


def _follows_the_batch(spec: ModelSpec, feed: dict[str, Array]) -> bool:
    """One sample beside two others in turn, in batches of one size, so that rounding is equal."""
    with suppress(FaultlineError):  # it takes one sample a call
        # The embedding too, since probabilities may saturate.
        network = Network(
            replace(spec, batch=spec.fixed_batch or 2), [spec.embedding or spec.output]
        )
        runs = [network.run({name: v[[0, k]] for name, v in feed.items()}) for k in (1, 2)]
        return any(
            np.abs(first[0] - second[0]).max() > 5e-3 * np.abs(first).max()
            for first, second in zip(*runs, strict=True)
        )
    return False


def _with_kind(spec: ModelSpec, graph: Graph, trial: Array, given: Scores | None) -> ModelSpec:
    operator, width, remarks = graph.last_operator(spec.output), trial.shape[1], spec.remarks
    trial = trial[np.isfinite(trial).all(axis=1)]
    # A forest's sum of votes may miss 0 or 1 by rounding.
    bounded = bool(((trial >= -1e-5) & (trial <= 1.001)).all())
    sums_to_one = width > 1 and bool(np.allclose(trial.sum(axis=1), 1, atol=0.02))
    squashed = operator.removeprefix("QLinear") in ("Sigmoid", "HardSigmoid", "Softmax")
    if given:
        scores = given
    elif squashed or (len(trial) and bounded and (sums_to_one or graph.is_squashed(spec.output))):
        scores = "probabilities"
    elif operator in _UNBOUNDED or not bounded or not len(trial):
        scores = "logits"
    elif width > 2:
        remark = (
            "Its scores lay from 0 to 1 in a trial, but are taken as logits. `scores` sets this."
        )
        scores, remarks = "logits", [*remarks, remark]
    else:
        raise FaultlineError(
            f"its output {spec.output!r} comes from {operator} and could be either kind of score. "
            "Set `scores` to logits or probabilities"
        )
    independent = scores == "probabilities" and width > 1 and not sums_to_one
    independent = independent and "Softmax" not in operator
    return replace(spec, scores=scores, width=width, independent=independent, remarks=remarks)
