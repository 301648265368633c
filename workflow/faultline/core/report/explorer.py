"""The explorer's samples, for each stage's view to refer to."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from faultline.core.arrays import Array
from faultline.core.report.population import Population


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records", double_precision=4))


class Explorer:
    def __init__(self, population: Population, anonymous: bool) -> None:
        self.anonymous = anonymous
        self.evidence: list[list[int]] = []  # the samples that most need their content shown
        self.maps: dict[int, tuple[Array, Array]] = {}  # a sample's pixels, and its saliency
        self.populate(population)

    def populate(self, population: Population) -> None:
        self.population, starts = population, population.starts()
        self.order = np.arange(starts[-1])
        if self.anonymous:  # shuffled within their dataset, so that their order names no row
            for start, end in pairwise(starts):
                np.random.default_rng().shuffle(self.order[start:end])
        rows = ((name, row) for name, data in population.datasets.items() for row in data.rows)
        self._index = dict(zip(rows, np.argsort(self.order).tolist(), strict=True))

    def indices(self, rows: pd.Series, dataset: str | pd.Series) -> list[int]:
        """−1 for a sample that has no scores."""
        keys = zip(pd.Series(dataset, rows.index), rows, strict=True)
        return [self._index.get(key, -1) for key in keys]

    def show(self, rows: pd.Series, dataset: str | pd.Series) -> list[int]:
        """As `indices`, and the report holds these samples' content before that of others."""
        self.evidence.append(self.indices(rows, dataset))
        return self.evidence[-1]
