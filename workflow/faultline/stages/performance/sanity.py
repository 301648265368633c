"""Signs that a model is wired up wrongly, from its predictions on labelled reference data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from faultline.core.arrays import Array
from faultline.core.statistics.intervals import paired_difference
from faultline.core.statistics.measures import auc, balanced_accuracy

_NEAR_CHANCE = 0.15  # of the way from chance to perfect
_FIX = "`faultline check` tries the common kinds of preprocessing."


class WiringNote(NamedTuple):
    text: str
    doubt: bool = False  # it says only that the wiring could not be checked


def sanity_warning(
    truth: Array, logits: Array, ids: Array, classes: Sequence[str]
) -> WiringNote | None:
    """A sentence for the top of the report, or None where the model clearly works."""
    labelled = truth >= 0
    if not labelled.any():
        return WiringNote(
            "The reference has no labels, so nothing shows that `preprocess` and `classes` are "
            "right. Label a few dozen of its rows to check them.",
            doubt=True,
        )
    truth, logits, ids = truth[labelled], logits[labelled], ids[labelled]
    predicted = logits.argmax(axis=1)
    present = len(np.unique(truth))
    score = balanced_accuracy(truth, predicted, ids)
    said = f"Balanced accuracy on the reference is {score.value:.1%}"
    if order := _better_order(truth, predicted, ids, len(classes)):
        moved = [f"{classes[a]!r} for {classes[b]!r}" for a, b in order.items() if a != b]
        return WiringNote(
            f"The classes look swapped. {said}, and the model says {', '.join(moved[:4])}"
            f"{', and so on' if len(moved) > 4 else ''}. List `classes` in output order, and "
            "check `preprocess`. Do not act on the results before then."
        )
    chance = 1 / (present if present > 1 else len(classes))
    if score.value >= chance + _NEAR_CHANCE * (1 - chance):
        if score.low > chance:
            return None
        return WiringNote(
            f"{said}, but {len(truth)} labelled samples are too few to tell that from chance "
            f"({chance:.1%}). Add more to confirm that `preprocess` and `classes` are right.",
            doubt=True,
        )
    if len(classes) == 2 and (area := auc(truth, logits, ids)).low > 0.7:
        return WiringNote(
            f"{said}, near chance ({chance:.1%}), although the AUC is {area.value:.2f}. The "
            f"`threshold`, `scores` or `preprocess` may be wrong. {_FIX}"
        )
    return WiringNote(
        f"{said}, {'below' if score.high < chance else 'near'} chance ({chance:.1%}). "
        "`preprocess` or the order of `classes` is probably wrong, so do not act on the results "
        f"yet. {_FIX}"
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
