"""Whether a window has moved from the reference, by a test that holds far out in its tail.

Each signal is a sample's rank among the reference, so it is bounded. Bernstein's inequality then
bounds the chance that its mean moves so far, however small the window is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.models.predictions import Logits, apply_by_row, row_blocks
from faultline.stats.components import PrincipalComponents
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.intervals import effective_n_groups
from faultline.stats.sampling import subsample

_N_COMPONENTS = 12
_MAX_CATEGORIES = 20
_MAX_CLASSES = 10
_MAX_ROWS = 100_000
_MIN_SIZE = 0.2  # standard deviations. In a large window, everything is significant


def fit_encoder(reference: pd.DataFrame) -> Callable[[pd.DataFrame], Array]:
    """Turns features into numbers, by the reference alone, so that new rows change no old ones."""
    categories = {
        name: column.value_counts().index[:_MAX_CATEGORIES]
        for name, column in reference.items()
        if column.dtype.kind != "f" or column.nunique() <= _MAX_CATEGORIES
    }
    moments = {
        name: (column.mean(), column.std() or 1)
        for name, column in reference.items()
        if name not in categories
    }

    def encode(rows: pd.DataFrame) -> Array:
        columns = []
        for name, levels in categories.items():
            codes, values = pd.factorize(rows[name], use_na_sentinel=False)
            texts = np.array([_as_text(value) for value in values])
            columns += [(texts == _as_text(level))[codes] for level in levels]
        for name, (mean, deviation) in moments.items():
            numbers = pd.to_numeric(rows[name].astype(object), errors="coerce").to_numpy(float)
            standardised = np.nan_to_num((numbers - mean) / deviation)
            columns += [standardised.clip(-5, 5), np.isnan(numbers)]
        return np.ascontiguousarray(np.array(columns, np.float32).T)

    return encode


def _as_text(value: object) -> str:
    return fold(f"{value:.10g}" if isinstance(value, float) else str(value))


class WindowShift(NamedTuple):
    shifted: bool
    size: float  # the largest move of any signal, in standard deviations


class _Ranking:
    """Gives values their midranks among the reference's, from 0 to 1."""

    def __init__(self, reference: Array) -> None:
        self._levels, counts = np.unique(reference, return_counts=True)
        # The share below each level, and then 1. Most signals have only two levels to search.
        self._shares_below = np.append(0, np.cumsum(counts)) / len(reference)

    def __call__(self, values: Array) -> Array:
        below = np.searchsorted(self._levels, values)
        is_tied = self._levels.take(below, mode="clip") == values
        midranks = (self._shares_below[below] + self._shares_below[below + is_tied]) / 2
        return midranks.astype(np.float32)


class ShiftDetector:
    """A table's features are signals as they are, and other embeddings give their components."""

    def __init__(self, logits: Logits, embeddings: Array, groups: Array, *, features: bool) -> None:
        rows = subsample(np.arange(len(groups)), _MAX_ROWS, np.random.default_rng(0))
        self._components = None if features else PrincipalComponents.of(embeddings, _N_COMPONENTS)
        y_pred = apply_by_row(lambda block: block.argmax(axis=1), logits, rows)
        self._classes = pd.Series(y_pred).value_counts().index[:_MAX_CLASSES].to_numpy()
        width = logits.shape[1] + embeddings.shape[1]
        blocks = (rows[block] for block in row_blocks(len(rows), width))
        signals = np.vstack([self._signals(logits[block], embeddings[block]) for block in blocks])
        self._rankings = [_Ranking(signal) for signal in signals.T]
        ranks = self._ranks(signals)
        self._mean = ranks.mean(axis=0)
        self._variance = ranks.var(axis=0)
        self._n_groups = effective_n_groups(groups[rows])

    def _signals(self, logits: Array, embeddings: Array) -> Array:
        top_two = np.partition(logits, -2, axis=1)
        margin = top_two[:, -1] - top_two[:, -2]
        is_predicted = logits.argmax(axis=1)[:, None] == self._classes
        columns = [margin, is_predicted]
        if self._components:
            radius = np.linalg.norm(embeddings - self._components.centre, axis=1)
            columns += [self._components(embeddings), radius]
        else:
            columns.append(embeddings)
        return np.column_stack(columns).astype(np.float32)

    def _ranks(self, signals: Array) -> Array:
        pairs = zip(self._rankings, np.ascontiguousarray(signals.T), strict=True)
        return np.array([ranking(signal) for ranking, signal in pairs]).T

    def test(self, window: ModelOutputs, level: float) -> WindowShift:
        ranks = self._ranks(self._signals(window.logits, window.embeddings))
        moves = np.abs(ranks.mean(axis=0) - self._mean)
        inverse_size = 1 / effective_n_groups(window.ids) + 1 / self._n_groups
        exponents = moves**2 / (2 * inverse_size * (self._variance + moves / 3) + 1e-30)
        sizes = moves / np.sqrt(self._variance + 1e-3)
        is_clear = (exponents >= np.log(2 * len(moves) / level)) & (sizes >= _MIN_SIZE)
        return WindowShift(bool(is_clear.any()), float(sizes.max()))
