"""Shards: runs of samples that separate jobs work on, with the same result however many there are.

A model's last digits can depend on the batch, so batches are cut without regard to the shards.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.limits import SHARD_BLOCK
from faultline.parallel import batches

Span = tuple[int, int]  # a shard's first position, and the one after its last

_VALUES_PER_COPY = 2**22


class NpyWriter:
    """An .npy file written a batch at a time, so that memory does not grow with its rows."""

    def __init__(self, path: Path, n_rows: int) -> None:
        self._path = path
        self._n_rows = n_rows
        path.write_bytes(b"")

    def append(self, batch: Array) -> None:
        with self._path.open("ab") as file:
            if file.tell() == 0:
                shape = (self._n_rows, *batch.shape[1:])
                header = {"descr": batch.dtype.str, "fortran_order": False, "shape": shape}
                npy_format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(batch).tobytes())


def table_batches(samples: Samples, size: int) -> list[slice]:
    """Cut the samples into batches, which restart with each block of the table's rows.

    Skipped rows count towards a block.
    """
    skipped_rows = sorted(row for row, _, _ in samples.skipped)
    table_positions = np.arange(len(samples)) + np.searchsorted(skipped_rows, samples.rows)
    n_rows = len(samples) + len(skipped_rows)
    block_starts = range(0, n_rows + SHARD_BLOCK, SHARD_BLOCK)
    block_edges = np.searchsorted(table_positions, block_starts).tolist()
    return [
        slice(start + batch.start, start + batch.stop)
        for start, stop in pairwise(block_edges)
        for batch in batches(stop - start, size)
    ]


def nonempty_files(paths: Sequence[Path]) -> list[Path]:
    """Shards are counted before the samples are known. One that got none writes empty files."""
    return [path for path in paths if path.stat().st_size]


def join_arrays(parts: Sequence[Path], whole: Path) -> None:
    """Concatenate the shards' .npy files into one, without holding them in memory."""
    paths = nonempty_files(parts)
    n_rows = sum(len(np.load(path, mmap_mode="r")) for path in paths)
    writer = NpyWriter(whole, n_rows)
    for path in paths:
        array = np.load(path, mmap_mode="r")
        rows_per_copy = max(1, _VALUES_PER_COPY // array[0].size)
        for rows in batches(len(array), rows_per_copy):
            writer.append(array[rows])
