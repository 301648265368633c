"""Every scored sample of an audit, in one list, as the explorer counts them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.predictions import load_predictions
from faultline.models.spec import Input, load_spec


def _none() -> Array:
    return np.empty(0, dtype=int)


@dataclass
class Population:
    classes: list[str] = field(default_factory=list)
    form: Input | None = None
    datasets: list[Samples] = field(default_factory=list)
    truth: Array = field(default_factory=_none)
    predicted: Array = field(default_factory=_none)
    confidence: Array = field(default_factory=_none)
    rival: Array | None = None  # another model's predictions

    def starts(self) -> list[int]:
        return np.cumsum([0, *map(len, self.datasets)]).tolist()

    def subgroups(self) -> dict[str, tuple[list[str], Array]]:
        """Per attribute, its values and each sample's position among them, or −1."""
        found = {}
        for name in dict.fromkeys(name for data in self.datasets for name in data.subgroups):
            cells = [
                v for data in self.datasets for v in data.subgroups.get(name, [None] * len(data))
            ]
            codes, values = pd.factorize(pd.Series(cells, dtype=object), sort=True)
            found[name] = list(values), codes
        return found


def load_population(
    decision: Decision, spec: Path, samples: list[Path], scores: list[Path]
) -> Population:
    datasets, columns = [], []
    for files in zip(samples, scores, strict=True):
        found = load_predictions(decision, spec, *files)
        confidence = np.exp(found.logits.max(axis=1) - np.logaddexp.reduce(found.logits, axis=1))
        datasets.append(found.samples)
        columns.append((found.truth, found.logits.argmax(axis=1), confidence))
    truth, predicted, confidence = map(np.concatenate, zip(*columns, strict=True))
    return Population(
        decision.classes, load_spec(spec).input, datasets, truth, predicted, confidence
    )


def from_annotations(concepts: pd.DataFrame) -> Population:
    """With no model, the samples are the images that were annotated."""
    images = concepts.drop_duplicates("image")
    classes = sorted({*images["true_class"], *images["predicted_class"]})
    truth, predicted = (
        pd.Index(classes).get_indexer(images[f"{side}_class"]) for side in ("true", "predicted")
    )
    samples = Samples("", list(range(1, len(images) + 1)), list(images["image"]))
    return Population(classes, None, [samples], truth, predicted, np.full(len(images), -0.01))
