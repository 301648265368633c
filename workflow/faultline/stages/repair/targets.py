"""What a repair should mend: for each finding, the rows on which a measure should rise."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.auditing.findings import Finding
from faultline.stages.repair.changes import Metric
from faultline.stages.repair.material import CHANGED, Material

LEAST_IDS = 20  # labelled, among the rows to mend
_MENDED = (
    "shift",
    "drift",
    "weak_class",
    "weak_subgroup",
    "weak_slice",
    "shortcut",
    "miscalibrated",
)
_SUSPECTED_FALL = 0.05


@dataclass(frozen=True, eq=False)
class Target:
    dataset: str
    among: Array  # flags for the material's rows
    metric: Metric = "balanced_accuracy"
    subject: str = ""  # a subgroup or slice, or blank for the whole dataset
    trades: bool = False  # one class's recall may fall for another's

    @property
    def is_of_decisions(self) -> bool:
        """On a whole dataset."""
        return not self.subject and self.metric != "brier_score"

    def missing(self, data: Material) -> int:
        """The labelled ids that it lacks."""
        return max(LEAST_IDS - len(np.unique(data.ids[self.among])), 0)


def _is_lower(data: Material, name: str) -> bool:
    """A few labels seldom make a fall sure, and may still be enough to show a repair's gain."""
    hits, (old, new) = (
        data.said(data.logits) == data.truth,
        (data.datasets == one for one in (data.names[0], name)),
    )
    if not new.any():
        return False
    return bool(
        hits[old].mean() - np.average(hits[new], weights=data.weights[new]) >= _SUSPECTED_FALL
    )


def targets_of(
    findings: list[Finding], data: Material, members: dict[tuple[str, str], Array]
) -> Iterator[tuple[Finding, Target]]:
    """`members` has the positions of each subgroup and slice, by its dataset and its name.
    Findings that the same rows would answer share one target."""
    if any(one.kind == "preprocessing" for one in findings):
        return  # the config is at fault, and not the model
    made: dict[tuple[str, Metric, str], Target] = {}
    trading = {one.dataset for one in findings if one.kind == "weak_class"}
    for one in (one for one in findings if one.kind in _MENDED):
        if one.severity == "low" and not (one.kind == "shift" and _is_lower(data, one.dataset)):
            continue
        if one.kind == "weak_class" and one.severity != "high":
            continue  # the owner's own rule for the threshold gave that class up
        dataset = CHANGED if one.kind == "shortcut" else one.dataset
        metric: Metric = "brier_score" if one.kind == "miscalibrated" else "balanced_accuracy"
        among, subject = data.datasets == dataset, ""
        if one.kind in ("weak_subgroup", "weak_slice"):
            subject = one.subject
            among &= np.isin(data.positions, members.get((dataset, subject), []))
        target = Target(dataset, among, metric, subject, dataset in trading and not subject)
        yield one, made.setdefault((dataset, metric, subject), target)
