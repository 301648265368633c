"""How far accuracy and each class's recall on a candidate lie below those on the reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faultline.arrays import Array
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_interval, difference_lower_bound

_MAX_CLASSES = 10


def recall_name(classes: list[str], code: int) -> str:
    """What the recall of this class is called."""
    return ("specificity", "sensitivity")[code] if len(classes) == 2 else "recall"


@dataclass(frozen=True)
class MetricDrop:
    class_name: str  # empty for accuracy
    metric: str
    reference: Proportion
    candidate: Proportion

    @cached_property
    def size(self) -> Estimate:
        """The reference's value minus the candidate's."""
        return difference_interval(self.reference, self.candidate)

    def lower_bound(self, tail: float) -> float:
        return difference_lower_bound(self.reference, self.candidate, tail)

    def cells(self) -> dict[str, str | float]:
        """The drop as columns of a result table."""
        return {
            "class": self.class_name,
            "measure": self.metric,
            "value": self.candidate.share,
            "others_value": self.reference.share,
            "gap": self.size.value,
            "gap_low": self.size.low,
            "gap_high": self.size.high,
        }


class ReferenceMetrics:
    """The reference's accuracy and recalls. `y_true` is negative for a sample with no label."""

    def __init__(self, y_true: Array, y_pred: Array, groups: Array, classes: list[str]) -> None:
        labelled = y_true >= 0
        self._classes = classes
        self._y_true = y_true[labelled]
        self._groups = groups[labelled]
        self._hits = self._y_true == y_pred[labelled]
        self._class_sizes = np.bincount(self._y_true, minlength=len(classes))
        self._recalls: dict[int, Proportion] = {}

    def _recall(self, code: int) -> Proportion:
        if code not in self._recalls:
            members = self._y_true == code
            self._recalls[code] = Proportion.of(self._hits[members], self._groups[members])
        return self._recalls[code]

    def _accuracy_at_mix(self, class_weights: Array) -> Proportion:
        weights = (class_weights / np.maximum(self._class_sizes, 1))[self._y_true]
        return Proportion.of(self._hits, self._groups, weights)

    def drops(
        self, y_true: Array, y_pred: Array, groups: Array, weights: Array
    ) -> list[MetricDrop]:
        """On a candidate's labelled samples, of those classes that the reference has too.

        First comes accuracy, with the reference reweighted to the candidate's mix of classes.
        The recalls of the ten commonest classes follow.
        """
        shared = self._class_sizes[y_true] > 0
        if not shared.any():
            return []
        hits = (y_true == y_pred)[shared]
        y_true, groups, weights = y_true[shared], groups[shared], weights[shared]
        class_weights = np.bincount(y_true, weights, len(self._classes))

        accuracy = Proportion.of(hits, groups, weights)
        drops = [MetricDrop("", "accuracy", self._accuracy_at_mix(class_weights), accuracy)]
        for code in np.argsort(-class_weights, kind="stable")[:_MAX_CLASSES].tolist():
            members = y_true == code
            if members.any():
                recall = Proportion.of(hits[members], groups[members], weights[members])
                metric = recall_name(self._classes, code)
                drops.append(MetricDrop(self._classes[code], metric, self._recall(code), recall))
        return drops
