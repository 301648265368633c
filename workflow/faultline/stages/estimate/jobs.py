import json
from pathlib import Path

import numpy as np

from faultline.auditing.grading import CLEAR_SHIFT, TRUSTED_WITHIN
from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles
from faultline.stages.estimate.assumptions import largest_gain, stopped_answering
from faultline.stages.estimate.rows import estimate_row, with_windows


def estimate(
    evaluated: PredictionFiles, reference: str, embedding: str, sizes: Path, embeddings: list[Path],
    mixes: list[TableFile], windows: list[TableFile], table: TableFile, assumptions: TableFile,
) -> None:  # fmt: skip
    """`sizes` has the effect size of each candidate that can be estimated. `mixes` has the shift
    tests' class_mix.csv and `windows` the monitor's windows.csv, where those run."""
    effect_sizes = json.loads(sizes.read_bytes()) if reference in evaluated.files else {}
    old = evaluated.load(reference) if effect_sizes else []
    vectors = {
        name: np.load(path, "r") for name, path in zip(evaluated.files, embeddings, strict=True)
    }
    beyond_a_mix = {
        row.candidate
        for mix in mixes
        for row in mix.read().itertuples()
        if not row.explained and row.remaining_low >= CLEAR_SHIFT
    }
    estimates, checks = [], []
    for name, effect_size in effect_sizes.items():
        new = evaluated.load(name)
        about = {"candidate": name, "effect_size": effect_size}
        check = about | stopped_answering(old, new)
        if len(old) == 1:
            check |= largest_gain(old[0], new[0])
        # Predicted classes alone fit some mix, whatever has happened.
        if len(old) == 1 and (old[0].scored or embedding != "scores"):
            row = estimate_row(
                old[0],
                vectors[reference],
                new[0],
                vectors[name],
                standardise=embedding == "features",
                may_be_mix=name not in beyond_a_mix,
            )
            for monitored in windows:
                row = with_windows(row, monitored.read().query("candidate == @name"))
            check["fits_class_mix"] = row["fits_class_mix"]
            if old[0].scored:
                estimates.append(row | about | {"trusted": effect_size <= TRUSTED_WITHIN})
        checks.append(check)
    table.write(estimates)
    assumptions.write(checks)
