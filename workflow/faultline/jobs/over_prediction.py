from pathlib import Path

import pandas as pd

from faultline.data.results import read_result, write_result
from faultline.models.decision import Decision
from faultline.models.predictions import load_predictions
from faultline.regions.prediction import over_prediction


def check_over_prediction(
    decision: Decision,
    candidates: list[str],
    spec: Path,
    samples: list[Path],
    scores: list[Path],
    preferred: Path,
    table: Path,
) -> None:
    favourite = next(iter(read_result(preferred).query("preferred")["class"]), None)
    tables = {}
    for name, *files in zip(candidates, samples, scores, strict=True):
        found = load_predictions(decision, spec, *files)
        predicted = found.logits.argmax(axis=1)
        tables[name] = over_prediction(
            predicted, found.truth, found.ids, decision.classes, favourite
        )
    write_result(pd.concat(tables, names=["candidate"]).reset_index(level=0), table)
