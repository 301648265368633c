from pathlib import Path

from faultline.config.datasets import Dataset
from faultline.config.models import Logged, Scores
from faultline.data.npy import NpyWriter
from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.logged import read_logged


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
