"""The search for a repair that answers an audit's findings, and the rows of its tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.auditing.findings import Finding
from faultline.data.samples import Samples
from faultline.stages.repair.corrections import Method, Unlabelled
from faultline.stages.repair.evaluation import Change, Evaluation
from faultline.stages.repair.samples import RepairSamples
from faultline.stages.repair.sites import SiteRow, Sites, SiteThreshold, site_row
from faultline.stages.repair.targets import Members, Metric, Target, TargetedFinding, find_targets
from faultline.stages.repair.verification import Attempt, search
from faultline.stats.intervals import Estimate

_DATASET_METRICS: tuple[Metric, ...] = ("balanced_accuracy", "accuracy", "brier_score")
_Z_FOR_POWER = 2.8  # the standard errors at which a gain is found 80 % of the time
_MIN_GAIN_TO_PURSUE = 0.03


@dataclass(frozen=True)
class ChangeColumns:
    metric: Metric
    n: int
    before: float
    after: float
    difference: Estimate

    @staticmethod
    def of(change: Change) -> "ChangeColumns":
        return ChangeColumns(
            change.metric, change.n_samples, change.before, change.after, change.difference
        )


@dataclass(frozen=True)
class ResultRow:
    dataset: str
    class_: str  # blank, but for a recall
    change: ChangeColumns
    verdict: str
    judged: str


@dataclass(frozen=True)
class TargetRow:
    finding: str
    kind: str
    dataset: str
    subject: str
    labelled: int
    change: ChangeColumns | None
    verdict: str
    more_labels: int


@dataclass(frozen=True)
class AttemptRow:
    method: Method
    targets: int
    gain: float
    p_value: float
    harmed: str
    verified: bool
    kept: bool
    changed_predictions: int


@dataclass(frozen=True)
class FittedRow:
    dataset: str
    row: int
    id: str


@dataclass(frozen=True)
class CorrectionRow:
    class_: str
    slope: float
    bias: float


@dataclass(frozen=True)
class Outcome:
    samples: RepairSamples
    targeted: list[TargetedFinding]
    attempts: list[Attempt]
    kept: Attempt | None
    margin: float

    @staticmethod
    def of(
        findings: list[Finding],
        samples: RepairSamples,
        members: Members,
        unlabelled: Unlabelled,
        margin: float,
        seed: int,
        sites: Sites | None = None,
    ) -> "Outcome":
        """Search for a repair, for those findings that have enough labels."""
        targeted = list(find_targets(findings, samples, members))
        distinct_targets = dict.fromkeys(target for _, target in targeted)
        targets = [target for target in distinct_targets if not target.count_missing_ids(samples)]
        if not targets:
            return Outcome(samples, targeted, attempts=[], kept=None, margin=margin)
        attempts, kept = search(samples, targets, unlabelled, margin, seed, sites)
        return Outcome(samples, targeted, attempts, kept, margin)

    def answered_kinds(self) -> list[str]:
        """The kinds of the findings that the kept repair was fitted for."""
        targets = self.kept.targets if self.kept else []
        return sorted({finding.kind for finding, target in self.targeted if target in targets})

    def target_rows(self) -> Iterator[TargetRow]:
        for finding, target in self.targeted:
            change = None
            more_labels = target.count_missing_ids(self.samples)
            if more_labels:
                verdict = "too_few_labels"
            elif self.kept:
                change = self.kept.evaluation.strongest_evidence(target)
                verdict = change.verdict(self.margin)
            else:
                verdict = "unrepaired"
            if verdict not in ("too_few_labels", "better"):
                more_labels = self._labels_to_confirm_gain(target)
            yield TargetRow(
                finding=finding.title,
                kind=finding.kind,
                dataset=target.dataset,
                subject=target.subject,
                labelled=target.mask.sum(),
                change=ChangeColumns.of(change) if change else None,
                verdict=verdict,
                more_labels=more_labels,
            )

    def _labels_to_confirm_gain(self, target: Target) -> int:
        """How many more, in tens, would make the largest gain that was seen clear, if it holds."""
        changes = [
            attempt.evaluation.change(target.mask, target.metric)
            for attempt in self.attempts
            if target in attempt.targets and not attempt.harmed
        ]
        if not changes:
            return 0
        best = max(changes, key=lambda change: change.difference.value)
        is_promising = best.difference.value >= _MIN_GAIN_TO_PURSUE
        if best.is_better or not is_promising:
            return 0
        z_score = max(-scipy.special.ndtri(best.p_value), 0.7)
        n_more = target.mask.sum() * ((_Z_FOR_POWER / z_score) ** 2 - 1)
        return 10 * math.ceil(n_more / 10)

    def attempt_rows(self) -> Iterator[AttemptRow]:
        for attempt in self.attempts:
            yield AttemptRow(
                method=attempt.method,
                targets=len(attempt.targets),
                gain=attempt.gain,
                p_value=attempt.p_value,
                harmed="; ".join(attempt.harmed),
                verified=attempt.is_verified,
                kept=attempt is self.kept,
                changed_predictions=attempt.changed_predictions,
            )

    def result_rows(self, final_test: RepairSamples, classes: list[str]) -> Iterator[ResultRow]:
        """Of `final_test`, only the ids that the repair was not fitted on count."""
        kept = self.kept
        if not kept:
            return
        for name in self.samples.names:
            is_cross_validated = kept.split.is_cross_validated[self.samples.datasets == name].any()
            judged = "cross_validated" if is_cross_validated else "held_out"
            yield from self._dataset_rows(kept.evaluation, name, judged, classes)

        training_ids = self.samples.ids[kept.split.train_mask]
        unseen = final_test.take(~np.isin(final_test.ids, training_ids))
        evaluation = Evaluation(unseen, kept.correction(unseen), np.ones(unseen.n_samples, bool))
        for name in unseen.names:
            yield from self._dataset_rows(evaluation, name, "final_test", classes)

    def _dataset_rows(
        self, evaluation: Evaluation, dataset: str, judged: str, classes: list[str]
    ) -> Iterator[ResultRow]:
        def row(change: Change, class_name: str = "") -> ResultRow:
            verdict = change.verdict(self.margin)
            return ResultRow(dataset, class_name, ChangeColumns.of(change), verdict, judged)

        in_dataset = evaluation.samples.datasets == dataset
        y_true = evaluation.samples.y_true
        for metric in _DATASET_METRICS:
            yield row(evaluation.change(in_dataset, metric))
        for index in np.unique(y_true[in_dataset & evaluation.test_mask]):
            yield row(evaluation.change(in_dataset & (y_true == index), "recall"), classes[index])

    def fitted_rows(self, datasets: dict[str, Samples]) -> Iterator[FittedRow]:
        if not self.kept:
            return
        for name, positions in self.kept.training_positions().items():
            dataset = datasets[name]
            for position in positions.tolist():
                sample_id = dataset.ids[position] if dataset.ids else ""
                yield FittedRow(name, dataset.rows[position], sample_id)

    def correction_rows(self, classes: list[str]) -> Iterator[CorrectionRow]:
        """Only for a correction of the scores alone, which a user can apply without the model."""
        if self.kept and self.kept.correction.weights is None and not self.kept.sites:
            correction = self.kept.correction
            for name, bias in zip(classes, correction.bias, strict=True):
                yield CorrectionRow(name, correction.slope, bias)

    def site_rows(
        self, sites: Sites, moved: set[str], labelled: RepairSamples
    ) -> Iterator[SiteRow]:
        """A verified threshold stands. Other sites whose scores have `moved` are matched by their
        quantiles, unless their labels speak against that."""
        verified = self._verified_thresholds()
        for name in sites.log_odds:
            its_labels = labelled.take(labelled.datasets == name)
            site = verified.get(name, sites.unchanged)
            if name in moved and name not in verified:
                matched = sites.by_quantiles(name)
                if not sites.gain(matched, its_labels) < -self.margin:
                    site = matched
            yield site_row(sites, name, site, its_labels, verified=name in verified)

    def _verified_thresholds(self) -> dict[str, SiteThreshold]:
        thresholds = {}
        for attempt in self.attempts:
            for name, site in attempt.correction.sites.items():
                change = attempt.evaluation.change(
                    self.samples.datasets == name, "balanced_accuracy"
                )
                if attempt.is_verified and change.is_better:
                    thresholds[name] = site
        return thresholds
