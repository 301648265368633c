"""All that is known of one task's labels: how many are wrong, and which."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.findings import Severity
from faultline.models.predictions import Predictions
from faultline.stages.wrong_labels.scores import confusion, doubts
from faultline.stages.wrong_labels.share import Noise, estimate_noise, unsureness
from faultline.stages.wrong_labels.witnesses import Witnesses, labelled_neighbours

DIMENSIONS = 32  # principal components of the embeddings
_LEAST_NOISE = 0.005  # assumed, so that the scores can rank the labels


@dataclass(frozen=True)
class Review:
    rows: Array  # the labelled ones, which the other arrays are about
    scores: Array  # the chance that the label is wrong
    suggested: Array
    noise: Noise
    copy_of: Array  # the row of an exact copy whose other label is likelier, or −1

    @property
    def severity(self) -> Severity:
        sure = self.noise.share.low if self.noise.decided else 0
        return grading.wrong_labels(sure, float(np.mean(self.copy_of >= 0)))


def _copies(task: Predictions, rows: Array, score: Array) -> Array:
    """Of copies with different labels, the commonest label stands, or else the likeliest."""
    samples, found = task.samples, np.full(len(rows), -1)
    if samples.features or not any(samples.sources):  # two people can have equal features
        return found
    keys = samples.sources if samples.text else samples.contents or samples.sources
    table = pd.DataFrame(
        {"key": [keys[i] for i in rows], "label": task.truth[rows], "score": score}
    )
    table = table[table["key"] != ""]
    for _, own in table[table.groupby("key")["label"].transform("nunique") > 1].groupby("key"):
        own = own.assign(rarity=-own.groupby("label")["label"].transform("size"))
        best = own.sort_values(["rarity", "score"]).index[0]
        found[own.index[own["label"] != own["label"][best]]] = rows[best]
    return found


def review(task: Predictions, points: Array | None, seed: int) -> Review:
    """The task must have labels. `points` are the embeddings' principal components, if any."""
    rng = np.random.default_rng(seed)
    neighbours = None if points is None else labelled_neighbours(task, points, rng)
    witnesses = Witnesses.of(task, neighbours)
    said, rank = unsureness(witnesses, rng)
    noise, sure = estimate_noise(witnesses, said, rank), rank <= max(0.5, rank.min())
    guess = noise.share.value if noise.decided else (noise.share.value + noise.share.low) / 2
    mixing = confusion(
        said[sure], witnesses.labels[sure], len(task.classes), np.fmax(guess, _LEAST_NOISE)
    )
    scores, suggested = doubts(witnesses, mixing, rng)
    copied = (copy_of := _copies(task, witnesses.rows, scores)) >= 0
    scores[copied], suggested[copied] = 1, task.truth[copy_of[copied]]
    return Review(witnesses.rows, scores, suggested, noise, copy_of)
