"""Whether a table's scores can be taken at their word on new rows.

If the rows are of kinds that the reference has, and the scores follow from their features as
before, then only the population has changed. That is covariate shift, under which calibrated scores
stay true, so that their mean confidence is the accuracy (Kivimäki et al., 2025).
"""

import numpy as np

from faultline.arrays import Array
from faultline.stats.sampling import subsample

_N_TREES = 12
_MAX_COMPARED = 1000
_TOLERANCE = 0.03  # in a probability, for the surrogate's own bias within a part of the population
_MAX_ERROR_RATIO = 1.5


class ScoreSurrogate:
    """A small forest that predicts the reference's probabilities from its features."""

    def __init__(self, features: Array, y_proba: Array) -> None:
        from sklearn.ensemble import RandomForestRegressor  # slow to import

        is_held_out = np.arange(len(features)) % 5 == 0
        self._forest = RandomForestRegressor(_N_TREES, random_state=0)
        self._forest.fit(features[~is_held_out], y_proba[~is_held_out])
        residuals = y_proba[is_held_out] - self._forest.predict(features[is_held_out])
        self._usual_error = np.abs(residuals).max(axis=1).mean()

    def explains(self, features: Array, y_proba: Array) -> bool:
        """Whether these probabilities are neither off on average, nor further off than usual."""
        rows = subsample(np.arange(len(features)), _MAX_COMPARED, np.random.default_rng(0))
        residuals = y_proba[rows] - self._forest.predict(features[rows])
        by_chance = 2 * residuals.std(axis=0) / np.sqrt(len(rows))
        is_unbiased = np.all(np.abs(residuals.mean(axis=0)) <= _TOLERANCE + by_chance)
        error = np.abs(residuals).max(axis=1).mean()
        return bool(is_unbiased and error <= _MAX_ERROR_RATIO * self._usual_error + _TOLERANCE)
