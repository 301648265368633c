"""Signs that a model is wired up wrongly, from its predictions on labelled reference data."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from faultline.arrays import Array
from faultline.models.outcomes import Outcomes, one_vs_rest_scores
from faultline.models.predictions import Predictions
from faultline.stats.metrics import balanced_accuracy, roc_auc_interval
from faultline.stats.proportions import paired_difference

_NEAR_CHANCE = 0.15  # of the way from chance to perfect
_RARE = 2  # times as many of the commonest class as of the rarest
_CONTRADICTED = 0.1  # a smaller share is usual for an SVM with fitted probabilities
_FIX = "`faultline check` tries the common kinds of preprocessing."


class WiringNote(NamedTuple):
    text: str
    doubt: bool = False  # it says only that the wiring could not be checked
    vague: bool = False  # the model is near chance, for no known reason
    threshold: bool = False  # the scores rank well, and only the threshold is off


def sanity_warning(tasks: list[Predictions], *, logged: bool = False) -> WiringNote | None:
    """A sentence for the top of the report, or None where the model clearly works."""
    found, setting = Outcomes.of(tasks), "`predictions`" if logged else "`preprocess`"
    if not len(rows := np.flatnonzero(found.labelled)):
        return WiringNote(
            f"The reference has no labels, so nothing shows that {setting} and `classes` are "
            "right. Label a few dozen of its rows to check them.",
            doubt=True,
        )
    (truth, predicted, ids), classes = found.answers(rows), found.classes
    score, area = (
        balanced_accuracy(truth, predicted, ids),
        roc_auc_interval(one_vs_rest_scores(tasks, rows), found.ids[rows]),
    )
    said = f"Balanced accuracy on the reference is {score.value:.1%}"
    if order := found.tasks == 1 and _better_order(truth, predicted, ids, len(classes)):
        moved = [f"{classes[a]!r} for {classes[b]!r}" for a, b in order.items() if a != b]
        return WiringNote(
            f"The classes look swapped. {said}, and the model says {', '.join(moved[:4])}"
            f"{', and so on' if len(moved) > 4 else ''}. List `classes` in output order, and "
            f"check {setting}. Do not act on the results before then."
        )
    counts = np.unique(truth, return_counts=True)[1]
    chance = 1 / (len(counts) if len(counts) > 1 and not found.binary else len(tasks[0].classes))
    working = chance + _NEAR_CHANCE * (1 - chance)
    if score.value >= working and (score.low > chance or area.low > 0.5):
        return None
    # A model that ranks well may still give up a rare class, which is no fault of its wiring.
    rarity = counts.max() >= _RARE * counts.min() and np.mean(
        truth == predicted
    ) >= 0.9 * counts.max() * found.tasks / len(truth)
    if area.low > 0.5 and rarity:
        return None
    if area.low > 0.5 and found.binary:
        return WiringNote(
            f"{said}, although the AUC is {area.value:.2f}, so the `threshold` does not suit "
            f"these scores. If it did in development, check `scores` and {setting}.",
            doubt=True,
        )
    if score.value >= working or (
        area.value >= 0.5 + _NEAR_CHANCE / 2 and (found.binary or rarity)
    ):
        return WiringNote(
            f"{said}, and {len(rows):,} labelled samples are too few to tell the model from chance "
            f"({chance:.1%}). Add more to confirm that {setting} and `classes` are right.",
            doubt=True,
        )
    if rarity and not tasks[0].scored:
        return WiringNote(
            f"{said}. Without scores, a strict threshold cannot be told from a model that guesses.",
            doubt=True,
        )
    return WiringNote(
        f"{said}, {'below' if score.high < chance else 'near'} chance ({chance:.1%}). "
        f"{setting} or the order of `classes` is probably wrong, or the model has learnt nothing. "
        "Do not act on the other results yet." + f" {_FIX}" * (not logged),
        vague=True,
    )


def _better_order(truth: Array, predicted: Array, ids: Array, count: int) -> dict[int, int]:
    """Outputs and the classes they stand for, if renaming them clearly helps on unseen rows."""
    if count == 2:
        both = len(np.unique(truth)) == 2
        return {0: 1, 1: 0} if both and balanced_accuracy(truth, predicted, ids).high < 0.5 else {}
    used, codes = np.unique(np.concatenate([predicted, truth]), return_inverse=True)
    said, true = codes[: len(truth)], codes[len(truth) :]

    def order(rows: Array) -> Array:
        confusion = np.eye(len(used)) * 0.5  # a tie keeps the given order
        np.add.at(confusion, (said[rows], true[rows]), 1)
        return linear_sum_assignment(confusion, maximize=True)[1]

    half = np.random.default_rng(0).random(len(truth)) < 0.5
    renamed = np.where(half, order(~half)[said], order(half)[said])
    if paired_difference(renamed == true, said == true, ids).low < 0.02:
        return {}
    return dict(zip(used.tolist(), used[order(half | ~half)].tolist(), strict=True))


def label_warning(differing: int, compared: int) -> WiringNote | None:
    """Where a graph gives a label of its own, and the class with the highest score is another."""
    if not differing:
        return None
    said = (
        f"On {differing:,} of {compared:,} reference samples, the model's own label is not the "
        "class with the highest score. This audit goes by the scores."
    )
    if differing < _CONTRADICTED * compared:
        return WiringNote(f"The model's own label. {said}", doubt=True)
    return WiringNote(f"{said} Check the order of `classes`, and set `output` or `threshold`.")
