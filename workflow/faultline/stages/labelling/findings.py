"""What the drawn labels leave open, and classes that they show to be mostly missed.

A fall from the reference is part of the candidate's `shift` finding.
"""

from collections.abc import Iterator

from faultline.auditing import grading, wording
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.stages.labelling.section import waiting_for

_FEW_CLASSES = 10


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    for _, row in results.table("labelled_verdicts").iterrows():
        if row["verdict"] == "waiting":
            yield NotChecked(f"Accuracy on {row['candidate']}, by labels. {waiting_for(row)}")
        elif row["verdict"] == "undecided":
            yield NotChecked(
                f"Harm on {row['candidate']} is not ruled out. {wording.more_labels(row)}"
            )
    rows = results.table("labelled_measures").query("subgroup == 'all' and `class` != ''")
    for dataset, own in rows.groupby("dataset", sort=False):
        if len(own) <= _FEW_CLASSES and len(weak := own[own["recall_high"] < grading.MOSTLY]):
            row = weak.loc[weak["recall_high"].idxmin()]
            size = Effect("recall", *row[["recall", "recall_low", "recall_high"]])
            yield Finding(
                kind="weak_class",
                severity=grading.weak_class(traded=False),
                title=f"The model misses most “{row['class']}” in {dataset}",
                subject=row["class"],
                summary=f"By {row['n']:,} labels, the recall of “{row['class']}” in {dataset} is "
                f"{size.value:.0%} ({size.low:.0%} to {size.high:.0%}).",
                effect=size,
                chart=Chart("recall", [(dataset, size.value)]),
                evidence=[
                    evidence("See the measures", "labelled_measures.csv", "stages", to="labelling")
                ],
                next_step="Do not rely on it for this class there. `repair: {}` tries to mend it.",
                dataset=dataset,
            )
