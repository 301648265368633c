"""A review of one task's labels (how many are wrong, and which), and its tables' rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import Severity
from faultline.data.samples import Samples
from faultline.data.sheets import SHEET_VERSIONS, SampleFinder
from faultline.models.predictions import Predictions
from faultline.stages.wrong_labels.confident_learning import (
    ClassEvidence,
    estimate_noise_matrix,
    labelled_neighbours,
    score_labels,
)
from faultline.stages.wrong_labels.noise_rate import (
    NoiseRate,
    estimate_noise_rate,
    rank_by_uncertainty,
)
from faultline.stages.wrong_labels.stage import WRONG_LABELS
from faultline.stats.intervals import Estimate

DIMENSIONS = 32  # principal components of the embeddings
_MIN_NOISE_RATE = 0.005  # assumed, so that the scores can rank the labels
_LISTED_SCORE = 0.02  # from here on, a label is listed although the model agrees with it


@dataclass(frozen=True)
class Review:
    indices: Array  # of the labelled samples. The other arrays have an entry for each
    scores: Array  # the probability that the label is wrong
    suggested: Array  # the likeliest other class
    noise: NoiseRate
    copy_of: Array  # the index of an exact copy whose other label is likelier, or −1

    @property
    def severity(self) -> Severity:
        min_share = self.noise.share.low if self.noise.decided else 0
        return WRONG_LABELS.grade(min_share, float(np.mean(self.copy_of >= 0)))


def _conflicting_copies(task: Predictions, indices: Array, scores: Array) -> Array:
    """Of copies with different labels, the commonest label stands, or else the likeliest."""
    samples = task.samples
    copy_of = np.full(len(indices), -1)
    if samples.features or not any(samples.sources):  # two people can have equal features
        return copy_of
    contents = samples.sources if samples.text else samples.contents or samples.sources
    table = pd.DataFrame(
        {"content": [contents[i] for i in indices], "label": task.truth[indices], "score": scores}
    )
    table = table[table["content"] != ""]
    n_labels = table.groupby("content")["label"].transform("nunique")
    for _, copies in table[n_labels > 1].groupby("content"):
        rarity = -copies.groupby("label")["label"].transform("size")
        best = copies.assign(rarity=rarity).sort_values(["rarity", "score"]).index[0]
        overruled = copies.index[copies["label"] != copies["label"][best]]
        copy_of[overruled] = indices[best]
    return copy_of


def review(
    task: Predictions, points: Array | None, seed: int, *, is_tabular: bool = False
) -> Review:
    """The task must have labels. `points` are the embeddings' principal components, if any."""
    rng = np.random.default_rng(seed)
    neighbours = None if points is None else labelled_neighbours(task, points, rng)
    evidence = ClassEvidence.of(task, neighbours)
    y_pred, ranks = rank_by_uncertainty(evidence, rng, is_tabular=is_tabular)
    is_perception = points is not None and not is_tabular
    noise = estimate_noise_rate(evidence, y_pred, ranks, is_perception=is_perception)

    assumed_rate = noise.share.value if noise.decided else (noise.share.value + noise.share.low) / 2
    is_confident = ranks <= max(0.5, ranks.min())
    noise_matrix = estimate_noise_matrix(
        y_pred[is_confident],
        evidence.labels[is_confident],
        n_classes=len(task.classes),
        noise_rate=np.fmax(assumed_rate, _MIN_NOISE_RATE),
    )
    scores, suggested = score_labels(evidence, noise_matrix, rng)

    copy_of = _conflicting_copies(task, evidence.indices, scores)
    is_overruled = copy_of >= 0
    scores[is_overruled] = 1
    suggested[is_overruled] = task.truth[copy_of[is_overruled]]
    return Review(evidence.indices, scores, suggested, noise, copy_of)


