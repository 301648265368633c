"""What a repair should mend: for each finding, the samples on which a metric should improve."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.auditing.findings import Finding
from faultline.stages.repair.samples import EDITED, RepairSamples

Metric = Literal["balanced_accuracy", "accuracy", "recall", "brier_score"]
Members = dict[tuple[str, str], Array]  # a subgroup's or slice's positions, by dataset and name

_MIN_LABELLED_IDS = 20
_SUSPECTED_DROP = 0.05
_SUBSET_KINDS = ("weak_subgroup", "disparity", "weak_slice")
_REPAIRABLE_KINDS = (
    "shift",
    "score_shift",
    "drift",
    "weak_class",
    "shortcut",
    "miscalibrated",
    *_SUBSET_KINDS,
)


@dataclass(frozen=True, eq=False)
class Target:
    dataset: str
    mask: Array  # over the `RepairSamples`
    metric: Metric = "balanced_accuracy"
    subject: str = ""  # a subgroup or slice, or blank for the whole dataset
    trades_recall: bool = False  # one class's recall may fall for another's

    @property
    def is_calibration(self) -> bool:
        return self.metric == "brier_score"

    @property
    def is_dataset_accuracy(self) -> bool:
        """Whether it is about the decisions on a whole dataset."""
        return not self.subject and not self.is_calibration

    def count_missing_ids(self, samples: RepairSamples) -> int:
        """How many more labelled ids it needs before a repair is tried."""
        return max(_MIN_LABELLED_IDS - samples.count_ids(self.mask), 0)


class TargetedFinding(NamedTuple):
    finding: Finding
    target: Target


def find_targets(
    findings: list[Finding], samples: RepairSamples, members: Members
) -> Iterator[TargetedFinding]:
    """Findings that the same samples and metric would answer share one target."""
    if any(finding.kind == "preprocessing" for finding in findings):
        return  # the config is at fault, and not the model
    with_weak_class = {finding.dataset for finding in findings if finding.kind == "weak_class"}
    targets: dict[tuple[str, Metric, str], Target] = {}
    for finding in findings:
        if not _calls_for_repair(finding, samples):
            continue
        dataset = EDITED if finding.kind == "shortcut" else finding.dataset
        metric: Metric = "brier_score" if finding.kind == "miscalibrated" else "balanced_accuracy"
        mask = samples.datasets == dataset
        subject = ""
        if finding.kind in _SUBSET_KINDS:
            subject = finding.subject
            mask &= np.isin(samples.positions, members.get((dataset, subject), []))
        trades_recall = dataset in with_weak_class and not subject
        target = Target(dataset, mask, metric, subject, trades_recall)
        yield TargetedFinding(finding, targets.setdefault((dataset, metric, subject), target))


def _calls_for_repair(finding: Finding, samples: RepairSamples) -> bool:
    if finding.kind == "weak_class":
        # A milder one is a class that the owner's own rule for the threshold gave up.
        return finding.severity == "high"
    if finding.severity == "low":
        return finding.kind == "shift" and _seems_less_accurate(samples, finding.dataset)
    return finding.kind in _REPAIRABLE_KINDS


def _seems_less_accurate(samples: RepairSamples, candidate: str) -> bool:
    """A few labels seldom make a drop sure, and may still be enough to show a repair's gain."""
    in_candidate = samples.datasets == candidate
    if not in_candidate.any():
        return False
    is_correct = samples.predict(samples.logits) == samples.y_true
    reference_accuracy = is_correct[samples.datasets == samples.reference].mean()
    accuracy = np.average(is_correct[in_candidate], weights=samples.weights[in_candidate])
    return bool(reference_accuracy - accuracy >= _SUSPECTED_DROP)
