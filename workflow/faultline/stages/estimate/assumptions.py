"""What a candidate's predictions show without labels: a row of assumptions.csv."""

import numpy as np

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.differences import least_gap
from faultline.stats.estimation.constant_scores import constant_scores
from faultline.stats.estimation.estimator import MOST_ROWS
from faultline.stats.folds import at_most
from faultline.stats.tally import Tally


def largest_gain(reference: Predictions, candidate: Predictions) -> dict[str, object]:
    """The class whose share of the predictions has grown most. The harmful reading of that gain is
    that all of it is errors."""
    n_classes = len(reference.classes)
    before = np.bincount(reference.predicted, minlength=n_classes) / len(reference.ids)
    after = np.bincount(candidate.predicted, minlength=n_classes) / len(candidate.ids)
    code = int(np.argmax(after - before))
    old = Tally.of(reference.predicted == code, reference.ids)
    new = Tally.of(candidate.predicted == code, candidate.ids)
    tail = 0.05 / n_classes  # it is the largest of several
    return {
        "class": reference.classes[code],
        "reference_share": old.share,
        "candidate_share": new.share,
        "gain": new.share - old.share,
        "gain_low": least_gap(new, old, tail),
        "gain_high": -least_gap(old, new, tail),
    }


def _some_rows(task: Predictions) -> Array:
    return at_most(np.arange(len(task.ids)), MOST_ROWS, np.random.default_rng(0))


def stopped_answering(
    reference: list[Predictions], candidate: list[Predictions]
) -> dict[str, object]:
    """Of a multi-label model, a sample's scores are those of all its tasks."""
    old_rows, new_rows = _some_rows(reference[0]), _some_rows(candidate[0])
    constant = constant_scores(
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
