"""Findings on subgroups: one that is weak, and two whose errors fall differently."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultline.auditing import grading
from faultline.auditing.blocks import percent
from faultline.auditing.findings import (
    SEVERITIES,
    Chart,
    Effect,
    Evidence,
    Finding,
    evidence,
)
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.links import errors_link
from faultline.auditing.performance_text import (
    describe_accuracy_gap,
    describe_errors,
    describe_lower_recall,
    describe_recall,
    gap_chart,
    gap_effect,
    lasting_gap,
    mix_chart,
)
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import counted, joined
from faultline.stages.performance.intersection_findings import with_intersections
from faultline.stages.performance.stage import (
    DISPARITY,
    WEAK_SUBGROUP,
)

_MAX_FURTHER_GAPS = 2  # that a summary gives in numbers, after the worst
_MAX_SUBGROUP_NAMES = 5
_WORSE_OVERALL = 0.05  # the sure gap in accuracy, at one mix of classes, that no trade explains


def subgroup_findings(results: Results) -> list[Finding]:
    """One for each cause: a subgroup goes by one name, and a combination stands for its parts."""
    findings = with_intersections(results, list(_findings_by_attribute(results)))
    return _without_aliases(findings, results.table("subgroup_overlaps"))


def _without_aliases(findings: list[Finding], overlaps: pd.DataFrame) -> list[Finding]:
    """Of findings that say the same of nearly the same samples, the worst names the others."""
    aliases = set(overlaps[["dataset", "subgroup", "other_subgroup"]].itertuples(False, None))
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda each: SEVERITIES.index(each.severity)):
        for position, first in enumerate(kept):
            is_alias = (finding.dataset, first.subject, finding.subject) in aliases
            is_alike = (
                first.dataset == finding.dataset and first.effect.measure == finding.effect.measure
            )
            if is_alias and is_alike:
                remark = f"{finding.subject} is nearly the same samples, and shows the same."
                summary = f"{first.summary} {remark}"
                covers = first.covers + finding.covers
                kept[position] = replace(first, summary=summary, covers=covers)
                break
        else:
            kept.append(finding)
    return kept


def _findings_by_attribute(results: Results) -> Iterator[Finding]:
    """One finding an attribute and dataset, since an attribute's values are not separate faults.

    A subgroup that is worse overall gets its own, beside any disparity between two others.
    """
    keys = ["dataset", "attribute"]
    gaps = _subgroup_rows(results.table("gaps"))
    class_gaps = _subgroup_rows(results.table("class_gaps"))
    is_worse = (class_gaps["measure"] == "accuracy") & (class_gaps["sure_gap"] >= _WORSE_OVERALL)
    worse = set(zip(class_gaps["dataset"][is_worse], class_gaps["subgroup"][is_worse], strict=True))

    pairs = _subgroup_rows(results.table("disparities").query("clear == True"))
    is_trade = [
        worse.isdisjoint({(row.dataset, row.subgroup), (row.dataset, row.other_subgroup)})
        for row in pairs.itertuples()
    ]
    n_labelled = gaps.groupby(keys)["n"].sum().groupby("dataset").max()
    traded = set()
    for key, rows in pairs.loc[is_trade].groupby(keys, sort=False):
        finding = _disparity(results, rows, n_labelled[key[0]])
        if finding.severity != "low":
            traded.add(key)
            yield finding

    n_subgroups = gaps.groupby(keys).size()
    by_attribute = class_gaps.groupby(keys)
    for key, rows in gaps[gaps["verdict"] != "not_found"].groupby(keys, sort=False):
        if key in traded:
            its_gaps = by_attribute.get_group(key)
            its_gaps = its_gaps[[(key[0], name) in worse for name in its_gaps["subgroup"]]]
            if len(its_gaps):
                yield _lower_recall(results, its_gaps, n_subgroups[key])
        elif (rows["verdict"] == "lower").any():
            yield _lower_recall(results, by_attribute.get_group(key), n_subgroups[key])
        else:
            yield _lower_accuracy(results, rows.loc[rows["gap_low"].idxmax()])


def _pair_gaps(row: pd.Series) -> list[Effect]:
    pair = f"{row['subgroup']} against {row['other_subgroup']}"
    return [
        effect_in(row, column, problem_name(f"gap in {errors}", pair, row["dataset"]))
        for column, errors in (("fpr_gap", "false alarms"), ("fnr_gap", "misses"))
    ]


def _disparity(results: Results, pairs: pd.DataFrame, n_labelled: int) -> Finding:
    """Of an attribute's clear pairs, the most severe that affects most samples."""
    gaps = pairs[["fpr_gap", "fnr_gap"]].max(axis=1)
    grades = list(map(DISPARITY.grade, gaps, pairs["sure_gap"]))
    severity = grading.worst(grades)
    row = pairs.iloc[grades.index(severity)]
    first = row["subgroup"]
    second = row["other_subgroup"]
    dataset = row["dataset"]
    sentences = [
        f"In {dataset}, the model wrongly calls {row['fpr']:.1%} of the negatives in {first} "
        f"“{row['class']}”, against {row['other_fpr']:.1%} in {second}.",
        f"It misses {row['other_fnr']:.1%} of the positives in {second}, against {row['fnr']:.1%} "
        f"in {first}.",
        "Among as many samples as both have, the gaps amount to "
        f"{counted(row['affected'], 'error')}.",
        f"The base rates are {row['base_rate']:.1%} and {row['other_base_rate']:.1%}, and the "
        f"precisions {percent(row['precision'])} and {percent(row['other_precision'])}.",
    ]
    if len(pairs) > 1:
        sentences.append(f"disparities.csv has {counted(len(pairs) - 1, 'more such pair')}.")
    file = "disparities.csv"
    positive = row["class"]
    links = [
        errors_link(
            results, file, dataset, subgroup=first, taken_for=positive, label="See the false alarms"
        ),
        errors_link(
            results, file, dataset, subgroup=second, missed=positive, label="See the misses"
        ),
        evidence("See the error rates", file, "rates", dataset=dataset),
    ]
    serious = pairs[[grade != "low" for grade in grades]]
    return Finding(
        kind=DISPARITY.name,
        severity=severity,
        title=f"In {dataset}, {first} gets more false alarms than {second}, which gets more misses",
        subject=first,
        summary=" ".join(sentences),
        effect=effect_in(row, "fpr_gap", "gap in the false-positive rate"),
        evidence=links,
        chart=Chart("false-positive rate", [(first, row["fpr"]), (second, row["other_fpr"])]),
        next_step=(
            "Decide which errors must be equal. Where base rates differ, equal error rates and "
            "equal precision cannot both hold. Where they do not, look for what moves one group's "
            "scores."
        ),
        dataset=dataset,
        cost=max(row["fpr_gap"] * row["n"], row["fnr_gap"] * row["other_n"]) / n_labelled,
        cause=f"disparity of {first} and {second}",
        about=f"{first} against {second}",
        covers=[gap for _, pair in serious.iterrows() for gap in _pair_gaps(pair)],
    )


