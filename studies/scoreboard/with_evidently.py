# mypy: disable-error-code="import-not-found, import-untyped"
"""Evidently's presets for drift and classification, with their tests, and its embedding drift."""

from collections.abc import Iterator

import pandas as pd

from studies.scoreboard.peer import Alarm, Split, check_cases, wants_report

# isort: split
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.legacy.metrics import EmbeddingsDriftMetric
from evidently.legacy.pipeline.column_mapping import ColumnMapping
from evidently.legacy.report import Report as LegacyReport
from evidently.presets import ClassificationPreset, DataDriftPreset


def failed_tests(
    preset: object, reference: pd.DataFrame, current: pd.DataFrame, **definition: object
) -> list[str]:
    reference_data = Dataset.from_pandas(reference, DataDefinition(**definition))
    current_data = Dataset.from_pandas(current, DataDefinition(**definition))
    result = Report([preset], include_tests=True).run(current_data, reference_data)
    if wants_report():
        result.save_html("evidently.html")
    return [test["name"] for test in result.dict()["tests"] if test["status"] == "FAIL"]


def _column_drifted(column: str, reference: Split, current: Split) -> bool:
    tables = reference.table[[column]], current.table[[column]]
    return bool(failed_tests(DataDriftPreset(), *tables))


def _embeddings_drifted(reference: Split, current: Split) -> bool:
    """Only its older interface gives a verdict on embeddings."""
    reference_data = pd.DataFrame(reference.embeddings).add_prefix("x")
    current_data = pd.DataFrame(current.embeddings).add_prefix("x")
    report = LegacyReport([EmbeddingsDriftMetric("all")])
    mapping = ColumnMapping(embeddings={"all": list(reference_data)})
    report.run(reference_data=reference_data, current_data=current_data, column_mapping=mapping)
    return bool(report.as_dict()["metrics"][0]["result"]["drift_detected"])


def _check_quality(name: str, reference: pd.DataFrame, current: pd.DataFrame) -> Iterator[Alarm]:
    task = BinaryClassification(target="label", prediction_probas="probability")
    columns = ["label", "probability"]
    tables = reference[columns], current[columns]
    if failed := failed_tests(ClassificationPreset(), *tables, classification=[task]):
        yield Alarm(name, failed)


def check(train: Split, reference: Split, candidate: Split) -> Iterator[Alarm]:
    if _column_drifted("label", train, reference):
        yield Alarm("train label drift")
    if _column_drifted("probability", reference, candidate):
        yield Alarm("prediction drift")
    if _embeddings_drifted(reference, candidate):
        yield Alarm("embedding drift")
    if "label" in candidate.table:
        yield from _check_quality("quality", reference.table, candidate.table)
    if "other_probability" in reference.table:
        other_model = reference.table.assign(probability=reference.table["other_probability"])
        yield from _check_quality("comparison", other_model, reference.table)


if __name__ == "__main__":
    check_cases("evidently", check)
