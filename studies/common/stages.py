"""The stages' internal functions, as the trials call them.

A trial audits hundreds of small models, so it calls a stage in memory instead of starting a
workflow. None of these calls is public API, so they are all here and in causes/stages.py.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.grading import FAMILY_LEVEL
from faultline.auditing.tables import cells_of
from faultline.data.kinds import measure_sample
from faultline.models.predictions import Predictions
from faultline.stages.estimate.accuracy import estimate_accuracy
from faultline.stages.labelling.design import N_COMPONENTS as LABELLING_DIMENSIONS
from faultline.stages.labelling.design import (
    Selection,
    draw,
    guess_p_correct,
    guess_p_rare,
    select_samples,
)
from faultline.stages.labelling.measures import chosen_labels
from faultline.stages.labelling.stage import Labelling
from faultline.stages.monitor.signals import fit_encoder
from faultline.stages.monitor.stage import Monitor
from faultline.stages.monitor.states import HarmDetector
from faultline.stages.outliers.jobs import find_strangest
from faultline.stages.repair.corrections import Correction
from faultline.stages.repair.samples import RepairSamples
from faultline.stages.repair.sites import Sites
from faultline.stages.repair.stage import Repair
from faultline.stages.repair.targets import Target
from faultline.stages.repair.verification import search
from faultline.stages.shift.comparison import p_values
from faultline.stages.shift.distances import energy
from faultline.stages.shift.points import pairwise, standardiser
from faultline.stages.shortcuts.search import run_experiments
from faultline.stages.shortcuts.stage import Shortcuts
from faultline.stages.slices.confirmation import DIMENSIONS as SLICE_DIMENSIONS
from faultline.stages.slices.confirmation import find_slices
from faultline.stages.slices.explanation import is_scattered
from faultline.stages.slices.search import meets_all
from faultline.stages.slices.stage import WEAK_SLICE
from faultline.stages.wrong_labels.review import DIMENSIONS as REVIEW_DIMENSIONS
from faultline.stages.wrong_labels.review import review
from faultline.stats.components import PrincipalComponents, nearest_neighbours
from faultline.stats.estimation.estimator import ModelOutputs
from faultline.stats.intervals import Estimate
from faultline.stats.novelty import NoveltyDetector
from studies.common.models import Classifier, Outputs, Sample
from studies.common.results import Row

LABEL_BUDGET = Labelling().budget
_ESTIMATE_COLUMNS = (
    *("mean_confidence", "accuracy", "thresholded_confidence", "reference_accuracy"),
    *("fits_class_mix", "estimate", "estimate_low", "estimate_high", "floor", "method"),
)
Repaired = Correction  # what a verified repair does to the logits


def _principal_components(embeddings: Array, n_components: int) -> Array:
    return PrincipalComponents.of(embeddings, n_components)(embeddings)


# Shift


def standardise_together(x: Array, y: Array) -> Callable[[Array], Array]:
    """The scaling that the shift tests apply to both sides."""
    return standardiser(x, y)


def energy_permutation_test(
    x: Array, y: Array, n_permutations: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The energy distance between two sets of the same size, and its p-value."""
    n_points = len(x) + len(y)
    orders = [np.arange(n_points), *(rng.permutation(n_points) for _ in range(n_permutations))]
    distances = energy(pairwise(np.vstack([x, y])), *np.split(np.array(orders), 2, axis=1))
    return distances[0], p_values(distances[0], distances[1:])[0]


# Slices


