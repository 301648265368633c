"""The job that writes the comparison's two tables."""

from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles
from faultline.stages.comparison.paired import (
    ChangedSample,
    PairedTest,
    changed_samples,
    judge_tests,
    paired_tests,
)


def compare_models(
    prediction_files: PredictionFiles,
    compared: PredictionFiles,
    margin: float,
    table: TableFile,
    samples: TableFile,
) -> None:
    tests: list[PairedTest] = []
    changes: list[ChangedSample] = []
    for dataset, tasks in prediction_files.items():
        compared_tasks = compared.load(dataset)
        tests += paired_tests(dataset, tasks, compared_tasks)
        changes += changed_samples(dataset, tasks, compared_tasks)
    table.write(judge_tests(tests, margin))
    samples.write(changes)
