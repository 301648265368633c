import json
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import FORMAT
from faultline.auditing.tables import TableFile, write_result
from faultline.models.network import Network
from faultline.models.spec import load_spec
from studies.config import FaultsExperiment
from studies.experiments import fault_scores
from studies.experiments.design import TABLE
from studies.experiments.fault_cases import FRESH
from studies.experiments.fault_design import CLASSES, CONTROL, Planted, planted_audits
from studies.experiments.tables import write_both


def _classes(planted: Planted, logits: Array) -> Array:
    return np.array(CLASSES[planted.data])[(logits[:, 0] > 0).astype(int)]


def _really_weak(planted: Planted, case: Path, spec: Path) -> set[str]:
    with np.load(case / FRESH) as fresh:
        pixels, kinds, model = fresh["pixels"], fresh["kinds"], load_spec(spec)
    if not len(kinds):
        return set()
    logits = Network(model).run(model.input.feed(list(pixels[..., None].astype(np.float32))))[0]
    return fault_scores.weak_kinds(planted, kinds, _classes(planted, logits))


def score_faults(
    experiment: FaultsExperiment,
    seed: int,
    findings: list[Path],
    cases: list[Path],
    scores: list[Path],
    specs: list[Path],
    guesses: list[TableFile],
    audits: Path,
    recall: list[Path],
    estimates: list[Path],
    verdicts: Path,
) -> None:
    rows = []
    files = zip(
        planted_audits(experiment, seed), findings, cases, scores, specs, guesses, strict=True
    )
    for planted, path, case, logits, spec, guessed in files:
        # The audit may not have seen these labels.
        truth = pd.read_csv(case / TABLE).query("role == 'candidate'")["label"]
        predicted = _classes(planted, np.load(logits))
        weak = _really_weak(planted, case, spec) if planted.fault == CONTROL else set()
        guess = guessed.read().iloc[0]
        rows.append(
            fault_scores.audit_row(planted, FORMAT.validate_json(path.read_bytes()), weak)
            | {"accuracy": np.mean(predicted == truth)}
            | dict(guess[["estimate", "mean_confidence", "effect_size", "trusted"]])
        )
    table = pd.DataFrame(rows)
    found = fault_scores.recall(table), fault_scores.estimate_errors(table)
    write_result(table, audits)
    write_both(found[0], recall)
    write_both(found[1], estimates)
    verdicts.write_text(json.dumps({"warnings": [], "verdicts": fault_scores.verdicts_of(*found)}))
