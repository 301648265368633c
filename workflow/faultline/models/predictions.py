"""A model's cached scores on a dataset, joined with the labels.

With many classes the scores do not fit in memory, so they are read a block of rows at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Scores
from faultline.data.labels import UNLABELLED
from faultline.data.samples import Samples, load_samples
from faultline.models.decision import Decision, to_log_scale
from faultline.models.spec import load_spec
from faultline.parallel import batches

HELD_CELLS = 2**24  # the most logits that are held in memory whole
_BLOCK_CELLS = 2**20  # the most in a block of rows
_COLUMN_CELLS = 2**25  # the most in a block of columns


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Split rows into blocks. There is always at least one, so that results can be joined."""
    rows_per_block = max(_BLOCK_CELLS // n_columns, 1)
    return batches(n_rows, rows_per_block) or [slice(0)]


@dataclass(frozen=True)
class StoredLogits:
    """Logits of more than two classes, read from the file of scores when they are asked for."""

    path: Path
    kind: Scores
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | slice) -> Array:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        return to_log_scale(self._read(rows), self.kind)

    def _read(self, rows: Array, columns: slice = slice(None)) -> Array:
        # The file is mapped anew for each block, or all pages that were read would stay resident.
        blocks = row_blocks(len(rows), self.shape[1])
        return np.concatenate([np.load(self.path, "r")[rows[block], columns] for block in blocks])

    def raw_blocks(self) -> Iterator[Array]:
        """Yield the scores as they are stored."""
        return (np.load(self.path, "r")[block] for block in row_blocks(*self.shape))

    def columns(self, indices: Sequence[int], rows: Array) -> Iterator[Array]:
        """Yield columns. Neighbours are read together, since each reading passes over the file."""
        columns_per_read = max(_COLUMN_CELLS // max(len(rows), 1), 1)
        first = 0
        buffer = np.empty((0, 0))
        for index in indices:
            if not first <= index < first + len(buffer):
                first = index
                del buffer  # frees the old columns before the new ones are read
                buffer = self._read(rows, slice(first, first + columns_per_read)).T.copy()
            yield to_log_scale(buffer[index - first], self.kind)


Logits: TypeAlias = Array | StoredLogits


def _iter_columns(logits: Logits, indices: Sequence[int], rows: Array) -> Iterator[Array]:
    """Yield each class's logits on these rows. It is quickest if `indices` ascend."""
    if isinstance(logits, StoredLogits):
        return logits.columns(indices, rows)
    return (logits[rows, index] for index in indices)


def apply_by_row(
    function: Callable[[Array], Array], logits: Logits, rows: Array | None = None
) -> Array:
    """Apply a function, which gives one result a row, to one block of logits at a time."""
    if rows is None:
        rows = np.arange(len(logits))
    blocks = row_blocks(len(rows), logits.shape[1])
    return np.concatenate([function(logits[rows[block]]) for block in blocks])


def row_logsumexp(logits: Array) -> Array:
    """Like scipy's `logsumexp(logits, axis=1)`, and several times quicker."""
    highest = np.nan_to_num(logits.max(axis=1))
    with np.errstate(divide="ignore"):
        return highest + np.log(np.exp(logits - highest[:, None]).sum(axis=1))


def _softmax_terms(logits: Array) -> Array:
    """The highest logit and the rest of `logsumexp`. Their sum would tie the surest samples."""
    highest = np.nan_to_num(logits.max(axis=1))
    ratios = np.exp(logits - highest[:, None])
    ratios[np.arange(len(logits)), logits.argmax(axis=1)] = 0
    return np.column_stack([highest, np.log1p(ratios.sum(axis=1))])


@dataclass(frozen=True)
class Predictions:
    """Predictions on one task: a choice among classes, or one class of a multi-label model."""

    samples: Samples
    truth: Array  # (n_samples,) indices into `classes`, or UNLABELLED
    logits: Logits  # (n_samples, n_classes), shifted by `cut` so that the highest is predicted
    ids: Array  # (n_samples,) codes that are equal for samples with the same id
    classes: list[str]
    cut: float = 0.0  # the threshold, as log-odds
    scored: bool = True  # false for hard labels
    # The logits are log-probabilities already. Normalising again would break ties by rounding.
    normalised: bool = False
    decision: Decision | None = None
    # Where decisions are logged: those, and the logits before they were made to agree with them.
    logged_labels: Array | None = None
    logged_logits: Logits | None = None

    @property
    def model_logits(self) -> Logits:
        """As `logits`, whatever decisions are logged."""
        return self.logits if self.logged_logits is None else self.logged_logits

    @property
    def has_class_scores(self) -> bool:
        """Whether each class has a score, as an AUC needs."""
        return self.scored and not (self.decision and self.decision.score_form == "confidence")

    @property
    def has_probabilities(self) -> bool:
        """Whether the scores claim to be chances, so that their calibration can be judged."""
        return self.scored and not (self.decision and self.decision.score_form == "ranks")

    def score_at(self, log_odds: Array | float) -> Array:
        """A binary task's log-odds as a probability, or on the scale of the logged scores."""
        return (self.decision or Decision(self.classes)).score_at(log_odds)

    def cut_at(self, thresholds: Array) -> Array:
        """The inverse of `score_at`."""
        return (self.decision or Decision(self.classes)).cut_at(thresholds)

    def take(self, rows: Array, samples: Samples) -> "Predictions":
        """On these rows, which `samples` describes."""
        return replace(
            self,
            samples=samples,
            truth=self.truth[rows],
            logits=self.logits[rows],
            ids=self.ids[rows],
            logged_labels=None if self.logged_labels is None else self.logged_labels[rows],
            logged_logits=None if self.logged_logits is None else self.logged_logits[rows],
        )

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @cached_property
    def log_odds(self) -> Array:
        """Of a binary task's positive class, for every sample."""
        return self.scores(1, np.arange(len(self.ids)))

    @cached_property
    def margins(self) -> Array:
        """A binary task's log-odds less its threshold's. Positive for the samples it flags."""
        return np.diff(self.logits[:], axis=1).ravel()

    @cached_property
    def _weights(self) -> Array | None:
        weights = self.samples.weights
        return None if weights is None else np.array(weights) / np.mean(weights)

    def sample_weight(self, rows: Array) -> Array | None:
        """These rows' sampling weights, which average 1 over the dataset. None if it has none."""
        return None if self._weights is None else self._weights[rows]

    @cached_property
    def predicted(self) -> Array:
        if self.logged_labels is not None:
            return self.logged_labels
        return apply_by_row(lambda block: block.argmax(axis=1), self.logits)

    @cached_property
    def _normalisers(self) -> Array:
        if self.normalised:
            return np.zeros((len(self.logits), 2))
        return apply_by_row(_softmax_terms, self.model_logits)

    def scores(self, index: int, rows: Array) -> Array:
        """Score rows for a class: by its log-odds among two, or else by its log-probability."""
        return next(self.iter_scores([index], rows))

    def iter_scores(self, indices: Sequence[int], rows: Array) -> Iterator[Array]:
        """Yield the `scores` of several classes, which is much quicker than asking for each."""
        if len(self.classes) == 2:
            negative, positive = _iter_columns(self.model_logits, [0, 1], rows)
            log_odds = positive - negative + self.cut
            return (log_odds.copy() if index == 1 else -log_odds for index in indices)
        highest, log_rest = self._normalisers[rows].T
        columns = _iter_columns(self.model_logits, indices, rows)
        return ((column - highest) - log_rest for column in columns)

    def log_probabilities(self, rows: Array | None = None) -> Array:
        """Return the model's log-probabilities (n_rows, n_classes), whatever the threshold."""
        if rows is None:
            rows = np.arange(len(self.logits))
        if len(self.classes) == 2:
            log_odds = self.scores(1, rows)
            return -np.logaddexp(0, np.column_stack([log_odds, -log_odds]))
        logits = self.model_logits[rows]
        normaliser = np.zeros(len(logits)) if self.normalised else row_logsumexp(logits)
        return logits - normaliser[:, None]

    def iter_log_probabilities(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Yield a block of these rows at a time, with their `log_probabilities`."""
        for block in row_blocks(len(rows), len(self.classes)):
            yield rows[block], self.log_probabilities(rows[block])

    def confidence(self) -> Array:
        """The model's probability of the predicted class. It is NaN where none is logged."""
        n_samples = len(self.logits)
        if not self.has_probabilities:
            return np.full(n_samples, np.nan)
        log_confidence = [
            log_proba[np.arange(len(rows)), self.predicted[rows]]
            for rows, log_proba in self.iter_log_probabilities(np.arange(n_samples))
        ]
        return np.exp(np.concatenate(log_confidence))


def _are_hard_labels(scores: Array | StoredLogits) -> bool:
    blocks = scores.raw_blocks() if isinstance(scores, StoredLogits) else [scores]
    return all(((block == 0) | (block == 1)).all() for block in blocks)


def make_predictions(
    decision: Decision,
    samples: Samples,
    scores: Array | StoredLogits,
    kind: Scores,
    y_pred: Array | None = None,
) -> list[Predictions]:
    """Return the predictions on each task. Logged scores that are all 0 or 1 are hard labels.

    `y_pred` has any logged decisions, with a column for each output of a multi-label model.
    """
    ids = samples.id_codes()
    are_logged_probabilities = decision.logged and kind == "probabilities"
    scored = not (are_logged_probabilities and _are_hard_labels(scores))
    tasks = decision.tasks()
    y_true = np.array([task.truth(samples) for task in tasks])
    y_true[:, (y_true < 0).any(axis=0)] = UNLABELLED  # all tasks are measured on the same rows
    predictions = []
    for task, task_y_true in zip(tasks, y_true, strict=True):
        by_scores = Predictions(
            samples=samples,
            truth=task_y_true,
            logits=scores if isinstance(scores, StoredLogits) else task.logits(scores, kind),
            ids=ids,
            classes=task.classes,
            cut=task.cut,
            scored=scored,
            normalised=are_logged_probabilities,
            decision=task,
        )
        column = task.outputs.index(task.target) if task.target else 0
        predictions.append(by_scores if y_pred is None else _decided(by_scores, y_pred[:, column]))
    return predictions


def _decided(task: Predictions, y_pred: Array) -> Predictions:
    """Where a logged decision is not the highest logit, that class is lifted just above it."""
    logits = task.logits
    if not isinstance(logits, StoredLogits):
        overruled = np.flatnonzero(logits.argmax(axis=1) != y_pred)
        logits = logits.copy()
        logits[overruled, y_pred[overruled]] = logits[overruled].max(axis=1) + 1e-4
    return replace(task, logits=logits, logged_labels=y_pred, logged_logits=task.logits)


def logged_labels_file(scores: Path) -> Path:
    """Where the decisions are cached that a table logs beside these scores."""
    return scores.with_name("decisions.npy")


def load_tasks(
    decision: Decision, spec: Path | None, samples: Path, scores: Path
) -> list[Predictions]:
    """Load the predictions on each task. Logged ones have no `spec`."""
    kind: Scores = "logits" if decision.stores_logits else "probabilities"
    if spec:
        model = load_spec(spec)
        decision.check(model)
        kind = model.scores
    y_score = np.load(scores, "r")
    is_multiclass = not (decision.multi_label or decision.target) and y_score.shape[1] > 2
    if is_multiclass and y_score.size > HELD_CELLS:
        y_score = StoredLogits(scores, kind, y_score.shape)
    y_pred = np.load(logged_labels_file(scores)) if decision.has_logged_labels else None
    return make_predictions(decision, load_samples(samples), y_score, kind, y_pred)


def load_predictions(
    decision: Decision, spec: Path | None, samples: Path, scores: Path
) -> Predictions:
    """Load the predictions for a stage that takes a single task."""
    (task,) = load_tasks(decision, spec, samples, scores)
    return task


@dataclass(frozen=True)
class PredictionFiles:
    """Where a model's predictions on some datasets lie. A rule hands this to its job."""

    decision: Decision | None  # None where the model runs on none of the datasets
    spec: Path | None
    files: dict[str, tuple[Path, Path]]  # by dataset: its samples and its scores

    def load(self, dataset: str) -> list[Predictions]:
        assert self.decision
        return load_tasks(self.decision, self.spec, *self.files[dataset])

    def items(self) -> Iterator[tuple[str, list[Predictions]]]:
        """Load one dataset at a time, since the scores of many classes are large."""
        return ((dataset, self.load(dataset)) for dataset in self.files)

    def paths(self) -> list[str]:
        """The files that the rule must declare as its inputs."""
        paths: list[str] = []
        for samples, scores in self.files.values():
            paths += [str(path) for path in (samples, scores, self.spec) if path]
            if self.decision and self.decision.has_logged_labels:
                paths.append(str(logged_labels_file(scores)))
        if self.decision:
            paths += self.decision.files()
        return list(dict.fromkeys(paths))
