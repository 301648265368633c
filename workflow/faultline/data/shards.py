"""Shards: runs of samples that separate jobs work on, with the same result however many there are.

A model's last digits can depend on the batch, so no batch ever follows a shard's edge.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from faultline.data.npy import NpyWriter
from faultline.data.samples import Samples
from faultline.limits import SHARD_BLOCK
from faultline.parallel import batches

Span = tuple[int, int]  # a shard's first position, and the one after its last


def table_batches(samples: Samples, size: int) -> list[slice]:
    """Batches restart with each block of the table's rows, skipped ones included."""
    skipped = sorted(row for row, _, _ in samples.skipped)
    positions = np.arange(len(samples)) + np.searchsorted(skipped, samples.rows)
    blocks = range(0, len(samples) + len(skipped) + SHARD_BLOCK, SHARD_BLOCK)
    return [
        slice(start + part.start, start + part.stop)
        for start, stop in pairwise(np.searchsorted(positions, blocks).tolist())
        for part in batches(stop - start, size)
    ]


def filled(paths: Sequence[Path]) -> list[Path]:
    """Shards are counted before the samples are known. One that got none writes empty files."""
    return [path for path in paths if path.stat().st_size]


def join_arrays(parts: Sequence[Path], whole: Path) -> None:
    writer = NpyWriter(whole, sum(len(np.load(path, "r")) for path in filled(parts)))
    for array in (np.load(path, "r") for path in filled(parts)):
        for rows in batches(len(array), max(1, 2**22 // array[0].size)):
            writer.append(array[rows])
