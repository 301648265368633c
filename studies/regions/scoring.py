"""How often the class that holds most of the decision space is the over-predicted one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.models.decision import Decision
from faultline.models.predictions import Predictions, load_predictions
from faultline.stats.proportions import paired_difference, proportion_interval
from studies.common.results import Row, write_summary, write_verdicts
from studies.regions.design import CANDIDATE_KINDS

_AGREEMENT_COLUMNS = [
    *("data", "among", "models", "cases", "agreement", "low", "high", "chance"),
    *("rival", "rival_low", "rival_high", "lead", "lead_low", "lead_high"),
]


def balanced_positive_rate(predictions: Predictions) -> float:
    """The share predicted as the second class, with any true classes weighed equally.

    Unweighted, a model that errs evenly would seem to over-predict whichever class is rare.
    """
    y_true = predictions.truth
    positive = predictions.predicted == 1
    return float(np.mean([positive[y_true == label].mean() for label in np.unique(y_true)]))


def _score_model(
    audit: str, preferred: pd.DataFrame, predictions_by_role: dict[str, Predictions]
) -> Iterator[Row]:
    """A row for each candidate. `preferred` is the audit's table of the two classes' shares."""
    _, data, task, seed = audit.split(".")
    classes = list(preferred["class"])

    def majority_class(second_share: float) -> str:
        return "" if abs(second_share - 0.5) < 1e-9 else classes[int(second_share > 0.5)]

    second = preferred.iloc[1]
    reference = predictions_by_role["reference"]
    reference_share = balanced_positive_rate(reference)
    for role, predictions in predictions_by_role.items():
        if role == "reference":
            continue
        predicted_share = balanced_positive_rate(predictions)
        yield {
            "data": data,
            "task": task,
            "seed": int(seed),
            "accuracy": np.mean(reference.predicted == reference.truth),
            "class": classes[1],
            **second[["share", "low", "high"]],
            "preferred": majority_class(second["share"]),
            "named": preferred["preferred"].any(),
            "reference_share": reference_share,
            "rival": majority_class(reference_share),
            "candidate": role,
            "kind": CANDIDATE_KINDS[role],
            "predicted_share": predicted_share,
            "over_predicted": majority_class(predicted_share),
        }


def _groups(cases: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for data, of_data in (*cases.groupby("data", sort=False), ("all", cases)):
        if data != "all":
            for candidate, group in of_data.groupby("candidate", sort=False):
                yield data, candidate, group
        yield data, "all", of_data
        yield data, "named", of_data[of_data["named"]]


def agreement_table(cases: pd.DataFrame) -> pd.DataFrame:
    """A model's cases count together. Ties are left out, so that chance is a half.

    The columns `rival` are for a baseline: the class that is over-predicted on the reference.
    """
    untied = (cases[["preferred", "rival", "over_predicted"]] != "").all(axis=1)
    rows = []
    for data, among, group in _groups(cases[untied]):
        if group.empty:
            continue
        models = group.groupby(["data", "task", "seed"]).ngroup().to_numpy()
        agrees = (group["preferred"] == group["over_predicted"]).to_numpy()
        baseline_agrees = (group["rival"] == group["over_predicted"]).to_numpy()
        row: Row = {
            "data": data,
            "among": among,
            "models": len(set(models)),
            "cases": len(group),
            "chance": 0.5,
        }
        row["agreement"], row["low"], row["high"] = proportion_interval(agrees, models)
        row["rival"], row["rival_low"], row["rival_high"] = proportion_interval(
            baseline_agrees, models
        )
        lead = paired_difference(agrees, baseline_agrees, models)
        row["lead"], row["lead_low"], row["lead_high"] = lead
        rows.append(row)
    return pd.DataFrame(rows, columns=_AGREEMENT_COLUMNS)


def _verdicts(agreement: pd.DataFrame) -> list[str]:
    return [
        f"On {row.data}, the preferred class is the over-predicted one in {row.agreement:.0%} "
        f"({row.low:.0%} to {row.high:.0%}) of {row.cases} cases. Chance gives 50%, and the class "
        f"over-predicted on the reference {row.rival:.0%}."
        for row in agreement.query("among == 'all' and data != 'all'").itertuples()
    ]


def score_preference(
    datasets_by_audit: dict[str, list[str]],
    preferred: list[TableFile],
    specs: list[Path],
    samples: list[Path],
    scores: list[Path],
    cases: list[Path],
    agreement: list[Path],
    verdicts: Path,
) -> None:
    """`preferred` and `specs` have a file for each audit, `samples` and `scores` each dataset."""
    dataset_files = zip(samples, scores, strict=True)
    rows: list[Row] = []
    for index, (audit, datasets) in enumerate(datasets_by_audit.items()):
        shares = preferred[index].read()
        decision = Decision(list(shares["class"]))
        predictions = {}
        for dataset in datasets:
            role = dataset.removeprefix(f"{audit}.")
            predictions[role] = load_predictions(decision, specs[index], *next(dataset_files))
        rows += _score_model(audit, shares, predictions)

    table = pd.DataFrame(rows)
    summary = agreement_table(table)
    write_summary(table, cases)
    write_summary(summary, agreement)
    write_verdicts(_verdicts(summary), verdicts)
