"""What a candidate's predictions show without labels: the columns of assumptions.csv."""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.estimation.constant_scores import find_constant_scores
from faultline.stats.estimation.estimator import MAX_SAMPLES
from faultline.stats.intervals import Estimate
from faultline.stats.proportions import Proportion, difference_lower_bound
from faultline.stats.sampling import subsample


@dataclass(frozen=True)
class PredictedGain:
    class_: str
    reference_share: float
    candidate_share: float
    gain: Estimate


@dataclass(frozen=True)
class TiedScores:
    tied_share: float
    tied_possible: float  # the most that a mix of the reference's classes would give
    tied_excess: Estimate


def largest_gain(reference: Predictions, candidate: Predictions) -> PredictedGain:
    """The class whose share of the predictions has grown most. At worst, the gain is all errors."""
    n_classes = len(reference.classes)
    reference_shares = np.bincount(reference.predicted, minlength=n_classes) / len(reference.ids)
    candidate_shares = np.bincount(candidate.predicted, minlength=n_classes) / len(candidate.ids)
    code = int(np.argmax(candidate_shares - reference_shares))
    before = Proportion.of(reference.predicted == code, reference.ids)
    after = Proportion.of(candidate.predicted == code, candidate.ids)
    tail = 0.05 / n_classes  # it is the largest of several
    gain = Estimate(
        after.share - before.share,
        difference_lower_bound(after, before, tail),
        -difference_lower_bound(before, after, tail),
    )
    return PredictedGain(reference.classes[code], before.share, after.share, gain)


def find_tied_scores(
    reference: list[Predictions], candidate: list[Predictions]
) -> TiedScores | None:
    """Where the model has stopped answering. A sample's scores are those of all its tasks."""
    reference_rows = _sample_rows(reference[0])
    candidate_rows = _sample_rows(candidate[0])
    constant = find_constant_scores(
        np.hstack([task.logits[reference_rows] for task in reference]),
        reference[0].truth[reference_rows] + 1,  # the unlabelled rows are a class of their own
        reference[0].ids[reference_rows],
        np.hstack([task.logits[candidate_rows] for task in candidate]),
        candidate[0].ids[candidate_rows],
    )
    if constant is None:
        return None
    return TiedScores(constant.share, constant.possible, constant.excess)


def _sample_rows(task: Predictions) -> Array:
    return subsample(np.arange(len(task.ids)), MAX_SAMPLES, np.random.default_rng(0))
