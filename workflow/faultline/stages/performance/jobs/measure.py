import json
from pathlib import Path

from faultline.auditing.tables import TableFile
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles
from faultline.stages.performance.gaps import gaps
from faultline.stages.performance.listing import listing
from faultline.stages.performance.overall import performance
from faultline.stages.performance.sanity import sanity_warning
from faultline.stages.performance.tables import class_tables


def measure_performance(
    evaluated: PredictionFiles, reference: str, table: TableFile, warning: Path
) -> None:
    rows, note = [], None
    for name, tasks in evaluated.items():
        rows += [[name, *row] for row in performance(tasks)]
        if name == reference:
            note = sanity_warning(tasks, logged=not evaluated.spec)
    table.write(rows)
    warning.write_text(json.dumps(note))


def measure_classes(evaluated: PredictionFiles, tables: list[TableFile]) -> None:
    rows = class_tables(evaluated.items())
    for table in tables:
        table.write(rows[table.name])


def measure_gaps(
    evaluated: PredictionFiles, reference: str, table: TableFile, by_class: TableFile
) -> None:
    whole, classes = gaps(
        {name: Outcomes.of(tasks) for name, tasks in evaluated.items()}, reference
    )
    table.write(whole)
    by_class.write(classes)


def list_predictions(evaluated: PredictionFiles, rival: PredictionFiles, table: TableFile) -> None:
    parts = {
        name: listing(tasks, rival.load(name) if rival.files else None)
        for name, tasks in evaluated.items()
    }
    table.write_stacked(parts, "dataset", digits=14)  # enough to keep near scores in their order
