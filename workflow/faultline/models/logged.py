"""Read a model's predictions from a table, strictly as the config describes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.config.models import LoggedPredictions
from faultline.data.cell_cache import MAX_CLASSES
from faultline.data.joins import TableReader
from faultline.data.label_formats import NONE_LABEL
from faultline.data.labels import LabelMatcher
from faultline.data.numbers import DecimalMark, parse_numbers
from faultline.data.samples import Samples
from faultline.data.tables import Table, read_table, read_table_chunks
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision
from faultline.models.predictions import Predictions, make_predictions
from faultline.models.score_cells import ScoreDict, ScoreList, holds_several, parse_score_cell
from faultline.parallel import batches

_CELLS_PER_PART = 4_000_000  # the most that are held as text at a time
_SUM_TOLERANCE = 0.02  # allows for probabilities that were saved with two decimals
_FILL_IN = "Fill it in, or drop such rows with `where`"


@dataclass(frozen=True)
class LoggedPart:
    """Some rows' predictions. Two exclusive classes get one column, that of the second."""

    y_proba: Array  # (n_rows, n_outputs). Hard labels become 0 and 1
    logits: Array | None = None  # where they are logged, since probabilities would round to ties
    y_pred: Array | None = None  # (n_rows, n_tasks), where decisions are logged beside scores


