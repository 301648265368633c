from pathlib import Path

from faultline.core.config.datasets import Dataset
from faultline.core.config.models import Logged, Scores
from faultline.core.data.npy import NpyWriter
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
    writer = NpyWriter(scores, len(listed := load_samples(samples)))
    for part in read_logged(dataset, columns, kind, decision, listed):
        writer.append(part)
