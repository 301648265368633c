from typing import Any

from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles
from faultline.stages.comparison.paired import changed, decide, differences


def compare_models(
    evaluated: PredictionFiles,
    rival: PredictionFiles,
    margin: float,
    table: TableFile,
    samples: TableFile,
) -> None:
    rows: list[list[Any]] = []
    listed: list[list[Any]] = []
    for name, ours in evaluated.items():
        theirs = rival.load(name)
        rows.extend(differences(name, ours, theirs))
        listed.extend(changed(name, ours, theirs))
    table.write(decide(rows, margin))
    samples.write(listed)
