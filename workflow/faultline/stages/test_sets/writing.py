"""Writes cases as a test set's folder, with copies of their samples."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import yaml

from faultline.auditing.cases import Case, SampleFile
from faultline.auditing.findings import Finding
from faultline.auditing.tables import write_result
from faultline.data.identity import Fingerprints, fingerprint_samples
from faultline.data.samples import Samples
from faultline.data.texts import split_texts
from faultline.errors import FaultlineError, listing
from faultline.stages.test_sets import folder as layout

Cells = dict[str, object]
_TEXT_COLUMNS = ("text", "second_text")
_FILES = "files"


@dataclass(frozen=True)
class Source:
    """A dataset that cases come from."""

    samples: Samples  # with all that identifies them
    features: Mapping[str, list[str]]  # the columns beside logged predictions

    @cached_property
    def positions(self) -> dict[int, int]:
        return {row: index for index, row in enumerate(self.samples.rows)}

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return fingerprint_samples(self.samples)

    def identity(self, index: int) -> str:
        """By which a later log's row is found."""
        known = self.fingerprints
        cells = {name: column[index] for name, column in known.cells.items()}
        source = {"paths": known.paths, "contents": known.contents}
        names = {key: values[index] for key, values in source.items() if values}
        return json.dumps({"cells": cells, **names}, ensure_ascii=False)


def write_test_set(
    cases: list[Case],
    sources: Mapping[str, Source],
    finding: Finding,
    at_least: float,
    folder: Path,
) -> None:
    rows: list[Cells] = []
    for number, case in enumerate(cases, start=1):
        source = sources[case.dataset]
        origin = {layout.CASE: number, layout.DATASET: case.dataset, layout.ROW: case.row}
        stem = folder / _FILES / str(number)
        if case.expect != "class":
            original = _sample_cells(
                case.original, case.row, source, stem.with_name(f"{number}-original")
            )
            rows.append(original | origin | {layout.EXPECT: layout.ORIGINAL})
        sample = _sample_cells(case.edited, case.row, source, stem)
        rows.append(sample | origin | {layout.CLASS: case.class_, layout.EXPECT: case.expect})

    table = pd.DataFrame(rows, dtype=object)
    content = [name for name in table.columns if name not in layout.OWN_COLUMNS]
    write_result(table.reindex(columns=[*content, *layout.OWN_COLUMNS]), folder / layout.TABLE_FILE)
    settings = {
        "version": layout.VERSION,
        "finding": finding.id,
        "title": finding.title,
        "at_least": at_least,
        "columns": _describe_columns(
            content, is_of_files=(folder / _FILES).is_dir(), source=source
        ),
        "tables": {name: layout.rows_digest(each.samples) for name, each in sources.items()},
    }
    text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
    (folder / layout.SETTINGS_FILE).write_text(text, "utf-8")


def _describe_columns(content: list[str], *, is_of_files: bool, source: Source) -> Cells | None:
    """As a dataset's `columns` would."""
    if is_of_files:
        return {"path": "path"}
    if source.samples.text and not source.samples.features:
        return {"text": content}
    return {"path": None, "features": content} if content else None


def _sample_cells(file: SampleFile | None, row: int | None, source: Source, stem: Path) -> Cells:
    """Of the edited sample `file`, or else of the dataset's row. Any file is saved at `stem`."""
    if file:
        return _edited_cells(file, stem) | {layout.EDITED: True}
    assert row is not None
    index = source.positions[row]
    identity = {layout.EDITED: False, layout.IDENTITY: source.identity(index)}
    return _row_cells(source, index, stem) | identity


def _row_cells(source: Source, index: int, stem: Path) -> Cells:
    samples = source.samples
    sample = samples.sources[index]
    if samples.features:
        return _feature_cells(samples.cells(index))
    if samples.text:
        return dict(zip(_TEXT_COLUMNS, split_texts(sample), strict=False))
    if sample and Path(sample).is_file():
        samples.check_unchanged(index)
        return _file_cells(SampleFile(Path(sample).suffix, Path(sample).read_bytes()), stem)
    return _feature_cells({name: cells[index] for name, cells in source.features.items()})


def _edited_cells(file: SampleFile, stem: Path) -> Cells:
    if file.suffix == ".txt":
        return dict(zip(_TEXT_COLUMNS, split_texts(file.content.decode()), strict=False))
    if file.suffix == ".json":
        row = json.loads(file.content)
        return _feature_cells(
            {name: "" if cell is None else str(cell) for name, cell in row.items()}
        )
    return _file_cells(file, stem)


def _feature_cells(row: Mapping[str, str]) -> Cells:
    if taken := row.keys() & set(layout.OWN_COLUMNS):
        raise FaultlineError(f"A test set has its own column {listing(taken)}. Rename the feature.")
    return dict(row)


def _file_cells(file: SampleFile, stem: Path) -> Cells:
    stem.parent.mkdir(exist_ok=True)
    path = stem.with_name(stem.name + file.suffix)
    path.write_bytes(file.content)
    return {"path": f"{_FILES}/{path.name}"}
