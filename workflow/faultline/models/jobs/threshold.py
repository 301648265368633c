import json
from pathlib import Path

import numpy as np

from faultline.config.models import Threshold
from faultline.models.decision import threshold_for_recall
from faultline.models.predictions import PredictionFiles, Predictions


def choose_threshold(evaluated: PredictionFiles, model: str, choice: Threshold, cuts: Path) -> None:
    """For each task, its log-odds, or the error to raise if an audit needs that task."""
    tasks = evaluated.load(choice.dataset)
    cuts.write_text(json.dumps({task.classes[1]: _cut(task, model, choice) for task in tasks}))


def _cut(task: Predictions, model: str, choice: Threshold) -> float | str:
    rows, index = np.flatnonzero(task.truth >= 0), int(bool(choice.recall))
    own, key = task.truth[rows] == index, f"models.{model}.threshold"
    if not task.scored:
        return (
            f"{key}: the scores in {choice.dataset} are all 0 or 1. Give probabilities, or remove "
            "it."
        )
    if not own.any():
        return (
            f"{key}: {choice.dataset} has no row labelled {task.classes[index]!r}, so no threshold "
            "can be chosen on it. Add some, or give a number."
        )
    cut = threshold_for_recall(
        task.scores(index, rows), own, choice.recall or choice.specificity or 1
    )
    return cut if index else -cut
