import json
from pathlib import Path

import pandas as pd

from faultline.auditing.tables import TableFile
from faultline.models.decision import Decision
from faultline.models.predictions import load_predictions
from studies.experiments import region_scores
from studies.experiments.tables import write_both


def score_preference(
    audits: dict[str, list[str]],
    preferred: list[TableFile],
    specs: list[Path],
    samples: list[Path],
    scores: list[Path],
    cases: list[Path],
    agreement: list[Path],
    verdicts: Path,
) -> None:
    """`audits` lists each one's datasets, in the order of `samples` and `scores`."""
    files, rows = zip(samples, scores, strict=True), []
    for (audit, datasets), own, spec in zip(audits.items(), preferred, specs, strict=True):
        shares = own.read()
        decision = Decision(list(shares["class"]))
        found = {d.split(".")[-1]: load_predictions(decision, spec, *next(files)) for d in datasets}
        rows += list(region_scores.model_rows(audit, shares, found))
    table = region_scores.agreement(pd.DataFrame(rows))
    write_both(pd.DataFrame(rows), cases)
    write_both(table, agreement)
    verdicts.write_text(json.dumps({"warnings": [], "verdicts": region_scores.verdicts_of(table)}))
