from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile, stacked
from faultline.data.samples import load_samples
from faultline.errors import FaultlineError
from faultline.stages.shift.projection import project


def project_embeddings(
    candidates: list[str], seed: int, embeddings: list[Path], samples: list[Path], table: TableFile
) -> None:
    """The reference comes first in both lists of files."""
    x, *ys = (np.load(path, mmap_mode="r") for path in embeddings)
    x_rows, *y_rows = (np.array(load_samples(path).rows) for path in samples)
    tables = {}
    for name, y, rows in zip(candidates, ys, y_rows, strict=True):
        try:
            points = project(x, y, seed)
        except FaultlineError as error:
            raise FaultlineError(f"The shift test on {name!r}: {error}") from error
        index = points.pop("index") + len(x) * (points["set"] == "candidate")
        points.insert(1, "row", np.concatenate([x_rows, rows])[index])
        tables[name] = points
    table.write(stacked(tables, "candidate"))
