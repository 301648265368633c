"""Everyday faults in a table's row. Each needs to know the values that its columns take."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from faultline.data.kinds import Row
from faultline.errors import FaultlineError
from faultline.models.row_input import Column
from faultline.stages.robustness.perturbators.tables import SHARES

_CODES = 25  # a column of whole numbers with no more values than this may hold codes


def _measured(row: Row, columns: Sequence[Column]) -> Iterator[tuple[Column, float, float]]:
    """Each filled cell that holds a measurement, and its column's spread."""
    for column in (column for column in columns if isinstance(row[column.name], float)):
        values = np.asarray(column.values, float)
        if len(set(values)) > (2 if (values % 1).any() else _CODES):
            # From the quartiles where they differ, since a few huge incomes would set a deviation.
            low, high = values[len(values) // 4], values[3 * len(values) // 4]
            yield column, float(row[column.name] or 0), (high - low) / 1.349 or values.std()


def _plausible(column: Column, before: float, after: float) -> float:
    """Within the usual range, and whole where the column is."""
    values = np.asarray(column.values, float)
    after = min(max(after, min(values[0], before)), max(values[-1], before))
    return float(after if (values % 1).any() and "float" in column.dtype else round(after))


def measurement_noise(
    row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()
) -> Row:
    share = (0.01, 0.02, 0.05, 0.1, 0.2)[severity - 1]
    return row | {
        column.name: _plausible(column, value, value + share * spread * rng.normal())
        for column, value, spread in _measured(row, columns)
    }


def rounding(row: Row, severity: int, _: Generator, columns: Sequence[Column] = ()) -> Row:
    share = (0.02, 0.05, 0.1, 0.2, 0.4)[severity - 1]
    return row | {
        column.name: _plausible(column, value, round(value / (share * spread)) * share * spread)
        for column, value, spread in _measured(row, columns)
    }


def _redrawn(row: Row, share: float, rng: Generator, columns: Sequence[Column]) -> Row:
    draws = zip(columns, *rng.random((2, len(columns))), strict=True)
    return row | {
        column.name: column.values[int(draw * len(column.values))]
        for column, hit, draw in draws
        if hit < share and row[column.name] is not None
    }


def entry_errors(row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()) -> Row:
    return _redrawn(row, (0.005, 0.01, 0.02, 0.03, 0.05)[severity - 1], rng, columns)


def resample_columns(
    row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()
) -> Row:
    return _redrawn(row, SHARES[severity - 1], rng, columns)


def missing_cells(row: Row, severity: int, rng: Generator, columns: Sequence[Column] = ()) -> Row:
    if not any(column.takes_blanks for column in columns):
        raise FaultlineError("the model takes no blank cells. Remove it from `perturbations`")
    hits = rng.random(len(columns)) < (0.01, 0.02, 0.05, 0.1, 0.2)[severity - 1]
    return row | {
        c.name: None for c, hit in zip(columns, hits, strict=True) if hit and c.takes_blanks
    }
