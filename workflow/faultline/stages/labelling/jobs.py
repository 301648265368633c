"""The jobs that choose samples, measure the model on their labels, and write the sheets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, write_result
from faultline.data.cells import fold
from faultline.data.features import FEATURES_JSON
from faultline.data.identity import format_key
from faultline.data.samples import load_samples
from faultline.data.sheets import SHEET_VERSIONS
from faultline.errors import FaultlineError, listing
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stages.labelling.design import (
    N_COMPONENTS,
    draw,
    guess_p_correct,
    guess_p_rare,
    select_samples,
)
from faultline.stages.labelling.keys import find_keys, refuse_indistinguishable, register_keys
from faultline.stages.labelling.measures import (
    DropTest,
    MeasuresRow,
    compare_with_reference,
    weighted_measures,
)
from faultline.stages.labelling.stage import Labelling
from faultline.stages.labelling.store import (
    CANNOT_TELL,
    Draw,
    Request,
    RequestedSample,
    load_request,
    open_store,
)
from faultline.stats.components import PrincipalComponents
from faultline.stats.sampling import derive_seed

_MIN_LABELS = 10


@dataclass(frozen=True)
class SampleRow:
    dataset: str
    row: int
    label: str
    predicted: str
    weight: float


@dataclass(frozen=True)
class VerdictRow:
    candidate: str
    waiting: int
    answered: int
    labelled: int
    test: DropTest


@dataclass(frozen=True)
class ConflictRow:
    dataset: str
    row: int
    label: str
    table_label: str


@dataclass(frozen=True)
class _Dataset:
    name: str
    predictions: Predictions
    embeddings: Array


def measure_labels(
    prediction_files: PredictionFiles,
    settings: Labelling,
    task: str,
    embedding: str,
    seed: int,
    labels: dict[int, str],
    embeddings: list[Path],
    request: Path,
    samples: TableFile,
    table: TableFile,
    verdicts: TableFile,
    conflicts: TableFile,
) -> None:
    """The reference comes first. The store also gets the draws."""
    datasets = (
        _Dataset(name, tasks[0], np.load(path, mmap_mode="r"))
        for (name, tasks), path in zip(prediction_files.items(), embeddings, strict=True)
    )
    reference = next(datasets)
    store = settings.store
    wanted = []
    sample_rows: list[SampleRow] = []
    measure_rows: list[MeasuresRow] = []
    verdict_rows = []
    conflict_rows: list[ConflictRow] = []
    for candidate in datasets:
        name = candidate.name
        data = candidate.predictions.samples
        in_table = candidate.predictions.truth >= 0
        if in_table.all():
            if labels:
                keys = np.array(find_keys(store, data, name))
                conflict_rows += _conflicts(candidate, keys, labels)
            continue
        refuse_indistinguishable(data, name, ~in_table)
        keys = register_keys(store, data, name)
        conflict_rows += _conflicts(candidate, keys, labels)
        draws = _update_draws(store, task, keys, reference, candidate, embedding, seed)

        answers = [labels.get(key) for key in keys.tolist()]
        answered = np.array([answer is not None for answer in answers])
        predictions = _with_answers(candidate.predictions, answers, store)
        labelled = predictions.truth >= 0
        selection = select_samples(keys, draws, settings.budget, in_table, answered, labelled)
        for index in selection.wanted.tolist():
            wanted.append(RequestedSample(name, index, int(keys[index])))

        test = DropTest("waiting")
        has_enough = np.sum(labelled & ~in_table) >= min(_MIN_LABELS, len(selection.wanted))
        if selection.covers and has_enough:
            test = compare_with_reference(reference.predictions, predictions, selection)
            measure_rows += weighted_measures(name, predictions, selection)
        n_waiting = int(np.sum(~answered[selection.wanted]))
        verdict_rows.append(VerdictRow(name, n_waiting, answered.sum(), labelled.sum(), test))
        sample_rows += _sample_rows(name, predictions, selection.weights)

    Request(task, reference.predictions.classes, wanted).save(request)
    samples.write(sample_rows)
    table.write(measure_rows, digits=10)
    verdicts.write(verdict_rows)
    conflicts.write(conflict_rows)


def _update_draws(
    path: Path,
    task: str,
    keys: Array,
    reference: _Dataset,
    candidate: _Dataset,
    embedding: str,
    seed: int,
) -> list[Draw]:
    """Those in the store, and a new one for any unlabelled samples that none of them has."""

    def undrawn(draws: list[Draw]) -> Array:
        drawn_keys = np.concatenate([keys[:0], *(drawn.keys for drawn in draws)])
        return np.flatnonzero((candidate.predictions.truth < 0) & ~np.isin(keys, drawn_keys))

    with open_store(path) as store:
        draws = store.draws(task)
    rows = undrawn(draws)
    if not len(rows):
        return draws

    standardise = embedding == "features"
    p_correct = guess_p_correct(
        reference.predictions,
        reference.embeddings,
        candidate.predictions,
        candidate.embeddings,
        standardise,
    )
    project = PrincipalComponents.of(candidate.embeddings, N_COMPONENTS, standardise=standardise)
    points = project(candidate.embeddings)
    y_pred = candidate.predictions.predicted
    p_rare = guess_p_rare(reference.predictions, candidate.predictions)
    rng = np.random.default_rng(derive_seed(seed, "labelling"))
    new_draw = draw(
        keys[rows],
        y_pred[rows],
        p_correct[rows],
        points[rows],
        rng,
        None if p_rare is None else p_rare[rows],
    )
    with open_store(path) as store:
        if len(undrawn(store.draws(task))):  # another audit may have been quicker
            store.add_draw(task, new_draw)
        return store.draws(task)


def _with_answers(predictions: Predictions, answers: list[str | None], store: Path) -> Predictions:
    """People's answers fill the blanks. A label in the table stands."""
    codes = {fold(name): code for code, name in enumerate(predictions.classes)}
    codes |= {name: code for code, name in enumerate(predictions.classes)}
    codes[CANNOT_TELL] = -1
    distinct = {answer for answer in answers if answer is not None}
    answer_codes = {answer: codes.get(answer, codes.get(fold(answer))) for answer in distinct}
    if unknown := sorted(answer for answer, code in answer_codes.items() if code is None):
        raise FaultlineError(
            f"{store} has the labels {listing(unknown)}, which are not in `classes`. Use the same "
            "names, or set `labelling.answers` to another folder."
        )
    y_answered = np.array([-1 if answer is None else answer_codes[answer] for answer in answers])
    y_true = np.where(predictions.truth >= 0, predictions.truth, y_answered)
    return replace(predictions, truth=y_true)


