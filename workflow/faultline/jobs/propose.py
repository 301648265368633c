from pathlib import Path

import numpy as np
import pandas as pd

from faultline.data.results import write_result
from faultline.mechanisms.association import typicality_table
from faultline.mechanisms.cases import load_casebook
from faultline.mechanisms.proposals import hot_spots, propose
from faultline.models.spec import load_spec


def propose_concepts(
    count: int,
    spec: Path,
    cases: Path,
    pictures: Path,
    maps: Path,
    table: Path,
    patches: Path,
    threads: int,
) -> None:
    book, images, heats = load_casebook(cases), np.load(pictures, "r"), np.load(maps, "r")
    mapped = {case.position: case for case in book.cases if not case.flat}
    rows = [position for position in mapped if position is not None]
    present, best = np.zeros((len(images), 0), dtype=bool), list[tuple[int, int, float, float]]()
    if count and rows:
        present, best = propose(
            hot_spots(load_spec(spec), images, heats, threads), len(images), count
        )
    names = [f"proposal {index + 1}" for index in range(present.shape[1])]
    predicted = np.array([mapped[position].predicted for position in rows], dtype=object)
    found = typicality_table(present[rows], names, predicted, book.classes).query("images > 0")
    write_result(found.sort_values("typicality", ascending=False, kind="stable"), table)
    listed = [(names[n], mapped[i].name, mapped[i].row, x, y) for n, i, y, x in best if i in mapped]
    write_result(pd.DataFrame(listed, columns=["concept", "image", "row", "x", "y"]), patches)
