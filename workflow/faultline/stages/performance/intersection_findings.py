"""The disparity of an intersection of two attributes, in place of findings on its parts."""

import pandas as pd

from faultline.auditing.findings import Chart, Finding, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.results import Results
from faultline.data.subgroups import splits
from faultline.stages.performance.stage import DISPARITY, WEAK_SUBGROUP

ERROR_NAMES = {"fpr": "false-positive rate", "fnr": "false-negative rate"}
_RECALL_NAMES = {"fpr": "specificity", "fnr": "sensitivity"}


def with_intersections(results: Results, findings: list[Finding]) -> list[Finding]:
    """A dataset gets one for each kind of error, where only the combination accounts for it."""
    rows = results.table("intersections").query("clear == True and alone == True")
    for _, row in rows.drop_duplicates(["dataset", "error"]).iterrows():
        finding = _finding(row)
        if finding.severity != "low":
            findings = [other for other in findings if not _is_diluted(other, finding, row)]
            findings.append(finding)
    return findings


def _is_diluted(other: Finding, finding: Finding, row: pd.Series) -> bool:
    """Whether `other` is the same gap, as it shows in one of the intersection's two subgroups."""
    parts = {part for pair in splits(finding.subject) for part in pair}
    return (
        other.kind == WEAK_SUBGROUP.name
        and other.dataset == finding.dataset
        and other.subject in parts
        and other.effect.measure.endswith((_RECALL_NAMES[row["error"]], "accuracy"))
        and other.effect.value < finding.effect.value
    )


def _finding(row: pd.Series) -> Finding:
    subgroup = row["subgroup"]
    dataset = row["dataset"]
    rate_name = ERROR_NAMES[row["error"]]
    errors = "false alarms" if row["error"] == "fpr" else "misses"
    gap = effect_in(row, "gap", f"gap in the {rate_name}")
    link = evidence(
        f"See its {errors}",
        "intersections.csv",
        "images",
        dataset=dataset,
        subgroup=subgroup,
        outcome="wrong",
        truth=row["class"],
    )
    return Finding(
        kind=DISPARITY.name,
        severity=DISPARITY.grade(gap.value, row["sure_gap"]),
        title=f"In {dataset}, {subgroup} gets more {errors} than the rest",
        subject=subgroup,
        summary=(
            f"The {rate_name} is {row['rate']:.1%} among its {row['n']:,} “{row['class']}”, "
            f"against {row['others_rate']:.1%} in the rest: higher by {gap.in_points()}. Samples "
            f"with only one of the two values do not show that."
        ),
        effect=gap,
        evidence=[link],
        chart=Chart(rate_name, [(subgroup, row["rate"]), ("the rest", row["others_rate"])]),
        next_step="Check this combination's labels, and how much of it the training data has.",
        dataset=dataset,
        cost=gap.value * row["n"] / (row["n"] + row["others_n"]),
    )
