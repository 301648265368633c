"""The job that searches an audit's datasets for weak slices."""

from pathlib import Path

import numpy as np
import pandas as pd

from faultline.auditing.tables import TableFile, frame_of
from faultline.auditing.traits import sample_traits
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import load_spec
from faultline.stages.slices.confirmation import DIMENSIONS
from faultline.stages.slices.explanation import KnownProblems
from faultline.stages.slices.growth import SearchData
from faultline.stages.slices.tables import slice_tables
from faultline.stats.components import PrincipalComponents

_COMMON_DIMENSIONS = 32  # in which a candidate's samples are matched to the reference's


def _load_weak_subgroups(gaps: TableFile) -> dict[str, list[str]]:
    """By dataset."""
    weak = gaps.read().query("verdict == 'lower'")
    return {dataset: list(rows["subgroup"]) for dataset, rows in weak.groupby("dataset")}


def _load_shortcuts(features: TableFile | None, samples: TableFile | None) -> dict[str, pd.Series]:
    """For each unexpected feature that the model uses: which rows of the reference have it."""
    if features is None or samples is None:
        return {}
    trials = features.read()
    is_shortcut = (trials["verdict"] == "used") & ~trials["expected"].astype(bool)
    shortcuts = set(trials["feature"][is_shortcut])
    return {
        feature: rows.groupby("row")["present"].first()
        for feature, rows in samples.read().groupby("feature")
        if feature in shortcuts
    }


def _load_label_scores(noise: TableFile | None, suspects: TableFile | None) -> dict[str, pd.Series]:
    """For each dataset with many wrong labels: its suspects' scores, by row."""
    if noise is None or suspects is None:
        return {}
    listed = suspects.read()
    noisy_datasets = noise.read().query("severity != 'low'")["dataset"].unique()
    return {
        dataset: listed[listed["dataset"] == dataset].groupby("row")["score"].max()
        for dataset in noisy_datasets
    }


def search_slices(
    *,
    prediction_files: PredictionFiles,
    embedding: str,
    seed: int,
    embeddings: list[Path],
    logged_features: list[Path],
    gaps: TableFile,
    shortcut_features: TableFile | None = None,
    shortcut_samples: TableFile | None = None,
    label_noise: TableFile | None = None,
    wrong_labels: TableFile | None = None,
    slices: TableFile,
    members: TableFile,
    growth: TableFile,
    searched: TableFile,
    threads: int,
) -> None:
    """The tables from `gaps` to `wrong_labels` are other stages', and can explain a slice."""
    datasets = list(prediction_files.files)
    reference = datasets[0]
    vectors = {name: np.load(path, "r") for name, path in zip(datasets, embeddings, strict=True)}
    feature_files = dict(zip(datasets, logged_features, strict=False))
    model_input = load_spec(prediction_files.spec).input if prediction_files.spec else None
    # Only learned embeddings are clustered: conditions describe a table's rows better.
    is_clustered = embedding == "learned"
    project_on_reference = None
    if is_clustered and len(datasets) > 1:
        project_on_reference = PrincipalComponents.of(vectors[reference], _COMMON_DIMENSIONS)

    def load(name: str) -> SearchData:
        tasks = prediction_files.load(name)
        points = None
        if is_clustered and (tasks[0].truth >= 0).any():
            points = PrincipalComponents.of(vectors[name], DIMENSIONS)(vectors[name])
        common_points = project_on_reference(vectors[name]) if project_on_reference else None
        traits = sample_traits(tasks[0].samples, model_input, feature_files.get(name), threads)
        return SearchData(tasks, points, traits, common_points)

    weak_subgroups = _load_weak_subgroups(gaps)
    shortcuts = _load_shortcuts(shortcut_features, shortcut_samples)
    label_scores = _load_label_scores(label_noise, wrong_labels)
    problems = {
        name: KnownProblems(
            subgroups=weak_subgroups.get(name, []),
            shortcuts=shortcuts if name == reference else {},
            wrong_labels=label_scores.get(name),
        )
        for name in datasets
    }
    tables = slice_tables(datasets, load, problems, is_tabular=embedding == "features", seed=seed)
    slices.write(tables.slices)
    members.write(frame_of(tables.members, members.names).astype({"similar_row": "Int64"}))
    growth.write(tables.growth)
    searched.write(tables.searched)
