"""Which of a tool's checks can name each fault, and whether they did."""

import json
from pathlib import Path

import pandas as pd

from board.cases import Case
from faultline.auditing.findings import FORMAT
from studies.experiments.design import TABLE
from studies.experiments.fault_cases import CLASS_OF
from studies.experiments.fault_design import CONTROL
from studies.experiments.fault_scores import names_the_fault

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


def _points_rightly(case: Case, root: Path, at: list) -> bool:
    """Where a fault has a place, a peer must point there. Otherwise its alarm is enough."""
    rows = pd.read_csv(case.folder(root) / TABLE).query("role == 'reference'")
    if case.fault == "starved_subgroup":
        kind = list(CLASS_OF[case.planted.data])[case.planted.kind]
        listed = at and isinstance(at[0], int)
        return (rows["kind"].iloc[at] == kind).mean() >= 0.5 if listed else kind in at
    return case.fault != "wrong_labels" or rows["changed"].iloc[at].mean() >= 0.5


def peer_row(tool: str, case: Case, root: Path) -> dict:
    said = json.loads((case.folder(root) / f"{tool}.json").read_bytes())
    counted = {check for own in CHECKS[tool].values() for check in own}
    own = [at for check, at in said["alarms"] if check in CHECKS[tool].get(case.fault, ())]
    return {
        "checked": case.fault in CHECKS[tool],
        "named": any(_points_rightly(case, root, at) for at in own),
        "alarms": sorted(counted & {check for check, _ in said["alarms"]}),
        "seconds": said["seconds"],
    }


def our_row(case: Case, root: Path) -> dict:
    """Only high and medium findings count, for Faultline and against it."""
    found = FORMAT.validate_json(
        (root / "results" / case.planted.name / "findings.json").read_bytes()
    )
    serious = [one for one in found if one.severity != "low"]
    kinds = sorted({one.kind for one in serious})
    if case.fault == "shortcut":
        named = any(one.kind == "shortcut" and "mark" in one.subject for one in serious)
    else:
        named = (
            case.fault in kinds
            if case.fault == "wrong_labels"
            else any(names_the_fault(one, case.planted) for one in serious)
        )
    return {"checked": case.fault != CONTROL, "named": named, "alarms": kinds}
