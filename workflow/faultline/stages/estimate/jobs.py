"""The job that writes estimates.csv and assumptions.csv."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultline.auditing.grading import CLEAR_SHIFT, SCORE_LOSS
from faultline.auditing.tables import TableFile
from faultline.models.predictions import PredictionFiles
from faultline.stages.estimate.accuracy import AccuracyEstimate, estimate_accuracy, lower_to_windows
from faultline.stages.estimate.assumptions import (
    PredictedGain,
    TiedScores,
    find_tied_scores,
    largest_gain,
)


@dataclass(frozen=True)
class EstimateRow:
    candidate: str
    effect_size: float
    accuracy: AccuracyEstimate


@dataclass(frozen=True)
class AssumptionsRow:
    candidate: str
    effect_size: float
    fits_class_mix: bool | None
    gain: PredictedGain | None
    stopped: bool
    ties: TiedScores | None


def estimate_candidates(
    prediction_files: PredictionFiles,
    reference: str,
    embedding: str,
    sizes: list[Path],
    embeddings: list[Path],
    mixes: list[TableFile],
    score_shifts: list[TableFile],
    windows: list[TableFile],
    table: TableFile,
    assumptions: TableFile,
) -> None:
    """`sizes` has the effect size of each candidate that can be estimated. It is empty where the
    rows have weights, and then nothing is estimated.

    `mixes`, `score_shifts` and `windows` each have that table, where the audit makes it.
    """
    effect_sizes = {name: np.nan for name in prediction_files.files if name != reference}
    if reference not in prediction_files.files:
        effect_sizes = {}
    elif sizes:
        effect_sizes = json.loads(sizes[0].read_bytes())
    reference_tasks = prediction_files.load(reference) if effect_sizes else []
    can_estimate = bool(sizes) and len(reference_tasks) == 1
    embedding_files = dict(zip(prediction_files.files, embeddings, strict=True))
    beyond_class_mix = {
        row.candidate
        for mix in mixes
        for row in mix.read().itertuples()
        if not row.explained and row.remaining_low >= CLEAR_SHIFT
    }
    for shifts in score_shifts:
        unexplained = shifts.read().query("credible == False")
        beyond_class_mix.update(unexplained["candidate"][unexplained["gap"] >= SCORE_LOSS])
    estimate_rows = []
    assumption_rows = []
    for name, effect_size in effect_sizes.items():
        tasks = prediction_files.load(name)
        fits_class_mix = None
        # Predicted classes alone fit some mix, whatever has happened.
        if can_estimate and (reference_tasks[0].scored or embedding != "scores"):
            accuracy = estimate_accuracy(
                reference_tasks[0],
                np.load(embedding_files[reference], mmap_mode="r"),
                tasks[0],
                np.load(embedding_files[name], mmap_mode="r"),
                standardise=embedding == "features",
                may_be_mix=name not in beyond_class_mix,
            )
            for file in windows:
                accuracy = lower_to_windows(accuracy, file.read().query("candidate == @name"))
            fits_class_mix = accuracy.fits_class_mix
            if reference_tasks[0].scored:
                # That column belongs to assumptions.csv alone.
                accuracy = replace(accuracy, fits_class_mix=None)
                estimate_rows.append(EstimateRow(name, effect_size, accuracy))
        gain = largest_gain(reference_tasks[0], tasks[0]) if can_estimate else None
        ties = find_tied_scores(reference_tasks, tasks)
        assumption_rows.append(
            AssumptionsRow(name, effect_size, fits_class_mix, gain, ties is not None, ties)
        )
    table.write(estimate_rows)
    assumptions.write(assumption_rows)
