from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.tables import TableFile, write_result
from faultline.data.cells import fold
from faultline.data.identity import format_key
from faultline.data.samples import load_samples
from faultline.data.sheets import SHEET_VERSIONS
from faultline.errors import FaultlineError, listing
from faultline.models.predictions import PredictionFiles, Predictions
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.design import DIMENSIONS, draw, sample_of
from faultline.stages.labelling.guessing import chances_right
from faultline.stages.labelling.keys import find_keys, refuse_indistinguishable, register
from faultline.stages.labelling.measures import measures
from faultline.stages.labelling.request import Request, Wanted, load_request
from faultline.stages.labelling.store import CANNOT_TELL, Draw, opened
from faultline.stages.labelling.verdicts import LEAST_LABELS, reference_metrics, verdict
from faultline.stats.components import PrincipalComponents
from faultline.stats.sampling import derive_seed


def _draws(
    store: Path, task: str, keys: Array, old: tuple[Predictions, Array],
    new: tuple[Predictions, Array], standardise: bool, seed: int,
) -> list[Draw]:  # fmt: skip
    """Those in the store, and a new one for any unlabelled samples that none of them has."""

    def undrawn(draws: list[Draw]) -> Array:
        drawn = np.concatenate([keys[:0], *(one.keys for one in draws)])
        return np.flatnonzero((new[0].truth < 0) & ~np.isin(keys, drawn))

    with opened(store) as own:
        draws = own.draws(task)
    if not len(rows := undrawn(draws)):
        return draws
    chances = chances_right(*old, *new, standardise)[rows]
    points = PrincipalComponents.of(new[1], DIMENSIONS, standardise=standardise)(new[1])[rows]
    made = draw(keys[rows], new[0].predicted[rows], chances, points, np.random.default_rng(seed))
    with opened(store) as own:
        if len(undrawn(own.draws(task))):  # another audit may have been quicker
            own.add_draw(task, made)
        return own.draws(task)


def _with_labels(task: Predictions, said: list[str | None], store: Path) -> Predictions:
    """A label in the table stands."""
    codes = {fold(name): code for code, name in enumerate(task.classes)}
    codes |= {name: code for code, name in enumerate(task.classes)} | {CANNOT_TELL: -1}
    given = {one: codes.get(one, codes.get(fold(one))) for one in set(said) if one is not None}
    if unknown := sorted(one for one, code in given.items() if code is None):
        raise FaultlineError(
            f"{store} has the labels {listing(unknown)}, which are not in `classes`. Use the same "
            "names, or set `labelling.answers` to another folder."
        )
    drawn = np.array([-1 if one is None else given[one] for one in said])
    return replace(task, truth=np.where(task.truth >= 0, task.truth, drawn))


def _conflicts(
    dataset: str, task: Predictions, keys: Array, labels: dict[int, str]
) -> list[dict[str, object]]:
    """The rows whose label in the table differs from the one that a person gave."""
    conflicts = []
    for key, row, truth in zip(keys.tolist(), task.samples.rows, task.truth, strict=True):
        label = labels.get(key, CANNOT_TELL)
        if label != CANNOT_TELL and truth >= 0 and fold(label) != fold(task.classes[truth]):
            conflicts.append(
                {"dataset": dataset, "row": row, "label": label, "table_label": task.classes[truth]}
            )
    return conflicts


def measure_labels(
    evaluated: PredictionFiles, settings: Labelling, task: str, embedding: str, seed: int,
    labels: dict[int, str], embeddings: list[Path], request: Path, samples: TableFile,
    table: TableFile, verdicts: TableFile, conflicts: TableFile,
) -> None:  # fmt: skip
    """The reference comes first. The store also gets the draws."""
    loaded = (
        (name, own[0], np.load(p, "r"))
        for (name, own), p in zip(evaluated.items(), embeddings, strict=True)
    )
    (_, old, x), wanted, listed, measured, judged = next(loaded), [], [], [], []
    overruled = []
    for name, new, y in loaded:
        if (given := new.truth >= 0).all():
            if labels:
                keys = np.array(find_keys(settings.store, new.samples, name))
                overruled += _conflicts(name, new, keys, labels)
            continue
        refuse_indistinguishable(new.samples, name, ~given)
        keys = register(settings.store, new.samples, name)
        overruled += _conflicts(name, new, keys, labels)
        draws = _draws(
            settings.store,
            task,
            keys,
            (old, x),
            (new, y),
            embedding == "features",
            derive_seed(seed, "labelling"),
        )
        said = [labels.get(key) for key in keys.tolist()]
        new, answered = (
            _with_labels(new, said, settings.store),
            np.array([one is not None for one in said]),
        )
        found = sample_of(keys, draws, settings.budget, given, answered, new.truth >= 0)
        wanted += [Wanted(name, index, int(keys[index])) for index in found.wanted.tolist()]
        row = {
            "candidate": name,
            "waiting": np.sum(~answered[found.wanted]),
            "answered": answered.sum(),
        }
        row |= {"labelled": np.sum(new.truth >= 0), "verdict": "waiting", "severity": "low"}
        if found.covers and np.sum((new.truth >= 0) & ~given) >= min(
            LEAST_LABELS, len(found.wanted)
        ):
            row |= verdict(reference_metrics(old), new, found.weights)
            measured += [{"dataset": name} | one for one in measures(new, found.weights)]
        judged.append(row)
        for index in np.flatnonzero(found.weights):
            names = new.classes[new.truth[index]], new.classes[new.predicted[index]]
            listed.append((name, new.samples.rows[index], *names, found.weights[index]))
    Request(task, old.classes, wanted).save(request)
    samples.write(listed)
    table.write(measured, digits=10)
    verdicts.write(judged)
    conflicts.write(overruled)


def write_sheet(
    dataset: str, labels: dict[int, str], request: Path, samples: Path, sheet: Path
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
    write_result(pd.DataFrame(columns), sheet)
