"""The report's verdict on leakage, which says what was compared."""

from faultline.auditing.blocks import Section, counted
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.leakage.findings import missing_records, training_sets

_NO_RECORD = (
    "The model was repaired, and the record of what that was fitted on is not in this project. If "
    "these datasets hold any of those samples, the results are too good."
)


def section(results: Results) -> Section:
    leaks, training = results.table("leakage"), sorted(training_sets(results))
    datasets, config = list(results.record["samples"]), results.record["config"]["datasets"]
    verdicts = [
        f"{dataset} has {counted(own['row'].nunique(), 'sample')} with a match in {other}."
        for (dataset, other), own in leaks.groupby(["dataset", "other"], sort=False)
    ]
    names = dict.fromkeys(datasets + training)
    ids = sum(bool(config[name]["columns"]["id"]) for name in names) > 1
    copies = results.record["model"] and sum(not config[name]["embeddings"] for name in names) > 1
    if looked := ["shared id"] * ids + ["near-duplicate"] * bool(copies):
        otherwise = f"No {' or '.join(looked)} was found among {joined(list(names), 8)}."
    else:
        otherwise = (
            "Leakage was not checked. It needs two datasets with ids, or with samples and a model "
            "file."
        )
    warnings = [_NO_RECORD] if missing_records(results) else []
    return Section("Leakage", verdicts or [otherwise], [], warnings)
