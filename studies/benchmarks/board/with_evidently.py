"""Evidently's presets for drift and classification, with their tests, and its embedding drift."""

from collections.abc import Iterator

import pandas as pd
from peer import Alarm, Side, serve

# isort: split
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.legacy.metrics import EmbeddingsDriftMetric
from evidently.legacy.pipeline.column_mapping import ColumnMapping
from evidently.legacy.report import Report as OlderReport
from evidently.presets import ClassificationPreset, DataDriftPreset


def _failed(
    preset: object, old: pd.DataFrame, new: pd.DataFrame, **definition: object
) -> list[str]:
    old, new = (Dataset.from_pandas(own, DataDefinition(**definition)) for own in (old, new))
    tests = Report([preset], include_tests=True).run(new, old).dict()["tests"]
    return [one["name"] for one in tests if one["status"] == "FAIL"]


def _classified(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    task = BinaryClassification(target="label", prediction_probas="probability")
    sides = (own[["label", "probability"]] for own in (old, new))
    return _failed(ClassificationPreset(), *sides, classification=[task])


def _embeddings_moved(*sides: Side) -> bool:
    """Only its older interface gives a verdict on embeddings."""
    old, new = (pd.DataFrame(embeddings).add_prefix("x") for _, embeddings in sides)
    report = OlderReport([EmbeddingsDriftMetric("all")])
    mapping = ColumnMapping(embeddings={"all": list(old)})
    report.run(reference_data=old, current_data=new, column_mapping=mapping)
    return bool(report.as_dict()["metrics"][0]["result"]["drift_detected"])


def check(train: Side, reference: Side, candidate: Side) -> Iterator[Alarm]:
    (old, _), (new, _) = reference, candidate
    if _failed(DataDriftPreset(), train[0][["label"]], old[["label"]]):
        yield "train label drift", []
    if _failed(DataDriftPreset(), old[["probability"]], new[["probability"]]):
        yield "prediction drift", []
    if _embeddings_moved(reference, candidate):
        yield "embedding drift", []
    if "label" in new and (failed := _classified(old, new)):
        yield "quality", failed
    if "rival" in old and (failed := _classified(old.assign(probability=old["rival"]), old)):
        yield "comparison", failed


if __name__ == "__main__":
    serve("evidently", check)
