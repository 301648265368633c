"""Does the monitor mark the census's real event, in which all the people live in group quarters?"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.stages.monitor.config import Monitor
from faultline.stages.monitor.signals import encoder
from faultline.stages.monitor.states import Watch
from faultline.stats.estimation.estimator import ModelOutputs
from studies.trials.domains import predictions_of
from studies.trials.verdicts import Row, measured

_SIZES = (2000, 5000)


def watched(folder: Path, size: int, *, labelled: bool) -> list[Row]:
    """2015 is the reference. A window's `share` lives in group quarters: usually 7 %."""
    table = pd.read_csv(folder / "predictions.csv.gz")
    chances, truth = table["predicted_probability"].to_numpy(), table["employed"].to_numpy()
    logits = np.log(np.column_stack([1 - chances, chances]) + 1e-38)
    features = table.loc[:, "AGEP":"RAC1P"].astype(float)
    old, new = (np.flatnonzero((table["year"] == 2015) == side) for side in (True, False))
    start, encode, rows = time.process_time(), encoder(features.iloc[old]), []
    reference = predictions_of(truth[old], logits[old]), encode(features.iloc[old])
    watch = Watch(*reference, Monitor().tolerance, features=True)
    for own in np.split(new, range(size, len(new), size)):
        drawn = ModelOutputs(logits[own], encode(features.iloc[own]), own, truth[own])
        found = watch.judge(drawn if labelled else replace(drawn, truth=np.full(len(own), -1)))
        rows.append(
            {
                "window": size,
                "labelled": labelled,
                "first_row": own[0],
                "harmed": found["state"] == "harmed",
                "share": np.mean(table["RELP"].iloc[own] >= 16),
                "shifted": found["shifted"],
                "error": abs(found["estimate"] - np.mean(drawn.said == truth[own])),
            }
        )
    return [row | {"seconds": time.process_time() - start} for row in rows]


def trials(_: str, folders: dict[str, Path], __: np.random.Generator) -> Iterator[Row]:
    for size, labelled in product(_SIZES, (True, False)):
        yield from watched(folders["census_employment"], size, labelled=labelled)


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """A window at the event's edge lies partly, but less than half, within it."""
    event, edge = runs["share"] >= 0.5, runs["share"].between(0.15, 0.5, "left")
    counts = {"event": event, "found": event & runs["harmed"], "edge": edge}
    counts |= {"edge_marked": edge & runs["harmed"], "others": ~event & ~edge & runs["harmed"]}
    marked, how = (
        runs.assign(**counts),
        dict.fromkeys(counts, "sum") | {"error": "mean", "seconds": "max"},
    )
    groups = marked.groupby(["window", "labelled"])
    return groups.agg(how).assign(windows=groups.size()).reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    for row in summary(runs).itertuples():
        told = (
            f"{row.found} of {row.event}, and {row.others} of the other "
            f"{row.windows - row.event - row.edge}"
        )
        about = (
            f"Windows of {row.window:,} in the census's event, "
            f"{'with' if row.labelled else 'without'} labels"
        )
        yield measured(about, row.found / row.event, 1, told)
