import json
import tempfile
from pathlib import Path

import pandas as pd

from faultline.auditing.tables import write_result
from faultline.parallel import ordered_map
from studies.config import MechanismsExperiment
from studies.experiments.tables import write_both
from studies.simulation.evaluation import CONDITIONS, evaluate
from studies.simulation.scores import bias_summary, operations_summary, verdicts_of


def evaluate_mechanisms(experiment: MechanismsExperiment, seed: int, runs: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        each = ordered_map(
            lambda c: list(evaluate(c, experiment, seed, Path(scratch))), CONDITIONS, 1
        )
        runs.write_text(json.dumps([row for rows in each for row in rows]))


def score_evaluation(
    runs: list[Path], table: Path, biases: list[Path], operations: list[Path], verdicts: Path
) -> None:
    rows = pd.DataFrame([row for path in runs for row in json.loads(path.read_text())])
    found = bias_summary(rows), operations_summary(rows)
    write_result(rows, table)
    write_both(found[0], biases)
    write_both(found[1], operations)
    verdicts.write_text(json.dumps({"warnings": [], "verdicts": verdicts_of(*found)}))
