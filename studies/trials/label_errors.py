"""Real wrong labels, which crowd workers confirmed for Northcutt, Athalye and Mueller (2021).

They saw only the rows that cleanlab had flagged, so the ranking is scored among those.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from faultline.stages.wrong_labels.review import review
from studies.trials.domains import predictions_of
from studies.trials.verdicts import Row, measured
from studies.trials.wrong_labels import cleanlab_scores


def trials(name: str, folders: dict[str, Path], _: np.random.Generator) -> Iterator[Row]:
    for path in sorted(folders[name].glob("*.csv.gz")):
        table = pd.read_csv(path)
        logits = np.log(table.filter(regex="^p_").to_numpy() + 1e-38)
        task = replace(predictions_of(table["label"].to_numpy(), logits), normalised=True)
        seen, wrong = table["votes_for_label"].notna(), (table["votes_for_label"] < 3).to_numpy()
        for method, scores in (
            {"faultline": review(task, None, 0).scores} | cleanlab_scores(task)
        ).items():
            yield {
                "data": path.name.partition(".")[0],
                "method": method,
                "average_precision": average_precision_score(wrong[seen], scores[seen]),
                "confirmed_in_top_100": wrong[np.argsort(-scores, kind="stable")[:100]].sum(),
            }


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.drop(columns=["domain", "seed"])


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    for data, own in runs.groupby("data"):
        scores = own.set_index("method")["average_precision"]
        told = ", ".join(f"{method} {value:.3f}" for method, value in scores.items())
        yield measured(
            f"Average precision on the real wrong labels of {data}", scores.iloc[0], None, told
        )
