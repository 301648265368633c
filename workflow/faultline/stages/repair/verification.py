"""Each repair is evaluated on ids that it was not fitted on, and the best verified one is kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.repair.corrections import (
    Correction,
    Method,
    Unlabelled,
    fit_correction,
    fit_self_trained,
    fit_site_thresholds,
)
from faultline.stages.repair.evaluation import ONE_SIDED_LEVEL, Change, Evaluation
from faultline.stages.repair.samples import EDITED, RepairSamples
from faultline.stages.repair.sites import Sites
from faultline.stages.repair.targets import Target
from faultline.stats.sampling import group_folds, subsample

_MIN_IDS_TO_HOLD_OUT = 200
_N_FOLDS = 5
_MAX_TRAINING_SAMPLES = 20_000
_MAX_TRAINING_LOGITS = 4_000_000
_MAX_SINGLE_TARGETS = 3  # to try one by one, where no repair for all together is verified


@dataclass(frozen=True)
class Split:
    """A third of a large dataset's ids are held out. A small dataset is cross-validated."""

    train_mask: Array
    folds: Array  # −1 for a sample that is not cross-validated

    @staticmethod
    def of(samples: RepairSamples, rng: np.random.Generator) -> "Split":
        small_datasets = [
            name
            for name in samples.names
            if name != EDITED and samples.count_ids(samples.datasets == name) < _MIN_IDS_TO_HOLD_OUT
        ]
        ids_in_small_datasets = samples.ids[np.isin(samples.datasets, small_datasets)]
        is_cross_validated = np.isin(samples.ids, ids_in_small_datasets)

        # One deal into 15 parts gives both the thirds and the folds.
        dataset_codes, _ = pd.factorize(samples.datasets)
        strata = dataset_codes * samples.n_classes + samples.y_true
        parts = group_folds(samples.ids, 3 * _N_FOLDS, rng, strata)

        may_train = ~is_cross_validated & (parts % 3 > 0)
        ids = np.unique(samples.ids[may_train])
        max_samples = min(_MAX_TRAINING_SAMPLES, _MAX_TRAINING_LOGITS // samples.n_classes)
        max_ids = len(ids) * max_samples // max(int(may_train.sum()), 1)
        training_ids = subsample(ids, max_ids, rng)
        return Split(
            train_mask=is_cross_validated | np.isin(samples.ids, training_ids),
            folds=np.where(is_cross_validated, parts % _N_FOLDS, -1),
        )

    @property
    def is_cross_validated(self) -> Array:
        return self.folds >= 0


@dataclass(frozen=True, eq=False)
class Attempt:
    """One method, fitted for some targets."""

    samples: RepairSamples
    split: Split
    targets: list[Target]
    method: Method
    margin: float  # the balanced accuracy that it may cost on any dataset
    unlabelled: Unlabelled
    sites: Sites | None = None  # for the method `site thresholds`

    def _fit(self, train_mask: Array) -> Correction:
        if self.sites:
            return fit_site_thresholds(self.samples, self.targets, train_mask, self.sites)
        if self.method == "self-trained refit":
            return fit_self_trained(self.samples, self.targets, train_mask, self.unlabelled)
        return fit_correction(self.samples, self.targets, train_mask, self.method)

    @cached_property
    def correction(self) -> Correction:
        return self._fit(self.split.train_mask)

    @cached_property
    def evaluation(self) -> Evaluation:
        split = self.split
        logits = self.correction(self.samples)
        for fold in np.unique(split.folds[split.is_cross_validated]):
            in_fold = split.folds == fold
            correction = self._fit(split.train_mask & ~in_fold)
            logits[in_fold] = correction(self.samples.take(in_fold))
        test_mask = ~split.train_mask | split.is_cross_validated
        return Evaluation(self.samples, logits, test_mask)

    def training_positions(self) -> dict[str, Array]:
        """By dataset, the samples whose labels it used. An edited one counts as its original."""
        samples = self.samples
        datasets = np.where(samples.datasets == EDITED, samples.reference, samples.datasets)
        return {
            name: np.unique(samples.positions[self.split.train_mask & (datasets == name)])
            for name in pd.unique(datasets)
        }

    @property
    def changed_predictions(self) -> int:
        """How many of the labelled samples get another class."""
        samples = self.samples
        is_changed = samples.predict(self.correction(samples)) != samples.predict(samples.logits)
        return int(is_changed[samples.datasets != EDITED].sum())

    @cached_property
    def gain(self) -> float:
        """The mean over its targets."""
        return self._mean_gain(self.targets)

    def _mean_gain(self, targets: list[Target]) -> float:
        changes = [self.evaluation.change(target.mask, target.metric) for target in targets]
        gains = np.nan_to_num([change.difference.value for change in changes])
        return float(gains.mean()) if targets else 0.0

    def merit(self, targets: list[Target]) -> tuple[float, float]:
        """On all of an audit's targets: the gain in decisions less the largest cost on any
        dataset, and then the gain in probabilities."""
        differences = [change.difference.value for change in self._change_by_dataset.values()]
        cost = min(0, *np.nan_to_num(differences))
        on_decisions = self._mean_gain([each for each in targets if not each.is_calibration])
        on_probabilities = self._mean_gain([each for each in targets if each.is_calibration])
        return on_decisions + cost, on_probabilities

    @property
    def mends_decisions(self) -> bool:
        targets = [target for target in self.targets if not target.is_calibration]
        return any(self.evaluation.strongest_evidence(target).is_better for target in targets)

    @cached_property
    def p_value(self) -> float:
        """That any target is better, with Bonferroni's correction."""
        p_values = [self.evaluation.strongest_evidence(target).p_value for target in self.targets]
        return min(min(p_values) * len(p_values), 1)

    @property
    def is_verified(self) -> bool:
        return self.p_value <= ONE_SIDED_LEVEL and self.gain > 0 and not self.harmed

    @cached_property
    def harmed(self) -> list[str]:
        """The datasets on which it costs too much."""
        harmed = []
        for name, change in self._change_by_dataset.items():
            if self._is_cost_of_shortcut(change):
                continue
            if -change.difference.value > self.margin or self._misses_more_positives(name):
                harmed.append(name)
        return harmed

    @cached_property
    def _change_by_dataset(self) -> dict[str, Change]:
        return {
            name: self.evaluation.change(self.samples.datasets == name, "balanced_accuracy")
            for name in self.samples.names
        }

    def _is_cost_of_shortcut(self, change: Change) -> bool:
        """A shortcut flatters the old model wherever it is present. There the new one may fall as
        far as what it does on the edited samples, and by half of what it gains on them."""
        on_edited = self._change_by_dataset.get(EDITED)
        if on_edited is None or not on_edited.is_better:
            return False
        stays_as_good = change.after >= on_edited.after - 2 * self.margin
        return stays_as_good and -change.difference.value <= on_edited.difference.value / 2

    def _misses_more_positives(self, dataset: str) -> bool:
        """A threshold was set to find the positives, so they are not traded for the rest.

        A site's threshold only returns to the trade that the reference has.
        """
        if self.sites or not self.samples.cut:
            return False
        if any(target.trades_recall for target in self.targets):
            return False
        positives = (self.samples.datasets == dataset) & (self.samples.y_true == 1)
        return self.evaluation.change(positives, "recall").verdict(self.margin) == "worse"


class SearchResult(NamedTuple):
    attempts: list[Attempt]
    kept: Attempt | None


def search(
    samples: RepairSamples,
    targets: list[Target],
    unlabelled: Unlabelled,
    margin: float,
    seed: int,
    sites: Sites | None = None,
) -> SearchResult:
    """Try to mend all targets together, and then the first few singly. They come worst first."""
    split = Split.of(samples, np.random.default_rng(seed))
    target_sets = [targets]
    if len(targets) > 1:
        target_sets += [[target] for target in targets[:_MAX_SINGLE_TARGETS]]

    attempts = []
    for target_set in target_sets:
        pools = {
            target.dataset: unlabelled[target.dataset]
            for target in target_set
            if target.is_dataset_accuracy and target.dataset in unlabelled
        }
        methods = _suitable_methods(samples, target_set, pools)
        attempts += [Attempt(samples, split, target_set, each, margin, pools) for each in methods]
        # Better probabilities alone do not end the search for better decisions.
        if any(attempt.is_verified and attempt.mends_decisions for attempt in attempts):
            break
    at_sites = [
        target
        for target in targets
        if sites and target.is_dataset_accuracy and target.dataset in sites.log_odds
    ]
    if at_sites:
        attempts.append(Attempt(samples, split, at_sites, "site thresholds", margin, {}, sites))
    verified = [attempt for attempt in attempts if attempt.is_verified]
    best = max(verified, key=lambda attempt: attempt.merit(targets), default=None)
    return SearchResult(attempts, best)


def _suitable_methods(
    samples: RepairSamples, targets: list[Target], unlabelled: Unlabelled
) -> list[Method]:
    """The simplest first, which wins a tie."""
    can_refit = samples.embeddings is not None
    methods: list[Method] = []
    if any(target.is_calibration for target in targets):
        methods.append("temperature")
    if not all(target.is_calibration for target in targets):
        methods.append("prior")
        if can_refit:
            methods += ["gentle refit", "refit"]
    if unlabelled and can_refit:
        methods.append("self-trained refit")
    return methods
