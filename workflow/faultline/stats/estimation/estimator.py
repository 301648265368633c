"""Accuracy without labels.

It first asks whether the model still answers, and whether a new mix of classes explains the
candidate's scores and embeddings. If not, three views each guess the true classes, and so how far
accuracy has fallen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.components import Components, nearest
from faultline.stats.estimation.calibration import Calibration, at_own_shares, at_shares
from faultline.stats.estimation.constant_scores import ConstantScores, constant_scores
from faultline.stats.estimation.gaussians import blended_logits
from faultline.stats.estimation.label_shift import Observed, fits_class_mix
from faultline.stats.folds import at_most, folds

Method = Literal["class_mix", "shift", "constant"]
MOST_ROWS = 4000
_DIMENSIONS, _NEIGHBOURS, _ROUNDS, _PARTS = 48, 10, 15, 5
_LEAST_A_CLASS = 5
_GAIN, _MOST_RISE = 1.25, 0.02  # the views see only part of a fall


@dataclass(frozen=True)
class Drawn:
    """Some rows of a dataset."""

    logits: Array
    vectors: Array
    ids: Array
    truth: Array

    @staticmethod
    def of(task: Predictions, vectors: Array, rows: Array) -> "Drawn":
        rows = at_most(rows, MOST_ROWS, np.random.default_rng(0))
        return Drawn(task.logits[rows], np.asarray(vectors[rows]), task.ids[rows], task.truth[rows])

    @property
    def said(self) -> Array:
        return self.logits.argmax(axis=1)

    def chance_right(self, chances: Array) -> Array:
        return chances[np.arange(len(chances)), self.said]


@dataclass(frozen=True)
class Guess:
    method: Method
    accuracy: float
    right: Array  # each drawn row's chance of being right
    points: tuple[Array, Array]  # both sides' principal components


class Estimator:
    """`old` is the reference's labelled rows. `standardise` is for a table's features."""

    def __init__(self, old: Drawn, standardise: bool = False) -> None:
        self.old, self._standardise = old, standardise
        self.calibration = Calibration.fitted(old.logits, old.truth)
        self.shares = np.bincount(old.truth, minlength=old.logits.shape[1]) / len(old.truth)
        self.accuracy = float(np.mean(old.said == old.truth))
        self._centre = self.calibration(old.logits).mean(axis=0)
        self.knows_classes = len(old.truth) >= _LEAST_A_CLASS * np.count_nonzero(self.shares)

    def centred(self, logits: Array) -> Array:
        """Calibrated, and with their mean moved onto the reference's."""
        own = self.calibration(logits)
        return own - own.mean(axis=0) + self._centre

    def at_new_mix(self, new: Drawn) -> Array:
        """Each row's chance of being right, if nothing but the mix of classes has changed."""
        return new.chance_right(at_own_shares(self.calibration(new.logits), self.shares))

    def _by_clusters(self, side: Drawn, points: Array) -> Array:
        """The classes are fitted anew as Gaussians, at the reference's mix."""
        own, chances = (
            self.centred(side.logits),
            at_shares(self.calibration(side.logits), self.shares),
        )
        for _ in range(_ROUNDS):
            chances = at_shares(blended_logits(points, chances, own), self.shares)
        return side.chance_right(chances)

    def _neighbour_votes(self, points: Array, parts: Array, old: Array) -> Array:
        """(samples, classes): each class's share of the nearest labelled samples in the other
        parts."""
        votes = np.zeros((len(points), len(self.shares)))
        for part in np.unique(parts):
            if (pool := self._parts != part).any():
                rows = np.flatnonzero(parts == part)
                labels = self.old.truth[pool][nearest(points[rows], old[pool], _NEIGHBOURS)]
                np.add.at(votes, (rows[:, None], labels), 1 / labels.shape[1])
        return votes

    @cached_property
    def _parts(self) -> Array:
        return folds(self.old.ids, _PARTS, np.random.default_rng(0))

    def constant_scores(self, new: Drawn) -> ConstantScores | None:
        return constant_scores(self.old.logits, self.old.truth, self.old.ids, new.logits, new.ids)

    def _if_constant(self, constant: ConstantScores) -> float:
        """A constant answer is right as often as its class occurs, here at the reference's mix."""
        answered = (1 - constant.share) * self.accuracy
        return float(answered + constant.share * self.shares[constant.predicted])

    def __call__(self, new: Drawn, *, may_be_mix: bool = True) -> Guess:
        both = np.vstack([self.old.vectors, new.vectors])
        space = Components.of(both, _DIMENSIONS, standardise=self._standardise)
        old, points = (space(side.vectors).astype(np.float64) for side in (self.old, new))
        views = [new.chance_right(scipy.special.softmax(self.centred(new.logits), axis=1))]
        usual = [self.accuracy]
        constant = self.constant_scores(new)
        if self.knows_classes:
            old_votes = self._neighbour_votes(old, self._parts, old)
            new_votes = self._neighbour_votes(points, np.arange(len(points)) % _PARTS, old)
            reference = Observed(self.old.logits, old, old_votes, self.old.ids)
            candidate = Observed(new.logits, points, new_votes, new.ids)
            if may_be_mix and not constant and fits_class_mix(reference, self.old.truth, candidate):
                right = self.at_new_mix(new)
                return Guess("class_mix", float(right.mean()), right, (old, points))
            views += [self._by_clusters(new, points), new.chance_right(new_votes)]
            usual.append(self._by_clusters(self.old, old).mean())
            usual.append(self.old.chance_right(old_votes).mean())
        right = np.mean(views, axis=0)
        if constant:
            return Guess("constant", self._if_constant(constant), right, (old, points))
        fall = max(_GAIN * (np.mean(usual) - np.mean(views)), -_MOST_RISE)
        accuracy = float(np.clip(self.accuracy - fall, 0, 1))
        return Guess("shift", accuracy, right, (old, points))
