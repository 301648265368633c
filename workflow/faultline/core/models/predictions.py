"""A dataset's cached scores, joined with its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from faultline.core.arrays import Array
from faultline.core.config.models import Scores
from faultline.core.data.labels import UNLABELLED
from faultline.core.data.samples import Samples, load_samples
from faultline.core.models.decision import Decision
from faultline.core.models.spec import load_spec


@dataclass(frozen=True)
class Predictions:
    """On one task: a choice among classes, or one yes-or-no question of a multi-label model."""

    samples: Samples
    truth: Array
    logits: Array  # shifted by `cut`, so that the highest is the prediction
    ids: Array
    classes: list[str]
    cut: float = 0.0  # the threshold, as log-odds
    scored: bool = True  # false for hard labels
    normalised: bool = (
        False  # they are log-probabilities, whose ties must not be broken by rounding
    )

    @cached_property
    def predicted(self) -> Array:
        return self.logits.argmax(axis=1)

    @cached_property
    def _scale(self) -> Array:
        return (
            np.zeros(len(self.logits))
            if self.normalised
            else np.logaddexp.reduce(self.logits, axis=1)
        )

    def scores(self, index: int, rows: Array) -> Array:
        """What ranks the rows for a class: its log-odds among two, or else its log-probability."""
        if len(self.classes) == 2:
            return (self.logits[rows, 1] - self.logits[rows, 0] + self.cut) * (2 * index - 1)
        return self.logits[rows, index] - self._scale[rows]

    def log_probabilities(self) -> Array:
        """(samples, classes): the model's own, whatever the threshold."""
        if len(self.classes) == 2:
            odds = self.scores(1, np.arange(len(self.logits)))
            return -np.logaddexp(0, np.column_stack([odds, -odds]))
        return self.logits - self._scale[:, None]

    def confidence(self) -> Array:
        """The model's probability of the class that is predicted."""
        own = np.exp(self.log_probabilities()[np.arange(len(self.logits)), self.predicted])
        return own if self.scored else np.full(len(own), np.nan)


def evaluate(decision: Decision, samples: Samples, raw: Array, kind: Scores) -> list[Predictions]:
    """One for each task. Logged scores that are all 0 or 1 are hard labels."""
    ids, scored = samples.id_codes(), not (decision.logged and ((raw == 0) | (raw == 1)).all())
    truths = np.array([task.truth(samples) for task in decision.tasks()])
    truths[:, (truths < 0).any(axis=0)] = UNLABELLED  # all tasks are measured on the same rows
    return [
        Predictions(
            samples,
            truth,
            task.logits(raw, kind),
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
    return evaluate(
        decision, load_samples(samples), np.load(scores), model.scores if model else "probabilities"
    )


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
