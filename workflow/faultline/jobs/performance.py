import json
from pathlib import Path

import pandas as pd

from faultline.data.results import write_result
from faultline.models.decision import Decision
from faultline.models.performance import performance
from faultline.models.predictions import load_predictions
from faultline.models.sanity import sanity_warning


def measure_performance(
    decision: Decision,
    datasets: list[str],
    reference: str,
    spec: Path,
    samples: list[Path],
    scores: list[Path],
    table: Path,
    warning: Path,
) -> None:
    tables, sentence = {}, None
    for name, *files in zip(datasets, samples, scores, strict=True):
        found = load_predictions(decision, spec, *files)
        tables[name] = performance(found.truth, found.logits, found.ids, found.samples.subgroups)
        if name == reference:
            sentence = sanity_warning(found.truth, found.logits, found.ids, decision.classes)
    write_result(pd.concat(tables, names=["dataset"]).reset_index(level=0), table)
    warning.write_text(json.dumps(sentence))
