"""What a candidate's predictions show without labels: a row of assumptions.csv."""

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.estimation.constant_scores import find_constant_scores
from faultline.stats.estimation.estimator import MAX_SAMPLES
from faultline.stats.proportions import Proportion, difference_lower_bound
from faultline.stats.sampling import subsample


def largest_gain(reference: Predictions, candidate: Predictions) -> dict[str, object]:
    """The class whose share of the predictions has grown most. The harmful reading of that gain is
    that all of it is errors."""
    n_classes = len(reference.classes)
    before = np.bincount(reference.predicted, minlength=n_classes) / len(reference.ids)
    after = np.bincount(candidate.predicted, minlength=n_classes) / len(candidate.ids)
    code = int(np.argmax(after - before))
    old = Proportion.of(reference.predicted == code, reference.ids)
    new = Proportion.of(candidate.predicted == code, candidate.ids)
    tail = 0.05 / n_classes  # it is the largest of several
    return {
        "class": reference.classes[code],
        "reference_share": old.share,
        "candidate_share": new.share,
        "gain": new.share - old.share,
        "gain_low": difference_lower_bound(new, old, tail),
        "gain_high": -difference_lower_bound(old, new, tail),
    }


def _some_rows(task: Predictions) -> Array:
    return subsample(np.arange(len(task.ids)), MAX_SAMPLES, np.random.default_rng(0))


def stopped_answering(
    reference: list[Predictions], candidate: list[Predictions]
) -> dict[str, object]:
    """Of a multi-label model, a sample's scores are those of all its tasks."""
    old_rows, new_rows = _some_rows(reference[0]), _some_rows(candidate[0])
    constant = find_constant_scores(
        np.hstack([task.logits[old_rows] for task in reference]),
        reference[0].truth[old_rows] + 1,  # the unlabelled rows are a class of their own
        reference[0].ids[old_rows],
        np.hstack([task.logits[new_rows] for task in candidate]),
        candidate[0].ids[new_rows],
    )
    if constant is None:
        return {"stopped": False}
    return {
        "stopped": True,
        "tied_share": constant.share,
        "tied_possible": constant.possible,
        "tied_excess": constant.excess.value,
        "tied_excess_low": constant.excess.low,
        "tied_excess_high": constant.excess.high,
    }
