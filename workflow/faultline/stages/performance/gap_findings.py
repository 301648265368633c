"""Findings on weak subgroups. An attribute gets one, since its values are not separate faults."""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading, wording
from faultline.auditing.findings import SEVERITIES, Effect, Evidence, Finding, evidence
from faultline.auditing.results import Results
from faultline.errors import joined

_KEY = ["dataset", "attribute"]
_TOLD, _NAMED = 3, 5


def _of_subgroups(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["subgroup"] != "all"]
    return rows.assign(attribute=rows["subgroup"].map(lambda name: name.partition("=")[0]))


def weak_subgroups(results: Results) -> Iterator[Finding]:
    whole, classes = (_of_subgroups(results.table(name)) for name in ("gaps", "class_gaps"))
    counts, by_attribute = whole.groupby(_KEY).size(), dict(list(classes.groupby(_KEY)))
    for key, own in whole[whole["verdict"] != "not_found"].groupby(_KEY, sort=False):
        if (own["verdict"] == "lower").any():
            yield _lower(results, by_attribute[key], counts[key])
        else:
            yield _mix(own.loc[own["gap_low"].idxmax()])


def _links(row: pd.Series, file: str, truth: str = "") -> list[Evidence]:
    where = {"dataset": row["dataset"], "subgroup": row["subgroup"]}
    return [
        evidence("See its errors", file, "images", outcome="wrong", truth=truth, **where),
        evidence("See what it confuses", "classes.csv", "matrix", **where),
    ]


def _lower(results: Results, rows: pd.DataFrame, subgroups: int) -> Finding:
    clear = rows[rows["clear"].astype(bool)]
    grades = [grading.weak_subgroup(row.gap, row.sure_gap, subgroups) for row in clear.itertuples()]
    clear = clear.assign(
        rank=list(map(SEVERITIES.index, grades)), overall=clear["measure"] == "accuracy"
    )
    clear = clear.sort_values(["rank", "overall", "gap_low"], ascending=[True, True, False])
    worst = clear.iloc[0]
    said = (
        f"For {worst['subgroup']} in {worst['dataset']}, {wording.lower_recall(worst, 'the rest')}."
    )
    others = clear.iloc[1:].query("not overall")
    if worst["overall"] and worst["subgroup"] not in set(others["subgroup"]):
        own = rows[(rows["subgroup"] == worst["subgroup"]) & (rows["measure"] != "accuracy")]
        most = own.loc[own["gap_low"].idxmax()]
        said += (
            " The clearest part of that is the "
            f"{wording.recall_of(most['measure'], most['class'])}."
        )
    for _, row in others.head(_TOLD - 1).iterrows():
        said += (
            f" For {row['subgroup']}, {wording.recall_of(row['measure'], row['class'])} is "
            f"{row['value']:.1%} against {row['others_value']:.1%}."
        )
    told = {worst["subgroup"], *others["subgroup"][: _TOLD - 1]}
    if rest := [name for name in clear["subgroup"].unique() if name not in told]:
        said += f" It is also weak on {joined(rest, _NAMED)}."
    return Finding(
        kind="weak_subgroup",
        severity=grading.worst(grades),
        title=(
            f"The model {wording.more_errors(worst['measure'], worst['class'])} for "
            f"{worst['subgroup']} in {worst['dataset']}"
        ),
        subject=worst["subgroup"],
        summary=said,
        effect=wording.gap_effect(worst, "gap"),
        evidence=_links(worst, "class_gaps.csv", results.class_filter(worst["class"])),
        chart=wording.gap_chart(worst, worst["subgroup"], "the rest"),
        next_step="Check this subgroup's labels. If they are right, train on more of it.",
        dataset=worst["dataset"],
    )


def _mix(row: pd.Series) -> Finding:
    explained = row["verdict"] == "class_mix"
    return Finding(
        kind="weak_subgroup",
        severity=grading.CLASS_MIX,
        title=f"{row['subgroup']} in {row['dataset']} "
        + (
            "has a harder mix of classes"
            if explained
            else "has a lower accuracy, which its classes may explain"
        ),
        subject=row["subgroup"],
        summary=wording.explained_by_mix(
            row, f"For {row['subgroup']} in {row['dataset']}", "the rest"
        ),
        effect=Effect("gap in accuracy", *row[["gap", "gap_low", "gap_high"]]),
        evidence=_links(row, "gaps.csv")[1:],
        chart=wording.mix_chart(row, row["subgroup"], "the rest"),
        next_step="Compare subgroups by each class's recall, and not by their accuracy."
        if explained
        else "Label more samples of the classes that both sides have.",
        dataset=row["dataset"],
    )
