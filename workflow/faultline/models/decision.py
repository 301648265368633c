"""From a model's raw scores to classes, for binary, multi-class and multi-label models."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.config.models import Model, Scores
from faultline.data.kinds import ROWS, kind_of_dataset
from faultline.data.labels import LabelMatcher, class_indices, is_unused_output
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, suggestion
from faultline.models.spec import ModelSpec

# Keeps rounding from lifting a probability that equals the threshold above it.
TIE_MARGIN = 1e-7

# What logged scores are. `confidence` is the predicted class's probability alone, among more than
# two classes. `ranks` are on a scale of their own, and only order the samples.
ScoreForm = Literal["probabilities", "logits", "confidence", "ranks"]


def to_log_scale(scores: Array, kind: Scores, floor: float = 1e-38) -> Array:
    """Take the logarithm of probabilities, and leave logits as they are."""
    scores = np.asarray(scores, dtype=np.float64)
    if kind == "probabilities":
        return np.log(np.maximum(scores, 0) + floor)
    return scores


@dataclass(frozen=True)
class Decision:
    """The rule by which a model's scores become a predicted class."""

    outputs: list[str]  # the config's `classes`
    threshold: float = 0.5
    multi_label: bool | None = None
    target: str | None = None  # the class of a multi-label model to ask about
    chosen: Path | None = None  # a file of thresholds chosen from data, in place of `threshold`
    logged: bool = False  # the scores come from a table, and no model is run
    score_form: ScoreForm = "probabilities"
    positive_from: float = 0.0  # the lowest of the `ranks` that is positive
    has_logged_labels: bool = False  # beside the scores, and they are what is predicted

    @staticmethod
    def of(model: Model, classes: list[str]) -> "Decision":
        """Over all of the model's classes, without its threshold."""
        logged = model.predictions
        decision = Decision(classes, multi_label=model.multi_label, logged=bool(logged))
        if not logged:
            return decision
        decision = replace(decision, has_logged_labels=bool(logged.label and logged.has_scores))
        if logged.positive_from is not None:
            return replace(decision, score_form="ranks", positive_from=logged.positive_from)
        if logged.confidence and len(classes) > 2:
            return replace(decision, score_form="confidence")
        if logged.scores and model.scores == "logits":
            return replace(decision, score_form="logits")
        return decision

    @property
    def stores_logits(self) -> bool:
        """Whether the logged scores are cached on the scale of logits."""
        return self.score_form in ("logits", "ranks")

    def log_odds_of_ranks(self, scores: Array) -> Array:
        """A stand-in that keeps their order, is positive from `positive_from`, and stays small."""
        return np.arcsinh(scores - self.positive_from) + TIE_MARGIN

    def score_at(self, log_odds: Array | float) -> Array:
        """A binary task's log-odds on the scale that users know: a probability, or the ranks'."""
        if self.score_form == "ranks":
            return np.round(np.sinh(log_odds) + self.positive_from, 6)
        return scipy.special.expit(log_odds)

    def cut_at(self, thresholds: Array) -> Array:
        """The inverse of `score_at`. A probability must exceed a threshold, and a rank meet it."""
        if self.score_form == "ranks":
            return np.arcsinh(thresholds - self.positive_from)
        return scipy.special.logit(thresholds) + TIE_MARGIN

    def __post_init__(self) -> None:
        if self.target and self.target not in self.outputs:
            remedy = suggestion(self.target, self.outputs)
            raise FaultlineError(f"The `target` {self.target!r} is not in `classes`. {remedy}")

    @property
    def classes(self) -> list[str]:
        return [f"not {self.target}", self.target] if self.target else self.outputs

    def tasks(self) -> list["Decision"]:
        """Split a multi-label decision with no target into a binary decision for each class."""
        if self.multi_label and not self.target:
            return [
                replace(self, target=name) for name in self.outputs if not is_unused_output(name)
            ]
        return [self]

    def without_chosen_threshold(self) -> "Decision":
        """Use the default threshold in place of one that is still to be chosen from data."""
        return replace(self, chosen=None)

    def files(self) -> list[str]:
        """The files that a rule must declare as inputs to apply this decision."""
        return [str(self.chosen)] if self.chosen else []

    @cached_property
    def cut(self) -> float:
        """The log-odds above which the positive class is predicted."""
        if self.chosen:
            cut_or_error = json.loads(self.chosen.read_bytes())[self.classes[-1]]
            if isinstance(cut_or_error, str):
                raise FaultlineError(cut_or_error)
            return cut_or_error
        if self.threshold == 0.5:
            return 0.0
        return math.log(self.threshold / (1 - self.threshold)) + TIE_MARGIN

    def check(self, spec: ModelSpec) -> None:
        """Refuse settings that do not fit the model."""
        n_classes = max(spec.width, 2)
        if len(self.outputs) != n_classes:
            raise FaultlineError(
                f"{spec.path}: `classes` has {len(self.outputs)} names, but the model gives "
                f"{spec.width} score(s). List {n_classes} classes, in output order."
            )
        if spec.independent and self.multi_label is None:
            raise FaultlineError(
                f"{spec.path}: its probabilities do not sum to 1. Set `multi_label` to true, or to "
                "false to take the highest."
            )
        if self.multi_label and spec.width == 1:
            raise FaultlineError(
                f"{spec.path}: it gives one score, so it is binary. Remove `multi_label`."
            )
        if self.threshold != 0.5 and len(self.classes) > 2 and not self.multi_label:
            raise FaultlineError(
                f"{spec.path}: `threshold` is for binary and multi-label models. Remove it."
            )

    def logits(self, scores: Array, kind: Scores) -> Array:
        """Return logits (n_samples, n_classes), shifted so that the highest is the prediction."""
        if self.target:
            scores = scores[:, [self.outputs.index(self.target)]]
        scores = np.asarray(scores, dtype=np.float64)
        if scores.shape[1] == 1:
            negative = 1 - scores if kind == "probabilities" else np.zeros_like(scores)
            scores = np.hstack([negative, scores])
        if scores.shape[1] != 2:
            return to_log_scale(scores, kind)
        # float32 cannot tell 1 − p from 0 below about 1e-7, so both classes get the same floor.
        floor = 1e-38 if self.logged else 1e-8
        return to_log_scale(scores, kind, floor) - [0, self.cut]

    def truth(self, samples: Samples) -> Array:
        """Each sample's true class as an index into `classes`, or UNLABELLED."""
        return class_indices(samples, self.outputs, self.target)


def reading_remarks(
    samples: Samples, decision: Decision | None, spec: ModelSpec | None
) -> list[str]:
    """Say what was passed over or guessed in matching a dataset to a model's classes and features.

    Remarks that do not depend on the model are kept by the samples.
    """
    remarks: list[str] = []
    if decision:
        matcher = LabelMatcher(samples, decision.outputs)
        remarks += matcher.remarks(bool(decision.multi_label), decision.target)
    if spec and kind_of_dataset(samples) is ROWS:
        remarks += spec.input.remarks(samples)
    return remarks