def read_logged(
    reader: TableReader, columns: LoggedPredictions, decision: Decision, samples: Samples
) -> Iterator[LoggedPart]:
    """Yield the samples' predictions, a part of the table at a time."""
    rows_per_part = max(_CELLS_PER_PART // len(decision.outputs), 1)
    parser = LogParser(columns, decision, samples, reader.decimal)
    is_cached = reader.cache and len(decision.outputs) <= MAX_CLASSES
    if is_cached or reader.join or reader.has_read(columns.columns):
        tables = _in_parts(reader.read(columns.columns).with_rows(samples.rows), rows_per_part)
    else:
        kept = set(samples.rows)
        tables = read_table_chunks(reader.path, columns.columns, reader.sheet, kept, rows_per_part)
    for table in tables:
        try:
            part = parser.parse(table)
        except FaultlineError as error:
            last_read = table.rows[-1]
            if last_read < samples.rows[-1]:
                raise FaultlineError(f"{error} Rows after {last_read} were not read.") from error
            raise
        yield part


def read_saved(
    path: Path, columns: LoggedPredictions, decision: Decision, samples: Samples
) -> Iterator[LoggedPart]:
    """The same from a file of a live model's predictions, whose column `row` names the samples."""
    table = read_table(path, ["row", *columns.columns])
    if table.columns["row"] != list(map(str, samples.rows)):
        raise FaultlineError(
            f"{path} was saved for other rows of {samples.table}. Call `faultline.audit` again."
        )
    yield LogParser(columns, decision, samples).parse(table)


def predictions_from(
    parts: list[LoggedPart], decision: Decision, samples: Samples
) -> list[Predictions]:
    """As a run would load them from its cache."""
    logits = [part.logits for part in parts if part.logits is not None]
    decisions = [part.y_pred for part in parts if part.y_pred is not None]
    scores = np.vstack(logits or [part.y_proba for part in parts])
    y_pred = np.vstack(decisions) if decisions else None
    return make_predictions(
        decision, samples, scores, "logits" if logits else "probabilities", y_pred
    )


def _in_parts(table: Table, size: int) -> Iterator[Table]:
    n_rows = len(table.rows)
    for part in batches(n_rows, size):
        yield table if size >= n_rows else table.take(range(part.start, part.stop))


@dataclass(frozen=True)
class LogParser:
    """Turns a table's cells into predictions. `samples` say how the classes are spelled."""

    columns: LoggedPredictions
    decision: Decision
    samples: Samples
    decimal: DecimalMark | None = None

    @property
    def _n_outputs(self) -> int:
        return len(self.decision.outputs)

    @property
    def _is_binary(self) -> bool:
        return self._n_outputs == 2 and not self.decision.multi_label

    def parse(self, table: Table) -> LoggedPart:
        if not self.columns.scores:
            return self._from_predicted_class(table)
        y_pred = self._parse_labels(table, self.columns.label) if self.columns.label else None
        scores = self._parse_scores(table)
        is_exclusive = scores.shape[1] > 1 and not self.decision.multi_label
        if self.decision.score_form == "probabilities":
            if is_exclusive:
                _check_sums(table, self.columns.scores, scores)
            return LoggedPart(self._narrow(scores), y_pred=y_pred)

        if self.decision.score_form == "ranks":
            scores = self.decision.log_odds_of_ranks(scores)
        elif is_exclusive and self._is_binary:
            scores = scores[:, 1:] - scores[:, :1]
        if is_exclusive and not self._is_binary:
            return LoggedPart(scipy.special.softmax(scores, axis=1), scores, y_pred)
        return LoggedPart(scipy.special.expit(scores), scores, y_pred)

    def _narrow(self, y_proba: Array) -> Array:
        return y_proba[:, -1:] if self._is_binary else y_proba

    # Predicted classes

    def _from_predicted_class(self, table: Table) -> LoggedPart:
        assert self.columns.label
        table = self._unpack_top_class(table)
        y_pred = self._parse_labels(table, self.columns.label)
        if self.decision.multi_label:
            return LoggedPart(y_pred.astype(float))
        is_predicted = y_pred == np.arange(self._n_outputs)
        name = self.columns.confidence
        if not name:
            return LoggedPart(self._narrow(is_predicted).astype(float))
        name = f"{name}.score" if name == self.columns.label else name
        confidence = self._parse_column(table, name)[:, None]
        # How the other classes share the rest is not logged, so they share it equally.
        y_proba = np.where(is_predicted, confidence, (1 - confidence) / (self._n_outputs - 1))
        return LoggedPart(self._narrow(y_proba), y_pred=y_pred)

    def _unpack_top_class(self, table: Table) -> Table:
        """Where one column is both `label` and `confidence`, its cells hold the two."""
        name = self.columns.confidence
        if not name or name != self.columns.label:
            return table
        labels = []
        scores = []
        for index, cell in enumerate(table.columns[name]):
            by_class = parse_score_cell(cell)
            if not isinstance(by_class, dict):
                raise FaultlineError(
                    f"{table.place(name)(index)}: {cell!r:.60} holds no class with its score. "
                    "Correct it, or drop such rows with `where`."
                )
            labels.append(max(by_class, key=by_class.__getitem__))
            scores.append(repr(max(by_class.values())))
        return replace(table, columns={name: labels, f"{name}.score": scores})

    def _parse_labels(self, table: Table, column: str) -> Array:
        """Return each prediction's index among its task's classes, as (n_samples, n_tasks)."""
        cells = table.columns[column]
        place = table.place(column)
        tasks = [self.decision]
        if self.decision.multi_label:
            cells = [cell or NONE_LABEL for cell in cells]
            tasks = [replace(self.decision, target=name) for name in self.decision.outputs]
        elif "" in cells:
            raise FaultlineError(
                f"{place(cells.index(''))}: the prediction is missing. {_FILL_IN}."
            )

        as_labels = self._as_labels(table, cells)
        try:
            y_pred = np.column_stack([task.truth(as_labels) for task in tasks])
        except FaultlineError as error:
            raise FaultlineError(f"Column {column!r} of {error}") from error
        undecided = (y_pred < 0).any(axis=1)
        if undecided.any():
            first = int(undecided.argmax())
            raise FaultlineError(
                f"{place(first)}: {cells[first]!r} is no prediction. Correct it, or drop such rows "
                "with `where`."
            )
        return y_pred

    def _as_labels(self, table: Table, cells: list[str]) -> Samples:
        """Predictions are matched to classes just as labels are."""
        is_by_position = self.samples.label_is_index and not self.columns.folder
        return Samples(
            table=str(table.path),
            rows=table.rows,
            sources=[],
            labels=cells,
            renamed=self.samples.renamed,
            label_is_index=is_by_position,
        )

    # Scores

    def _parse_scores(self, table: Table) -> Array:
        """Of shape (n_rows, n_outputs), or (n_rows, 1) for the second of two classes."""
        first_name, *other_names = self.columns.scores
        if not other_names and any(map(holds_several, table.columns[first_name][:100])):
            scores = self._parse_cells_of_scores(table, first_name)
            return self._check_range(table, first_name, scores / self._scale)
        if not other_names and not self._is_binary:
            raise FaultlineError(
                f"{table.path}, column {first_name!r}: `predictions.scores` has 1 column for "
                f"{self._n_outputs} classes. List a column for each class, in the order of "
                "`classes`. If it is the predicted class's, name it as `predictions.confidence`."
            )
        return np.column_stack([self._parse_column(table, name) for name in self.columns.scores])

    @property
    def _scale(self) -> int:
        return 100 if self.columns.percent else 1

    def _parse_column(self, table: Table, column: str) -> Array:
        cells = table.columns[column]
        if self.columns.percent:
            cells = [cell.removesuffix("%") for cell in cells]
        try:
            values = parse_numbers(cells, self.decimal, table.place(column))
        except FaultlineError as error:
            remedy = "If the column holds classes, name it as `predictions.label`."
            raise FaultlineError(f"{error} {remedy}") from error
        return self._check_range(table, column, values[:, None] / self._scale)[:, 0]

    def _check_range(self, table: Table, column: str, scores: Array) -> Array:
        """`scores` has a row for each of the column's cells."""
        are_probabilities = self.decision.score_form in ("probabilities", "confidence")
        is_in_range = np.abs(scores - 0.5) <= 0.5 + 1e-4
        valid: Array = np.all(is_in_range if are_probabilities else np.isfinite(scores), axis=1)
        if valid.all():
            return scores.clip(0, 1) if are_probabilities else scores

        first = int(valid.argmin())
        cell = table.columns[column][first]
        if np.isnan(scores[first]).any():
            problem = f"the score is missing. {_FILL_IN}"
        elif np.isinf(scores[first]).any():
            problem = f"{cell!r:.60} is not a number. Correct it, or drop such rows with `where`"
        else:
            problem = (
                f"{cell:.60} is not a probability from 0 to {self._scale}. Correct it, or say what "
                "the column holds: `predictions.percent: true`, the model's `scores: logits`, or "
                "`predictions.positive_from` for any other scale"
            )
        raise FaultlineError(f"{table.place(column)(first)}: {problem}.{_count_note(~valid)}")

    def _parse_cells_of_scores(self, table: Table, column: str) -> Array:
        names = replace(self.samples, labels=None, label_is_index=False)
        matcher = LabelMatcher(names, self.decision.outputs)
        rows = []
        for index, cell in enumerate(table.columns[column]):
            try:
                scores = parse_score_cell(cell)
                if not scores:
                    raise FaultlineError(f"{cell!r:.60} holds no scores. {_FILL_IN}")
                rows.append(self._in_class_order(scores, matcher))
            except FaultlineError as error:
                raise FaultlineError(f"{table.place(column)(index)}: {error}.") from error
            if len(rows[-1]) != len(rows[0]):
                raise FaultlineError(
                    f"{table.place(column)(index)}: it lists {len(rows[-1])} score(s), and the "
                    f"rows above {len(rows[0])}. Log a score for every class."
                )
        return np.array(rows)

    def _in_class_order(self, scores: ScoreList | ScoreDict, matcher: LabelMatcher) -> ScoreList:
        classes = self.decision.outputs
        if isinstance(scores, list) and self._is_binary and len(scores) == 1:
            return scores
        if len(scores) != len(classes):
            raise FaultlineError(
                f"it lists {len(scores)} score(s) for {len(classes)} classes. Correct `classes`, "
                "or log a score for each. If it has only the likeliest classes, name it as both "
                "`predictions.label` and `predictions.confidence`"
            )
        if isinstance(scores, list):
            return scores
        by_index = {matcher.index(name): score for name, score in scores.items()}
        if None in by_index or len(by_index) < len(classes):
            raise FaultlineError(
                f"it scores {listing(scores)}, and `classes` are {listing(classes)}. Correct that "
                "key, or say under `rename_labels` which class each name stands for"
            )
        return [by_index[index] for index in range(len(classes))]


def _check_sums(table: Table, columns: list[str], y_proba: Array) -> None:
    sums = y_proba.sum(axis=1)
    rounding_error = min(0.1, 0.005 * y_proba.shape[1])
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
