"""The owner's corrections to a table's labels, from a filled copy of wrong_labels.csv."""

from dataclasses import replace
from pathlib import Path

from faultline.core.config.datasets import Corrections
from faultline.core.data.samples import Correction, Samples
from faultline.core.data.sheets import Finder, read_sheet
from faultline.core.data.spelling import fold
from faultline.core.errors import listing


def with_corrections(samples: Samples, given: Corrections) -> Samples:
    entries = list(read_sheet(Path(given.file), "corrected", ["dataset", "source", "label"]))
    finder, named = Finder(samples), {one.cells.get("dataset", "") for one in entries}
    others = {name for name in named if fold(name) not in ("", fold(given.dataset))}
    found = [
        Correction(
            samples.rows[index], one.cells.get("label", ""), one.cells["corrected"], one.place
        )
        for one in entries
        if one.cells.get("dataset") not in others
        for index in finder.find(one)
    ]
    remark = f"{len(found):,} label(s) are taken from {given.file}."
    if others:  # which may be a slip of the hand
        remark += f" Those for {listing(sorted(others))} are not for {given.dataset}."
    return replace(samples, corrections=found, remarks=[*samples.remarks, remark])
