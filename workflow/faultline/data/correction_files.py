"""Which dataset each line of the files of corrections is for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from faultline.config.datasets import Corrections
from faultline.config.schema import Config
from faultline.data.corrections import COLUMNS, is_carried
from faultline.data.sheets import read_lines, read_sheet
from faultline.data.spelling import fold
from faultline.errors import FaultlineError


def _readers(config: Config) -> dict[Path, dict[str, Corrections]]:
    """For each file, the datasets that name it."""
    readers: dict[Path, dict[str, Corrections]] = {}
    for name, dataset in config.datasets.items():
        if given := dataset.corrections:
            for file in given.file:
                readers.setdefault(Path(file), {})[name] = given
    return readers


def follow_renamed_datasets(config: Config) -> None:
    """Where a file has lines for one dataset that is gone, and just one of the datasets that name
    the file has no lines in it, the two are the same. Its lines must still find their samples."""
    present = set(map(fold, config.datasets))
    renamed = []
    for file, readers in _readers(config).items():
        with suppress(FaultlineError):  # reported when the corrections are read
            lines = read_lines(file, "corrected", ["dataset"])
            named = {fold(entry.cells.get("dataset", "")) for entry in lines} - {""}
            gone = named - present
            idle = [
                given
                for name, given in readers.items()
                if given.dataset == [name] and fold(name) not in named
            ]
            if len(gone) == len(idle) == 1:
                renamed.append((idle[0], gone.pop()))
    for given, old_name in renamed:
        given.dataset = list(dict.fromkeys([*given.dataset, old_name]))


def refuse_unread_corrections(config: Config) -> None:
    if problems := list(_unread(config)):
        raise FaultlineError("\n".join(problems))


def _unread(config: Config) -> Iterator[str]:
    for file, readers in _readers(config).items():
        read = {"", *(fold(name) for given in readers.values() for name in given.dataset)}
        for entry in read_sheet(file, "corrected", COLUMNS):
            name = entry.cells.get("dataset", "")
            if fold(name) in read or is_carried(entry):
                continue
            read.add(fold(name))
            if name in config.datasets:
                remedy = f"Add the file to datasets.{name}.corrections"
            else:
                remedy = "If that dataset was renamed, write its new name in the column `dataset`"
            yield (
                f"{entry.place}: no dataset takes the corrections for {name!r}. {remedy}, or else "
                "remove those lines."
            )