class SliceFinder:
    def __init__(self, samples: Sequence[Sample], embeddings: Array) -> None:
        self._points = _principal_components(embeddings, SLICE_DIMENSIONS)
        self._properties = pd.DataFrame(map(measure_sample, samples), dtype=float)

    def find(self, predictions: Predictions) -> list[Array]:
        """The rows of each confirmed slice, the weakest first."""
        slices = find_slices([predictions], self._points, self._properties, 0)
        return [each.group.indices for each in slices if not is_scattered(each.group, self._points)]

    def find_serious(self, audited: Predictions) -> Iterator[tuple[Array, Array]]:
        """The high and medium slices of the first samples, which `audited` is about.

        With each one's true classes come the later samples that it would hold: those that meet its
        conditions, or else whose nearest audited samples mostly belong to it.
        """
        n_audited = len(audited.truth)
        points, fresh_points = np.split(self._points, [n_audited])
        n_errors = np.sum(audited.truth != audited.predicted)
        for found in find_slices([audited], points, self._properties[:n_audited], 0):
            group = found.group
            severity = WEAK_SLICE.grade(found.gap, len(group.error_indices) / n_errors)
            if severity == "low" or is_scattered(group, points):
                continue
            if group.conditions:
                is_held = meets_all(group.conditions, self._properties[n_audited:])
            else:
                neighbours = nearest_neighbours(fresh_points, points[group.stratum.indices], 5)
                is_held = group.is_member[neighbours].mean(axis=1) > 0.5
            yield np.unique(audited.truth[group.indices]), is_held


# Shortcuts


class EditedSamples(NamedTuple):
    """The model's outputs on samples to which a feature was added, or from which it was taken."""

    rows: Array
    logits: Array
    embeddings: Array


class TestedFeature(NamedTuple):
    name: str
    kind: str
    verdict: str
    model_calls: int
    edits: list[EditedSamples]


def find_shortcuts(model: Classifier, samples: list[Sample], ids: Array) -> list[TestedFeature]:
    y_pred = model.predict(samples)
    experiments = run_experiments(samples.__getitem__, y_pred, ids, model, Shortcuts().calls, 0)
    return [
        TestedFeature(
            name=trial.feature.name,
            kind=trial.feature.kind,
            verdict=trial.outcome.verdict,
            model_calls=2 * (len(trial.removed.indices) + len(trial.added.indices)),
            edits=[
                EditedSamples(arm.indices, arm.logits, arm.embeddings)
                for arm in trial.arms.values()
                if len(arm.indices)
            ],
        )
        for trial in experiments.trials
    ]


# Wrong labels


class LabelReview(NamedTuple):
    scores: Array  # higher where the label is more likely wrong
    noise_share: float
    decided: bool
    severity: str


def review_labels(predictions: Predictions, embeddings: Array | None = None) -> LabelReview:
    points = None if embeddings is None else _principal_components(embeddings, REVIEW_DIMENSIONS)
    result = review(predictions, points, 0)
    return LabelReview(
        result.scores, result.noise.share.value, result.noise.decided, result.severity
    )


# Accuracy without labels, and with a few


def estimate_without_labels(reference: Outputs, candidate: Outputs) -> Row:
    """The candidate's row of estimates.csv."""
    cells = cells_of(estimate_accuracy(*reference, *candidate))
    return {column: cells.get(column) for column in _ESTIMATE_COLUMNS}


def draw_selections(
    reference: Outputs, candidate: Outputs, rng: np.random.Generator
) -> Iterator[Selection]:
    """One choice of samples to label after another. An unchosen row has the weight 0."""
    keys = np.arange(len(candidate.embeddings))
    p_correct = guess_p_correct(*reference, *candidate, False)
    p_rare = guess_p_rare(reference.predictions, candidate.predictions)
    points = _principal_components(candidate.embeddings, LABELLING_DIMENSIONS)
    nothing = np.zeros(len(keys), dtype=bool)
    while True:
        order = draw(keys, candidate.predictions.predicted, p_correct, points, rng, p_rare)
        labelled = np.isin(keys, order.keys[:LABEL_BUDGET])
        yield select_samples(keys, [order], LABEL_BUDGET, nothing, labelled, labelled)


def weighted_accuracy(predictions: Predictions, selection: Selection) -> Estimate:
    """The accuracy from the chosen rows, and both ends of its interval."""
    rows, labels = chosen_labels(predictions.ids, selection, np.arange(len(predictions.ids)))
    return labels.share((predictions.truth == predictions.predicted)[rows])


def weighted_sensitivity(predictions: Predictions, selection: Selection) -> Estimate:
    rows, labels = chosen_labels(predictions.ids, selection, np.arange(len(predictions.ids)))
    return labels.recall(predictions.truth[rows] == 1, predictions.predicted[rows] == 1)


