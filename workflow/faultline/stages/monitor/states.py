"""A window's state: `steady`, `shifted`, or `harmed` where a measure is clearly down.

It is `undecided` where it has too few samples to show any of these.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.models.predictions import Predictions
from faultline.stages.monitor.signals import Signals
from faultline.stats.drops import ReferenceMetrics, recall_name
from faultline.stats.estimation.constant_scores import ConstantScores
from faultline.stats.estimation.estimator import MAX_SAMPLES, AccuracyEstimator, ModelOutputs
from faultline.stats.intervals import effective_n_groups
from faultline.stats.proportions import Proportion
from faultline.stats.sampling import subsample

Row = dict[str, Any]
# The tests of shift and of labels share the level, over 100 windows.
_LEVEL = grading.LEVEL / 100 / 2
LEAST_LABELS = 30
_LEAST_ROWS, _LEAST_REFERENCE, _FEW_CLASSES = 30, 20, 10
_METHOD_ERROR = {"accuracy": 0.04, "recall": 0.03}


class Labelled(NamedTuple):
    """A window's rows that have labels."""

    truth: Array
    said: Array
    ids: Array


def hits_of(labels: Labelled, code: int | None) -> Proportion | None:
    """The right answers on one class, or on all. None where no sample has that label."""
    members = np.ones(len(labels.ids), bool) if code is None else labels.truth == code
    if not members.any():
        return None
    return Proportion.of((labels.truth == labels.said)[members], labels.ids[members])


def is_surely_above(hits: Proportion | None, value: float) -> bool:
    return hits is not None and hits.low(grading.LEVEL) > value


