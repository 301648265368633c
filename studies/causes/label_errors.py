"""Real wrong labels, which crowd workers confirmed for Northcutt, Athalye and Mueller (2021).

They saw only the rows that cleanlab had flagged, so the ranking is scored among those.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from studies.causes.wrong_labels import cleanlab_scores
from studies.common.models import make_predictions
from studies.common.results import Row, Verdict
from studies.common.stages import review_labels


def run_trials(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*.csv.gz")):
        table = pd.read_csv(path)
        logits = np.log(table.filter(regex="^p_").to_numpy() + 1e-38)
        predictions = replace(make_predictions(table["label"].to_numpy(), logits), normalised=True)
        reviewed = table["votes_for_label"].notna()
        wrong = (table["votes_for_label"] < 3).to_numpy()
        rankings = {"faultline": review_labels(predictions).scores} | cleanlab_scores(predictions)
        for method, scores in rankings.items():
            top_100 = np.argsort(-scores, kind="stable")[:100]
            yield {
                "data": path.name.partition(".")[0],
                "method": method,
                "average_precision": average_precision_score(wrong[reviewed], scores[reviewed]),
                "confirmed_in_top_100": wrong[top_100].sum(),
            }


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.drop(columns=["domain", "seed"])


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    for data, rows in runs.groupby("data"):
        precisions = rows.set_index("method")["average_precision"]
        measure = f"Average precision on the real wrong labels of {data}"
        detail = ", ".join(f"{method} {value:.3f}" for method, value in precisions.items())
        yield Verdict(measure, precisions["faultline"], None, detail)
