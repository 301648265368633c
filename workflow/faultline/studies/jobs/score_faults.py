import json
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.core.findings import FORMAT
from faultline.core.tables import TableFile, write_result
from faultline.studies.config import FaultsExperiment
from faultline.studies.experiments import fault_scores
from faultline.studies.experiments.design import TABLE
from faultline.studies.experiments.fault_design import CLASSES, planted_audits
from faultline.studies.experiments.tables import write_both


def score_faults(
    experiment: FaultsExperiment,
    seed: int,
    findings: list[Path],
    cases: list[Path],
    scores: list[Path],
    guesses: list[TableFile],
    audits: Path,
    recall: list[Path],
    estimates: list[Path],
    verdicts: Path,
) -> None:
    rows = []
    files = zip(planted_audits(experiment, seed), findings, cases, scores, guesses, strict=True)
    for planted, path, case, logits, guessed in files:
        # The audit may not have seen these labels.
        truth = pd.read_csv(case / TABLE).query("role == 'candidate'")["label"]
        predicted = np.array(CLASSES[planted.data])[(np.load(logits)[:, 0] > 0).astype(int)]
        guess = guessed.read().iloc[0]
        rows.append(
            fault_scores.audit_row(planted, FORMAT.validate_json(path.read_bytes()))
            | {"accuracy": np.mean(predicted == truth)}
            | dict(guess[["estimate", "mean_confidence", "effect_size", "trusted"]])
        )
    table = pd.DataFrame(rows)
    found = fault_scores.recall(table), fault_scores.estimate_errors(table)
    write_result(table, audits)
    write_both(found[0], recall)
    write_both(found[1], estimates)
    verdicts.write_text(json.dumps({"warnings": [], "verdicts": fault_scores.verdicts_of(*found)}))