def _subgroup_rows(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["subgroup"] != "all"]
    return rows.assign(attribute=rows["subgroup"].map(lambda name: name.partition("=")[0]))


def _confusions_link(row: pd.Series) -> Evidence:
    return evidence(
        "See what it confuses",
        "classes.csv",
        "matrix",
        dataset=row["dataset"],
        subgroup=row["subgroup"],
    )


def _lower_recall(results: Results, class_gaps: pd.DataFrame, n_subgroups: int) -> Finding:
    clear = class_gaps[class_gaps["clear"].astype(bool)]
    grades = [WEAK_SUBGROUP.grade(row.gap, row.sure_gap, n_subgroups) for row in clear.itertuples()]
    clear = clear.assign(
        severity_rank=[SEVERITIES.index(grade) for grade in grades],
        is_accuracy=clear["measure"] == "accuracy",
    )
    clear = clear.sort_values(
        ["severity_rank", "is_accuracy", "gap_low"], ascending=[True, True, False]
    )
    worst = clear.iloc[0]
    subgroup = worst["subgroup"]
    dataset = worst["dataset"]
    fault = describe_errors(worst["measure"], worst["class"])
    errors = errors_link(
        results, "class_gaps.csv", dataset, subgroup=subgroup, missed=worst["class"]
    )
    covered = clear[
        (clear["severity_rank"] < SEVERITIES.index("low")) | (clear.index == worst.name)
    ]
    return Finding(
        kind=WEAK_SUBGROUP.name,
        severity=grading.worst(grades),
        title=f"The model {fault} for {subgroup} in {dataset}",
        subject=subgroup,
        summary=" ".join(_describe_gaps(clear, class_gaps)),
        effect=gap_effect(worst, "gap"),
        evidence=[errors, _confusions_link(worst)],
        chart=gap_chart(worst, subgroup, "the rest"),
        next_step="Check this subgroup's labels. If they are right, train on more of it.",
        dataset=dataset,
        cost=worst["gap"] * worst["n"] / (worst["n"] + worst["others_n"]),
        cause=f"{subgroup} {fault}",
        covers=[lasting_gap(row, "gap") for _, row in covered.iterrows()],
    )


