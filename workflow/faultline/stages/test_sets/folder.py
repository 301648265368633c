"""A test set's folder: its settings, and its table of samples. docs/guides/gate.md gives the
format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, cast, get_args

from pydantic import BeforeValidator, Field, ValidationError

from faultline.auditing.cases import Expect
from faultline.config.datasets import Columns, Dataset
from faultline.config.explaining import explain_errors
from faultline.config.reading import read_versioned_yaml
from faultline.config.section import Section, Text
from faultline.data.cells import fold
from faultline.data.datasets import read_samples
from faultline.data.identity import fingerprint_samples
from faultline.data.samples import Samples
from faultline.data.tables import Table, read_table
from faultline.digests import text_digest
from faultline.errors import FaultlineError, suggestion

VERSION = 1
SETTINGS_FILE = "test_set.yaml"
TABLE_FILE = "samples.csv"
ORIGINAL = "original"  # in the column of expectations: only there to compare an edit with
# The table's own columns, beside those of the samples.
CLASS = "true_class"
EXPECT = "case_expect"
CASE = "case_number"  # which an edited sample shares with its original
EDITED = "case_edited"
DATASET = "case_dataset"
ROW = "case_row"
IDENTITY = "case_identity"
OWN_COLUMNS = [CLASS, EXPECT, CASE, EDITED, DATASET, ROW, IDENTITY]


class Settings(Section):
    version: Annotated[Literal["1"], BeforeValidator(str)]
    finding: str = ""
    title: str = ""
    at_least: float = Field(default=1, ge=0, le=1)  # the share of its cases that must pass
    columns: Columns | None = None  # None where a log had no samples to copy
    tables: dict[Text, str] = {}  # by dataset, the `rows_digest` that it had


@dataclass(frozen=True)
class StoredCase:
    """The indices count the rows of the test set's table."""

    index: int
    expect: Expect
    class_name: str
    original: int | None


@dataclass(frozen=True)
class StoredSet:
    name: str
    settings: Settings
    table: Table
    cases: list[StoredCase]

    def is_edited(self, index: int) -> bool:
        return fold(self.table.columns[EDITED][index]) in ("true", "yes", "1")

    def samples(self) -> Samples:
        assert self.settings.columns
        dataset = Dataset(table=str(self.table.path), columns=self.settings.columns)
        return read_samples(dataset, self.table)


def rows_digest(samples: Samples) -> str:
    """While it stays the same, a row's number still names the same sample."""
    fingerprints = fingerprint_samples(samples)
    cells = sorted(fingerprints.cells.items())
    return text_digest([samples.rows, samples.labels, fingerprints.paths, cells])[:16]


def read_test_set(folder: Path) -> StoredSet:
    settings = _read_settings(folder / SETTINGS_FILE)
    wanted = list(OWN_COLUMNS)
    if columns := settings.columns:
        wanted += columns.features if columns.tabular else columns.texts or [columns.source]
    table = read_table(folder / TABLE_FILE, wanted)
    for name, cells in table.columns.items():  # undoes the escape of `write_result`
        table.columns[name] = [cell.removeprefix("'") for cell in cells]
    cases = _read_cases(table)
    if not cases:
        raise FaultlineError(f"{table.path} has no case. Remove the folder from `test_sets`.")
    return StoredSet(folder.name, settings, table, cases)


def _read_settings(path: Path) -> Settings:
    if not path.is_file():
        raise FaultlineError(
            f"{path} does not exist. List only folders that `faultline testset` wrote under "
            "`test_sets`."
        )
    raw = read_versioned_yaml(path, VERSION, if_empty="Write the test set again.")
    try:
        return Settings.model_validate(raw)
    except ValidationError as error:
        problems = explain_errors(error, Settings, "docs/guides/gate.md")
        raise FaultlineError("\n".join(f"{path}: {problem}" for problem in problems)) from error


def _read_cases(table: Table) -> list[StoredCase]:
    expectations = [fold(cell) or "class" for cell in table.columns[EXPECT]]
    numbers = table.columns[CASE]
    originals = {numbers[i]: i for i, expect in enumerate(expectations) if expect == ORIGINAL}
    cases = []
    for index, expect in enumerate(expectations):
        if expect == ORIGINAL:
            continue
        if expect not in get_args(Expect):
            remedy = suggestion(expect, get_args(Expect))
            raise FaultlineError(f"{table.place(EXPECT)(index)}: {expect!r} is not known. {remedy}")
        class_name = table.columns[CLASS][index]
        if not class_name and expect not in ("same", "changes"):
            raise FaultlineError(
                f"{table.place(CLASS)(index)}: it is blank. Fill in the class, or delete the row."
            )
        original = None if expect == "class" else originals.get(numbers[index])
        if expect != "class" and original is None:
            raise FaultlineError(
                f"{table.place(CASE)(index)}: the row of its original is gone. Put that back, or "
                "delete this row too."
            )
        cases.append(StoredCase(index, cast(Expect, expect), class_name, original))
    return cases
