"""Which triplets to show as region maps, and what to show of them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from faultline.arrays import Array
from faultline.stages.regions.stored import Scored

MAP_STEPS = 16
_MOST_CLASSES = 3

# The sheet walks from the first image, through the centre, to the edge opposite.
SHEET_WEIGHTS = (
    np.array([(6, 0, 0), (3, 3, 0), (0, 6, 0), (0, 3, 3), (0, 0, 6), (3, 0, 3), (2, 2, 2)]) / 6
)


def choose_examples(scored: Scored) -> dict[int, str]:
    """For the classes that keep least of their space: a typical triplet and the worst one."""
    own = scored.shares[np.arange(len(scored.shares)), scored.truth[:, 0]]
    table = pd.DataFrame({"own": own, "class": scored.truth[:, 0]}).sort_values(
        "own", kind="stable"
    )
    weakest = table.groupby("class")["own"].mean().sort_values(kind="stable").index[:_MOST_CLASSES]
    chosen: dict[int, str] = {}
    for index in sorted(weakest):
        ranked = table.index[table["class"] == index]
        divided = ranked[own[ranked] < 0.95]
        chosen[int(ranked[len(ranked) // 2])] = "typical"
        if len(weakest) < _MOST_CLASSES and len(divided) > 2:
            chosen.setdefault(int(divided[len(divided) // 3]), "poor")
        chosen.setdefault(int(ranked[0]), "worst")
    return chosen


def point_table(weights: Array, logits: Array, own: int, classes: list[str]) -> pd.DataFrame:
    """Points with their prediction. `score` is the own class's probability against its best
    rival, so 0.5 is the boundary."""
    rival = np.delete(logits, own, axis=1).max(axis=1)
    table = pd.DataFrame(weights, columns=["weight_1", "weight_2", "weight_3"])
    table["class"] = [classes[index] for index in logits.argmax(axis=1)]
    table["margin"] = logits[:, own] - rival
    table["score"] = expit(table["margin"])
    return table
