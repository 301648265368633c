"""Whether a window has moved from the reference, by a test that holds far out in its tail.

Each signal is a sample's rank among the reference, so it is bounded. Bernstein's inequality then
bounds the chance that its mean moves so far, however small the window is.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.models.predictions import Logits, apply_by_row, row_blocks
from faultline.stats.components import PrincipalComponents
from faultline.stats.intervals import effective_n_groups
from faultline.stats.sampling import subsample

_COMPONENTS, _CATEGORIES, _CLASSES, _MOST_ROWS = 12, 20, 10, 100_000
_LEAST_SIZE = 0.2  # standard deviations. In a large window, everything is significant


def encoder(reference: pd.DataFrame) -> Callable[[pd.DataFrame], Array]:
    """Turns features into numbers. It goes by the reference alone, so new rows change no old
    ones."""
    levels = {
        name: column.value_counts().index[:_CATEGORIES]
        for name, column in reference.items()
        if column.dtype.kind != "f" or column.nunique() <= _CATEGORIES
    }
    centres = {
        name: (own.mean(), own.std() or 1) for name, own in reference.items() if name not in levels
    }

    def spelled(value: object) -> str:
        return fold(f"{value:.10g}" if isinstance(value, float) else str(value))

    def encode(rows: pd.DataFrame) -> Array:
        columns = []
        for name, own in levels.items():
            codes, values = pd.factorize(rows[name], use_na_sentinel=False)
            names = np.array(list(map(spelled, values)))
            columns += [(names == spelled(level))[codes] for level in own]
        for name, (centre, spread) in centres.items():
            numbers = pd.to_numeric(rows[name].astype(object), errors="coerce")
            columns += [((numbers - centre) / spread).fillna(0).clip(-5, 5), numbers.isna()]
        return np.column_stack(columns).astype(np.float32)

    return encode


class Signals:
    """A table's features are signals as they are, and other embeddings give their components."""

    def __init__(self, logits: Logits, vectors: Array, ids: Array, *, features: bool) -> None:
        rows = subsample(np.arange(len(ids)), _MOST_ROWS, np.random.default_rng(0))
        self._space = None if features else PrincipalComponents.of(vectors, _COMPONENTS)
        said = apply_by_row(lambda own: own.argmax(axis=1), logits, rows)
        self._classes = pd.Series(said).value_counts().index[:_CLASSES]
        parts = (rows[part] for part in row_blocks(len(rows), logits.shape[1] + vectors.shape[1]))
        raw = np.vstack([self._raw(logits[part], vectors[part]) for part in parts])
        self._sorted = np.sort(raw.T, axis=1)
        ranks = self._ranks(raw)
        self._mean, self._variance = ranks.mean(axis=0), ranks.var(axis=0)
        self._worth = effective_n_groups(ids[rows])

    def _raw(self, logits: Array, vectors: Array) -> Array:
        top, said = np.partition(logits, -2, axis=1), logits.argmax(axis=1)
        parts = [top[:, -1] - top[:, -2], said[:, None] == self._classes.to_numpy(), vectors]
        if self._space:
            parts[2:] = self._space(vectors), np.linalg.norm(vectors - self._space.centre, axis=1)
        return np.column_stack(parts).astype(np.float32)

    def _ranks(self, raw: Array) -> Array:
        pairs = zip(self._sorted, raw.T, strict=True)
        ranks = [
            np.searchsorted(old, new, "left") + np.searchsorted(old, new, "right")
            for old, new in pairs
        ]
        return np.column_stack(ranks).astype(np.float32) / (2 * self._sorted.shape[1])

    def moved(self, logits: Array, vectors: Array, ids: Array, level: float) -> tuple[bool, float]:
        """Whether any signal has, and the largest move in standard deviations."""
        ranks = self._ranks(self._raw(logits, vectors))
        moves, spread = (
            np.abs(ranks.mean(axis=0) - self._mean),
            1 / effective_n_groups(ids) + 1 / self._worth,
        )
        exponents = moves**2 / (2 * spread * (self._variance + moves / 3) + 1e-30)
        sizes = moves / np.sqrt(self._variance + 1e-3)
        clear = (exponents >= np.log(2 * len(moves) / level)) & (sizes >= _LEAST_SIZE)
        return bool(clear.any()), float(sizes.max())
