"""The table of accuracy, balanced accuracy and AUC."""

from collections.abc import Mapping, Sequence

import pandas as pd

from faultline.core.arrays import Array
from faultline.core.statistics.intervals import UNKNOWN, mean_share
from faultline.core.statistics.measures import auc, balanced_accuracy
from faultline.core.statistics.subgroups import subgroup_rows

METRICS = ("accuracy", "balanced_accuracy", "auc")


def performance(
    truth: Array, logits: Array, ids: Array, subgroups: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """A row per subgroup. `n` counts labelled samples, whose truth is not negative."""
    predicted = logits.argmax(axis=1)
    records = []
    for subgroup, members in subgroup_rows(subgroups, len(truth)):
        rows = members[truth[members] >= 0]
        estimates = [UNKNOWN] * len(METRICS)
        if len(rows):
            estimates = [
                mean_share(truth[rows] == predicted[rows], ids[rows]),
                balanced_accuracy(truth[rows], predicted[rows], ids[rows]),
                auc(truth[rows], logits[rows], ids[rows]),
            ]
        record = {"subgroup": subgroup, "n": len(rows), "unlabelled": len(members) - len(rows)}
        for metric, estimate in zip(METRICS, estimates, strict=True):
            record.update(zip((metric, f"{metric}_low", f"{metric}_high"), estimate, strict=True))
        records.append(record)
    return pd.DataFrame(records)
