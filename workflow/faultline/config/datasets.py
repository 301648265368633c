"""The `datasets` section."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from faultline.config.section import Distinct, OneOrMore, Section, Text

FlagMeaning = Literal["negative", "positive", "unknown"]
# A dataset's keys that have no bearing on which samples a model is given.
_ATTRIBUTE_KEYS = (
    "bins",
    "label_is_index",
    "rename_labels",
    "corrections",
    "dates",
    "independent_rows",
    "all_classes_recorded",
)


class Columns(Section):
    """Which of a table's columns hold what."""

    path: Text | None = "path"
    """The column of file paths, which are relative to `root`. A tabular model needs none."""
    text: Text | Distinct[Text] | None = None
    """In place of `path`: the column of texts, or the two of a pair, as in
    `[premise, hypothesis]`."""
    label: Text | None = None
    """The column of true classes. A row whose cell is blank is unlabelled."""
    id: Text | None = None
    """The column that says which rows belong together, such as a patient. A row whose cell is
    blank stands alone."""
    key: Text | None = None
    """A column that gives each row a lasting name, such as a case number. Labels and corrections
    then follow it alone. They need it where nothing else tells the rows apart."""
    time: Text | None = None
    """The column of dates, by which `monitor` cuts a candidate into windows."""
    subgroups: Distinct[Text] = []
    """Columns of subgroup attributes. Blank cells form the subgroup `(missing)`."""
    features: Distinct[Text] = []
    """Columns of numbers or categories. A tabular model reads them, and for it or for logged
    `predictions` the shift tests compare them."""
    categories: Distinct[Text] = []
    """Those of the `features` whose numbers are codes for categories, and no amounts."""
    weight: Text | None = None
    """The column of sampling weights: how many cases each row stands for. Every rate is then
    weighted, and a stage that cannot allow for weights is listed as not checked."""
    mask: Text | None = None
    """The column of mask images, whose non-zero pixels mark where the evidence should lie."""
    box: tuple[Text, Text, Text, Text] | None = None
    """The same as a box: the columns of its left, top, width and height, in the file's pixels."""

    @field_validator("text")
    @classmethod
    def _check_at_most_a_pair(cls, text: str | list[str] | None) -> str | list[str] | None:
        if isinstance(text, list) and len(text) > 2:
            raise ValueError("a model reads one text or a pair. List at most two columns")
        return text

    @property
    def texts(self) -> list[str]:
        """The columns of texts: none, one or a pair."""
        if isinstance(self.text, list):
            return self.text
        return [self.text] if self.text else []

    @property
    def source(self) -> str:
        """The column of texts or paths that the samples come from, if there is one."""
        if self.texts:
            return self.texts[0]
        return self.path or ""

    @property
    def tabular(self) -> bool:
        """Whether the rows themselves are the samples."""
        return bool(self.features and not self.source)


