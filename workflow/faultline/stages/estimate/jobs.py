import json
from pathlib import Path

from faultline.core.grading import TRUSTED_WITHIN
from faultline.core.models.predictions import Evaluated
from faultline.core.tables import TableFile
from faultline.stages.estimate.confidence import estimate_accuracy


def estimate(evaluated: Evaluated, reference: str, sizes: Path, table: TableFile) -> None:
    """`sizes` has the effect size of each candidate that can be estimated."""
    far = json.loads(sizes.read_bytes())
    old = evaluated.load(reference) if far and reference in evaluated.files else []
    usable = len(old) == 1 and old[0].scored  # the method ranks the samples by one confidence
    table.write(
        (name, *estimate_accuracy(old[0], evaluated.load(name)[0]), size, size <= TRUSTED_WITHIN)
        for name, size in far.items()
        if usable
    )
