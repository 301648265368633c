"""What the chosen labels leave open, and classes that they show to be mostly missed.

A drop from the reference is part of the verdict on harm, which the `shift` finding shows.
"""

from collections.abc import Iterator

import pandas as pd

from faultline.auditing import grading, performance_text
from faultline.auditing.findings import Chart, Finding, NotChecked, evidence
from faultline.auditing.harm.evidence import effect_in
from faultline.auditing.harm.verdict import judge_harm
from faultline.auditing.links import errors_link
from faultline.auditing.results import Results
from faultline.auditing.tracking import problem_name
from faultline.errors import counted

_MAX_CLASSES = 10


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    for _, row in results.table("labelled_verdicts").iterrows():
        name = row["candidate"]
        if row["verdict"] == "waiting":
            yield NotChecked(f"Accuracy on {name}, by labels. {describe_waiting(row)}")
        elif judge_harm(results, name).needs_more_labels:
            yield NotChecked(
                f"Harm on {name} is not ruled out. {performance_text.advise_more_labels(row)}"
            )
    measures = results.table("labelled_measures").query("subgroup == 'all' and `class` != ''")
    for _, classes in measures.groupby("dataset", sort=False):
        missed = classes[classes["recall_high"] < grading.MOSTLY]
        if len(classes) <= _MAX_CLASSES and len(missed):
            yield _missed_class(results, missed.sort_values("recall_high", kind="stable"))


def describe_waiting(row: pd.Series) -> str:
    if not row["waiting"]:
        return "Too few of the answers name a class. Raise `labelling.budget`."
    return (
        f"It waits for {counted(row['waiting'], 'label')}. Fill in a copy of "
        f"labelling/{row['candidate']}.csv for `faultline import`, or start `faultline annotate`."
    )


def _missed_class(results: Results, rows: pd.DataFrame) -> Finding:
    """About the first of a dataset's rows."""
    row = rows.iloc[0]
    dataset = row["dataset"]
    errors = errors_link(
        results, "labelled_samples.csv", dataset, missed=row["class"], counting="chosen labels"
    )
    covers = [
        effect_in(each, "recall", "recall").subtracted_from(
            1, problem_name("share missed by chosen labels", f"“{each['class']}”", dataset)
        )
        for _, each in rows.iterrows()
    ]
    recall = effect_in(row, "recall", "recall")
    return Finding(
        kind="weak_class",
        severity=grading.weak_class(traded=False),
        title=f"The model misses most “{row['class']}” in {dataset}",
        subject=row["class"],
        summary=f"By {counted(row['n'], 'label')}, the recall of “{row['class']}” in {dataset} is "
        f"{recall.value:.0%} ({recall.low:.0%} to {recall.high:.0%}).",
        effect=recall,
        chart=Chart("recall", [(dataset, recall.value)]),
        evidence=[
            errors,
            evidence("See the measures", "labelled_measures.csv", "stages", to="labelling"),
        ],
        next_step="Do not rely on it for this class there. `repair: {}` tries to mend it.",
        dataset=dataset,
        about=f"{row['class']}, by chosen labels",
        covers=covers,
    )
