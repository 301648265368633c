"""Hands a case's predictions to Datalab, deepchecks or Evidently, and scores what they say."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from studies.casebook.cases import CASES
from studies.common.results import Row
from studies.common.timing import CHECKOUT, time_command

_MAX_ROWS = 20_000  # of a dataset, evenly spaced
# The tables beside logged predictions, and those of their columns that the model was given.
_FEATURES = {
    "recidivism": ("compas/scores.csv", "age|priors_count|c_charge_degree"),
    "group-quarters": ("census_employment/predictions.csv.gz", "[A-Z1]+"),
}
_WORSE = "Train Test Performance|quality: .*(Recall|Accuracy|TPR|TNR|FPR|FNR)"
# What an alarm must match. No peer edits a sample or says what it shows, so those cases are absent.
_ALARMS = {
    "scanners": f"(updated|scanner_b) ({_WORSE})",
    "hospitals": f"val ({_WORSE})",
    "recidivism": "Weak Segments.*race",
    "covid": "Feature Label Correlation.*site|spurious_correlation",
    "xray-sex": f"hannover ({_WORSE})",
    "group-quarters": "RELP",
    "webcams": f"(webcam|dslr|caltech) ({_WORSE})",
    "wrong-labels": "imdb label",
}


def _export(case: str, data: Path, results: Path, folder: Path) -> None:
    """A table for each dataset, and where the model was called its embeddings."""
    audit = results / CASES[case][-1].audit
    table = pd.read_csv(audit / "predictions.csv").drop(
        columns=["confidence", "id"], errors="ignore"
    )
    table.columns = table.columns.str.removeprefix("subgroup_")
    if case in _FEATURES:
        file, pattern = _FEATURES[case]
        features = pd.read_csv(data / file).filter(regex=f"^({pattern})$").iloc[table["row"] - 2]
        table[list(features)] = features.to_numpy()
    config = json.loads((audit / "provenance.json").read_bytes())["config"]
    (settings,) = config["audits"].values()
    folder.mkdir()
    for name, rows in table.groupby("dataset", sort=False):
        root = (CHECKOUT / config["datasets"][name]["table"]).parent
        rows = rows.assign(source=[str(root / path) for path in rows["source"].dropna()] or None)
        rows = rows.drop(columns=["dataset", "row"]).dropna(axis=1, how="all")
        rows.iloc[:: len(rows) // _MAX_ROWS + 1].to_csv(folder / f"{name}.csv", index=False)
        embeddings = results / f"_cache/extracted/{settings['model']}/{name}/embeddings.npy"
        if embeddings.exists():
            shutil.copy(embeddings, folder / f"{name}.npy")
    (folder / "datasets.json").write_text(json.dumps(list(table["dataset"].unique())))


def score_peer(tool: str, python: Path, case: str, data: Path, results: Path) -> Iterator[Row]:
    """Nothing for a case that no peer has a check for."""
    if case not in _ALARMS:
        return
    folder = results / "peers"
    if not folder.exists():
        _export(case, data, results, folder)
    if not (folder / f"{tool}.json").exists():
        command = [python, "-m", "studies.casebook.with_peers", tool, folder]
        time_command(command, results, {"PYTHONPATH": str(CHECKOUT)})
    alarms = json.loads((folder / f"{tool}.json").read_bytes())
    is_found = any(re.search(_ALARMS[case], alarm) for alarm in alarms)
    yield {"tool": tool, "case": case, "found": is_found, "said": " | ".join(alarms)}
