"""Findings on wrong preprocessing and on weak subgroups."""

import json
from collections.abc import Iterator

from faultline.core import grading
from faultline.core.errors import joined
from faultline.core.findings import Effect, Finding, NotChecked, evidence
from faultline.core.results import Results
from faultline.core.statistics.discoveries import discoveries
from faultline.stages.performance.sanity import WiringNote

_NAMED = 5


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    if not results.has("performance"):
        yield NotChecked("Accuracy, subgroups and preprocessing: these need a model.")
        return
    files = filter(None, map(results.handover, ("sanity.json", "preprocessing.json")))
    notes = [WiringNote(*note) for path in files if (note := json.loads(path.read_bytes()))]
    yield from (NotChecked(note.text) for note in notes if note.doubt)
    if faults := [note.text for note in notes if not note.doubt]:
        yield _preprocessing(results, faults)
    yield from weak_subgroups(results)
    rows = results.table("performance")
    whole = rows.query("subgroup == 'all'")
    undivided = ~whole["dataset"].isin(rows.query("subgroup != 'all'")["dataset"])
    for text, own in (
        ("Accuracy on {}: it has no labels.", whole["n"] == 0),
        ("Subgroups of {}: set `columns.subgroups`.", (whole["n"] > 0) & undivided),
    ):
        if own.any():
            yield NotChecked(text.format(", ".join(whole["dataset"][own])))


def _preprocessing(results: Results, faults: list[str]) -> Finding:
    name = results.reference
    row = results.table("performance").set_index(["dataset", "subgroup"]).loc[name, "all"]
    return Finding(
        kind="preprocessing",
        severity=grading.WRONG_WIRING,
        title="The model's input or its classes seem to be set up wrongly",
        subject=name,
        summary=" ".join(faults),
        effect=Effect("balanced accuracy", *row.filter(like="balanced_accuracy")),
        evidence=[evidence("See its predictions", "performance.csv", "matrix", dataset=name)],
        next_step="Correct the config first. Every other result may be about a wrongly fed model.",
        dataset=name,
    )


def weak_subgroups(results: Results) -> Iterator[Finding]:
    """One finding a dataset and attribute, since an attribute's values are not separate faults."""
    rows = results.table("gaps").query("subgroup != 'all'")
    rows = rows.assign(attribute=rows["subgroup"].map(lambda name: name.partition("=")[0]))
    counts = rows.groupby(["dataset", "attribute"]).size()
    rows = rows[discoveries(rows["p_value"], grading.LEVEL)].sort_values("gap_low", ascending=False)
    for (dataset, attribute), own in rows.groupby(["dataset", "attribute"], sort=False):
        worst, others = own.iloc[0], list(own["subgroup"][1:])
        gap = Effect("gap in accuracy", *worst[["gap", "gap_low", "gap_high"]])
        where = {"dataset": dataset, "subgroup": worst["subgroup"]}
        yield Finding(
            kind="weak_subgroup",
            severity=grading.weak_subgroup(gap, counts[dataset, attribute]),
            title=f"The model is less accurate for {worst['subgroup']} in {dataset}",
            subject=worst["subgroup"],
            summary=f"On {dataset}, the model is right on {worst['accuracy']:.1%} of "
            f"{worst['subgroup']} and on {worst['others_accuracy']:.1%} of the rest: a gap of "
            f"{gap.in_points()}." + f" It is also weak on {joined(others, _NAMED)}." * bool(others),
            effect=gap,
            evidence=[
                evidence("See its errors", "gaps.csv", "images", outcome="wrong", **where),
                evidence("See what it confuses", "performance.csv", "matrix", **where),
            ],
            next_step="Check this subgroup's labels, and whether it just holds more of a hard "
            "class. If not, train on more of it.",
            dataset=dataset,
        )
