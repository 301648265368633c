"""The report's section on leakage, and the data for its view of shared samples."""

from typing import TypedDict

from faultline.auditing.blocks import Section, counted
from faultline.auditing.explorer import Explorer
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.leakage.findings import missing_records, training_sets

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


class LeakageView(TypedDict):
    pairs: list[tuple[int, int, str]]  # two samples of the explorer, and what they share
    total: int


def view(results: Results, explorer: Explorer) -> LeakageView:
    leaks = results.table("leakage").dropna(subset="other_row")
    pairs: list[tuple[int, int, str]] = []
    for (dataset, other), matches in leaks.groupby(["dataset", "other"], sort=False):
        copies_first = matches.sort_values(
            "shared", key=lambda shared: shared != "sample", kind="stable"
        )
        listed = copies_first.head(_MAX_LISTED)
        explorer.show(listed["row"].head(_MAX_PICTURED), dataset)
        explorer.show(listed["other_row"].head(_MAX_PICTURED), other)
        indices = explorer.indices(listed["row"], dataset)
        other_indices = explorer.indices(listed["other_row"], other)
        pairs += zip(indices, other_indices, listed["shared"], strict=True)
    return LeakageView(pairs=pairs, total=len(leaks))
