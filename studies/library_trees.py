# mypy: disable-error-code="import-not-found, import-untyped"
"""Writes tests/library_trees: small boosted models, their rows, and their libraries' predictions.

pip install lightgbm xgboost catboost onnxmltools
python -m studies.library_trees
"""

from pathlib import Path

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

FOLDER = Path(__file__).parents[1] / "tests/library_trees"
INPUT_TYPES = [("features", FloatTensorType([None, 2]))]
WARDS = [10, 20, 30, 40, 50, 60]


def draw_patients(n_samples: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {"dose": rng.normal(size=n_samples).round(2), "ward": rng.choice(WARDS, n_samples)}
    )
    risk = rows["dose"] + 2 * rows["ward"].isin([10, 50]) + rng.normal(0, 0.3, n_samples)
    rows["dose"] = rows["dose"].mask(rng.random(n_samples) < 0.2)
    return rows.assign(outcome=(risk > 0.6).astype(int))


def features(rows: pd.DataFrame, *, ordered: bool = False) -> pd.DataFrame:
    """XGBoost's exporter takes only the names f0, f1 and so on."""
    wards = rows["ward"].where(rows["ward"].isin(WARDS))
    return pd.DataFrame({"f0": rows["dose"], "f1": pd.Categorical(wards, WARDS, ordered)})


def main() -> None:
    training = draw_patients(600, 0)
    test = draw_patients(40, 1)
    test.loc[0, "ward"] = 70  # which no model has seen
    labels = training["outcome"]
    FOLDER.mkdir(exist_ok=True)

    for name, ordered in (("lightgbm", False), ("lightgbm_ordered", True)):
        model = lightgbm.LGBMClassifier(n_estimators=2, num_leaves=6, min_data_per_group=5)
        model.fit(features(training, ordered=ordered), labels)
        graph = onnxmltools.convert_lightgbm(model, initial_types=INPUT_TYPES)
        onnx.save(graph, FOLDER / f"{name}.onnx")
        test[name] = model.predict_proba(features(test, ordered=ordered))[:, 1]

    numbers = ["dose", "ward"]
    for name, categorical in (("lightgbm_array", [1]), ("lightgbm_numbers", [])):
        model = lightgbm.LGBMClassifier(n_estimators=2, num_leaves=6, min_data_per_group=5)
        model.fit(training[numbers].to_numpy(), labels, categorical_feature=categorical)
        graph = onnxmltools.convert_lightgbm(model, initial_types=INPUT_TYPES)
        onnx.save(graph, FOLDER / f"{name}.onnx")
        test[name] = model.predict_proba(test[numbers].to_numpy())[:, 1]

    model = xgboost.XGBClassifier(n_estimators=2, max_depth=2, enable_categorical=True)
    model.fit(features(training), labels)
    onnx.save(
        onnxmltools.convert_xgboost(model, initial_types=INPUT_TYPES), FOLDER / "xgboost.onnx"
    )
    test["xgboost"] = model.predict_proba(features(test))[:, 1]

    model = catboost.CatBoostClassifier(3, depth=3, verbose=0, allow_writing_files=False)
    model.fit(training[numbers], labels).save_model(FOLDER / "catboost.onnx", format="onnx")
    graph = onnx.load(FOLDER / "catboost.onnx")
    del graph.metadata_props[:]  # the log of its training
    onnx.save(graph, FOLDER / "catboost.onnx")
    test["catboost"] = model.predict_proba(test[numbers])[:, 1]

    test.round(6).to_csv(FOLDER / "rows.csv", index=False)


if __name__ == "__main__":
    main()
