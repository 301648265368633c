"""The owner's corrections to a table's labels, from filled copies of wrong_labels.csv.

A run copies the corrections in force into its new sheet, as both `applied` and `corrected`. Such a
line is "carried over" until a person changes it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from faultline.config.datasets import Corrections
from faultline.config.schema import Config
from faultline.data.cells import fold
from faultline.data.identity import key_remedy
from faultline.data.samples import Correction, Samples
from faultline.data.sheets import (
    Location,
    SampleFinder,
    SheetLine,
    read_all_lines,
    read_answered_lines,
)
from faultline.errors import FaultlineError, listing

CORRECTION_COLUMNS = ("dataset", "source", "label", "id", "identity", "applied")  # all optional


def is_carried_over(line: SheetLine) -> bool:
    """Whether a run wrote this correction into the sheet, and nobody has changed it since."""
    return fold(line.cells.get("applied", "")) == fold(line.cells["corrected"])


def with_corrections(samples: Samples, settings: Corrections) -> Samples:
    """Attach the lines of the files of corrections to the samples that they are about."""
    finder = SampleFinder(samples)
    dataset_names = {"", *map(fold, settings.dataset)}
    corrections_by_row = defaultdict[int, list[Correction]](list)
    uncorrected = []
    other_datasets = set[str]()
    for line in _read_files(settings):
        if fold(line.cells.get("dataset", "")) not in dataset_names:
            if line.cells["corrected"]:
                other_datasets.add(line.cells["dataset"])
            continue
        location = finder.locate(line)
        if line.cells["corrected"]:
            _check_located(line, location, samples, settings)
        for index in location.indices:
            row = samples.rows[index]
            correction = _parse_correction(line, row, location.by_row)
            if correction.new:
                corrections_by_row[row] = _merge_correction(corrections_by_row[row], correction)
            elif correction.by_row:
                uncorrected.append(correction)

    corrections = [correction for group in corrections_by_row.values() for correction in group]
    remark = f"{len(corrections):,} label(s) are taken from {', '.join(settings.file)}."
    if other_datasets:
        remark += f" Those for {listing(sorted(other_datasets))} are not for {settings.dataset[0]}."
    return replace(
        samples,
        corrections=corrections,
        uncorrected=uncorrected,
        remarks=[*samples.remarks, remark],
    )


def _read_files(settings: Corrections) -> Iterator[SheetLine]:
    for file in settings.file:
        yield from read_all_lines(Path(file), "corrected", CORRECTION_COLUMNS)


def _parse_correction(line: SheetLine, row: int, by_row: bool) -> Correction:
    return Correction(
        row=row,
        old=line.cells.get("label", ""),
        new=line.cells["corrected"],
        place=line.place,
        applied=line.cells.get("applied", ""),
        by_row=by_row,
    )


def _merge_correction(earlier: list[Correction], latest: Correction) -> list[Correction]:
    """Add to a row's corrections.

    A line that a run carried over gives way to one that a person wrote, and a line that a person
    changed replaces what it was carried over from.
    """

    def is_carried(correction: Correction) -> bool:
        return fold(correction.applied) == fold(correction.new)

    def is_about_same_label(correction: Correction) -> bool:
        # A multi-label row can have a correction for each class.
        return fold(correction.old) == fold(latest.old)

    def is_superseded(correction: Correction) -> bool:
        if fold(correction.new) in (fold(latest.applied), fold(latest.new)):
            return True
        return is_carried(correction) and is_about_same_label(correction)

    written_by_people = [correction for correction in earlier if not is_carried(correction)]
    if is_carried(latest) and any(map(is_about_same_label, written_by_people)):
        return earlier
    kept = [correction for correction in earlier if not is_superseded(correction)]
    return [*kept, latest]


def _check_located(
    line: SheetLine, location: Location, samples: Samples, settings: Corrections
) -> None:
    if location.ambiguous:
        rows = listing((samples.rows[index] for index in location.indices), 3)
        raise FaultlineError(
            f"{line.place}: nothing but their order tells rows {rows} of {samples.table} apart, "
            f"so sorting it would move this correction. {key_remedy(settings.dataset[0])} If the "
            "order has changed already, write the sample's present `row` on this line as well."
        )
    if location.indices:
        return
    column = next((name for name in ("source", "identity", "id") if line.cells.get(name)), None)
    description = f" with the {column} {line.cells[column]!r:.120}" if column else ""
    raise FaultlineError(
        f"{line.place}: the dataset has no row {line.cells['row']}{description} in "
        f"{samples.table}, nor any other like it. If the sample has gone, remove this line. If it "
        "has changed, write its present `row`, and empty the line's `source`, `id` and `identity`."
    )


# Which dataset each line is for


def follow_renamed_datasets(config: Config) -> None:
    """Let a renamed dataset take the corrections that were made under its old name.

    Where a file has lines for one dataset that is gone, and just one of the datasets that name the
    file has no lines in it, the two are the same. Its lines must still find their samples.
    """
    present_names = set(map(fold, config.datasets))
    renamings = []
    for file, readers in _readers_by_file(config).items():
        try:
            lines = list(read_all_lines(file, "corrected", ["dataset"]))
        except FaultlineError:
            continue  # it is reported when the corrections are read
        names_in_file = {fold(line.cells.get("dataset", "")) for line in lines} - {""}
        old_names = names_in_file - present_names
        without_lines = [
            settings
            for name, settings in readers.items()
            if settings.dataset == [name] and fold(name) not in names_in_file
        ]
        if len(old_names) == len(without_lines) == 1:
            renamings.append((without_lines[0], old_names.pop()))
    for settings, old_name in renamings:
        if old_name not in settings.dataset:
            settings.dataset = [*settings.dataset, old_name]


def refuse_unread_corrections(config: Config) -> None:
    """Stop a run in which some of a person's corrections would apply to no dataset."""
    if problems := list(_describe_unread_corrections(config)):
        raise FaultlineError("\n".join(problems))


def _describe_unread_corrections(config: Config) -> Iterator[str]:
    for file, readers in _readers_by_file(config).items():
        handled = {""}  # the datasets whose lines are read, or have been reported
        for settings in readers.values():
            handled.update(map(fold, settings.dataset))
        for line in read_answered_lines(file, "corrected", CORRECTION_COLUMNS):
            name = line.cells.get("dataset", "")
            if fold(name) in handled or is_carried_over(line):
                continue
            handled.add(fold(name))
            if name in config.datasets:
                remedy = f"Add the file to datasets.{name}.corrections"
            else:
                remedy = "If that dataset was renamed, write its new name in the column `dataset`"
            yield (
                f"{line.place}: no dataset takes the corrections for {name!r}. {remedy}, or else "
                "remove those lines."
            )


def _readers_by_file(config: Config) -> dict[Path, dict[str, Corrections]]:
    """For each file of corrections, the datasets that name it and their settings."""
    readers = defaultdict[Path, dict[str, Corrections]](dict)
    for name, dataset in config.datasets.items():
        if dataset.corrections:
            for file in dataset.corrections.file:
                readers[Path(file)][name] = dataset.corrections
    return readers
