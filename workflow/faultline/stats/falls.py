"""How far a model's measures lie below the reference's: accuracy at a like mix, and each recall."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.differences import gap, least_gap
from faultline.stats.intervals import Estimate
from faultline.stats.tally import Tally

_MOST_CLASSES = 10


def recall_name(classes: list[str], code: int) -> str:
    return ("specificity", "sensitivity")[code] if len(classes) == 2 else "recall"


@dataclass(frozen=True)
class Fall:
    about: str  # a class, or blank for accuracy
    measure: str
    old: Tally
    new: Tally

    @cached_property
    def size(self) -> Estimate:
        return gap(self.old, self.new)

    def least(self, tail: float) -> float:
        return least_gap(self.old, self.new, tail)

    def cells(self) -> dict[str, Any]:
        about = {"class": self.about, "measure": self.measure}
        shares = {"value": self.new.share, "others_value": self.old.share}
        return about | shares | dict(zip(("gap", "gap_low", "gap_high"), self.size, strict=True))


class Baseline:
    """The reference's hits, by class."""

    def __init__(self, old: Predictions) -> None:
        known, self._classes = old.truth >= 0, old.classes
        self._truth, self._ids = old.truth[known], old.ids[known]
        self._hits = self._truth == old.predicted[known]
        self._sizes = np.bincount(self._truth, minlength=len(old.classes))
        self._recalls: dict[int, Tally] = {}

    def _recall(self, code: int) -> Tally:
        if code not in self._recalls:
            own = self._truth == code
            self._recalls[code] = Tally.of(self._hits[own], self._ids[own])
        return self._recalls[code]

    def falls(self, truth: Array, said: Array, ids: Array, weights: Array) -> Iterator[Fall]:
        """Of labelled rows. Accuracy comes first, and then the ten commonest classes."""
        if not (shared := self._sizes[truth] > 0).any():
            return
        truth, hits, ids, weights = (own[shared] for own in (truth, truth == said, ids, weights))
        masses = np.bincount(truth, weights, len(self._classes))
        like = (masses / np.maximum(self._sizes, 1))[self._truth]
        yield Fall(
            "", "accuracy", Tally.of(self._hits, self._ids, like), Tally.of(hits, ids, weights)
        )
        for code in np.argsort(-masses, kind="stable")[:_MOST_CLASSES].tolist():
            if (own := truth == code).any():
                new = Tally.of(hits[own], ids[own], weights[own])
                yield Fall(
                    self._classes[code], recall_name(self._classes, code), self._recall(code), new
                )
