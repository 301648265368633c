from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile, stacked
from faultline.models.predictions import PredictionFiles
from faultline.stages.regions.prediction import over_prediction
from faultline.stages.regions.stored import load_drawn
from faultline.stages.regions.summary import preference, summarise


def summarise_regions(
    adaptive: bool, drawn: Path, shares: Path, summary: TableFile, preferred: TableFile
) -> None:
    scored = load_drawn(drawn).scored(np.load(shares), adaptive)
    summary.write(summarise(scored))
    preferred.write(preference(scored))


def check_over_prediction(
    evaluated: PredictionFiles, preferred: TableFile, table: TableFile
) -> None:
    favourite = next(iter(preferred.read().query("preferred")["class"]), None)
    tables = {
        name: over_prediction(found.predicted, found.truth, found.ids, found.classes, favourite)
        for name, (found,) in evaluated.items()
    }
    table.write(stacked(tables, "candidate"))
