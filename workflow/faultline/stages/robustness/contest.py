"""Each guide of the search beside random search, on the same samples and budget."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from faultline.arrays import Array
from faultline.stats.proportions import proportion_interval

COLUMNS = [
    "guide", "samples", "flipped", "flipped_low", "flipped_high", "mean_cost", "model_calls",
    "wins", "ties", "losses", "p_value",
]  # fmt: skip


def contest(searches: pd.DataFrame, ids: Array) -> pd.DataFrame:
    """`searches` has a row per sample and guide, the samples in the order of `ids`.

    `mean_cost` is over the samples that every guide flipped. The p-value is a sign test by id.
    """
    if searches.empty:
        return pd.DataFrame(columns=COLUMNS)
    guides = dict(list(searches.groupby("guide", sort=False)))
    costs = {guide: own["cost"].fillna(np.inf).to_numpy(float) for guide, own in guides.items()}
    common = np.isfinite(list(costs.values())).all(axis=0)
    records = []
    for guide, cost in costs.items():
        record = [guide, len(cost), *proportion_interval(np.isfinite(cost), ids)]
        record += [cost[common].mean() if common.any() else np.nan]
        record += [guides[guide]["model_calls"].mean()]
        if guide != "random":
            signs = (cost < costs["random"]).astype(int) - (cost > costs["random"])
            by_id = np.bincount(np.unique(ids, return_inverse=True)[1], weights=signs)
            won, lost = int(np.sum(by_id > 0)), int(np.sum(by_id < 0))
            record += [int(np.sum(signs == sign)) for sign in (1, 0, -1)]
            record.append(min(1.0, 2 * bdtr(min(won, lost), won + lost, 0.5)))
        records.append(dict(zip(COLUMNS, record, strict=False)))
    return pd.DataFrame(records, columns=COLUMNS)
