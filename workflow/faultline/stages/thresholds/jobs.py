"""The job that writes the tables on thresholds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from faultline.auditing.tables import TableFile
from faultline.models.per_id import Pooling, pool_by_id
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stages.thresholds.declining import DecliningRow, declining_rows
from faultline.stages.thresholds.sweep import (
    PredictiveValues,
    Setting,
    ThresholdRow,
    predictive_values,
    threshold_grid,
    threshold_rows,
)


@dataclass
class ThresholdTables:
    """The rows of the tables with these names."""

    thresholds: list[ThresholdRow] = field(default_factory=list)
    predictive_values: list[PredictiveValues] = field(default_factory=list)
    declining: list[DecliningRow] = field(default_factory=list)


def threshold_tables(
    datasets: Iterable[tuple[str, list[Predictions]]],
    per_id: Pooling | None = None,
    prevalence: float | None = None,
) -> ThresholdTables:
    """The reference comes first, and gives the thresholds to try."""
    tables = ThresholdTables()
    grids = {}
    for dataset, by_row in datasets:
        tasks = pool_by_id(by_row, per_id)
        setting = Setting(dataset, "id" if per_id else "row", prevalence)
        if len(tasks) == 1:
            tables.declining += declining_rows(dataset, tasks[0])
        for index, task in enumerate(tasks):
            if not task.is_binary:
                continue
            tables.predictive_values += predictive_values(setting, task)
            if task.scored:
                if index not in grids:
                    grids[index] = threshold_grid(task)
                tables.thresholds += threshold_rows(setting, task, grids[index])
    tables.thresholds.sort(key=lambda row: not row.in_force)
    return tables


def sweep_thresholds(
    prediction_files: PredictionFiles,
    per_id: Pooling | None,
    prevalence: float | None,
    thresholds: TableFile,
    predictive: TableFile,
    declining: TableFile,
) -> None:
    tables = threshold_tables(prediction_files.items(), per_id, prevalence)
    thresholds.write(tables.thresholds)
    predictive.write(tables.predictive_values)
    declining.write(tables.declining)
