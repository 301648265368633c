"""The job that reviews the labels of an audit's datasets."""

from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, frame_of
from faultline.models.predictions import PredictionFiles
from faultline.stages.wrong_labels.review import (
    DIMENSIONS,
    DisagreementRow,
    NoiseRow,
    SuspectRow,
    SuspectSheet,
    disagreement_rows,
    noise_row,
    review,
)
from faultline.stats.components import PrincipalComponents
from faultline.stats.sampling import derive_seed


def _load_points(path: Path, embedding: str) -> Array | None:
    """The embeddings' principal components, or None where they are only the model's scores."""
    if embedding == "scores":
        return None
    vectors = np.load(path, "r")
    project = PrincipalComponents.of(vectors, DIMENSIONS, standardise=embedding == "features")
    return project(vectors)


def review_labels(
    prediction_files: PredictionFiles,
    embedding: str,
    seed: int,
    embeddings: list[Path],
    suspects: TableFile,
    noise: TableFile,
    disagreement: TableFile,
) -> None:
    new_suspects: list[SuspectRow] = []
    corrections: list[SuspectRow] = []
    noise_rates: list[NoiseRow] = []
    curves: list[DisagreementRow] = []
    for (dataset, tasks), path in zip(prediction_files.items(), embeddings, strict=True):
        points = _load_points(path, embedding)
        sheet = SuspectSheet(dataset, tasks[0].samples)
        corrections += sheet.corrections()
        for task in tasks:
            if not (task.truth >= 0).any():
                continue
            is_tabular = embedding == "features" or bool(task.samples.features)
            result = review(task, points, derive_seed(seed, "wrong labels"), is_tabular=is_tabular)
            target = task.classes[1] if len(tasks) > 1 else ""
            new_suspects += sheet.suspects(task, result)
            noise_rates.append(noise_row(dataset, target, task, result))
            curves += disagreement_rows(dataset, target, result)
    listed = frame_of(new_suspects + corrections, suspects.names).astype({"copy_of": "Int64"})
    suspects.write(listed.sort_values("score", ascending=False, kind="stable"))
    noise.write(noise_rates)
    disagreement.write(curves)
