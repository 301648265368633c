"""The owner's corrections to a table's labels, from a filled copy of wrong_labels.csv."""

from dataclasses import replace
from pathlib import Path

from faultline.core.config.datasets import Corrections
from faultline.core.data.samples import Correction, Samples
from faultline.core.data.sheets import Finder, read_sheet
from faultline.core.data.spelling import fold


def with_corrections(samples: Samples, given: Corrections) -> Samples:
    entries = read_sheet(Path(given.file), "corrected", ["dataset", "source", "label"])
    finder = Finder(samples)
    found = [
        Correction(
            samples.rows[index], one.cells.get("label", ""), one.cells["corrected"], one.place
        )
        for one in entries
        if fold(one.cells.get("dataset", "")) in ("", fold(given.dataset))
        for index in finder.find(one)
    ]
    remark = f"{len(found):,} label(s) are taken from {given.file}."
    return replace(samples, corrections=found, remarks=[*samples.remarks, remark])
