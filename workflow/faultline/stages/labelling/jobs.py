from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.core.arrays import Array
from faultline.core.data.identity import has_identity, sample_keys, spelled_key
from faultline.core.data.samples import load_samples
from faultline.core.data.sheets import VERSION
from faultline.core.data.spelling import fold
from faultline.core.errors import FaultlineError, listing
from faultline.core.models.predictions import Evaluated, Predictions
from faultline.core.seeds import derive_seed
from faultline.core.statistics.components import Components
from faultline.core.statistics.falls import Baseline
from faultline.core.tables import TableFile, write_result
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.design import DIMENSIONS, draw, sample_of
from faultline.stages.labelling.guessing import chances_right
from faultline.stages.labelling.measures import measures
from faultline.stages.labelling.request import Request, Wanted, load_request
from faultline.stages.labelling.store import CANNOT_TELL, Draw, opened
from faultline.stages.labelling.verdicts import LEAST_LABELS, verdict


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
    points = Components.of(new[1], DIMENSIONS, standardise=standardise)(new[1])[rows]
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


def measure_labels(
    evaluated: Evaluated, settings: Labelling, task: str, embedding: str, seed: int,
    labels: dict[int, str], embeddings: list[Path], request: Path, samples: TableFile,
    table: TableFile, verdicts: TableFile,
) -> None:  # fmt: skip
    """The reference comes first. The store also gets the draws."""
    loaded = (
        (name, own[0], np.load(p, "r"))
        for (name, own), p in zip(evaluated.items(), embeddings, strict=True)
    )
    (_, old, x), wanted, listed, measured, judged = next(loaded), [], [], [], []
    for name, new, y in loaded:
        if (given := new.truth >= 0).all():
            continue
        if not has_identity(new.samples):
            raise FaultlineError(
                f"{new.samples.table}: nothing tells its rows apart, so sorting it would move the "
                f"labels. Set datasets.{name}.columns.id or `path` to a column that names each row."
            )
        keys = sample_keys(new.samples, name)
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
            row |= verdict(Baseline(old), new, found.weights)
            measured += [{"dataset": name} | one for one in measures(new, found.weights)]
        judged.append(row)
        for index in np.flatnonzero(found.weights):
            names = new.classes[new.truth[index]], new.classes[new.predicted[index]]
            listed.append((name, new.samples.rows[index], *names, found.weights[index]))
    Request(task, old.classes, wanted).save(request)
    samples.write(listed)
    table.write(measured, digits=10)
    verdicts.write(judged)


def write_sheet(
    dataset: str, labels: dict[int, str], request: Path, samples: Path, sheet: Path
) -> None:
    """It shows no prediction, which would lead the person."""
    data = load_samples(samples)
    rows = [
        (data.rows[one.index], data.name(one.index), "", dataset, spelled_key(one.key), VERSION)
        + ((data.ids[one.index],) if data.ids else ())
        for one in load_request(request).wanted
        if one.dataset == dataset and one.key not in labels
    ]
    columns = ["row", "source", "label", "dataset", "key", "format_version"] + ["id"] * bool(
        data.ids
    )
    write_result(pd.DataFrame(rows, columns=columns), sheet)
