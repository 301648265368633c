"""The disparity of an intersection of two attributes, in place of findings on its parts."""

import pandas as pd

from faultline.auditing.findings import Chart, Finding
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.data.subgroups import splits
from faultline.stages.performance.stage import DISPARITY, WEAK_SUBGROUP

ERROR_NAMES = {"fpr": "false-positive rate", "fnr": "false-negative rate"}
_RECALL_NAMES = {"fpr": "specificity", "fnr": "sensitivity"}


def with_intersections(results: Results, findings: list[Finding]) -> list[Finding]:
    """A dataset gets one for each kind of error, where only the combination accounts for it."""
    rows = results.table("intersections").query("clear == True and alone == True")
    for _, alike in rows.groupby(["dataset", "error"], sort=False):
        row = alike.iloc[0]
        finding = _finding(results, alike)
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


def _finding(results: Results, rows: pd.DataFrame) -> Finding:
    """About the first of the rows."""
    row = rows.iloc[0]
    subgroup = row["subgroup"]
    dataset = row["dataset"]
    rate_name = ERROR_NAMES[row["error"]]
    errors = "false alarms" if row["error"] == "fpr" else "misses"
    gap = effect_in(row, "gap", f"gap in the {rate_name}")
    link = errors_link(
        results,
        "intersections.csv",
        dataset,
        subgroup=subgroup,
        missed=row["class"],
        label=f"See its {errors}",
    )
    covers = [
        effect_in(each, "gap", problem_name(gap.measure, each["subgroup"], dataset))
        for _, each in rows.iterrows()
        if DISPARITY.grade(each["gap"], each["sure_gap"]) != "low"
    ]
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
        cause=f"{errors} of {subgroup}",
        about=f"{errors} of {subgroup}",
        covers=covers,
    )
