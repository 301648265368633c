"""Accuracy without labels.

It first asks whether a new mix of classes explains the candidate (Lipton, Wang and Smola, 2018).
If not, three views each guess the true classes, and so how far accuracy has fallen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from faultline.core.arrays import Array
from faultline.core.estimation.calibration import Calibration, at_own_shares, at_shares
from faultline.core.estimation.gaussians import blended_logits, covariance
from faultline.core.models.predictions import Predictions
from faultline.core.statistics.components import Components, nearest
from faultline.core.statistics.folds import at_most, folds
from faultline.core.statistics.intervals import effective_ids

Method = Literal["class_mix", "shift"]
MOST_ROWS = 4000
_DIMENSIONS, _NEIGHBOURS, _ROUNDS, _PARTS, _BINS = 48, 10, 15, 5, 12
_LEAST_A_CLASS = 5
_GAIN, _MOST_RISE = 1.25, 0.02  # the views see only part of a fall
_NO_SHIFT, _MOSTLY_MIX = 0.8, 0.6  # the Mahalanobis distance that may remain, and its share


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
        self._knows_classes = len(old.truth) >= _LEAST_A_CLASS * np.count_nonzero(self.shares)

    def centred(self, logits: Array) -> Array:
        """Calibrated, and with their mean moved onto the reference's."""
        own = self.calibration(logits)
        return own - own.mean(axis=0) + self._centre

    def at_new_mix(self, new: Drawn) -> Array:
        """Each row's chance of being right, if nothing but the mix of classes has changed."""
        return new.chance_right(at_own_shares(self.calibration(new.logits), self.shares))

    def _is_mix(self, old: Array, new: Array, ids: Array) -> bool:
        """Whether the candidate's mean is a mix of the classes' means, but for chance."""
        means, within = covariance(old, np.eye(len(self.shares))[self.old.truth])
        whiten, seen = np.linalg.cholesky(np.linalg.inv(within)), self.shares > 0
        spread = np.mean(np.sum(((old - means[self.old.truth]) @ whiten) ** 2, axis=1))
        means, centre, shares = means[seen] @ whiten, new.mean(axis=0) @ whiten, self.shares[seen]
        system = np.vstack([means.T, np.full(len(means), 1e3)])
        mix = scipy.optimize.nnls(system, np.append(centre, 1e3), maxiter=50 * len(means))[0]
        chance = spread * (
            mix**2 @ (1 / shares) / effective_ids(self.old.ids) + 1 / effective_ids(ids)
        )
        left, whole = (np.sum((centre - own @ means) ** 2) for own in (mix, shares))
        return bool(left - chance <= max(min(_NO_SHIFT**2, _MOSTLY_MIX**2 * whole), chance / 2))

    def _by_clusters(self, side: Drawn, points: Array) -> Array:
        """The classes are fitted anew as Gaussians, at the reference's mix."""
        own, chances = (
            self.centred(side.logits),
            at_shares(self.calibration(side.logits), self.shares),
        )
        for _ in range(_ROUNDS):
            chances = at_shares(blended_logits(points, chances, own), self.shares)
        return side.chance_right(chances)

    def _by_neighbours(self, side: Drawn, points: Array, parts: Array, old: Array) -> Array:
        """How many of the nearest labelled samples in the other parts agree with the prediction."""
        found = np.zeros(len(points))
        for part in np.unique(parts):
            if (pool := self._parts != part).any():
                near = self.old.truth[pool][nearest(points[parts == part], old[pool], _NEIGHBOURS)]
                found[parts == part] = (near == side.said[parts == part, None]).mean(axis=1)
        return found

    @cached_property
    def _parts(self) -> Array:
        return folds(self.old.ids, _PARTS, np.random.default_rng(0))

    def __call__(self, new: Drawn, *, may_be_mix: bool = True) -> Guess:
        both = np.vstack([self.old.vectors, new.vectors])
        space = Components.of(both, _DIMENSIONS, standardise=self._standardise)
        old, points = (space(side.vectors).astype(np.float64) for side in (self.old, new))
        compared = [old, points]
        if (
            old.shape[1] <= 2
        ):  # along so few axes any mean is a mix, so their histograms are compared
            cuts = np.quantile(old[:, 0], np.linspace(0, 1, _BINS + 1)[1:-1])
            compared = [np.eye(_BINS)[np.searchsorted(cuts, own[:, 0])] for own in compared]
        if may_be_mix and self._knows_classes and self._is_mix(compared[0], compared[1], new.ids):
            right = self.at_new_mix(new)
            return Guess("class_mix", float(right.mean()), right, (old, points))
        views = [new.chance_right(scipy.special.softmax(self.centred(new.logits), axis=1))]
        usual = [self.accuracy]
        if self._knows_classes:
            parts = np.arange(len(points)) % _PARTS
            views += [self._by_clusters(new, points), self._by_neighbours(new, points, parts, old)]
            usual.append(self._by_clusters(self.old, old).mean())
            usual.append(self._by_neighbours(self.old, old, self._parts, old).mean())
        fall = max(_GAIN * (np.mean(usual) - np.mean(views)), -_MOST_RISE)
        accuracy = float(np.clip(self.accuracy - fall, 0, 1))
        return Guess("shift", accuracy, np.mean(views, axis=0), (old, points))
