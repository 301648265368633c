"""The jobs that set the labels against the subgroup attributes, and against the features."""

from pathlib import Path
from typing import cast

import numpy as np

from faultline.arrays import Array
from faultline.auditing.tables import TableFile
from faultline.auditing.traits import sample_traits
from faultline.data.kinds import Row
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.models.spec import load_spec
from faultline.stages.confounding.attributes import (
    Confounder,
    assess_datasets,
    assess_subgroups,
    unmixed_question,
)
from faultline.stages.confounding.features import Permutation, assess_features, permute_columns
from faultline.stages.confounding.questions import class_questions
from faultline.stats.sampling import subsample

_MAX_ROWS = 20_000
_MAX_PERMUTED_ROWS = 1000


def find_confounders(
    prediction_files: PredictionFiles, features: list[str], labels: dict[str, str], table: TableFile
) -> None:
    """`labels` names each dataset's column of labels, which may also be a subgroup."""
    rows: list[Confounder] = []
    unmixed = {}
    for dataset, tasks in prediction_files.items():
        for task in tasks:
            rows += assess_subgroups(dataset, task, features, labels[dataset])
        if len(tasks) == 1 and (question := unmixed_question(tasks[0])):
            unmixed[dataset] = question
    if len(unmixed) == len(prediction_files.files):
        rows += assess_datasets(unmixed)
    table.write(rows)


def _permutations(
    prediction_files: PredictionFiles, task: Predictions, rows: Array, threads: int
) -> dict[str, Permutation]:
    if not (prediction_files.spec and task.decision and len(rows)):
        return {}
    from faultline.models.inference import make_predictor  # a log does without onnxruntime

    rng = np.random.default_rng(0)
    rows = subsample(rows, _MAX_PERMUTED_ROWS, rng)
    spec = load_spec(prediction_files.spec)
    samples = [cast(Row, spec.input.load_sample(task.samples, row)) for row in rows]
    predict = make_predictor(spec, task.decision, threads)
    return dict(permute_columns(samples, task.truth[rows], task.ids[rows], predict, rng))


def weigh_features(
    prediction_files: PredictionFiles,
    features: list[str],
    logged_features: list[Path],
    table: TableFile,
    threads: int,
) -> None:
    """On one labelled dataset. A model file is called with each column shuffled in turn."""
    ((dataset, tasks),) = prediction_files.items()
    traits = sample_traits(tasks[0].samples, None, next(iter(logged_features), None), threads)
    rows = subsample(np.flatnonzero(tasks[0].truth >= 0), _MAX_ROWS, np.random.default_rng(0))
    columns = traits[traits.columns.intersection(features)].iloc[rows]
    reliances = []
    for task in tasks:
        permutations = _permutations(prediction_files, task, rows, threads)
        questions = list(class_questions(task, rows))
        reliances += assess_features(dataset, columns, questions, permutations)
    table.write(reliances)
