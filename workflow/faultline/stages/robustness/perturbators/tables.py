"""InSynth's table perturbator: cells drawn afresh from their column's distribution."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

if TYPE_CHECKING:
    import pandas as pd

SHARES = (0.05, 0.1, 0.2, 0.5, 1)


def resample_columns(table: "pd.DataFrame", severity: int, rng: Generator) -> "pd.DataFrame":
    """Floats come from the column's interpolated quantiles, and other values by their frequency.

    Severity 5 replaces every cell, as InSynth does. Missing cells stay missing.
    """
    share = SHARES[severity - 1]
    result = table.copy()
    for position in range(table.shape[1]):
        column = table.iloc[:, position]
        known = column.dropna()
        hit, draws = rng.random((2, len(table)))
        rows = np.flatnonzero((hit < share) & column.notna().to_numpy())
        if not len(rows):
            continue
        drawn = known.iloc[(draws[rows] * len(known)).astype(int)]
        if column.dtype.kind == "f" and np.isfinite(known).all():
            drawn = known.quantile(draws[rows]).astype(column.dtype)
        result.iloc[rows, position] = drawn.to_numpy()
    return result
