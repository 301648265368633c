"""The monitor beside NannyML's estimate without labels (CBPE), on the census's real event."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from studies.common.datasets import CENSUS, read_census
from studies.common.design import Keys
from studies.common.timing import Workspace, time_command
from studies.config import Waiting
from studies.new_data import census_event
from studies.waiting.costs import RUN, Cost

_WINDOW_SIZE = 5000
# This runs in another environment, since NannyML needs older libraries than Faultline does. It
# follows NannyML's own guide to this data, and tests each feature's drift too, as the monitor does.
_NANNYML_SCRIPT = f"""
import os
os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or it reports its use to its makers
import nannyml, pandas as pd

reference = pd.read_csv("reference.csv")
later = pd.read_csv("later.csv")
features = list(reference.loc[:, "AGEP":"RAC1P"])
estimator = nannyml.CBPE(
    y_pred_proba="predicted_probability", y_pred="prediction", y_true="employed",
    chunk_size={_WINDOW_SIZE}, metrics=["accuracy", "recall"], problem_type="classification_binary",
)
result = estimator.fit(reference).estimate(later).filter(period="analysis").to_df()
drift = nannyml.UnivariateDriftCalculator(
    features, treat_as_categorical=features[1:], chunk_size={_WINDOW_SIZE}
)
drift.fit(reference).calculate(later)
pd.DataFrame(dict(
    harmed=result["accuracy"]["alert"] | result["recall"]["alert"],
    estimate=result["accuracy"]["value"],
)).to_csv("nannyml.csv", index=False)
"""


def _config(features: list[str]) -> Keys:
    predictions = {"scores": ["predicted_probability"]}
    audit = {"model": "m", "reference": "reference", "candidates": ["later"]}
    labelled = {"label": "employed", "features": features}
    return {
        "models": {"m": {"predictions": predictions, "classes": ["0", "1"]}},
        "datasets": {
            "reference": {"table": "reference.csv", "columns": labelled},
            "later": {"table": "later.csv", "columns": {"features": features}},
        },
        "audits": {"a": audit | {"monitor": {"every": _WINDOW_SIZE}}},
    }


def _time_monitor(folder: Path) -> float:
    shutil.rmtree(folder / "results", ignore_errors=True)
    return time_command([*RUN, "--until", "watch_windows"], folder)


def _score(verdicts: pd.DataFrame, later: pd.DataFrame) -> pd.Series:
    """`verdicts` has each window's `harmed` and `estimate`."""
    windows = np.arange(len(later)) // _WINDOW_SIZE
    accuracy = (later["prediction"] == later["employed"]).groupby(windows).mean()
    assert len(verdicts) == len(accuracy)
    scored = verdicts.assign(
        window=_WINDOW_SIZE,
        labelled=False,
        share=later["group_quarters"].groupby(windows).mean(),
        error=(verdicts["estimate"] - accuracy).abs(),
    )
    return census_event.summarise(scored).iloc[0]


def monitor(settings: Waiting, workspace: Workspace) -> Iterator[Cost]:
    """Both read the same two files, of which the later has no labels."""
    folder = workspace.scratch
    table = read_census(workspace.folders[CENSUS])
    features = list(table.loc[:, "AGEP":"RAC1P"])
    columns = [*features, "predicted_probability", "prediction"]
    is_reference = table["year"] == 2015
    later = table[~is_reference]
    table[is_reference][[*columns, "employed"]].to_csv(folder / "reference.csv", index=False)
    later[columns].to_csv(folder / "later.csv", index=False)
    (folder / "faultline.yaml").write_text(yaml.safe_dump(_config(features)))

    nannyml = [Path(settings.pythons["nannyml"]).absolute(), "-c", _NANNYML_SCRIPT]
    rounds = [
        (_time_monitor(folder), time_command(nannyml, folder)) for _ in range(settings.rounds)
    ]
    our_seconds, their_seconds = np.median(rounds, axis=0)
    windows = pd.read_csv(folder / "results/a/monitor/windows.csv")
    ours = _score(windows.assign(harmed=windows["state"] == "harmed"), later)
    theirs = _score(pd.read_csv(folder / "nannyml.csv"), later)
    for tool, score in (("Faultline", ours), ("NannyML", theirs)):
        print(f"{tool} marks {score.found} of {score.event} windows, and {score.others} others.")

    yield Cost("The monitor on the census", "NannyML", "s", our_seconds, their_seconds, goal=1)
    yield Cost("Its error", "NannyML", "points", 100 * ours.error, 100 * theirs.error, goal=1)