@dataclass(frozen=True, kw_only=True)
class SuspectRow:
    """Of wrong_labels.csv."""

    dataset: str
    row: int
    label: str
    suggested: str = ""
    score: float = 0.0
    source: str
    copy_of: int | None = None
    corrected: str = ""
    format_version: int = SHEET_VERSIONS["corrected"]
    id: str
    identity: str
    applied: str = ""


class SuspectSheet:
    """Makes a dataset's rows of wrong_labels.csv, each with what will find its sample again."""

    def __init__(self, dataset: str, samples: Samples) -> None:
        self._dataset = dataset
        self._samples = samples
        self._finder = SampleFinder(samples)

    def _row(self, index: int, label: str) -> SuspectRow:
        return SuspectRow(
            dataset=self._dataset,
            row=self._samples.rows[index],
            label=label,
            source=self._samples.name(index),
            id=self._finder.ids[index],
            identity=self._finder.identity(index),
        )

    def suspects(self, task: Predictions, result: Review) -> Iterator[SuspectRow]:
        """Leaves out the samples that the user has already reviewed."""
        rows = self._samples.rows
        reviewed = {correction.row for correction in self._samples.corrections}
        is_error = (task.truth != task.predicted)[result.indices]
        for position in np.flatnonzero((result.scores >= _LISTED_SCORE) | is_error):
            index = result.indices[position]
            if rows[index] in reviewed:
                continue
            copy = result.copy_of[position]
            yield replace(
                self._row(index, task.classes[task.truth[index]]),
                suggested=task.classes[result.suggested[position]],
                score=result.scores[position],
                copy_of=rows[copy] if copy >= 0 else None,
            )

    def corrections(self) -> Iterator[SuspectRow]:
        """Those in force, so that a copy of this sheet can take the place of the last."""
        indices = {row: index for index, row in enumerate(self._samples.rows)}
        for correction in self._samples.corrections:
            if correction.row in indices:
                row = self._row(indices[correction.row], correction.old)
                yield replace(row, corrected=correction.new, applied=correction.new)


@dataclass(frozen=True, kw_only=True)
class NoiseRow:
    """Of label_noise.csv."""

    dataset: str
    target: str
    n: int
    share: Estimate
    decided: bool
    copies: int
    severity: Severity
    accuracy: float
    true_accuracy: float
    commonest_label: str
    commonest_class: str


def _accuracy_on_true_labels(accuracy: float, noise_rate: float, n_classes: int) -> float:
    """Assumes that wrong labels fall as often on the model's errors as elsewhere."""
    flip_rate = noise_rate / (n_classes - 1)
    return np.clip((accuracy - flip_rate) / (1 - noise_rate - flip_rate), 0, 1)


def noise_row(dataset: str, target: str, task: Predictions, result: Review) -> NoiseRow:
    labels = task.truth[result.indices]
    noise = result.noise
    accuracy = np.mean(labels == task.predicted[result.indices])
    true_accuracy = np.nan
    if noise.decided:
        true_accuracy = _accuracy_on_true_labels(accuracy, noise.share.value, len(task.classes))
    expected_mistakes = pd.Series(result.scores).groupby([labels, result.suggested]).sum()
    label, likelier_class = expected_mistakes.idxmax()
    return NoiseRow(
        dataset=dataset,
        target=target,
        n=len(labels),
        share=noise.share,
        decided=noise.decided,
        copies=int(np.sum(result.copy_of >= 0)),
        severity=result.severity,
        accuracy=accuracy,
        true_accuracy=true_accuracy,
        commonest_label=task.classes[label],
        commonest_class=task.classes[likelier_class],
    )


@dataclass(frozen=True)
class DisagreementRow:
    """Of label_disagreement.csv."""

    dataset: str
    target: str
    rank: float  # the middle of the bin
    disagreement: Estimate


def disagreement_rows(dataset: str, target: str, result: Review) -> list[DisagreementRow]:
    bins = result.noise.disagreement
    return [
        DisagreementRow(dataset, target, (k + 0.5) / len(bins), rate) for k, rate in enumerate(bins)
    ]
