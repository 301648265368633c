"""How often the class that holds most of the decision space is the over-predicted one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stats.proportions import paired_difference, proportion_interval
from studies.common.results import Row, write_summary, write_verdicts
from studies.regions.design import StudiedModel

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
    labels = np.unique(y_true[y_true >= 0] if (y_true >= 0).any() else y_true)
    return float(np.mean([positive[y_true == label].mean() for label in labels]))


def _score_model(
    model: StudiedModel, preferred: pd.DataFrame, datasets: list[Predictions]
) -> Iterator[Row]:
    """A row for each candidate. `preferred` is the audit's table of the two classes' shares."""
    classes = list(preferred["class"])

    def majority_class(second_share: float) -> str:
        return "" if abs(second_share - 0.5) < 1e-9 else classes[int(second_share > 0.5)]

    second = preferred.iloc[1]
    reference, *candidates = datasets
    reference_share = balanced_positive_rate(reference)
    for role, kind, predictions in zip(model.roles, model.kinds, candidates, strict=True):
        predicted_share = balanced_positive_rate(predictions)
        yield {
            "data": model.data,
            "task": model.task,
            "seed": model.seed,
            "accuracy": np.mean((reference.predicted == reference.truth)[reference.truth >= 0]),
            "class": classes[1],
            **second[["share", "low", "high"]],
            "preferred": majority_class(second["share"]),
            "named": preferred["preferred"].any(),
            "reference_share": reference_share,
            "rival": majority_class(reference_share),
            "candidate": role,
            "kind": kind,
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
    models: list[StudiedModel],
    predictions: list[PredictionFiles],
    preferred: list[TableFile],
    cases: list[Path],
    agreement: list[Path],
    verdicts: Path,
) -> None:
    """The first three have an item for each audit."""
    rows: list[Row] = []
    for model, files, shares in zip(models, predictions, preferred, strict=True):
        datasets = [tasks[0] for _, tasks in files.items()]
        rows += _score_model(model, shares.read(), datasets)

    table = pd.DataFrame(rows)
    summary = agreement_table(table)
    write_summary(table, cases)
    write_summary(summary, agreement)
    write_verdicts(_verdicts(summary), verdicts)