def _conflicts(dataset: _Dataset, keys: Array, labels: dict[int, str]) -> Iterator[ConflictRow]:
    """The rows whose label in the table differs from the one that a person gave."""
    task = dataset.predictions
    for key, row, code in zip(keys.tolist(), task.samples.rows, task.truth, strict=True):
        label = labels.get(key, CANNOT_TELL)
        if label != CANNOT_TELL and code >= 0 and fold(label) != fold(task.classes[code]):
            yield ConflictRow(dataset.name, row, label, task.classes[code])


def _sample_rows(dataset: str, task: Predictions, weights: Array) -> Iterator[SampleRow]:
    for index in np.flatnonzero(weights):
        label = task.classes[task.truth[index]]
        predicted = task.classes[task.predicted[index]]
        yield SampleRow(dataset, task.samples.rows[index], label, predicted, weights[index])


def write_sheet(
    dataset: str,
    labels: dict[int, str],
    prediction_columns: list[str],
    request: Path,
    samples: Path,
    logged_features: list[Path],
    sheet: Path,
) -> None:
    """It shows no prediction, which would lead the person."""
    data = load_samples(samples)
    waiting = [
        wanted
        for wanted in load_request(request).wanted
        if wanted.dataset == dataset and wanted.key not in labels
    ]
    columns: dict[str, object] = {
        "row": [data.rows[wanted.index] for wanted in waiting],
        "source": [data.name(wanted.index) for wanted in waiting],
        "label": "",
        "dataset": dataset,
        "key": [format_key(wanted.key) for wanted in waiting],
        "format_version": SHEET_VERSIONS["label"],
    }
    if data.ids:
        columns["id"] = [data.ids[wanted.index] for wanted in waiting]
    if data.identifiers.key:
        columns["name"] = [data.identifiers.key_of(wanted.index) for wanted in waiting]
    features = pd.DataFrame([data.cells(wanted.index) for wanted in waiting if data.features])
    for path in logged_features:
        for name, feature in FEATURES_JSON.validate_json(path.read_bytes()).items():
            if name not in prediction_columns:
                features[name] = [feature.values[feature.codes[each.index]] for each in waiting]
    # The prefix keeps a feature from being read as one of the sheet's own columns.
    write_result(pd.DataFrame(columns).join(features.add_prefix("feature_")), sheet)
