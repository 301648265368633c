"""Does the monitor mark the census's real event, in which all the people live in group quarters?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from studies.common.datasets import read_census
from studies.common.models import Outputs, make_predictions
from studies.common.results import Row, Verdict
from studies.common.stages import WindowMonitor, feature_encoder

_WINDOW_SIZES = (2000, 5000)


def monitor_census(folder: Path, window_size: int, *, labelled: bool) -> list[Row]:
    """A row for each window, with 2015 as the reference.

    A window's `share` is that of its people who live in group quarters: usually 7 %.
    """
    table = read_census(folder)
    y_true = table["employed"].to_numpy()
    y_score = table["predicted_probability"].to_numpy()
    logits = np.log(np.column_stack([1 - y_score, y_score]) + 1e-38)
    features = table.loc[:, "AGEP":"RAC1P"].astype(float)
    reference = np.flatnonzero(table["year"] == 2015)
    later = np.flatnonzero(table["year"] != 2015)

    encode = feature_encoder(features.iloc[reference])
    predictions = make_predictions(y_true[reference], logits[reference])
    monitor = WindowMonitor(Outputs(predictions, encode(features.iloc[reference])), tabular=True)
    rows: list[Row] = []
    for window in np.split(later, range(window_size, len(later), window_size)):
        labels = y_true[window] if labelled else np.full(len(window), -1)
        outcome = monitor.judge(logits[window], encode(features.iloc[window]), window, labels)
        accuracy = np.mean(logits[window].argmax(axis=1) == y_true[window])
        rows.append(
            {
                "window": window_size,
                "labelled": labelled,
                "first_row": window[0],
                "harmed": outcome.state == "harmed",
                "share": table["group_quarters"].iloc[window].mean(),
                "shifted": outcome.shifted,
                "error": abs(outcome.estimated_accuracy - accuracy),
            }
        )
    return rows


def run_trials(folder: Path) -> Iterator[Row]:
    for window_size in _WINDOW_SIZES:
        for labelled in (True, False):
            yield from monitor_census(folder, window_size, labelled=labelled)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A window at the event's edge lies partly, but less than half, within it."""
    in_event = runs["share"] >= 0.5
    at_edge = runs["share"].between(0.15, 0.5, "left")
    flags = {
        "event": in_event,
        "found": in_event & runs["harmed"],
        "edge": at_edge,
        "edge_marked": at_edge & runs["harmed"],
        "others": ~in_event & ~at_edge & runs["harmed"],
    }
    groups = runs.assign(**flags).groupby(["window", "labelled"])
    table = groups.agg(dict.fromkeys(flags, "sum") | {"error": "mean"})
    return table.assign(windows=groups.size()).reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    for row in summarise(runs).itertuples():
        labels = "with labels" if row.labelled else "without labels"
        measure = f"Windows of {row.window:,} in the census's event, {labels}"
        n_others = row.windows - row.event - row.edge
        detail = f"{row.found} of {row.event}, and {row.others} of the other {n_others}"
        yield Verdict(measure, row.found / row.event, 1, detail)
