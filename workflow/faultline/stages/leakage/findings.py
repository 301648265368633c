"""Findings on datasets that overlap."""

from collections.abc import Iterator

import pandas as pd

from faultline.core import grading, limits
from faultline.core.findings import Effect, Finding, NotChecked, evidence
from faultline.core.results import Results
from faultline.core.statistics.intervals import share_interval

_SHARED = {
    "sample": "a near-duplicate there",
    "id": "an id from there",
    "id number": "an id number from there, which two sites may both use",
}


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    config, sizes = results.record["config"], results.record["samples"]
    recipe = config["models"].get(results.audit["model"], {}).get("train")
    for (dataset, other), own in results.table("leakage").groupby(["dataset", "other"], sort=False):
        yield _leak(
            dataset, other, own, sizes[dataset], bool(recipe) and other == recipe["dataset"]
        )
    if not results.record["model"]:
        yield NotChecked("Duplicate samples: these need a model.")
        return
    if alone := [name for name in sizes if not config["datasets"][name]["columns"]["id"]]:
        yield NotChecked(
            f"Shared ids in {', '.join(alone)}: set `columns.id`, if samples can belong together."
        )
    if not recipe:
        yield NotChecked("Leakage from the training data: to check it, list that as a candidate.")
    if max(sizes.values()) ** 2 > limits.COMPARED_PAIRS:
        yield NotChecked(
            "Near-duplicates among a large dataset's later rows: only the first are compared."
        )


def _leak(dataset: str, other: str, own: pd.DataFrame, size: int, fitted: bool) -> Finding:
    counts, sure = own["shared"].value_counts(), own[own["shared"] != "id number"]
    share = (sure if len(sure) else own)["row"].nunique() / size
    parts = "; ".join(f"{count:,} with {_SHARED[kind]}" for kind, count in counts.items())
    outcome = (
        "The model was fitted on that, so its accuracy here is too good."
        if fitted
        else "So it is no independent test, and its shift looks smaller than it is."
    )
    return Finding(
        kind="leakage",
        severity=grading.leakage(share, sure=len(sure) > 0, fitted=fitted),
        title=f"{dataset} shares samples or ids with {other}",
        subject=dataset,
        summary=f"{dataset} overlaps {other}. Of its {size:,} samples: {parts}."
        + f" {outcome}" * (len(sure) > 0 and share >= grading.NOTABLE_LEAK),
        effect=Effect(
            "share of the dataset", *share_interval(share, share * (1 - share) / size, size)
        ),
        evidence=[evidence("See the shared samples", "leakage.csv", "leakage", dataset=dataset)],
        next_step="Split the data by id, remove the duplicates, and run again. If the sites only "
        "number their ids alike, give each a prefix.",
        dataset=dataset,
    )
