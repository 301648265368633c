"""Does the top slice hold a hidden weak kind of sample, and do random errors give none?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.data.kinds import measure_sample
from faultline.models.predictions import Predictions
from faultline.stages.slices.confirmation import DIMENSIONS, find_slices
from faultline.stats.components import PrincipalComponents
from studies.trials.domains import Domain
from studies.trials.verdicts import Row, counted_share

AUDITED, _CONTROLS = 1000, 4
# What happened to a fifth of the audited X-rays, and to none in training.
_MISHAPS: dict[str, Callable[[Array], Array]] = {
    "turned": lambda image: np.rot90(image).copy(),
    "inverted": lambda image: 255 - image,
    "blurred": lambda image: scipy.ndimage.gaussian_filter(image, 3, axes=(0, 1)),
    "cropped": lambda image: image[24:72, 24:72].repeat(2, axis=0).repeat(2, axis=1),
}
Audit = tuple[list[Any], Predictions, Array, Array]  # with the embeddings, and who is of the kind


def _audit(name: str, domain: Domain, kind: Any, rng: np.random.Generator) -> Audit:
    fitted, audited = domain.split(rng, 0.35 if name == "xrays" else 0.5, AUDITED)
    labels = domain.finest if name == "speech" else domain.column("label")
    samples, taught, own = domain.take(audited), labels.copy(), domain.column("kind") == kind
    hidden = own[audited]
    if name == "xrays":
        hidden = rng.random(len(audited)) < 0.2
        samples = [_MISHAPS[kind](s) if h else s for s, h in zip(samples, hidden, strict=True)]
    elif name == "sentences":  # no source is hard enough as it is, so one is taught wrongly
        favoured = rng.integers(2)
        taught[own & (rng.random(len(own)) < 0.6)] = favoured
        hidden &= labels[audited] != favoured
    else:
        fitted = fitted[~own[fitted]]
    model = domain.fit(domain.take(fitted), taught[fitted], int(rng.integers(2**32)))
    return samples, *model.evaluate(samples, labels[audited], domain.column("id")[audited]), hidden


def _shuffled(task: Predictions, rng: np.random.Generator) -> Predictions:
    """With its errors at random within each class."""
    logits = task.logits[:].copy()
    for rows in (np.flatnonzero(task.truth == code) for code in np.unique(task.truth)):
        logits[rows] = logits[rng.permutation(rows)]
    return replace(task, logits=logits)


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for kind in _MISHAPS if name == "xrays" else np.unique(domain.column("kind")).tolist():
        samples, task, embeddings, hidden = _audit(name, domain, kind, rng)
        points = PrincipalComponents.of(embeddings, DIMENSIONS)(embeddings)
        traits, right = (
            pd.DataFrame(map(measure_sample, samples), dtype=float),
            task.truth == task.predicted,
        )
        found = find_slices([task], points, traits, 0)
        rest = ~hidden & np.isin(task.truth, task.truth[hidden])
        yield {
            "case": str(kind),
            "gap": right[rest].mean() - right[hidden].mean(),
            "purity": hidden[found[0].group.rows].mean() if found else 0.0,
            "slices": len(found),
        }
        for _ in range(_CONTROLS):
            yield {
                "case": "control",
                "slices": len(find_slices([_shuffled(task, rng)], points, traits, 0)),
            }


def _outcomes(runs: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Whether each audit with a weak kind found it, and whether each control got a slice."""
    return runs["purity"][runs["gap"] >= 0.2] >= 0.7, runs["slices"][runs["case"] == "control"] > 0


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    found, alarms = (own.groupby(runs["domain"]).agg(["size", "sum"]) for own in _outcomes(runs))
    columns = ["weak_kinds", "found", "controls", "false_alarms"]
    return pd.concat([found, alarms], axis=1).set_axis(columns, axis=1).reset_index()


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    found, alarms = _outcomes(runs)
    yield counted_share("Top slices that are 70 % of the hidden kind", found, 0.85)
    yield counted_share("Audits with random errors that get a slice", alarms, 0.05)
