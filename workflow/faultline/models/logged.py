"""A model's predictions as a table holds them, checked and turned into probabilities."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.config.models import Logged, Scores
from faultline.data.flags import NONE
from faultline.data.samples import Samples
from faultline.data.tables import Table, read_parts, read_table
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision
from faultline.parallel import batches

_CELLS = 4_000_000  # that are held as text at a time
_SLACK = 0.02  # in a row's sum, for probabilities that were saved with two decimals


def read_logged(
    dataset: Dataset, columns: Logged, kind: Scores | None, decision: Decision, samples: Samples
) -> Iterator[Array]:
    """Parts of (samples, outputs). Two classes get one column, the second's, and hard labels get 0
    and 1."""
    path, keep, count = Path(str(dataset.table)), set(samples.rows), len(decision.outputs)
    exclusive = not decision.multi_label and len(columns.scores or decision.outputs) > 1
    first, size = int(exclusive and count == 2), max(_CELLS // count, 1)
    if columns.label:
        table = read_table(path, [columns.label], sheet=dataset.sheet, keep=keep)
        said = _hard(table, columns.label, decision, samples)
        for own in (said[part] for part in batches(len(said), size)):
            yield (own == np.arange(count) if exclusive else own)[:, first:].astype(float)
        return
    for table in read_parts(path, columns.scores, dataset.sheet, keep, size):
        try:
            yield _probabilities(table, columns, kind, exclusive)[:, first:]
        except FaultlineError as error:
            rest = f" Rows after {table.rows[-1]} were not read." * (table.rows[-1] < max(keep))
            raise FaultlineError(f"{error}{rest}") from error


def _probabilities(table: Table, columns: Logged, kind: Scores | None, exclusive: bool) -> Array:
    scores = np.column_stack([_numbers(table, name, kind) for name in columns.scores])
    if kind == "logits":
        return scipy.special.softmax(scores, axis=1) if exclusive else scipy.special.expit(scores)
    if exclusive:
        _check_sums(table, columns, scores)
    return scores


def _hard(table: Table, column: str, decision: Decision, samples: Samples) -> Array:
    """(samples, tasks): each prediction's position among its task's classes."""
    cells = table.columns[column]
    if decision.multi_label:
        cells = [cell or NONE for cell in cells]
    elif "" in cells:
        raise FaultlineError(
            f"{samples.place(cells.index(''))}, column {column!r}: the prediction is missing. "
            "Fill it in, or drop such rows with `where`."
        )
    predicted = replace(samples, labels=cells, label_columns=[], corrections=[])
    try:
        said = np.column_stack([task.truth(predicted) for task in _outputs(decision)])
    except FaultlineError as error:
        raise FaultlineError(f"Column {column!r} of {error}") from error
    if (unsure := (said < 0).any(axis=1)).any():
        raise FaultlineError(
            f"{samples.place(first := int(unsure.argmax()))}, column {column!r}: {cells[first]!r} "
            "is no prediction. Correct it, or drop such rows with `where`."
        )
    return said


def _outputs(decision: Decision) -> list[Decision]:
    every = [replace(decision, target=name) for name in decision.outputs]
    return every if decision.multi_label else [decision]


def _number(cell: str) -> float:
    try:
        value = float(cell.removesuffix("%").replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
    return value / 100 if cell.endswith("%") else value


def _numbers(table: Table, column: str, kind: Scores | None) -> Array:
    cells = table.columns[column]
    values = np.fromiter(map(_number, cells), float, len(cells))
    good = np.isfinite(values) if kind == "logits" else np.abs(values - 0.5) <= 0.5 + 1e-4
    if good.all():
        return values if kind == "logits" else values.clip(0, 1)
    first = int(good.argmin())
    if not cells[first]:
        fault = "the score is missing. Fill it in, or drop such rows with `where`"
    elif not np.isfinite(values[first]):
        fault = (
            f"{cells[first]!r} is not a number. Correct it, or if the column holds classes, name "
            "it as `predictions.label`"
        )
    else:
        fault = (
            f"{cells[first]} is not a probability from 0 to 1. Correct it, or if the column holds "
            "logits, set the model's `scores: logits`"
        )
    raise FaultlineError(
        f"{table.path}, row {table.rows[first]}, column {column!r}: {fault}.{_more(~good)}"
    )


def _check_sums(table: Table, columns: Logged, scores: Array) -> None:
    sums = scores.sum(axis=1)
    if (off := np.abs(sums - 1) > max(_SLACK, min(0.1, 0.005 * scores.shape[1])) + 1e-9).any():
        first = int(off.argmax())
        raise FaultlineError(
            f"{table.path}, row {table.rows[first]}: the scores in {listing(columns.scores)} sum "
            f"to {sums[first]:.4g}, and not to 1. Correct them, or set `multi_label: true` if a "
            f"sample can have several classes.{_more(off)}"
        )


def _more(bad: Array) -> str:
    return f" There are {bad.sum():,} such rows." * bool(bad.sum() > 1)
