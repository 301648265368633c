"""The explorer's samples, for each stage's view to refer to."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any, NamedTuple

import pandas as pd

from faultline.arrays import Array
from faultline.auditing.population import Population
from faultline.data.samples import Samples


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON objects, in which a missing number is null."""
    return json.loads(frame.to_json(orient="records", double_precision=8))


class UnscoredSample(NamedTuple):
    dataset: str
    position: int


class Explorer:
    """Gives each sample the index by which the report's scripts know it.

    `unscored` has the datasets with no predictions: stored embeddings and training data. They can
    be huge, so only the samples that a view refers to get an index, after those of the population.
    """

    def __init__(self, population: Population, unscored: Mapping[str, Samples]) -> None:
        self.unscored = unscored
        self.evidence: list[list[int]] = []  # the samples that most need their content shown
        self.maps: dict[int, tuple[Array, Array]] = {}  # a sample's pixels, and its saliency
        self.unscored_samples: list[UnscoredSample] = []  # those that have an index
        self.populate(population)

    def populate(self, population: Population) -> None:
        self.population = population
        self._starts = population.starts()
        self.n_scored = self._starts[-1]
        datasets = population.datasets.items()
        keys = ((name, row) for name, samples in datasets for row in samples.rows)
        self._indices = {key: index for index, key in enumerate(keys)}

    @property
    def n_samples(self) -> int:
        return self.n_scored + len(self.unscored_samples)

    def indices(self, rows: Iterable[int], dataset: str | pd.Series) -> list[int]:
        """The indices of these rows of a table. `dataset` is one name, or a name for each row."""
        datasets = repeat(dataset) if isinstance(dataset, str) else dataset
        return [self._index(name, row) for name, row in zip(datasets, rows, strict=False)]

    def _index(self, dataset: str, row: int) -> int:
        if (dataset, row) not in self._indices:
            position = bisect_left(self.unscored[dataset].rows, row)
            self._indices[dataset, row] = self.n_samples
            self.unscored_samples.append(UnscoredSample(dataset, position))
        return self._indices[dataset, row]

    def show(self, rows: Iterable[int], dataset: str | pd.Series) -> list[int]:
        """As `indices`, and the report holds these samples' content before that of others."""
        indices = self.indices(rows, dataset)
        self.evidence.append(indices)
        return indices

    def dataset_of(self, index: int) -> str:
        if index >= self.n_scored:
            return self.unscored_samples[index - self.n_scored].dataset
        return list(self.population.datasets)[bisect_right(self._starts, index) - 1]

    def place(self, index: int) -> tuple[Samples, int]:
        """A sample's dataset, and its position there."""
        if index >= self.n_scored:
            name, position = self.unscored_samples[index - self.n_scored]
            return self.unscored[name], position
        dataset_index = bisect_right(self._starts, index) - 1
        samples = list(self.population.datasets.values())[dataset_index]
        return samples, index - self._starts[dataset_index]
