"""Reads a log as a run will, and asks where the data speak against what was guessed."""

import numpy as np

from faultline.cli.init.draft import Draft, Keys
from faultline.config.datasets import Dataset
from faultline.data.datasets import read_dataset_table, read_samples
from faultline.data.joins import TableReader
from faultline.errors import FaultlineError, listing
from faultline.models.decision import Decision
from faultline.models.logged import predictions_from, read_logged
from faultline.models.predictions import Predictions
from faultline.stages.performance.wiring import check_wiring
from faultline.stats.metrics import roc_auc_interval

_MAX_ROWS = 20_000  # whose predictions are weighed against their labels
_MIN_AUC = 0.8  # of a score for the decisions that it led to, even with a threshold for each site
_MIN_AGREEMENT = 0.6  # between a decision among several classes and the highest score


def verify_log(draft: Draft, datasets: dict[str, Keys]) -> None:
    """Raises what a run would refuse, and a question on a guess that the data contradict."""
    by_dataset = [_read_predictions(draft, keys) for keys in datasets.values()]
    tasks = by_dataset[0]
    if draft.checked_model().multi_label:
        return
    (task,) = tasks
    if doubt := _contradiction(draft, task) or _worse_than_chance(draft, task):
        raise FaultlineError(f"{task.samples.table}: {doubt}")


def _read_predictions(draft: Draft, keys: Keys) -> list[Predictions]:
    """Those of at most `_MAX_ROWS` rows are kept."""
    model = draft.checked_model()
    assert model.predictions
    dataset = Dataset.model_validate(keys)
    reader = TableReader(dataset)
    samples = read_samples(dataset, read_dataset_table(dataset, reader, files=False), files=False)
    decision = Decision.of(model, draft.model["classes"])
    if len(samples) > _MAX_ROWS:
        samples = samples.take(np.linspace(0, len(samples) - 1, _MAX_ROWS).astype(int).tolist())
    parts = list(read_logged(reader, model.predictions, decision, samples))
    return predictions_from(parts, decision, samples)


def _contradiction(draft: Draft, task: Predictions) -> str:
    """Between the scores and the logged decisions."""
    logged = draft.checked_model().predictions
    assert logged
    if task.logged_labels is None or not logged.scores:
        return ""
    rows = np.arange(len(task.ids))
    if len(task.classes) == 2:
        auc = roc_auc_interval([(task.predicted == 1, task.scores(1, rows))], rows)
        agrees = not auc.high < _MIN_AUC
    else:
        agrees = (
            np.mean(task.log_probabilities().argmax(axis=1) == task.predicted) >= _MIN_AGREEMENT
        )
    problem = f"the scores in {listing(logged.scores)} do not fit the decisions in {logged.label!r}"
    if agrees:
        return ""
    if draft.names_predictions:
        draft.notes["Doubt"] = f"{problem}."
        return ""
    return (
        f"{problem}, so they may be another model's or another class's. Choose with --set "
        f"predictions.label={logged.label}, or with --set 'predictions.scores=[...]' in the "
        "order of the classes. Give both if they do belong together."
    )


def _worse_than_chance(draft: Draft, task: Predictions) -> str:
    note = check_wiring([task], logged=True)
    rows = np.flatnonzero(task.truth >= 0)
    is_inverted = False
    if len(task.classes) == 2 and task.scored:
        auc = roc_auc_interval([(task.truth[rows] == 1, task.scores(1, rows))], task.ids[rows])
        is_inverted = auc.high < 0.5
    is_swapped = is_inverted or bool(note and not (note.is_inconclusive or note.is_unexplained))
    label = draft.columns["label"]
    if is_swapped and not draft.are_classes_given:
        classes = task.classes
        example = f"--classes {classes[1]!r} {classes[0]!r}" if len(classes) == 2 else "--classes"
        return (
            f"read as {draft.notes['Predictions'].rstrip('.')}, the predictions fit {label!r} far "
            "worse than they would with the classes in another order. Give the classes in the "
            f"order of the scores, with {example}. If the model really is that wrong, give them "
            "as they are."
        )
    if note and note.is_unexplained and draft.is_label_guessed:
        return (
            f"{label!r} was taken for the true classes, and the predictions fit it no better than "
            "chance. Name the column with --label, a second file with --join, or no column with "
            "--set columns.label=."
        )
    if note and not note.is_inconclusive:
        draft.notes["Doubt"] = note.text
    return ""
