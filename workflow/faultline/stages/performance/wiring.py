"""Signs that a model is set up wrongly, from its predictions on the labelled reference."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.stats.metrics import balanced_accuracy, roc_auc_interval
from faultline.stats.proportions import paired_difference

_MIN_SKILL = 0.15  # of the way from chance to perfect
_IMBALANCE = 2  # times as many of the commonest class as of the rarest
_MIN_DISAGREEMENT = 0.1  # a smaller share is usual for an SVM with fitted probabilities
_MAX_NAMED_SWAPS = 4


class WiringNote(NamedTuple):
    """A fault in how the model is set up, for the top of the report."""

    text: str
    is_inconclusive: bool = False  # it says only that the wiring could not be checked
    is_unexplained: bool = False  # the model is near chance, for no known reason
    blames_threshold: bool = False  # the scores rank well, and only the threshold is off


def save_note(note: WiringNote | None, path: Path) -> None:
    path.write_text(json.dumps(note))


def load_note(path: Path) -> WiringNote | None:
    fields = json.loads(path.read_bytes())
    return WiringNote(*fields) if fields else None


def check_wiring(tasks: list[Predictions], *, logged: bool = False) -> WiringNote | None:
    """None where the model clearly works."""
    outcomes = Outcomes.of(tasks)
    setting = "`predictions`" if logged else "`preprocess`"
    rows = np.flatnonzero(outcomes.labelled)
    if not len(rows):
        return WiringNote(
            f"The reference has no labels, so nothing shows that {setting} and `classes` are "
            "right. Label a few dozen of its rows to check them.",
            is_inconclusive=True,
        )
    y_true, y_pred, groups = outcomes.answers(rows)
    weights = outcomes.answer_weights(rows)
    score = balanced_accuracy(y_true, y_pred, groups, weights)
    y_scores = one_vs_rest_scores(tasks, rows)
    auc = roc_auc_interval(y_scores, outcomes.ids[rows], outcomes.sample_weight(rows))
    opening = f"Balanced accuracy on the reference is {score.value:.1%}"

    if outcomes.tasks == 1:
        relabelling = _find_relabelling(y_true, y_pred, groups, len(outcomes.classes))
        if relabelling:
            swaps = _describe_swaps(relabelling, outcomes.classes)
            return WiringNote(
                f"The classes look swapped. {opening}, and the model says {swaps}. List `classes` "
                f"in output order, and check {setting}. Do not act on the results before then."
            )

    class_counts = np.bincount(np.unique(y_true, return_inverse=True)[1], weights)
    if len(class_counts) > 1 and not outcomes.binary:
        chance = 1 / len(class_counts)
    else:
        chance = 1 / len(tasks[0].classes)
    seems_skilled = score.value >= chance + _MIN_SKILL * (1 - chance)
    surely_ranks = auc.low > 0.5
    if seems_skilled and (score.low > chance or surely_ranks):
        return None

    # A model that ranks well may still give up a rare class, which is no fault of its wiring.
    is_imbalanced = class_counts.max() >= _IMBALANCE * class_counts.min()
    nearly_majority_rate = 0.9 * class_counts.max() * outcomes.tasks / class_counts.sum()
    accuracy = np.average(y_true == y_pred, weights=weights)
    favours_majority = is_imbalanced and accuracy >= nearly_majority_rate
    if surely_ranks and favours_majority:
        return None
    if surely_ranks and outcomes.binary:
        return WiringNote(
            f"{opening}, although the AUC is {auc.value:.2f}, so the `threshold` does not suit "
            f"these scores. If it did in development, check `scores` and {setting}.",
            is_inconclusive=True,
        )
    seems_to_rank = auc.value >= 0.5 + _MIN_SKILL / 2
    if seems_skilled or (seems_to_rank and (outcomes.binary or favours_majority)):
        return WiringNote(
            f"{opening}, and {len(rows):,} labelled samples are too few to tell the model from "
            f"chance ({chance:.1%}). Add more to confirm that {setting} and `classes` are right.",
            is_inconclusive=True,
        )
    if favours_majority and not tasks[0].scored:
        return WiringNote(
            f"{opening}. Without scores, a strict threshold cannot be told from a model that "
            "guesses.",
            is_inconclusive=True,
        )
    text = (
        f"{opening}, {'below' if score.high < chance else 'near'} chance ({chance:.1%}). "
        f"{setting} or the order of `classes` is probably wrong, or the model has learnt nothing. "
        "Do not act on the other results yet."
    )
    if not logged:
        text += " `faultline check` tries the common kinds of preprocessing."
    return WiringNote(text, is_unexplained=True)


def _find_relabelling(
    y_true: Array, y_pred: Array, groups: Array, n_classes: int
) -> dict[int, int]:
    """The class that each output stands for, if relabelling clearly helps on held-out rows."""
    if n_classes == 2:
        has_both = len(np.unique(y_true)) == 2
        is_inverted = has_both and balanced_accuracy(y_true, y_pred, groups).high < 0.5
        return {0: 1, 1: 0} if is_inverted else {}
    present, codes = np.unique(np.concatenate([y_pred, y_true]), return_inverse=True)
    pred_codes, true_codes = np.split(codes, 2)

    def best_assignment(rows: Array | slice) -> Array:
        confusion = np.eye(len(present)) * 0.5  # a tie keeps the configured order
        np.add.at(confusion, (pred_codes[rows], true_codes[rows]), 1)
        return scipy.optimize.linear_sum_assignment(confusion, maximize=True)[1]

    in_first_fold = np.random.default_rng(0).random(len(y_true)) < 0.5
    relabelled = np.where(
        in_first_fold,
        best_assignment(~in_first_fold)[pred_codes],
        best_assignment(in_first_fold)[pred_codes],
    )
    gain = paired_difference(relabelled == true_codes, pred_codes == true_codes, groups)
    if gain.low < 0.02:
        return {}
    assigned = present[best_assignment(slice(None))]
    return dict(zip(present.tolist(), assigned.tolist(), strict=True))


def _describe_swaps(relabelling: dict[int, int], classes: list[str]) -> str:
    swaps = [
        f"{classes[output]!r} for {classes[meant]!r}"
        for output, meant in relabelling.items()
        if output != meant
    ]
    if len(swaps) > _MAX_NAMED_SWAPS:
        swaps = [*swaps[:_MAX_NAMED_SWAPS], "and so on"]
    return ", ".join(swaps)


def check_label_output(n_differing: int, n_compared: int) -> WiringNote | None:
    """For a graph that also outputs a label, which may not be the class with the highest score."""
    if not n_differing:
        return None
    text = (
        f"On {n_differing:,} of {n_compared:,} reference samples, the model's own label is not the "
        "class with the highest score. This audit goes by the scores."
    )
    if n_differing < _MIN_DISAGREEMENT * n_compared:
        return WiringNote(f"The model's own label. {text}", is_inconclusive=True)
    return WiringNote(f"{text} Check the order of `classes`, and set `output` or `threshold`.")
