"""An .npy file written a batch at a time, so that memory does not grow with its rows."""

from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from faultline.arrays import Array


class NpyWriter:
    def __init__(self, path: Path, rows: int) -> None:
        self._path, self._rows = path, rows
        path.write_bytes(b"")

    def append(self, batch: Array) -> None:
        with self._path.open("ab") as file:
            if file.tell() == 0:
                shape = (self._rows, *batch.shape[1:])
                header = {"descr": batch.dtype.str, "fortran_order": False, "shape": shape}
                npy_format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(batch).tobytes())
