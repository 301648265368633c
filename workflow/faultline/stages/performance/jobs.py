"""The jobs that measure predictions. Those that plot or call the model are beside their code."""

from pathlib import Path

from faultline.auditing.tables import TableFile
from faultline.models.outcomes import Outcomes
from faultline.models.per_id import Pooling, pool_by_id
from faultline.models.predictions import PredictionFiles
from faultline.stages.performance.disparity import find_disparities
from faultline.stages.performance.gaps import find_gaps
from faultline.stages.performance.intersections import find_intersections, find_overlaps
from faultline.stages.performance.metrics import (
    ClassMetrics,
    OverallMetrics,
    class_metrics,
    class_tables,
    overall_metrics,
)
from faultline.stages.performance.predictions_table import tabulate_predictions
from faultline.stages.performance.wiring import check_wiring, save_note


def measure_performance(
    prediction_files: PredictionFiles, reference: str, table: TableFile, wiring_note: Path
) -> None:
    rows: list[OverallMetrics] = []
    note = None
    for dataset, tasks in prediction_files.items():
        rows += overall_metrics(dataset, tasks)
        if dataset == reference:
            note = check_wiring(tasks, logged=not prediction_files.spec)
    table.write(rows)
    save_note(note, wiring_note)


def measure_classes(
    prediction_files: PredictionFiles,
    classes: TableFile,
    weak_classes: TableFile,
    operating_points: TableFile,
    curves: TableFile,
    calibration: TableFile,
    calibration_error: TableFile,
    risk_calibration: TableFile,
    risk_curve: TableFile,
) -> None:
    tables = class_tables(prediction_files.items())
    classes.write(tables.classes)
    weak_classes.write(tables.weak_classes)
    operating_points.write(tables.operating_points)
    curves.write(tables.curves)
    calibration.write(tables.calibration)
    calibration_error.write(tables.calibration_error)
    risk_calibration.write(tables.risk_calibration)
    risk_curve.write(tables.risk_curve)


def measure_gaps(
    prediction_files: PredictionFiles,
    reference: str,
    gaps: TableFile,
    class_gaps: TableFile,
    disparities: TableFile,
    intersections: TableFile,
    overlaps: TableFile,
) -> None:
    outcomes = {dataset: Outcomes.of(tasks) for dataset, tasks in prediction_files.items()}
    tables = find_gaps(outcomes, reference)
    gaps.write(tables.gaps)
    class_gaps.write(tables.class_gaps)
    disparities.write(find_disparities(outcomes))
    intersections.write(find_intersections(outcomes))
    overlaps.write(find_overlaps(outcomes))


def measure_by_id(
    prediction_files: PredictionFiles, pooling: Pooling, overall: TableFile, classes: TableFile
) -> None:
    overall_rows: list[OverallMetrics] = []
    class_rows: list[ClassMetrics] = []
    for dataset, by_row in prediction_files.items():
        tasks = pool_by_id(by_row, pooling)
        overall_rows += overall_metrics(dataset, tasks)
        class_rows += class_metrics(dataset, tasks)
    overall.write(overall_rows)
    classes.write(class_rows)


def list_predictions(
    prediction_files: PredictionFiles, compared: PredictionFiles, table: TableFile
) -> None:
    parts = {
        dataset: tabulate_predictions(tasks, compared.load(dataset) if compared.files else None)
        for dataset, tasks in prediction_files.items()
    }
    table.write_stacked(parts, "dataset", digits=14)  # enough to keep near scores in their order
