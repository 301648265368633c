"""What speaks for a sample's class, its own label aside: the model, and its neighbours' labels."""

from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.components import nearest_neighbours
from faultline.stats.sampling import group_folds, subsample

_FOLDS, _POOL, _NEIGHBOURS = 10, 20_000, 30
_FLOOR = -30.0  # a logged probability of 0 is only a rounded one


@dataclass(frozen=True)
class Witnesses:
    """For the labelled `rows` of a task."""

    task: Predictions
    rows: Array
    votes: scipy.sparse.csr_array  # (rows, classes): shares of the neighbours. Empty with none

    @staticmethod
    def of(task: Predictions, neighbours: Array | None) -> "Witnesses":
        rows = np.flatnonzero(task.truth >= 0)
        shape = len(rows), len(task.classes)
        if neighbours is None:
            return Witnesses(task, rows, scipy.sparse.csr_array(shape))
        weights = 1 / np.sqrt(np.arange(neighbours.shape[1]) + 1)
        cells = np.tile(weights / weights.sum(), len(rows))
        starts = np.arange(0, neighbours.size + 1, len(weights), dtype=np.int32)
        votes = cells, task.truth.astype(np.int32)[neighbours].ravel(), starts
        return Witnesses(task, rows, scipy.sparse.csr_array(votes, shape))

    @property
    def labels(self) -> Array:
        return self.task.truth[self.rows]

    def model(self, among: Array) -> Array:
        """(among, classes): its log-probabilities, whatever the threshold."""
        logits = self.task.logits[self.rows[among]].astype(np.float64)
        logits[:, -1] += self.task.cut
        own = scipy.special.log_softmax(logits, axis=1)
        if not self.task.normalised:
            return np.maximum(own, _FLOOR)
        least = own[own > _FLOOR].min()
        return np.maximum(own, max(least - 1, _FLOOR))

    def neighbours(self, among: Array) -> Array:
        """(among, classes): the logarithm of their shares, smoothed."""
        return np.log(self.votes[among].toarray() + 1 / _NEIGHBOURS)


def labelled_neighbours(task: Predictions, points: Array, rng: np.random.Generator) -> Array | None:
    """(labelled rows, neighbours). None is of the row's own id, whose labels err together."""
    rows = np.flatnonzero(task.truth >= 0)
    parts = group_folds(task.ids[rows], _FOLDS, rng)
    smallest = len(rows) - np.bincount(parts, minlength=1).max()
    if (count := min(_NEIGHBOURS, smallest // (3 * len(np.unique(task.truth[rows])) or 1))) < 3:
        return None
    found = np.empty((len(rows), count), np.int32)
    for part in np.unique(parts):
        pool = subsample(rows[parts != part], _POOL, rng)
        found[parts == part] = pool[
            nearest_neighbours(points[rows[parts == part]], points[pool], count)
        ]
    return found
