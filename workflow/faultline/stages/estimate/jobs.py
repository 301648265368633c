import json
from pathlib import Path

from faultline.core.grading import TRUSTED_WITHIN
from faultline.core.models.predictions import Evaluated
from faultline.core.tables import TableFile
from faultline.stages.estimate.confidence import estimate_accuracy


def estimate(evaluated: Evaluated, reference: str, sizes: Path, table: TableFile) -> None:
    """`sizes` has the effect size of each candidate that can be estimated."""
    far = json.loads(sizes.read_bytes())
    old = evaluated.load(reference) if far else None
    table.write(
        (name, *estimate_accuracy(old, evaluated.load(name)), size, size <= TRUSTED_WITHIN)
        for name, size in far.items()
        if old
    )
