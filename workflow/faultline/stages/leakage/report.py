"""The report's section on leakage, and the data for its view of shared samples."""

from collections.abc import Sequence
from typing import TypedDict

from faultline.auditing.blocks import Section
from faultline.auditing.explorer import Explorer
from faultline.auditing.links import Link, Selected
from faultline.auditing.results import Results
from faultline.errors import counted, joined
from faultline.models.predictions import PredictionFiles
from faultline.stages.leakage.findings import closest_matches, missing_records, training_sets

_MAX_PICTURED = 48
_MAX_LISTED = 20_000
_NO_RECORD = (
    "The model was repaired, and the record of what that was fitted on is not in this project. If "
    "these datasets hold any of those samples, the results are too good."
)


def _verdict_without_leaks(results: Results) -> str:
    """Says what was compared."""
    names = list(dict.fromkeys([*results.n_samples, *sorted(training_sets(results.scope))]))
    datasets = [results.scope.config.datasets[name] for name in names]
    sought = []
    if sum(bool(dataset.columns.id) for dataset in datasets) > 1:
        sought.append("shared id")
    if results.has_model_file and sum(not dataset.embeddings for dataset in datasets) > 1:
        sought.append("near-duplicate")
    if sought:
        return f"No {' or '.join(sought)} was found among {joined(names, 8)}."
    return (
        "Leakage was not checked. It needs two datasets with ids, or with samples and a model file."
    )


def section(results: Results) -> Section:
    by_pair = results.table("leakage").groupby(["dataset", "other"], sort=False)
    verdicts = [
        f"{dataset} has {counted(matches['row'].nunique(), 'sample')} with a match in {other}."
        for (dataset, other), matches in by_pair
    ]
    warnings = [_NO_RECORD] if missing_records(results) else []
    return Section("Leakage", verdicts or [_verdict_without_leaks(results)], [], warnings)


class Overlap(TypedDict):
    dataset: str
    other: str
    total: int
    pairs: list[tuple[int, int | None, str]]  # a sample of the explorer, its match, what they share


def view(results: Results, explorer: Explorer) -> list[Overlap]:
    leaks = closest_matches(results.table("leakage"))
    overlaps = []
    for (dataset, other), matches in leaks.groupby(["dataset", "other"], sort=False):
        listed = matches.head(_MAX_LISTED)
        explorer.show(listed["row"].head(_MAX_PICTURED), dataset)
        indices = explorer.indices(listed["row"], dataset)
        other_indices: Sequence[int | None] = [None] * len(listed)
        if listed["other_row"].notna().all():  # a repair's record names no rows
            explorer.show(listed["other_row"].head(_MAX_PICTURED), other)
            other_indices = explorer.indices(listed["other_row"], other)
        pairs = list(zip(indices, other_indices, listed["shared"], strict=True))
        overlaps.append(Overlap(dataset=dataset, other=other, total=len(matches), pairs=pairs))
    return overlaps


def select(results: Results, _: PredictionFiles, link: Link) -> Selected:
    leaks = results.table("leakage")
    is_linked = (leaks["dataset"] == link["dataset"]) & (leaks["other"] == link["other"])
    return Selected(link["dataset"], leaks["row"][is_linked].unique().tolist())
