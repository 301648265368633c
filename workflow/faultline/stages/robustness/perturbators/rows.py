"""Perturbators of tabular data: everyday faults in one row, and resampling a whole DataFrame.

Those of a row get its `columns`, which hold quantiles of their values in the reference.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from faultline.data.kinds import Row
from faultline.errors import FaultlineError
from faultline.models.row_input import Column

if TYPE_CHECKING:
    import pandas as pd

_MAX_CODES = 25  # a column of whole numbers with no more values than this may hold codes
_NORMAL_IQR = 1.349  # in standard deviations
_RESAMPLED_SHARES = (0.05, 0.1, 0.2, 0.5, 1)


class _Measurement(NamedTuple):
    column: Column
    value: float
    spread: float  # of its column

    def plausible(self, new_value: float) -> float:
        """Keep a new value within the usual range, and whole where the column is."""
        values = np.asarray(self.column.values, float)
        lowest = min(values[0], self.value)
        highest = max(values[-1], self.value)
        clipped = min(max(new_value, lowest), highest)
        takes_fractions = (values % 1).any() and "float" in self.column.dtype
        return float(clipped if takes_fractions else round(clipped))


def _measurements(row: Row, columns: Sequence[Column]) -> Iterator[_Measurement]:
    """The filled cells that hold a quantity, rather than a code or a category."""
    for column in columns:
        cell = row[column.name]
        if not isinstance(cell, float):
            continue
        values = np.asarray(column.values, float)
        max_codes = 2 if (values % 1).any() else _MAX_CODES
        if len(set(values)) > max_codes:
            # From the quartiles where they differ, since a few huge incomes would set a deviation.
            iqr = values[3 * len(values) // 4] - values[len(values) // 4]
            yield _Measurement(column, float(cell or 0), iqr / _NORMAL_IQR or values.std())


def measurement_noise(
    row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()
) -> Row:
    share = (0.01, 0.02, 0.05, 0.1, 0.2)[severity - 1]
    perturbed = dict(row)
    for cell in _measurements(row, columns):
        noise = share * cell.spread * rng.normal()
        perturbed[cell.column.name] = cell.plausible(cell.value + noise)
    return perturbed


def rounding(row: Row, severity: int, _: Generator, columns: Sequence[Column] = ()) -> Row:
    share = (0.02, 0.05, 0.1, 0.2, 0.4)[severity - 1]
    perturbed = dict(row)
    for cell in _measurements(row, columns):
        n_steps = round(cell.value / (share * cell.spread))
        perturbed[cell.column.name] = cell.plausible(n_steps * share * cell.spread)
    return perturbed


def _redraw_cells(row: Row, share: float, rng: Generator, columns: Sequence[Column]) -> Row:
    hit_draws, value_draws = rng.random((2, len(columns)))
    perturbed = dict(row)
    for column, hit_draw, value_draw in zip(columns, hit_draws, value_draws, strict=True):
        if hit_draw < share and row[column.name] is not None:
            perturbed[column.name] = column.values[int(value_draw * len(column.values))]
    return perturbed


def entry_errors(row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()) -> Row:
    return _redraw_cells(row, (0.005, 0.01, 0.02, 0.03, 0.05)[severity - 1], rng, columns)


def resample_columns(
    row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()
) -> Row:
    return _redraw_cells(row, _RESAMPLED_SHARES[severity - 1], rng, columns)


def missing_cells(row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()) -> Row:
    if not any(column.takes_blanks for column in columns):
        raise FaultlineError("the model takes no blank cells. Remove it from `perturbations`")
    hits = rng.random(len(columns)) < (0.01, 0.02, 0.05, 0.1, 0.2)[severity - 1]
    perturbed = dict(row)
    for column, hit in zip(columns, hits, strict=True):
        if hit and column.takes_blanks:
            perturbed[column.name] = None
    return perturbed


def resample_table(table: "pd.DataFrame", severity: int, rng: Generator) -> "pd.DataFrame":
    """InSynth's perturbator of tables: cells are drawn afresh from their column's distribution.

    Floats come from the column's interpolated quantiles, and other values by their frequency.
    Severity 5 replaces every cell, as InSynth does. Missing cells stay missing.
    """
    share = _RESAMPLED_SHARES[severity - 1]
    perturbed = table.copy()
    for position in range(table.shape[1]):
        column = table.iloc[:, position]
        values = column.dropna()
        hit_draws, value_draws = rng.random((2, len(table)))
        rows = np.flatnonzero((hit_draws < share) & column.notna().to_numpy())
        if not len(rows):
            continue
        if column.dtype.kind == "f" and np.isfinite(values).all():
            drawn = values.quantile(value_draws[rows]).astype(column.dtype)
        else:
            drawn = values.iloc[(value_draws[rows] * len(values)).astype(int)]
        perturbed.iloc[rows, position] = drawn.to_numpy()
    return perturbed
