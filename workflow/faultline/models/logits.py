"""Logits that are too many to hold in memory, and ways to read any logits a part at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Scores
from faultline.parallel import batches

HELD_CELLS = 2**24  # the most logits that are held whole
_BLOCK_CELLS, _COLUMN_CELLS = 2**20, 2**25


def log_scale(scores: Array, kind: Scores, floor: float = 1e-38) -> Array:
    scores = np.asarray(scores, dtype=np.float64)
    return np.log(np.maximum(scores, 0) + floor) if kind == "probabilities" else scores


def log_sum(logits: Array) -> Array:
    """Of each row's exponentials. It is several times quicker than scipy's `logsumexp`."""
    top = np.nan_to_num(logits.max(axis=1))
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(logits - top[:, None]).sum(axis=1))


def blocks(count: int, width: int) -> list[slice]:
    """Of `count` rows. There is always one, so that results can be joined."""
    return batches(count, max(_BLOCK_CELLS // width, 1)) or [slice(0)]


@dataclass(frozen=True)
class StoredLogits:
    """Of more than two classes. Rows are read from the file of scores when they are asked for."""

    path: Path
    kind: Scores
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def _read(self, rows: Array, columns: slice = slice(None)) -> Array:
        # The file is mapped anew for each block, or all pages that were read would stay resident.
        parts = blocks(len(rows), self.shape[1])
        return np.concatenate([np.load(self.path, "r")[rows[part], columns] for part in parts])

    def raw_blocks(self) -> Iterator[Array]:
        """The scores as they are stored."""
        return (np.load(self.path, "r")[part] for part in blocks(*self.shape))

    def __getitem__(self, rows: Array | slice) -> Array:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        return log_scale(self._read(rows), self.kind)

    def columns(self, indices: Sequence[int], rows: Array) -> Iterator[Array]:
        """Neighbouring columns are read together, since each reading passes over the file."""
        width, start, held = max(_COLUMN_CELLS // max(len(rows), 1), 1), 0, np.empty((0, 0))
        for index in indices:
            if not start <= index < start + len(held):
                start, held = index, np.empty((0, 0))  # the old ones are freed first
                held = self._read(rows, slice(index, index + width)).T.copy()
            yield log_scale(held[index - start], self.kind)


Logits: TypeAlias = Array | StoredLogits


def columns(logits: Logits, indices: Sequence[int], rows: Array) -> Iterator[Array]:
    """Each of these classes' logits on these rows. It is quickest if `indices` ascend."""
    if isinstance(logits, StoredLogits):
        return logits.columns(indices, rows)
    return (logits[rows, index] for index in indices)


def by_row(measure: Callable[[Array], Array], logits: Logits, rows: Array | None = None) -> Array:
    """`measure` turns some rows' logits into a result for each row."""
    rows = np.arange(len(logits)) if rows is None else rows
    return np.concatenate(
        [measure(logits[rows[own]]) for own in blocks(len(rows), logits.shape[1])]
    )
