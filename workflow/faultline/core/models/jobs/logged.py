from pathlib import Path

import numpy as np

from faultline.core.config.datasets import Dataset
from faultline.core.config.models import Logged, Scores
from faultline.core.data.samples import load_samples
from faultline.core.models.decision import Decision
from faultline.core.models.logged import read_logged


def import_scores(
    dataset: Dataset,
    columns: Logged,
    kind: Scores | None,
    decision: Decision,
    samples: Path,
    scores: Path,
) -> None:
    np.save(scores, read_logged(dataset, columns, kind, decision, load_samples(samples)))
