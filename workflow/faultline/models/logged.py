"""Read a model's predictions from a table, check them and turn them into probabilities."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.config.models import LoggedPredictions, Scores
from faultline.data.label_formats import NONE_LABEL
from faultline.data.samples import Samples
from faultline.data.tables import Table, read_table, read_table_chunks
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision
from faultline.parallel import batches

_CELLS_PER_PART = 4_000_000  # the most that are held as text at a time
_SUM_TOLERANCE = 0.02  # allows for probabilities that were saved with two decimals


def read_logged(
    dataset: Dataset,
    columns: LoggedPredictions,
    kind: Scores | None,
    decision: Decision,
    samples: Samples,
) -> Iterator[Array]:
    """Yield probabilities (n_rows, n_outputs), a part of the table at a time.

    Two classes get one column, that of the second class. Hard labels become 0 and 1.
    """
    path = Path(str(dataset.table))
    rows = set(samples.rows)
    n_outputs = len(decision.outputs)
    rows_per_part = max(_CELLS_PER_PART // n_outputs, 1)
    # Whether the columns are those of mutually exclusive classes, and so sum to 1.
    exclusive = not decision.multi_label and len(columns.scores or decision.outputs) > 1
    first_column = 1 if exclusive and n_outputs == 2 else 0

    if columns.label:
        table = read_table(path, [columns.label], sheet=dataset.sheet, keep=rows)
        y_pred = _parse_labels(table, columns.label, decision, samples)
        for part in batches(len(y_pred), rows_per_part):
            indicators = y_pred[part] == np.arange(n_outputs) if exclusive else y_pred[part]
            yield indicators[:, first_column:].astype(float)
        return

    for table in read_table_chunks(path, columns.scores, dataset.sheet, rows, rows_per_part):
        try:
            y_proba = _parse_probabilities(table, columns.scores, kind, exclusive)
        except FaultlineError as error:
            last_read = table.rows[-1]
            if last_read < max(rows):
                raise FaultlineError(f"{error} Rows after {last_read} were not read.") from error
            raise
        yield y_proba[:, first_column:]


def _parse_labels(table: Table, column: str, decision: Decision, samples: Samples) -> Array:
    """Return each prediction's index among its task's classes, as (n_samples, n_tasks)."""
    cells = table.columns[column]
    if decision.multi_label:
        cells = [cell or NONE_LABEL for cell in cells]
        tasks = [replace(decision, target=name) for name in decision.outputs]
    elif "" in cells:
        raise FaultlineError(
            f"{samples.place(cells.index(''))}, column {column!r}: the prediction is missing. "
            "Fill it in, or drop such rows with `where`."
        )
    else:
        tasks = [decision]

    # Predictions are matched to classes just as labels are.
    as_labels = replace(samples, labels=cells, label_columns=[], corrections=[])
    try:
        y_pred = np.column_stack([task.truth(as_labels) for task in tasks])
    except FaultlineError as error:
        raise FaultlineError(f"Column {column!r} of {error}") from error
    undecided = (y_pred < 0).any(axis=1)
    if undecided.any():
        first = int(undecided.argmax())
        raise FaultlineError(
            f"{samples.place(first)}, column {column!r}: {cells[first]!r} is no prediction. "
            "Correct it, or drop such rows with `where`."
        )
    return y_pred


def _parse_probabilities(
    table: Table, columns: list[str], kind: Scores | None, exclusive: bool
) -> Array:
    scores = np.column_stack([_parse_scores(table, column, kind) for column in columns])
    if kind == "logits":
        return scipy.special.softmax(scores, axis=1) if exclusive else scipy.special.expit(scores)
    if exclusive:
        _check_sums(table, columns, scores)
    return scores


def _parse_scores(table: Table, column: str, kind: Scores | None) -> Array:
    cells = table.columns[column]
    values = np.fromiter(map(_parse_number, cells), float, len(cells))
    valid = np.isfinite(values) if kind == "logits" else np.abs(values - 0.5) <= 0.5 + 1e-4
    if valid.all():
        return values if kind == "logits" else values.clip(0, 1)

    first = int(valid.argmin())
    if not cells[first]:
        problem = "the score is missing. Fill it in, or drop such rows with `where`"
    elif not np.isfinite(values[first]):
        problem = (
            f"{cells[first]!r} is not a number. Correct it, or if the column holds classes, name "
            "it as `predictions.label`"
        )
    else:
        problem = (
            f"{cells[first]} is not a probability from 0 to 1. Correct it, or if the column holds "
            "logits, set the model's `scores: logits`"
        )
    raise FaultlineError(
        f"{table.path}, row {table.rows[first]}, column {column!r}: {problem}.{_count_note(~valid)}"
    )


def _parse_number(cell: str) -> float:
    """Accept percentages, decimal commas and true minus signs. Anything else that fails is NaN."""
    try:
        value = float(cell.removesuffix("%").replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
    return value / 100 if cell.endswith("%") else value


def _check_sums(table: Table, columns: list[str], y_proba: Array) -> None:
    sums = y_proba.sum(axis=1)
    rounding_error = min(0.1, 0.005 * len(columns))
    invalid = np.abs(sums - 1) > max(_SUM_TOLERANCE, rounding_error) + 1e-9
    if invalid.any():
        first = int(invalid.argmax())
        raise FaultlineError(
            f"{table.path}, row {table.rows[first]}: the scores in {listing(columns)} sum "
            f"to {sums[first]:.4g}, and not to 1. Correct them, or set `multi_label: true` if a "
            f"sample can have several classes.{_count_note(invalid)}"
        )


def _count_note(invalid: Array) -> str:
    n_invalid = invalid.sum()
    return f" There are {n_invalid:,} such rows." if n_invalid > 1 else ""
