import json
from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.stages.robustness.config import Criteria
from faultline.stages.robustness.jobs.perturbing import Choice, load_calculators
from faultline.stages.robustness.outcomes import ALL, load_outcomes
from faultline.stages.robustness.summary import (
    breaking_points,
    noticed_sets,
    summarise,
)


def summarise_robustness(
    choice: Choice,
    criteria: Criteria,
    max_drop: float,
    samples: Path,
    bounds: Path,
    outcomes: list[Path],
    summary: TableFile,
    subgroups: TableFile,
    breaking: TableFile,
    positions: Path,
) -> None:
    chosen = choice.select(samples)
    found = load_outcomes(outcomes, *load_calculators(bounds, criteria))
    table = summarise(found, chosen.truth, chosen.ids, chosen.subgroups())
    summary.write(table[table["subgroup"] == ALL].drop(columns="subgroup"))
    subgroups.write(table)
    breaking.write(breaking_points(table, max_drop))
    np.save(positions, chosen.positions)


def notice_perturbations(
    max_drop: float, summary: TableFile, verdicts: Path, table: TableFile
) -> None:
    """`verdicts` has what the shift tests said of each set, in the summary's order."""
    rows = noticed_sets(summary.read(), json.loads(verdicts.read_bytes()), max_drop)
    table.write(rows.reindex(columns=table.names))
