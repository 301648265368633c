"""How often the class that holds most of the decision space is the over-predicted one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from faultline.models.predictions import Predictions
from faultline.stats.proportions import paired_difference, proportion_interval
from studies.experiments.region_design import CANDIDATES


def lean(found: Predictions) -> float:
    """The share predicted as the second class, with any true classes weighed equally.

    Unweighted, a model that errs evenly would seem to over-predict whichever class is rare.
    """
    second = found.predicted == 1
    return float(np.mean([second[found.truth == own].mean() for own in np.unique(found.truth)]))


def model_rows(
    audit: str, preferred: pd.DataFrame, found: dict[str, Predictions]
) -> Iterator[dict[str, Any]]:
    """A row per candidate. `found` is by role, and `preferred` has two rows."""
    _, data, task, seed = audit.split(".")
    classes, reference = list(preferred["class"]), found["reference"]

    def favoured(share: float) -> str:
        return "" if abs(share - 0.5) < 1e-9 else classes[int(share > 0.5)]

    share, old = preferred["share"].iloc[1], lean(reference)
    for role in (role for role in found if role in CANDIDATES):
        yield {
            "data": data,
            "task": task,
            "seed": int(seed),
            "accuracy": np.mean(reference.predicted == reference.truth),
            "class": classes[1],
            **preferred.iloc[1][["share", "low", "high"]],
            "preferred": favoured(share),
            "named": preferred["preferred"].any(),
            "reference_share": old,
            "rival": favoured(old),
            "candidate": role,
            "kind": CANDIDATES[role],
            "predicted_share": (new := lean(found[role])),
            "over_predicted": favoured(new),
        }


def agreement(cases: pd.DataFrame) -> pd.DataFrame:
    """A model's cases count together. Ties are left out, so that chance is a half."""
    cases = cases[(cases[["preferred", "rival", "over_predicted"]] != "").all(axis=1)]
    rows = []
    for data, whole in (*cases.groupby("data", sort=False), ("all", cases)):
        parts = list(whole.groupby("candidate", sort=False)) if data != "all" else []
        for among, own in (*parts, ("all", whole), ("named", whole[whole["named"]])):
            if own.empty:
                continue
            models = own.groupby(["data", "task", "seed"]).ngroup().to_numpy()
            ours, rival = (
                own[k].eq(own["over_predicted"]).to_numpy() for k in ("preferred", "rival")
            )
            shares = *proportion_interval(ours, models), 0.5, *proportion_interval(rival, models)
            lead = paired_difference(ours, rival, models)
            rows.append((data, among, len(set(models)), len(own), *shares, *lead))
    columns = ["data", "among", "models", "cases", "agreement", "low", "high", "chance"]
    columns += [f"{name}{end}" for name in ("rival", "lead") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=columns)


def verdicts_of(table: pd.DataFrame) -> list[str]:
    return [
        f"On {row.data}, the preferred class is the over-predicted one in {row.agreement:.0%} "
        f"({row.low:.0%} to {row.high:.0%}) of {row.cases} cases. Chance gives 50%, and the class "
        f"over-predicted on the reference {row.rival:.0%}."
        for row in table.query("among == 'all' and data != 'all'").itertuples()
    ]
