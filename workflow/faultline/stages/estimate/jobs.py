import json
from pathlib import Path

import numpy as np

from faultline.core.grading import CLEAR_SHIFT, TRUSTED_WITHIN
from faultline.core.models.predictions import Evaluated
from faultline.core.tables import TableFile
from faultline.stages.estimate.rows import estimate_row


def estimate(
    evaluated: Evaluated, reference: str, embedding: str, sizes: Path, embeddings: list[Path],
    mixes: list[TableFile], table: TableFile,
) -> None:  # fmt: skip
    """`sizes` has the effect size of each candidate that can be estimated. Where the shift stage
    has found more than a new mix of classes, `mixes` says so."""
    far, rows = json.loads(sizes.read_bytes()), []
    old = evaluated.load(reference) if far and reference in evaluated.files else []
    vectors = {
        name: np.load(path, "r") for name, path in zip(evaluated.files, embeddings, strict=True)
    }
    beyond = {
        row.candidate
        for mix in mixes
        for row in mix.read().itertuples()
        if not row.explained and row.remaining_low >= CLEAR_SHIFT
    }
    for name, size in far.items() if len(old) == 1 and old[0].scored else ():
        both = old[0], vectors[reference], evaluated.load(name)[0], vectors[name]
        row = estimate_row(
            *both, standardise=embedding == "features", may_be_mix=name not in beyond
        )
        rows.append(
            row | {"candidate": name, "effect_size": size, "trusted": size <= TRUSTED_WITHIN}
        )
    table.write(rows)
