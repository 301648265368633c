"""How often a whole audit says something false of a simulated risk model.

Each case is a log with a labelled reference and an unlabelled candidate, audited with the stages
that `faultline init` turns on. The model that made it says which findings are true.
"""

import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
import yaml

from faultline.arrays import Array
from faultline.auditing.findings import FORMAT, Finding
from faultline.stats.sampling import derive_seed
from studies.common.design import Keys
from studies.common.results import Measurements, Row, Verdict
from studies.common.timing import FAULTLINE, Workspace
from studies.config import RiskModels

_PREVALENCES = (0.01, 0.02, 0.05, 0.2, 0.5)
_AUCS = (0.65, 0.75, 0.85, 0.95, 0.99)
_GOOD_AUCS = (0.95, 0.99)
_SIZES = (2000, 8000)
_NOISE = 0.1
PLANTED = "wrong labels"
# `ceiling` is a risk that never nears 1, and `baseline` one that never nears 0.
_MODELS = ("sound", "shifted", "overconfident", "ceiling", "baseline", "site only", PLANTED)
_POPULATION = 400_000
_AUDITS_PER_RUN = 7  # Snakemake takes longer over each job, the more jobs there are


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    prevalence: float
    auc: float
    n_samples: int
    strength: float  # of the model's flaw, from 0 to 1
    new_prevalence: bool  # whether the candidate has half of the reference's positives

    @staticmethod
    def draw(number: int, rng: np.random.Generator) -> "Case":
        model = _MODELS[number % len(_MODELS)]
        return Case(
            name=f"case{number}",
            model=model,
            prevalence=0.5 if model == "site only" else float(rng.choice(_PREVALENCES)),
            auc=float(rng.choice(_GOOD_AUCS if model == PLANTED else _AUCS)),
            n_samples=int(rng.choice(_SIZES)),
            strength=rng.random(),
            new_prevalence=bool(rng.random() < 0.5),
        )

    def simulate(self, n_samples: int, rng: np.random.Generator) -> pd.DataFrame:
        distance = np.sqrt(2) * scipy.special.ndtri(self.auc)
        y_true: Array = rng.random(n_samples) < self.prevalence
        log_odds = distance * rng.normal(distance * (y_true - 0.5))
        log_odds += scipy.special.logit(self.prevalence)
        chance = rng.random(n_samples)
        if self.model == "shifted":
            log_odds += 4 * self.strength - 2
        elif self.model == "overconfident":
            log_odds *= 1.5 + 1.5 * self.strength
        elif self.model == "ceiling":
            y_true &= chance < 0.6 + 0.3 * self.strength
        elif self.model == "baseline":
            y_true |= chance < 0.03 + 0.12 * self.strength
        elif self.model == "site only":
            log_odds = rng.normal(np.where(y_true, 2, -2), 0.5)
            y_true ^= chance < 0.05 + 0.15 * self.strength
        elif self.model == PLANTED:
            y_true ^= chance < _NOISE
        return pd.DataFrame(
            {
                "label": y_true.astype(int),
                "score": scipy.special.expit(log_odds),
                "sex": rng.choice(["f", "m"], n_samples),
                "region": rng.choice(["north", "east", "south", "west"], n_samples),
            }
        )


def _write_case(case: Case, folder: Path, config: Keys, rng: np.random.Generator) -> float:
    """Returns the lower of the model's two recalls, in the population."""
    population = case.simulate(_POPULATION, rng)
    threshold = float(population["score"].quantile(1 - case.prevalence))
    threshold = float(np.clip(threshold, 1e-9, 1 - 1e-9))
    candidate = case.simulate(case.n_samples, rng)
    if case.new_prevalence:
        candidate = candidate[(candidate["label"] == 0) | (rng.random(case.n_samples) < 0.5)]
    tables = {"old": case.simulate(case.n_samples, rng), "new": candidate.drop(columns="label")}
    for side, table in tables.items():
        table.to_csv(folder / f"{case.name}_{side}.csv", index=False)
        columns = {"subgroups": ["sex", "region"], "label": "label" if side == "old" else None}
        config["datasets"][f"{case.name}_{side}"] = {
            "table": f"{case.name}_{side}.csv",
            "columns": columns,
        }
    config["models"][case.name] = {
        "predictions": {"scores": ["score"]},
        "classes": ["0", "1"],
        "threshold": threshold,
    }
    config["audits"][case.name] = {
        "model": case.name,
        "reference": f"{case.name}_old",
        "candidates": [f"{case.name}_new"],
        "shift": {},
        "slices": {},
        "wrong_labels": {},
    }
    is_right = (population["score"] > threshold) == population["label"]
    return float(is_right.groupby(population["label"]).mean().min())


def _is_true(finding: Finding, case: Case, lowest_recall: float) -> bool:
    if finding.kind == "miscalibrated":
        return case.model != "sound"
    if finding.kind == "weak_class":
        return lowest_recall < 0.5
    return finding.kind == "wrong_labels" and case.model == PLANTED


def _score_case(case: Case, lowest_recall: float, folder: Path) -> Row:
    findings = FORMAT.validate_json((folder / "results" / case.name / "findings.json").read_bytes())
    serious = [finding for finding in findings if finding.severity != "low"]
    false_kinds = {each.kind for each in serious if not _is_true(each, case, lowest_recall)}
    return asdict(case) | {
        "false_finding": bool(false_kinds),
        "false_kinds": " ".join(sorted(false_kinds)),
        "blames_labels": any(finding.kind == "wrong_labels" for finding in serious),
    }


def _audit_cases(numbers: range, seed: int, folder: Path) -> list[Row]:
    folder.mkdir()
    config: Keys = {"models": {}, "datasets": {}, "audits": {}}
    cases = {}
    for number in numbers:
        rng = np.random.default_rng(derive_seed(seed, "risk models", number))
        case = Case.draw(number, rng)
        cases[case] = _write_case(case, folder, config, rng)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    targets = [f"results/{case.name}/findings.json" for case in cases]
    subprocess.run([*FAULTLINE, "run", "config.yaml", *targets], cwd=folder, check=True)
    return [_score_case(case, recall, folder) for case, recall in cases.items()]


def measure(settings: RiskModels, workspace: Workspace) -> Measurements:
    rows = []
    for start in range(0, settings.audits, _AUDITS_PER_RUN):
        numbers = range(start, min(start + _AUDITS_PER_RUN, settings.audits))
        rows += _audit_cases(numbers, settings.seed, workspace.scratch / f"from{start}")
    table = pd.DataFrame(rows)
    planted = table[table["model"] == PLANTED]
    is_common = planted["prevalence"] >= 0.2
    verdicts = [
        Verdict.of_share("Audits with a false medium or high finding", table["false_finding"]),
        Verdict.of_share(
            "Planted wrong labels found, at a prevalence from 20 %",
            planted["blames_labels"][is_common],
        ),
        Verdict.of_share("The same at a lower prevalence", planted["blames_labels"][~is_common]),
    ]
    return Measurements(table, [verdict.sentence for verdict in verdicts])
