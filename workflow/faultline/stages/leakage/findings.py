"""Findings on datasets that overlap."""

import json
from collections.abc import Iterator

import pandas as pd

from faultline import limits
from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.models.repair_records import record_file
from faultline.stages.leakage import REPAIR_DATA, UNKNOWN_REPAIRS
from faultline.stats.intervals import binomial_interval

_SHARED = {
    "sample": "a near-duplicate there",
    "id": "an id from there",
    "id number": "an id number from there, which two sites may both use",
}


def training_sets(results: Results) -> set[str]:
    recipe = results.model.get("train")
    return set(filter(None, [recipe and recipe["dataset"], results.audit.get("training")]))


def missing_records(results: Results) -> list[str]:
    """The files that would say what the model's repairs were fitted on."""
    file = results.cache_file(UNKNOWN_REPAIRS)
    repairs = json.loads(file.read_bytes()) if file else []
    return [record_file(repair).as_posix() for repair in repairs]


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    config, sizes, training = (
        results.record["config"],
        results.record["samples"],
        training_sets(results),
    )
    pairs = dict(list(results.table("leakage").groupby(["dataset", "other"], sort=False)))
    for (dataset, other), own in pairs.items():
        if (other, dataset) not in pairs or (
            (other in training or sizes[dataset] < sizes[other]) and dataset not in training
        ):
            yield _leak(dataset, other, own, sizes, training)
    for record in missing_records(results):
        yield NotChecked(
            f"Leakage from the data that the model's repair was fitted on: copy `{record}` from "
            "the project that made the repair to the same place in this one."
        )
    if not results.record["model"]:
        yield NotChecked(
            "Near-duplicate samples: these need a model file and the samples themselves."
        )
    if not results.model:
        return
    if alone := [
        name
        for name in (*sizes, *sorted(training - set(sizes)))
        if not config["datasets"][name]["columns"]["id"]
    ]:
        yield NotChecked(
            f"Shared ids in {', '.join(alone)}: set `columns.id`, if samples can belong together."
        )
    if not training:
        yield NotChecked(
            "Leakage from the training data: to check it, name that dataset as `training`."
        )
    if results.record["model"] and max(sizes.values()) ** 2 > limits.COMPARED_PAIRS:
        yield NotChecked(
            "Near-duplicates among a large dataset's later rows: only the first are compared."
        )


def _leak(
    dataset: str, other: str, own: pd.DataFrame, sizes: dict[str, int], training: set[str]
) -> Finding:
    size, fitted = sizes[dataset], other in (*training, REPAIR_DATA)
    counts, sure = own["shared"].value_counts(), own[own["shared"] != "id number"]
    share = (sure if len(sure) else own)["row"].nunique() / size
    parts = "; ".join(f"{count:,} with {_SHARED[kind]}" for kind, count in counts.items())
    outcome = (
        "The model was fitted on that, so its accuracy here is too good."
        if fitted
        else "So it is no independent test, and its shift looks smaller than it is."
    )
    if presumed := not (training or fitted) and grading.may_be_training(share, size, sizes[other]):
        outcome = (
            f"If the model was fitted on {other}, its accuracy here is too good. Name the "
            "training data as `training`."
        )
    return Finding(
        kind="leakage",
        severity=grading.leakage(share, sure=len(sure) > 0, fitted=fitted or presumed),
        title=f"{dataset} shares samples or ids with {other}",
        subject=dataset,
        summary=f"{dataset} overlaps {other}. Of its {size:,} samples: {parts}."
        + f" {outcome}" * (len(sure) > 0 and share >= grading.NOTABLE_LEAK),
        effect=Effect("share of the dataset", *binomial_interval(share, size)),
        chart=Chart(f"samples that are also in {other}", [(dataset, share)]),
        evidence=[evidence("See the shared samples", "leakage.csv", "leakage", dataset=dataset)],
        next_step="Audit the repaired model on other ids. Those to leave out are in "
        "repair/fitted.csv of the audit that wrote it."
        if other == REPAIR_DATA
        else "Split the data by id, remove the duplicates, and run again. If the sites only "
        "number their ids alike, give each a prefix.",
        dataset=dataset,
    )
