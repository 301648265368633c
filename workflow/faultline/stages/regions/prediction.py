"""The paper's claim, checked: does the model over-predict its preferred class on new data?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.regions.stored import MANY_CLASSES
from faultline.stats.intervals import UNKNOWN
from faultline.stats.proportions import paired_difference


def over_prediction(
    predicted: Array, truth: Array, ids: Array, classes: Sequence[str], preferred: str | None
) -> pd.DataFrame:
    """A row per class: its predicted share beside its true share, on the labelled samples.

    With no labels at all, only the predicted shares are given.
    """
    labelled = bool((truth >= 0).any())
    if labelled:
        predicted, ids, truth = predicted[truth >= 0], ids[truth >= 0], truth[truth >= 0]
    occurring = set(predicted.tolist()) | set(truth.tolist())
    shown = [
        index
        for index, name in enumerate(classes)
        if len(classes) <= MANY_CLASSES or index in occurring or name == preferred
    ]
    records = []
    for index in shown:
        said, true = predicted == index, truth == index
        excess = (
            paired_difference(said, true, ids, 0.05 / max(len(shown), 2)) if labelled else UNKNOWN
        )
        records.append(
            {
                "class": classes[index],
                "n": len(predicted),
                "predicted_share": said.mean(),
                "true_share": true.mean() if labelled else np.nan,
                "excess": excess.value,
                "low": excess.low,
                "high": excess.high,
                "over_predicted": excess.low > 0 if labelled else None,
                "preferred": classes[index] == preferred,
            }
        )
    return pd.DataFrame(records)
