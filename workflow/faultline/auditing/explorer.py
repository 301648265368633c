"""The explorer's samples, for each stage's view to refer to."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import pandas as pd

from faultline.arrays import Array
from faultline.auditing.population import Population
from faultline.data.samples import Samples


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records", double_precision=8))


class Explorer:
    """`unscored` has the datasets with no predictions: stored embeddings and training data. They
    can be huge, so only the samples that a view refers to join, numbered after the population."""

    def __init__(self, population: Population, unscored: Mapping[str, Samples]) -> None:
        self.unscored = unscored
        self.evidence: list[list[int]] = []  # the samples that most need their content shown
        self.maps: dict[int, tuple[Array, Array]] = {}  # a sample's pixels, and its saliency
        self.others: list[tuple[str, int]] = []  # each one's dataset, and its position there
        self.populate(population)

    def populate(self, population: Population) -> None:
        self.population, self._starts = population, population.starts()
        self.scored = self._starts[-1]  # the number of samples with predictions
        rows = ((name, row) for name, data in population.datasets.items() for row in data.rows)
        self._index = {key: index for index, key in enumerate(rows)}

    def _join(self, dataset: str, row: int) -> int:
        self.others.append((dataset, bisect_left(self.unscored[dataset].rows, row)))
        return self._index.setdefault((dataset, row), self.scored + len(self.others) - 1)

    def indices(self, rows: Iterable[int], dataset: str | pd.Series) -> list[int]:
        keys = zip(repeat(dataset) if isinstance(dataset, str) else dataset, rows, strict=False)
        return [self._index[key] if key in self._index else self._join(*key) for key in keys]

    def show(self, rows: Iterable[int], dataset: str | pd.Series) -> list[int]:
        """As `indices`, and the report holds these samples' content before that of others."""
        self.evidence.append(self.indices(rows, dataset))
        return self.evidence[-1]

    def place(self, index: int) -> tuple[Samples, int]:
        """A sample's dataset, and its position there."""
        if index >= self.scored:
            name, position = self.others[index - self.scored]
            return self.unscored[name], position
        dataset = bisect_right(self._starts, index) - 1
        return list(self.population.datasets.values())[dataset], index - self._starts[dataset]
