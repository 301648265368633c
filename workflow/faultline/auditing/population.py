"""Every scored sample of an audit, in one list, as the explorer counts them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.subgroups import subgroup_mask
from faultline.models.outcomes import Outcomes
from faultline.models.predictions import PredictionFiles
from faultline.models.spec import Input, load_spec


class SubgroupCodes(NamedTuple):
    """One attribute of all samples."""

    values: list[str]
    codes: Array  # each sample's position in `values`, or -1 where its dataset lacks the attribute


def _empty_array() -> Array:
    return np.empty(0, dtype=int)


@dataclass
class Population:
    """The arrays have the shape (n_samples,), and hold one dataset after another."""

    classes: list[str] = field(default_factory=list)
    form: Input | None = None  # the model's input, which loads the samples
    datasets: dict[str, Samples] = field(default_factory=dict)
    truth: Array = field(default_factory=_empty_array)  # -1 where a sample has no label
    predicted: Array = field(default_factory=_empty_array)
    confidence: Array = field(default_factory=_empty_array)
    top_probability: Array = field(default_factory=_empty_array)  # that of the likeliest class
    compared_predicted: Array | None = None  # by the model that it is compared with

    def starts(self) -> list[int]:
        """The index of each dataset's first sample, and lastly the number of all samples."""
        return np.cumsum([0, *map(len, self.datasets.values())]).tolist()

    def spans(self) -> Iterator[tuple[str, Samples, slice]]:
        """Yield each dataset's name, its samples, and where they lie in the arrays."""
        bounds = pairwise(self.starts())
        for (name, samples), (start, end) in zip(self.datasets.items(), bounds, strict=True):
            yield name, samples, slice(start, end)

    def weights(self) -> list[float] | None:
        """Each sample's sampling weight, to four digits. None if no dataset has any."""
        datasets = self.datasets.values()
        if not any(samples.weights for samples in datasets):
            return None
        weights = chain.from_iterable(data.weights or [1.0] * len(data) for data in datasets)
        return [float(f"{weight:.4g}") for weight in weights]

    def wrong(self, filters: Mapping[str, str]) -> Array:
        """The indices of the errors that a link to the explorer selects, most confident first."""
        selected = (self.truth >= 0) & (self.truth != self.predicted)
        for name, samples, span in self.spans():
            in_dataset = filters.get("dataset", name) == name
            selected[span] &= in_dataset
            if subgroup := filters.get("subgroup"):
                selected[span] &= subgroup_mask(samples.subgroups, subgroup, len(samples))
        if filters.get("truth") in self.classes:
            selected &= self.truth == self.classes.index(filters["truth"])
        if filters.get("predicted") in self.classes:
            selected &= self.predicted == self.classes.index(filters["predicted"])
        if "rival" in filters:  # a link's name for the compared model
            selected &= self.truth == self.compared_predicted
        order = np.argsort(-self.confidence[selected], kind="stable")
        return np.flatnonzero(selected)[order]

    def subgroups(self) -> dict[str, SubgroupCodes]:
        """By attribute."""
        datasets = self.datasets.values()
        attributes = dict.fromkeys(name for samples in datasets for name in samples.subgroups)
        return {attribute: self._encode(attribute) for attribute in attributes}

    def _encode(self, attribute: str) -> SubgroupCodes:
        cells: list[str | None] = []
        for samples in self.datasets.values():
            cells.extend(samples.subgroups.get(attribute, [None] * len(samples)))
        codes, values = pd.factorize(pd.Series(cells, dtype=object), sort=True)
        return SubgroupCodes(list(values), codes)


def load_population(prediction_files: PredictionFiles, compared: PredictionFiles) -> Population:
    """A multi-label model's classes here are the sets of labels that occur."""
    if not prediction_files.decision:
        return Population()
    datasets = {}
    y_true, y_pred, y_compared, confidences, tops = [], [], [], [], []
    for name, tasks in prediction_files.items():
        outcomes = Outcomes.of(tasks)
        compared_outcomes = Outcomes.of(compared.load(name)) if compared.files else outcomes
        datasets[name] = outcomes.samples
        y_true.append(outcomes.truth)
        y_pred.append(outcomes.predicted)
        y_compared.append(compared_outcomes.predicted)
        confidences.append(np.min([task.confidence() for task in tasks], axis=0))
        blocks = tasks[0].iter_log_probabilities(np.arange(len(outcomes.ids)))
        tops += [np.exp(log_proba.max(axis=1)) for _, log_proba in blocks]

    classes = outcomes.classes
    codes = np.concatenate(y_true + y_pred + y_compared)
    if outcomes.tasks > 1:
        names = outcomes.spelled(codes)
        codes, label_sets = pd.factorize(pd.Series(names).mask(names == ""), sort=True)
        classes = list(label_sets)
    truth, predicted, compared_predicted = codes.reshape(3, -1)
    return Population(
        classes=classes,
        form=load_spec(prediction_files.spec).input if prediction_files.spec else None,
        datasets=datasets,
        truth=truth,
        predicted=predicted,
        confidence=np.concatenate(confidences),
        top_probability=np.concatenate(tops),
        compared_predicted=compared_predicted if compared.files else None,
    )
