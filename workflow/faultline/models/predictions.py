"""A dataset's cached scores, joined with its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Scores
from faultline.data.labels import UNLABELLED
from faultline.data.samples import Samples, load_samples
from faultline.models.decision import Decision
from faultline.models.logits import (
    HELD_CELLS,
    Logits,
    StoredLogits,
    blocks,
    by_row,
    columns,
    log_sum,
)
from faultline.models.spec import load_spec


@dataclass(frozen=True)
class Predictions:
    """On one task: a choice among classes, or one yes-or-no question of a multi-label model."""

    samples: Samples
    truth: Array
    logits: Logits  # shifted by `cut`, so that the highest is the prediction
    ids: Array
    classes: list[str]
    cut: float = 0.0  # the threshold, as log-odds
    scored: bool = True  # false for hard labels
    normalised: bool = (
        False  # they are log-probabilities, whose ties must not be broken by rounding
    )

    @cached_property
    def predicted(self) -> Array:
        return by_row(lambda own: own.argmax(axis=1), self.logits)

    def _scale_of(self, logits: Array) -> Array:
        return np.zeros(len(logits)) if self.normalised else log_sum(logits)

    @cached_property
    def _scale(self) -> Array:
        if self.normalised:
            return np.zeros(len(self.logits))
        return by_row(log_sum, self.logits)

    def scores(self, index: int, rows: Array) -> Array:
        """What ranks the rows for a class: its log-odds among two, or else its log-probability."""
        return next(self.each_score([index], rows))

    def each_score(self, indices: Sequence[int], rows: Array) -> Iterator[Array]:
        """`scores` of several classes, which is much quicker than asking for each."""
        if len(self.classes) == 2:
            first, second = columns(self.logits, [0, 1], rows)
            return ((second - first + self.cut) * (2 * index - 1) for index in indices)
        scale = self._scale[rows]
        return (own - scale for own in columns(self.logits, indices, rows))

    def log_probabilities(self, rows: Array | None = None) -> Array:
        """(rows, classes): the model's own, whatever the threshold."""
        rows = np.arange(len(self.logits)) if rows is None else rows
        if len(self.classes) == 2:
            odds = self.scores(1, rows)
            return -np.logaddexp(0, np.column_stack([odds, -odds]))
        return (own := self.logits[rows]) - self._scale_of(own)[:, None]

    def in_blocks(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Some of these rows at a time, with their `log_probabilities`."""
        parts = (rows[part] for part in blocks(len(rows), len(self.classes)))
        return ((part, self.log_probabilities(part)) for part in parts)

    def confidence(self) -> Array:
        """The model's probability of the class that is predicted."""
        if not self.scored:
            return np.full(len(self.logits), np.nan)
        parts = self.in_blocks(np.arange(len(self.logits)))
        own = [logs[np.arange(len(rows)), self.predicted[rows]] for rows, logs in parts]
        return np.exp(np.concatenate(own))


def _is_hard(raw: Array | StoredLogits) -> bool:
    parts = raw.raw_blocks() if isinstance(raw, StoredLogits) else [raw]
    return all(((own == 0) | (own == 1)).all() for own in parts)


def evaluate(
    decision: Decision, samples: Samples, raw: Array | StoredLogits, kind: Scores
) -> list[Predictions]:
    """One for each task. Logged scores that are all 0 or 1 are hard labels."""
    ids, scored = samples.id_codes(), not (decision.logged and _is_hard(raw))
    truths = np.array([task.truth(samples) for task in decision.tasks()])
    truths[:, (truths < 0).any(axis=0)] = UNLABELLED  # all tasks are measured on the same rows
    return [
        Predictions(
            samples,
            truth,
            raw if isinstance(raw, StoredLogits) else task.logits(raw, kind),
            ids,
            task.classes,
            task.cut,
            scored,
            decision.logged,
        )
        for task, truth in zip(decision.tasks(), truths, strict=True)
    ]


def load_tasks(
    decision: Decision, spec: Path | None, samples: Path, scores: Path
) -> list[Predictions]:
    """Logged predictions have no `spec`, and are saved as probabilities."""
    if model := load_spec(spec) if spec else None:
        decision.check(model)
    raw, kind = np.load(scores, "r"), model.scores if model else "probabilities"
    if raw.size > HELD_CELLS and raw.shape[1] > 2 and not (decision.multi_label or decision.target):
        raw = StoredLogits(scores, kind, raw.shape)
    return evaluate(decision, load_samples(samples), raw, kind)


def load_predictions(
    decision: Decision, spec: Path | None, samples: Path, scores: Path
) -> Predictions:
    """For the stages that take one task."""
    (only,) = load_tasks(decision, spec, samples, scores)
    return only


@dataclass(frozen=True)
class Evaluated:
    """Where a model's predictions on some datasets lie, as a job gets them."""

    decision: Decision | None  # None where the model runs on none of them
    spec: Path | None
    files: dict[str, tuple[Path, Path]]  # by dataset: its samples and its scores

    def load(self, dataset: str) -> list[Predictions]:
        assert self.decision
        return load_tasks(self.decision, self.spec, *self.files[dataset])

    def items(self) -> Iterator[tuple[str, list[Predictions]]]:
        """One at a time, since the scores of many classes are large."""
        return ((name, self.load(name)) for name in self.files)

    def paths(self) -> list[str]:
        """For the rule to declare as its inputs."""
        own = [path for pair in self.files.values() for path in (*pair, self.spec) if path]
        return [*map(str, dict.fromkeys(own)), *(self.decision.files() if self.decision else ())]