class Watch:
    def __init__(
        self, old: Predictions, vectors: Array, tolerance: float, *, features: bool
    ) -> None:
        self._classes, self._tolerance, known = (
            old.classes,
            tolerance,
            np.flatnonzero(old.truth >= 0),
        )
        # A table's rows keep their meaning when the population changes, so the scores stay true.
        # They do not where a new scanner or speaker moves a network's embeddings.
        tabular = features or vectors.shape[1] <= len(old.classes)
        self._by_class = tabular and len(old.classes) <= _FEW_CLASSES
        self._signals = Signals(old.logits, vectors, old.ids, features=features)
        self._baseline = ReferenceMetrics(old.truth, old.predicted, old.ids, old.classes)
        self._estimator = None
        if len(known) >= _LEAST_REFERENCE:
            self._estimator = AccuracyEstimator(
                ModelOutputs.subsample(old.logits, vectors, old.ids, old.truth, known)
            )

    def _by_labels(self, known: Labelled) -> tuple[Row, bool, bool]:
        """The worst fall, whether it is harm, and whether the labels rule out much of that."""
        falls = self._baseline.drops(*known, np.ones(len(known.ids)))
        if not falls:
            return {}, False, False
        beyond = [one for one in falls if one.size.low > self._tolerance]
        clear = [one for one in beyond if one.lower_bound(_LEVEL / len(falls)) > 0]
        worst = max(clear or falls, key=lambda one: one.size.low)
        cleared = falls[0].size.high < self._tolerance + grading.HARM and not beyond
        return worst.cells() | {"basis": "labels"}, bool(clear), cleared

    def _recalls(self, side: ModelOutputs) -> tuple[Array, Array]:
        """As the calibrated scores have them, and each class's expected samples."""
        assert self._estimator
        chances = scipy.special.softmax(self._estimator.calibration(side.logits), axis=1)
        found = np.bincount(side.predicted, side.p_correct(chances), len(self._classes))
        return found / (chances.sum(axis=0) + 1e-9), chances.sum(axis=0)

    def _lost_recall(self, constant: ConstantScores, n_ids: float) -> Row:
        """A constant answer misses every sample of the other classes. This is the commonest."""
        assert self._estimator
        others = self._estimator.priors.copy()
        others[constant.predicted] = -1
        code, old = int(others.argmax()), self._estimator.reference
        before = np.sum((old.truth == code) & (old.predicted == code)) / max(
            np.sum(old.truth == code), 1
        )
        after = before * (1 - constant.share)
        measure = recall_name(self._classes, code)
        return _estimated_fall(self._classes[code], measure, before, after, n_ids)

    def _by_estimate(self, new: ModelOutputs, shifted: bool) -> tuple[Row, bool]:
        if not (estimator := self._estimator):
            return {}, False
        rows = subsample(np.arange(len(new.ids)), MAX_SAMPLES, np.random.default_rng(0))
        new = ModelOutputs(new.logits[rows], new.embeddings[rows], new.ids[rows], new.truth[rows])
        if not shifted:
            return {"estimate": estimator.p_correct_under_label_shift(new).mean()}, False
        guess, worth = estimator.estimate(new), effective_n_groups(new.ids)
        if constant := estimator.constant_scores(new):
            return {"estimate": guess.accuracy} | self._lost_recall(constant, worth), True
        options = [("", "accuracy", estimator.accuracy, guess.accuracy, worth)]
        (before, _), (after, sizes) = self._recalls(estimator.reference), self._recalls(new)
        for code, name in enumerate(self._classes if self._by_class else ()):
            size = max(sizes[code], 1e-9) * worth / len(rows)
            options.append(
                (name, recall_name(self._classes, code), before[code], after[code], size)
            )
        worst = max((_estimated_fall(*one) for one in options), key=lambda one: one["gap_low"])
        harmed = guess.method == "shift" and worst["gap_low"] > self._tolerance
        return {"estimate": guess.accuracy} | (worst if guess.method == "shift" else {}), harmed

    def judge(self, new: ModelOutputs, known: Labelled | None = None) -> Row:
        """With `well`, which says whether the labels show the model to be as good as before.
        `known` is needed where `new` is only a part of the window."""
        known = known or Labelled(
            *(own[new.truth >= 0] for own in (new.truth, new.predicted, new.ids))
        )
        shifted, size = self._signals.moved(new.logits, new.embeddings, new.ids, _LEVEL)
        (guessed, feared), (measured, shown, cleared) = (
            self._by_estimate(new, shifted),
            self._by_labels(known),
        )
        if feared and guessed["class"]:  # a rare class can be lost at little cost in accuracy
            hits = hits_of(known, self._classes.index(guessed["class"]))
            cleared = cleared and is_surely_above(hits, guessed["value"])
        harmed = shown or (feared and not cleared)
        told = guessed | measured if shown or cleared or not feared else guessed
        enough = len(known.ids) >= LEAST_LABELS and bool(measured)
        calm = "steady" if len(new.ids) >= _LEAST_ROWS else "undecided"
        return told | {
            "state": "harmed" if harmed else "shifted" if shifted else calm,
            "shifted": shifted,
            "shift_size": size,
            "well": bool(enough and not harmed and measured["gap"] <= self._tolerance),
        }

    def is_as_before(self, new: ModelOutputs, known: Labelled) -> bool:
        """Whether labels rule out harm or, where they are too few, the samples have not moved."""
        falls = self._baseline.drops(*known, np.ones(len(known.ids)))
        if any(fall.lower_bound(grading.LEVEL / len(falls)) > 0 for fall in falls):
            return False
        if falls and falls[0].size.high < grading.HARM:
            return True
        return not self._signals.moved(new.logits, new.embeddings, new.ids, grading.LEVEL)[0]


def _estimated_fall(about: str, measure: str, before: float, after: float, size: float) -> Row:
    reach = _METHOD_ERROR["recall" if about else "accuracy"] + 1 / np.sqrt(size)
    return {
        "basis": "estimate",
        "class": about,
        "measure": measure,
        "value": after,
        "others_value": before,
        "gap": before - after,
        "gap_low": max(before - after - reach, -1),
        "gap_high": min(before - after + reach, 1),
    }