# Outliers


def search_outliers(x: Array, x_ids: Array, y: Array, y_ids: Array) -> tuple[bool, Array]:
    """Whether `y` clearly has outliers, and the positions of those that are named."""
    found = find_strangest(NoveltyDetector(x, x_ids, is_tabular=False), y, y_ids, FAMILY_LEVEL)
    return found.clear, found.positions[found.is_outlier]


# Monitor


class WindowState(NamedTuple):
    state: str
    shifted: bool
    estimated_accuracy: float


def feature_encoder(reference: pd.DataFrame) -> Callable[[pd.DataFrame], Array]:
    """What the monitor takes for the embeddings of a table's rows."""
    return fit_encoder(reference)


class WindowMonitor:
    def __init__(self, reference: Outputs, *, tabular: bool) -> None:
        self._detector = HarmDetector(*reference, Monitor().tolerance, features=tabular)

    def judge(self, logits: Array, embeddings: Array, ids: Array, y_true: Array) -> WindowState:
        """`y_true` is -1 where there is no label."""
        verdict = self._detector.judge(ModelOutputs(logits, embeddings, ids, y_true))
        estimate = np.nan if verdict.estimate is None else verdict.estimate
        return WindowState(verdict.state, verdict.shifted, estimate)


# Repair


def _repair_data(name: str, outputs: Outputs, weights: Array | None = None) -> RepairSamples:
    rows = np.arange(len(outputs.embeddings))
    weights = np.ones(len(rows)) if weights is None else weights
    data = RepairSamples.of(name, *outputs, rows, weights)
    return replace(data, ids=outputs.predictions.ids)


def _verified_repair(
    parts: list[RepairSamples],
    unlabelled: dict[str, RepairSamples],
    subgroup: Array | None = None,
    sites: Sites | None = None,
) -> Correction | None:
    """The repair is for the last part, or for the mask `subgroup` of its rows."""
    data = RepairSamples.joined(parts)
    name = data.names[-1]
    if subgroup is None:
        target = Target(name, data.datasets == name)
    else:
        target = Target(name, subgroup, subject="kind")
    _, best = search(data, [target], unlabelled, Repair().margin, 0, sites)
    return best.correction if best else None


def repair_shift(reference: Outputs, candidate: Outputs, weights: Array) -> Correction | None:
    """Only the candidate's rows that have a weight count as labelled."""
    new = _repair_data("new", candidate, weights)
    unlabelled = {"new": new.take(weights == 0)} if (weights == 0).any() else {}
    sites = _sites(reference, candidate) if reference.predictions.is_binary else None
    parts = [_repair_data("old", reference), new.take(weights > 0)]
    return _verified_repair(parts, unlabelled, sites=sites)


def _sites(reference: Outputs, candidate: Outputs) -> Sites:
    return Sites.of(reference.predictions, {"new": candidate.predictions.log_odds})


def flag_by_quantiles(reference: Outputs, candidate: Outputs) -> Array:
    """The candidate's decisions at the threshold that needs none of its labels."""
    return candidate.predictions.log_odds > _sites(reference, candidate).by_quantiles("new").cut


def repair_shortcut(reference: Outputs, edits: list[EditedSamples]) -> Correction | None:
    original = _repair_data("old", reference)
    edited = original.changed(
        np.concatenate([edit.rows for edit in edits]),
        np.concatenate([edit.logits for edit in edits]),
        np.concatenate([edit.embeddings for edit in edits]),
    )
    return _verified_repair([original, edited], {})


def repair_subgroup(reference: Outputs, subgroup: Array) -> Correction | None:
    return _verified_repair([_repair_data("old", reference)], {}, subgroup)


def predict_repaired(outputs: Outputs, repair: Correction | None, dataset: str) -> Array:
    """A site's own threshold applies to the `dataset` "new", and not to "old"."""
    data = _repair_data(dataset, outputs)
    return data.predict(repair(data) if repair else data.logits)
