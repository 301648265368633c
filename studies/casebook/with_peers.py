# mypy: disable-error-code="import-not-found, import-untyped"
"""One peer's default checks on one case. It runs in that peer's environment, without Faultline."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from studies.scoreboard.peer import Split, read_split

Datasets = dict[str, Split]  # the reference comes first


def _classes(split: Split) -> list[str]:
    return sorted(name.removeprefix("p_") for name in split.table.filter(regex="^p_"))


def _y_proba(split: Split) -> pd.DataFrame | None:
    """With the classes in alphabetical order. A grade from 1 to 10 has none."""
    return split.table[[f"p_{name}" for name in _classes(split)]] if _classes(split) else None


def _attributes(split: Split) -> pd.DataFrame:
    return split.table.filter(regex="^(?!p_|label$|predicted$|source$)")


def with_datalab(datasets: Datasets) -> Iterator[str]:
    from cleanlab import Datalab
    from datasets import Dataset, Image

    for name, split in datasets.items():
        table = split.table
        data = Dataset.from_pandas(table.filter(["label", "source"]))
        has_images = "source" in table
        data = data.cast_column("source", Image()) if has_images else data
        lab = Datalab(data, label_name="label", image_key="source" if has_images else None)
        features = split.embeddings
        if features is None and _attributes(split).size:
            features = pd.get_dummies(_attributes(split)).to_numpy(np.float32)
        y_proba = _y_proba(split)
        lab.find_issues(
            pred_probs=None if y_proba is None else y_proba.to_numpy(), features=features
        )
        for issue in lab.get_issue_summary().query("num_issues > 0").itertuples():
            yield f"{name} {issue.issue_type}: {issue.num_issues} rows"
        if has_images:
            info = lab.get_info("spurious_correlations")
            scores = info["correlations_df"]
            for trait in scores["property"][scores["score"] < info["threshold"]]:
                yield f"{name} spurious_correlation: {trait}"


def with_deepchecks(datasets: Datasets) -> Iterator[str]:
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.suites import full_suite

    classes = sorted({label for split in datasets.values() for label in split.table["label"]})

    def encoded(labels: pd.Series) -> pd.Series:
        """Its scorers fail on more than two classes that are named by text."""
        return labels.map(classes.index)

    def as_dataset(split: Split, start: int) -> Dataset:
        attributes = _attributes(split).assign(constant=0)
        index = range(start, start + len(attributes))
        labels = encoded(split.table["label"]).set_axis(index)
        return Dataset(attributes.set_axis(index), labels, label_type="multiclass")

    (reference_name, reference), *candidates = datasets.items()
    for name in dict(candidates) or [reference_name]:
        candidate = dict(candidates).get(name)
        arguments = {}
        for role, split in (("train", reference), ("test", candidate)):
            if split:
                arguments[f"{role}_dataset"] = as_dataset(split, 10**7 * (role == "test"))
                arguments[f"y_pred_{role}"] = encoded(split.table["predicted"]).to_numpy()
                if (y_proba := _y_proba(split)) is not None:
                    arguments[f"y_proba_{role}"] = y_proba.to_numpy()
        for failed in full_suite().run(**arguments, with_display=False).get_not_passed_checks():
            details = [condition.details for condition in failed.conditions_results]
            if isinstance(failed.value, dict) and "weak_segments_list" in failed.value:
                details.append(str(failed.value["weak_segments_list"].head(3).to_dict("records")))
            yield f"{name} {failed.get_header()}: {' '.join(details)}"


def with_evidently(datasets: Datasets) -> Iterator[str]:
    from evidently import BinaryClassification, MulticlassClassification
    from evidently.presets import ClassificationPreset, DataDriftPreset

    from studies.scoreboard.with_evidently import failed_tests

    (_, reference), *candidates = datasets.items()
    for name, candidate in candidates:
        columns = {"target": "label", "prediction_labels": "predicted"}
        task = MulticlassClassification(**columns)
        if len(_classes(reference)) == 2:
            positive = reference.table.filter(regex="^p_").columns[1].removeprefix("p_")
            task = BinaryClassification(**columns, pos_label=positive)
        tables = [split.table[["label", "predicted"]] for split in (reference, candidate)]
        for test in failed_tests(ClassificationPreset(), *tables, classification=[task]):
            yield f"{name} quality: {test}"
        tables = [
            split.table.drop(columns="source", errors="ignore") for split in (reference, candidate)
        ]
        for test in failed_tests(DataDriftPreset(), *tables):
            yield f"{name} drift: {test}"


def main() -> None:
    tool, folder = sys.argv[1], Path(sys.argv[2])
    names = json.loads((folder / "datasets.json").read_bytes())
    check = {"datalab": with_datalab, "deepchecks": with_deepchecks, "evidently": with_evidently}[
        tool
    ]
    alarms = list(check({name: read_split(folder, name) for name in names}))
    (folder / f"{tool}.json").write_text(json.dumps(alarms))


if __name__ == "__main__":
    main()
