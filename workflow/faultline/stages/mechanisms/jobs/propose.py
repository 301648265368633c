from pathlib import Path

import numpy as np

from faultline.auditing.tables import TableFile
from faultline.models.spec import load_spec
from faultline.stages.mechanisms.association import typicality_table
from faultline.stages.mechanisms.cases import load_casebook
from faultline.stages.mechanisms.proposals import hot_spots, propose


def propose_concepts(
    n_proposals: int,
    spec: Path,
    cases: Path,
    pictures: Path,
    maps: Path,
    table: TableFile,
    patches: TableFile,
    threads: int,
) -> None:
    book, images, heats = load_casebook(cases), np.load(pictures, "r"), np.load(maps, "r")
    mapped = {case.position: case for case in book.cases if not case.flat}
    rows = [position for position in mapped if position is not None]
    present, best = np.zeros((len(images), 0), dtype=bool), list[tuple[int, int, float, float]]()
    if n_proposals and rows:
        present, best = propose(
            hot_spots(load_spec(spec), images, heats, threads), len(images), n_proposals
        )
    names = [f"proposal {index + 1}" for index in range(present.shape[1])]
    predicted = np.array([mapped[position].predicted for position in rows], dtype=object)
    found = typicality_table(present[rows], names, predicted, book.classes).query("images > 0")
    table.write(found.sort_values("typicality", ascending=False, kind="stable"))
    listed = [(names[n], mapped[i].name, mapped[i].row, x, y) for n, i, y, x in best if i in mapped]
    patches.write(listed)