def _describe_gaps(clear: pd.DataFrame, class_gaps: pd.DataFrame) -> Iterator[str]:
    """Sentences on the `clear` ones of an attribute's gaps, which are sorted worst first."""
    worst = clear.iloc[0]
    subgroup = worst["subgroup"]
    yield f"For {subgroup} in {worst['dataset']}, {describe_lower_recall(worst, 'the rest')}."

    further = clear.iloc[1:].query("not is_accuracy")
    if worst["is_accuracy"] and subgroup not in set(further["subgroup"]):
        is_recall = class_gaps["measure"] != "accuracy"
        recalls = class_gaps[is_recall & (class_gaps["subgroup"] == subgroup)]
        clearest = recalls.loc[recalls["gap_low"].idxmax()]
        recall = describe_recall(clearest["measure"], clearest["class"])
        yield f"The clearest part of that is the {recall}."

    further = further.head(_MAX_FURTHER_GAPS)
    for _, row in further.iterrows():
        yield (
            f"For {row['subgroup']}, {describe_recall(row['measure'], row['class'])} is "
            f"{row['value']:.1%} against {row['others_value']:.1%}."
        )
    described = {subgroup, *further["subgroup"]}
    if remaining := [name for name in clear["subgroup"].unique() if name not in described]:
        yield f"It is also weak on {joined(remaining, _MAX_SUBGROUP_NAMES)}."


def _lower_accuracy(results: Results, row: pd.Series) -> Finding:
    """For a row of gaps.csv where accuracy is lower, though no class's recall clearly is."""
    where = f"{row['subgroup']} in {row['dataset']}"
    if row["verdict"] == "class_mix":
        title = f"{where} has a harder mix of classes"
        next_step = "Compare subgroups by each class's recall, and not by their accuracy."
    else:
        title = f"{where} has a lower accuracy, which its classes may explain"
        next_step = "Label more samples of the classes that both sides have."
    errors = errors_link(results, "gaps.csv", row["dataset"], subgroup=row["subgroup"])
    return Finding(
        kind=WEAK_SUBGROUP.name,
        severity="low",
        title=title,
        subject=row["subgroup"],
        summary=describe_accuracy_gap(row, f"For {where}", "the rest"),
        effect=effect_in(row, "gap", "gap in accuracy"),
        evidence=[errors, _confusions_link(row)],
        chart=mix_chart(row, row["subgroup"], "the rest"),
        next_step=next_step,
        dataset=row["dataset"],
        cost=0,
    )
