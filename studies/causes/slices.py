"""Does the top slice hold a hidden weak kind of sample, and do random errors give no slice?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from studies.common.domains import Domain
from studies.common.models import Outputs, Sample
from studies.common.results import Row, Verdict, count_outcomes
from studies.common.stages import SliceFinder

_N_AUDITED = 1000
_N_CONTROLS = 4
# What happened to a fifth of the audited X-rays, and to none in training.
_XRAY_MISHAPS: dict[str, Callable[[Array], Array]] = {
    "turned": lambda image: np.rot90(image).copy(),
    "inverted": lambda image: 255 - image,
    "blurred": lambda image: scipy.ndimage.gaussian_filter(image, 3, axes=(0, 1)),
    "cropped": lambda image: image[24:72, 24:72].repeat(2, axis=0).repeat(2, axis=1),
}


class _Audit(NamedTuple):
    samples: list[Sample]
    outputs: Outputs
    hidden: Array  # the mask of the weak kind


def _plant_weak_kind(domain: Domain, kind: str | int, rng: np.random.Generator) -> _Audit:
    train, test = domain.split(rng, 0.35 if domain.name == "xrays" else 0.5, _N_AUDITED)
    labels = domain.labels_across_kinds
    training_labels = labels.copy()
    samples = domain.take(test)
    of_kind = domain.column("kind") == kind
    if domain.name == "xrays":
        hidden = rng.random(len(test)) < 0.2
        for index in np.flatnonzero(hidden):
            samples[index] = _XRAY_MISHAPS[str(kind)](samples[index])
    elif domain.name == "sentences":  # no source is hard enough as it is, so one is mislabelled
        favoured = rng.integers(2)
        training_labels[of_kind & (rng.random(len(of_kind)) < 0.6)] = favoured
        hidden = of_kind[test] & (labels[test] != favoured)
    else:
        train = train[~of_kind[train]]
        hidden = of_kind[test]
    model = domain.fit_rows(train, training_labels, rng)
    outputs = model.evaluate(samples, labels[test], domain.column("id")[test])
    return _Audit(samples, outputs, hidden)


def _shuffle_errors(predictions: Predictions, rng: np.random.Generator) -> Predictions:
    """The same errors, at random within each class."""
    logits = predictions.logits[:].copy()
    for label in np.unique(predictions.truth):
        rows = np.flatnonzero(predictions.truth == label)
        logits[rows] = logits[rng.permutation(rows)]
    return replace(predictions, logits=logits)


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    kinds = _XRAY_MISHAPS if domain.name == "xrays" else np.unique(domain.column("kind")).tolist()
    for kind in kinds:
        samples, (predictions, embeddings), hidden = _plant_weak_kind(domain, kind, rng)
        finder = SliceFinder(samples, embeddings)
        slices = finder.find(predictions)
        y_true = predictions.truth
        correct = y_true == predictions.predicted
        rest_of_class = ~hidden & np.isin(y_true, y_true[hidden])
        yield {
            "case": str(kind),
            "gap": correct[rest_of_class].mean() - correct[hidden].mean(),
            "purity": hidden[slices[0]].mean() if slices else 0.0,
            "slices": len(slices),
        }
        for _ in range(_N_CONTROLS):
            false_slices = finder.find(_shuffle_errors(predictions, rng))
            yield {"case": "control", "slices": len(false_slices)}


def _outcomes(runs: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Whether each audit with a weak kind found it, and whether each control got a slice."""
    detected = runs["purity"][runs["gap"] >= 0.2] >= 0.7
    false_alarms = runs["slices"][runs["case"] == "control"] > 0
    return detected, false_alarms


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    counts = count_outcomes(_outcomes(runs), runs["domain"])
    counts.columns = ["weak_kinds", "found", "controls", "false_alarms"]
    return counts.reset_index()


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    detected, false_alarms = _outcomes(runs)
    yield Verdict.of_share("Top slices that are 70 % of the hidden kind", detected, 0.85)
    yield Verdict.of_share("Audits with random errors that get a slice", false_alarms, 0.05)
