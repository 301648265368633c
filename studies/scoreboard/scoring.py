"""Which of a tool's checks can name each fault, and whether they did."""

import json
from typing import NamedTuple

from studies.faults.data import starved_kind_name
from studies.faults.design import CONTROL
from studies.faults.scoring import names_the_fault, read_findings
from studies.scoreboard.cases import Case

# A fault that is not listed is one that the tool does not claim to check.
CHECKS = {
    "datalab": {
        "starved_subgroup": ["reference underperforming_group"],
        "class_prior": ["train class_imbalance"],
        "shortcut": ["reference spurious_correlation"],
        "leakage": ["train near_duplicate"],
        "rare_class": ["candidate label"],
        "wrong_labels": ["reference label"],
    },
    "deepchecks": {
        "starved_subgroup": ["reference segment"],
        "class_prior": ["train LabelDrift", "SimpleModelComparison"],
        "corrupted_site": [
            "ImagePropertyDrift",
            "PredictionDrift",
            "ClassPerformance",
            "candidate segment",
        ],
        "rare_class": ["ClassPerformance", "PredictionDrift", "SimpleModelComparison"],
    },
    "evidently": {
        "class_prior": ["train label drift"],
        "corrupted_site": ["embedding drift", "prediction drift", "quality"],
        "rare_class": ["embedding drift", "prediction drift", "quality"],
        "worse_model": ["comparison"],
    },
}


class Score(NamedTuple):
    """How one tool did on one case."""

    checked: bool  # whether the tool has a check for this fault
    named: bool
    alarms: list[str]
    seconds: float


def _points_at_the_fault(case: Case, subjects: list[int] | list[str]) -> bool:
    """Where a fault has a place, a peer must point there. Otherwise its alarm is enough.

    `subjects` are rows of the reference, or names of subgroups.
    """
    reference = case.read_table().query("role == 'reference'")
    if case.fault == "wrong_labels":
        return reference["changed"].iloc[subjects].mean() >= 0.5
    if case.fault == "starved_subgroup":
        kind = starved_kind_name(case.planted)
        if subjects and isinstance(subjects[0], int):
            return (reference["kind"].iloc[subjects] == kind).mean() >= 0.5
        return kind in subjects
    return True


def score_peer(tool: str, case: Case) -> Score:
    report = json.loads((case.folder / f"{tool}.json").read_bytes())
    relevant_checks = CHECKS[tool].get(case.fault, [])
    counted_checks = {check for checks in CHECKS[tool].values() for check in checks}
    named = any(
        check in relevant_checks and _points_at_the_fault(case, subjects)
        for check, subjects in report["alarms"]
    )
    alarms = sorted(counted_checks & {check for check, _ in report["alarms"]})
    return Score(case.fault in CHECKS[tool], named, alarms, report["seconds"])


def score_faultline(case: Case, seconds: float) -> Score:
    """Only high and medium findings count, for Faultline and against it."""
    findings = read_findings(case.root / "results" / case.planted.name / "findings.json")
    serious = [finding for finding in findings if finding.severity != "low"]
    kinds = sorted({finding.kind for finding in serious})
    if case.fault == "shortcut":
        named = any(finding.kind == "shortcut" and "mark" in finding.subject for finding in serious)
    elif case.fault == "wrong_labels":
        named = "wrong_labels" in kinds
    else:
        named = any(names_the_fault(finding, case.planted) for finding in serious)
    return Score(case.fault != CONTROL, named, list(kinds), seconds)
