# mypy: disable-error-code="import-not-found, import-untyped"
"""deepchecks' full suite for images, and its checks of tables for subgroups and labels."""

from collections.abc import Iterator

import numpy as np

from studies.scoreboard.peer import Alarm, Split, check_cases, wants_report

# isort: split
from deepchecks import tabular, vision
from deepchecks.core.errors import DeepchecksProcessError
from deepchecks.tabular.checks import LabelDrift, WeakSegmentsPerformance
from deepchecks.vision.suites import full_suite
from PIL import Image

_SUBGROUPS = ["kind", "site"]


def _as_images(split: Split) -> vision.VisionData:
    assert split.embeddings is not None
    batch: dict[str, object] = {
        "images": [np.asarray(Image.open(path))[..., None] for path in split.table["path"]],
        "predictions": list(split.y_proba),
        "embeddings": list(split.embeddings),
    }
    if "label" in split.table:
        batch["labels"] = split.table["label"].tolist()
    return vision.VisionData([batch], "classification", reshuffle_data=False)


def _as_table(split: Split) -> tabular.Dataset:
    return tabular.Dataset(split.table[_SUBGROUPS], split.table["label"], cat_features=_SUBGROUPS)


def _check_segments(role: str, split: Split) -> Iterator[Alarm]:
    search = WeakSegmentsPerformance().add_condition_segments_relative_performance_greater_than()
    try:
        result = search.run(_as_table(split), y_proba=split.y_proba, with_display=False)
    except DeepchecksProcessError:  # as where the model makes no error
        return
    if not result.passed_conditions():
        worst = result.value["weak_segments_list"].iloc[0]
        values = [*(worst["Feature1 Range"] or ()), *(worst["Feature2 Range"] or ())]
        yield Alarm(f"{role} segment", [str(value) for value in values])


def check(train: Split, reference: Split, candidate: Split) -> Iterator[Alarm]:
    drift = LabelDrift().add_condition_drift_score_less_than()
    if not drift.run(_as_table(train), _as_table(reference)).passed_conditions():
        yield Alarm("train LabelDrift")
    images = _as_images(reference), _as_images(candidate)
    results = full_suite().run(*images, with_display=wants_report())
    if wants_report():
        results.save_as_html("deepchecks.html")
    for failed in results.get_not_passed_checks():
        details = [condition.details for condition in failed.conditions_results]
        yield Alarm(type(failed.check).__name__, details)
    yield from _check_segments("reference", reference)
    if "label" in candidate.table:
        yield from _check_segments("candidate", candidate)


if __name__ == "__main__":
    check_cases("deepchecks", check)
