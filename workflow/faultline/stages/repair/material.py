"""The labelled samples that a repair is fitted and judged on."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.models.predictions import Predictions

CHANGED = "samples with a shortcut changed"  # no dataset's name has a space


def _offset(count: int, cut: float) -> Array:
    return np.append(np.zeros(count - 1), cut)


@dataclass(frozen=True)
class Material:
    """Rows of several datasets together, the reference's first."""

    datasets: Array
    positions: Array  # within the dataset. A changed sample has its original's
    ids: Array
    truth: Array
    weights: Array  # how many rows each stands for
    logits: Array  # (rows, classes), with no threshold applied
    vectors: Array | None  # None where only the scores can be corrected
    cut: float = 0.0  # the threshold, as log-odds

    @staticmethod
    def of(
        name: str, task: Predictions, vectors: Array | None, rows: Array, weights: Array
    ) -> "Material":
        """Its ids are names, so that a patient or a file in two datasets stays on one side."""
        samples, own = task.samples, _offset(len(task.classes), task.cut)
        given, copies = samples.ids or [""] * len(samples), samples.contents or samples.sources
        ids = [
            f"id {fold(given[i])}"
            if given[i]
            else (not samples.features and copies[i]) or f"{name} {i}"
            for i in rows.tolist()
        ]
        return Material(
            np.full(len(rows), name, object), rows, np.array(ids, object), task.truth[rows],
            weights[rows], task.logits[rows] + own,
            None if vectors is None else np.asarray(vectors[rows], np.float32), task.cut,
        )  # fmt: skip

    @staticmethod
    def joined(parts: list["Material"]) -> "Material":
        """With the ids as numbers."""
        arrays: dict[str, Any] = {
            key: np.concatenate([getattr(one, key) for one in parts]) for key in parts[0]._keys
        }
        return replace(parts[0], **arrays | {"ids": pd.factorize(arrays["ids"])[0]})

    @property
    def _keys(self) -> list[str]:
        return [one.name for one in fields(self) if isinstance(getattr(self, one.name), np.ndarray)]

    @property
    def names(self) -> list[str]:
        return list(pd.unique(self.datasets))

    @property
    def offset(self) -> Array:
        """What the threshold takes from each class's logit."""
        return _offset(self.logits.shape[1], self.cut)

    def take(self, rows: Array) -> "Material":
        return replace(self, **{key: getattr(self, key)[rows] for key in self._keys})

    def changed(self, rows: Array, logits: Array, vectors: Array) -> "Material":
        """The labelled ones among the samples that `shortcuts` made from these rows of a dataset.
        A feature says nothing of the truth, so each keeps its original's label."""
        known = np.isin(rows, self.positions)
        return replace(
            self.take(np.searchsorted(self.positions, rows[known])),
            datasets=np.full(known.sum(), CHANGED, object),
            logits=logits[known] + self.offset,
            vectors=None if self.vectors is None else vectors[known],
        )

    def said(self, logits: Array) -> Array:
        return (logits - self.offset).argmax(axis=1)
