"""deepchecks' full suite for images, and its checks of tables for subgroups and labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from peer import Alarm, Side, serve

# isort: split
from deepchecks import tabular, vision
from deepchecks.core.errors import DeepchecksProcessError
from deepchecks.tabular.checks import LabelDrift, WeakSegmentsPerformance
from deepchecks.vision.suites import full_suite
from PIL import Image


def _chances(table: pd.DataFrame) -> np.ndarray:
    return np.column_stack([1 - table["probability"], table["probability"]])


def _images(table: pd.DataFrame, embeddings: np.ndarray) -> vision.VisionData:
    batch = {
        "images": [np.asarray(Image.open(path))[..., None] for path in table["path"]],
        "predictions": list(_chances(table)),
        "embeddings": list(embeddings),
    } | ({"labels": table["label"].tolist()} if "label" in table else {})
    return vision.VisionData([batch], "classification", reshuffle_data=False)


def _table(table: pd.DataFrame) -> tabular.Dataset:
    return tabular.Dataset(table[["kind", "site"]], table["label"], cat_features=["kind", "site"])


def check(train: Side, reference: Side, candidate: Side) -> Iterator[Alarm]:
    drift = LabelDrift().add_condition_drift_score_less_than()
    if not drift.run(_table(train[0]), _table(reference[0])).passed_conditions():
        yield "train LabelDrift", []
    results = full_suite().run(_images(*reference), _images(*candidate), with_display=False)
    for one in results.get_not_passed_checks():
        yield type(one.check).__name__, [own.details for own in one.conditions_results]
    for role, (table, _) in {"reference": reference, "candidate": candidate}.items():
        if "label" not in table:
            continue
        search = (
            WeakSegmentsPerformance().add_condition_segments_relative_performance_greater_than()
        )
        try:
            found = search.run(_table(table), y_proba=_chances(table), with_display=False)
        except DeepchecksProcessError:  # as where the model makes no error
            continue
        if not found.passed_conditions():
            worst = found.value["weak_segments_list"].iloc[0]
            named = [
                str(value) for key in ("1", "2") for value in worst[f"Feature{key} Range"] or ()
            ]
            yield f"{role} segment", named


if __name__ == "__main__":
    serve("deepchecks", check)
