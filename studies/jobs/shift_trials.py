import json
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile, write_result
from faultline.data.cells import fold
from faultline.data.samples import load_samples
from faultline.parallel import ordered_map
from faultline.stages.shift.config import Shift
from faultline.stats.sampling import derive_seed
from studies.experiments.shift_trials import reweighted, trial


def run_trials(
    about: dict[str, str],
    options: Shift,
    trials: int,
    points: int,
    seed: int,
    embeddings: tuple[Path, Path],
    samples: tuple[Path, Path],
    rows: Path,
) -> None:
    files = zip(embeddings, samples, strict=True)
    x, y = ((np.load(vectors, "r"), load_samples(path).id_codes()) for vectors, path in files)
    other = None if about["reference"] == about["candidate"] else y
    seeds = [derive_seed(seed, *about.values(), number) for number in range(trials)]
    found = ordered_map(lambda own: list(trial(x, other, options, points, own)), seeds, 1)
    rows.write_text(json.dumps([about | row for own in found for row in own]))


def run_ablation(
    candidate: str,
    distance: str,
    concentrations: int,
    seed: int,
    embeddings: tuple[Path, Path],
    samples: Path,
    predictions: TableFile,
    table: Path,
) -> None:
    x, y = (np.load(path, "r") for path in embeddings)
    labels = np.array([fold(label) for label in load_samples(samples).labels or []])
    y, classes = y[labels != ""], np.unique(labels[labels != ""], return_inverse=True)[1]
    said = predictions.read()
    said = said[said["dataset"] == candidate][labels != ""]
    right = (said["label"] == said["predicted"]).to_numpy()

    def run(concentration: float) -> pd.DataFrame:
        own = derive_seed(seed, "ablation", concentration)
        return pd.DataFrame(reweighted(x, y, classes, right, concentration, distance, own))

    levels = np.logspace(-1.5, 4, concentrations).tolist()
    write_result(pd.concat(ordered_map(run, levels, 1)), table)