class Condition(Section):
    """A filter on one column, under `where`."""

    any_of: OneOrMore[Text] | None = None
    """Keep rows with one of these values. A bare value or list is short for this."""
    none_of: OneOrMore[Text] = []
    """Drop rows with one of these values."""
    min: float | None = None
    """Keep rows whose number is at least this."""
    max: float | None = None
    """Keep rows whose number is at most this."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return value if isinstance(value, dict | Condition) else {"any_of": value}


class Join(Section):
    """A second table, with labels or attributes for the rows of the first."""

    path_keys = ("table",)

    table: str = Field(min_length=1)
    """The file. Any column that the config names may be in it."""
    key: Text = Field(min_length=1)
    """The column that both tables have. A row with no match gets blanks, and so no label."""
    sheet: Text | None = None
    """The sheet of a workbook."""


class Corrections(Section):
    """The sheets whose labels replace the table's."""

    path_keys = ("file",)

    file: Distinct[Annotated[str, Field(min_length=1)]] = Field(min_length=1)
    """A copy of wrong_labels.csv in which the column `corrected` is filled in, or a list of them,
    the oldest first."""
    dataset: Distinct[Text] = []
    """The values in its column `dataset` whose rows apply. Inferred: this dataset's name, and the
    one that it had before it was renamed."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return {"file": value} if isinstance(value, str | list) else value


class Dataset(Section):
    """A table of samples, and how to read it."""

    path_keys = ("table", "root", "embeddings")

    table: str | None = None
    """A CSV, TSV, JSON Lines, Parquet or xlsx file, or a folder with one subfolder per class,
    which reads as the columns `path` and `label`."""
    join: Join | None = None
    """A second table, such as one of outcomes that became known later."""
    root: str | None = None
    """The folder that the table's paths are relative to. Inferred: the table's own."""
    suffix: Text | None = None
    """Added to each path that lacks it, such as `.png`."""
    id_pattern: Text | None = None
    """A regular expression for the part of `columns.id` that is the id, such as `patient\\d+`."""
    independent_rows: bool = False
    """Says that no rows belong together, although a column such as `patient_id` has repeats. Such a
    table is otherwise refused until `columns.id` names that column."""
    dates: Literal["day_first", "month_first", "year_first"] | None = None
    """How to read 03/04/24 in `columns.time`. Inferred, where the column's dates tell."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, which says how to read 1,234. Inferred for each column from its cells."""
    sheet: Text | None = None
    """The sheet of a workbook, where several have the columns."""
    columns: Columns = Columns()
    """Which columns hold what."""
    label_is_index: bool = False
    """Whether labels are positions in `classes`, counted from 0, instead of names."""
    one_hot: dict[Text, Distinct[Text]] = {}
    """Columns to make from one 0/1 column per value, as in `{sex: [F, M]}`."""
    uncertain: FlagMeaning = "unknown"
    """What -1 means in a label's 0/1 columns. A row is left out for a class that is `unknown`."""
    blank: FlagMeaning | None = None
    """What a blank means there. Inferred: `negative` where `one_hot` columns have blanks beside
    other answers, as CheXpert's do, and otherwise `unknown`."""
    all_classes_recorded: bool = False
    """Says that a multi-label model's class which no label names is absent from every sample. Such
    a table is otherwise refused, since it may not record that class at all."""
    rename_labels: dict[Text, Text] = {}
    """Labels that stand for a class of another name, as in `{Pleural Effusion: Effusion}`."""
    corrections: Corrections | None = None
    """Labels that replace the table's. A bare path or list is short for `file`."""
    repeated_files: Literal["keep", "merge", "findings"] | None = None
    """Whether the rows of one file stay samples of their own, or merge into one with all their
    labels. `findings` merges them if each gives one label and some differ. Inferred: that for a
    multi-label model, and otherwise `keep`."""
    bins: dict[Text, Distinct[float]] = {}
    """Cut points for a numeric label or attribute. `{age: [40, 60]}` gives `under 40`,
    `40 to under 60` and `60 and over`."""
    where: dict[Text, Condition] = {}
    """Keep only the rows that meet a condition on each of these columns."""
    part: tuple[float, float] | None = None
    """Keep a fixed pseudo-random part of the ids. `[0, 0.6]` and `[0.6, 1]` share no id."""
    unreadable: Literal["stop", "skip"] = "stop"
    """Whether a missing, blank or unreadable sample stops the run, or goes in `skipped.csv`."""
    embeddings: str | None = None
    """Stored embeddings in place of files: .npy, .npz, Parquet, CSV or a pickle. A `table` beside
    them gives ids and labels, row for row."""
    split: Text | None = Field(default=None, min_length=1)
    """Which part of `embeddings` to read: a key of an .npz or a pickle, or a value of the column
    `split`."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if not self.table and not self.embeddings:
            raise ValueError("a dataset needs `table` or `embeddings`")
        if not self.columns.source and not self.columns.features:
            raise ValueError("`columns` needs `path`, `text` or `features`")
        try:
            re.compile(self.id_pattern or "")
        except re.error as error:
            raise ValueError(f"`id_pattern` is no regular expression: {error}") from error
        if self.join and not self.table:
            raise ValueError("`join` needs a `table`")
        if unknown := set(self.columns.categories) - set(self.columns.features):
            raise ValueError(f"`columns.categories`: add {min(unknown)!r} to `columns.features`")
        if self.corrections and not self.columns.label:
            raise ValueError("`corrections` needs `columns.label`")
        if self.split and not self.embeddings:
            raise ValueError("`split` goes with `embeddings`. To filter a table, use `where`")
        if self.part and not 0 <= self.part[0] < self.part[1] <= 1:
            raise ValueError("`part` must be [from, to] with 0 <= from < to <= 1")
        for column, cuts in self.bins.items():
            if column not in (self.columns.label, *self.columns.subgroups) or not cuts:
                raise ValueError(
                    f"`bins.{column}` needs cut points, and must be the label or a subgroup"
                )
        return self

    def without_attributes(self) -> Self:
        """Only the keys that choose the samples, so that a new subgroup costs no model calls."""
        columns = Columns(
            path=self.columns.path,
            text=self.columns.text,
            id=self.columns.id if self.part else None,
            weight=self.columns.weight,  # a row of no weight is left out
            features=self.columns.features if self.columns.tabular else [],
        )
        defaults = {key: Dataset.model_fields[key].default for key in _ATTRIBUTE_KEYS}
        return self.model_copy(update={"columns": columns, **defaults})
