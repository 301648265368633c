"""Findings on datasets that overlap."""

import json
from collections.abc import Iterator

import pandas as pd

from faultline import limits
from faultline.auditing.findings import Chart, Effect, Finding, NotChecked, evidence
from faultline.auditing.results import Results
from faultline.config.scope import Scope
from faultline.data.kinds import IMAGES
from faultline.errors import counted, joined
from faultline.models.repair_records import record_file
from faultline.stages.leakage.stage import LEAKAGE, NOTABLE_LEAK, REPAIR_DATA, UNKNOWN_REPAIRS
from faultline.stats.intervals import binomial_interval

_SHARED_IN_WORDS = {
    "sample": "a near-duplicate there",
    "altered copy": "a moved, cropped, mirrored or recoloured copy there",
    "id": "an id from there",
    "id number": "an id number from there, which two sites may both use",
}
_SPLIT_BY_ID = (
    "Split the data by id, remove the duplicates, and run again. If the sites only number their "
    "ids alike, give each a prefix."
)
_USE_OTHER_IDS = (
    "Audit the repaired model on other ids. Those to leave out are in repair/fitted.csv of the "
    "audit that wrote it."
)


def training_sets(scope: Scope) -> set[str]:
    """The datasets that the config names as training data, even if the model is never called."""
    names = {scope.audit.training} if scope.audit.training else set()
    if scope.audit.model and scope.model.train:
        names.add(scope.model.train.dataset)
    return names


def missing_records(results: Results) -> list[str]:
    """The files that would say what the model's repairs were fitted on."""
    file = results.cache_file(UNKNOWN_REPAIRS)
    repairs = json.loads(file.read_bytes()) if file else []
    return [record_file(repair).as_posix() for repair in repairs]


def findings(results: Results) -> Iterator[Finding | NotChecked]:
    sizes = results.n_samples
    training = training_sets(results.scope)
    by_pair = dict(list(results.table("leakage").groupby(["dataset", "other"], sort=False)))
    for (dataset, other), matches in by_pair.items():
        # An overlap that is listed from both sides gets one finding, for the side it harms more.
        if (other, dataset) not in by_pair or (
            dataset not in training and (other in training or sizes[dataset] < sizes[other])
        ):
            yield _leak_finding(dataset, other, matches, sizes, training)
    yield from _not_checked(results, training)


def _not_checked(results: Results, training: set[str]) -> Iterator[NotChecked]:
    for record in missing_records(results):
        yield NotChecked(
            f"Leakage from the data that the model's repair was fitted on: copy `{record}` from "
            "the project that made the repair to the same place in this one."
        )
    if not results.has_model_file:
        yield NotChecked(
            "Near-duplicate samples: these need a model file and the samples themselves."
        )
    if not results.scope.audit.model:
        return
    sizes = results.n_samples
    names = [*sizes, *sorted(training - set(sizes))]
    without_ids = [name for name in names if not results.scope.config.datasets[name].columns.id]
    if without_ids:
        yield NotChecked(
            f"Shared ids in {joined(without_ids)}: set `columns.id`, if samples "
            "can belong together."
        )
    if not training:
        yield NotChecked(
            "Leakage from the training data: to check it, name that dataset as `training`."
        )
    if results.has_model_file and max(sizes.values()) ** 2 > limits.COMPARED_PAIRS:
        yield NotChecked(
            "Near-duplicates among a large dataset's later rows: only the first are compared."
        )
    if results.scope.input_kind is IMAGES and max(sizes.values()) > limits.ALIGNED_IMAGES:
        yield NotChecked(
            f"Moved, cropped and mirrored copies beyond a dataset's first "
            f"{limits.ALIGNED_IMAGES:,} images."
        )


def _looks_like_training(share: float, size: int, other_size: int) -> bool:
    """Whether a set that holds this share of another looks like unnamed training data."""
    times_as_large = 1 if share >= 0.5 else 2
    return other_size > times_as_large * size


def closest_matches(matches: pd.DataFrame) -> pd.DataFrame:
    """One for each sample, so that none counts twice. A copy says more than an id."""
    closeness = list(_SHARED_IN_WORDS)
    ordered = matches.sort_values(
        "shared", key=lambda shared: shared.map(closeness.index), kind="stable"
    )
    return ordered.drop_duplicates(["dataset", "other", "row"])


def _leak_finding(
    dataset: str, other: str, matches: pd.DataFrame, sizes: dict[str, int], training: set[str]
) -> Finding:
    size = sizes[dataset]
    certain_matches = matches[matches["shared"] != "id number"]
    is_certain = len(certain_matches) > 0
    share = (certain_matches if is_certain else matches)["row"].nunique() / size

    in_training = other in training or other == REPAIR_DATA
    if in_training:
        consequence = "The model was fitted on that, so its accuracy here is too good."
    elif not training and _looks_like_training(share, size, sizes[other]):
        in_training = True
        consequence = (
            f"If the model was fitted on {other}, its accuracy here is too good. Name the "
            "training data as `training`."
        )
    else:
        consequence = "So it is no independent test, and its shift looks smaller than it is."

    counts = "; ".join(
        f"{count:,} with {_SHARED_IN_WORDS[shared]}"
        for shared, count in closest_matches(matches)["shared"].value_counts().items()
    )
    summary = f"{dataset} overlaps {other}. Of its {counted(size, 'sample')}: {counts}."
    if is_certain and share >= NOTABLE_LEAK:
        summary += f" {consequence}"
    return Finding(
        kind=LEAKAGE.name,
        severity=LEAKAGE.grade(share, is_certain=is_certain, in_training=in_training),
        title=f"{dataset} shares samples or ids with {other}",
        subject=dataset,
        summary=summary,
        effect=Effect("share of the dataset", *binomial_interval(share, size)),
        chart=Chart(f"samples that are also in {other}", [(dataset, share)]),
        evidence=[
            evidence(
                "See the shared samples", "leakage.csv", "leakage", dataset=dataset, other=other
            )
        ],
        about=f"overlap with {other}",
        next_step=_USE_OTHER_IDS if other == REPAIR_DATA else _SPLIT_BY_ID,
        dataset=dataset,
    )
