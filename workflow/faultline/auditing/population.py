"""Every scored sample of an audit, in one list, as the explorer counts them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import Input, load_spec


def _none() -> Array:
    return np.empty(0, dtype=int)


@dataclass
class Population:
    classes: list[str] = field(default_factory=list)
    form: Input | None = None
    datasets: dict[str, Samples] = field(default_factory=dict)
    truth: Array = field(default_factory=_none)
    predicted: Array = field(default_factory=_none)
    confidence: Array = field(default_factory=_none)
    rival: Array | None = None  # another model's predictions

    def starts(self) -> list[int]:
        return np.cumsum([0, *map(len, self.datasets.values())]).tolist()

    def wrong(self, filters: Mapping[str, str]) -> Array:
        """The errors that a link to the explorer selects, most confident first."""
        kept = (self.truth >= 0) & (self.truth != self.predicted)
        attribute, _, value = filters.get("subgroup", "").partition("=")
        for start, (name, data) in zip(self.starts(), self.datasets.items(), strict=False):
            cells = np.array(data.subgroups.get(attribute, ""), dtype=object)
            kept[start : start + len(data)] &= (filters.get("dataset", name) == name) & (
                cells == value
            )
        if filters.get("truth") in self.classes:
            kept &= self.truth == self.classes.index(filters["truth"])
        if "rival" in filters:
            kept &= self.truth == self.rival
        return np.flatnonzero(kept)[np.argsort(-self.confidence[kept], kind="stable")]

    def subgroups(self) -> dict[str, tuple[list[str], Array]]:
        """Per attribute, its values and each sample's position among them, or −1."""
        found = {}
        for name in dict.fromkeys(
            name for data in self.datasets.values() for name in data.subgroups
        ):
            cells = [
                v
                for data in self.datasets.values()
                for v in data.subgroups.get(name, [None] * len(data))
            ]
            codes, values = pd.factorize(pd.Series(cells, dtype=object), sort=True)
            found[name] = list(values), codes
        return found


def load_population(evaluated: PredictionFiles, rival: PredictionFiles) -> Population:
    """A multi-label model's classes here are the sets of labels that occur."""
    if not evaluated.decision:
        return Population()
    datasets, columns = {}, []
    for name, tasks in evaluated.items():
        found, confidence = (
            Outcomes.of(tasks),
            np.min([task.confidence() for task in tasks], axis=0),
        )
        other = Outcomes.of(rival.load(name)) if rival.files else found
        datasets[name] = found.samples
        columns.append((confidence, found.truth, found.predicted, other.predicted))
    confidence, *answers = map(np.concatenate, zip(*columns, strict=True))
    classes, codes = found.classes, np.concatenate(answers)
    if found.tasks > 1:
        names = found.spelled(codes)
        codes, sets = pd.factorize(pd.Series(names).mask(names == ""), sort=True)
        classes = list(sets)
    truth, predicted, theirs = codes.reshape(3, -1)
    form = load_spec(evaluated.spec).input if evaluated.spec else None
    return Population(
        classes, form, datasets, truth, predicted, confidence, theirs if rival.files else None
    )
