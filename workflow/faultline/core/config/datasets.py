"""The `datasets` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from faultline.core.config.section import Distinct, Section, Several, Text


class Columns(Section):
    path: Text = "path"
    """The column of file paths, which are relative to `root`."""
    text: Text | None = None
    """In place of `path`: the column of texts."""
    label: Text | None = None
    """The column of true classes. A row whose cell is blank is unlabelled."""
    id: Text | None = None
    """The column that says which rows belong together, such as a patient. A row whose cell is
    blank stands alone."""
    subgroups: Distinct[Text] = []
    """Columns of subgroup attributes. Blank cells form the subgroup `(missing)`."""
    features: Distinct[Text] = []
    """For a model with `predictions`: columns of numbers or categories that the shift tests
    compare."""
    mask: Text | None = None
    """The column of mask images, whose non-zero pixels mark where the evidence should lie."""
    box: tuple[Text, Text, Text, Text] | None = None
    """The same as a box: the columns of its left, top, width and height, in the file's pixels."""

    @property
    def source(self) -> str:
        return self.text or self.path


class Condition(Section):
    any_of: Several[Text] | None = None
    """Keep rows with one of these values. A bare value or list is short for this."""
    none_of: Several[Text] = []
    """Drop rows with one of these values."""
    min: float | None = None
    """Keep rows whose number is at least this."""
    max: float | None = None
    """Keep rows whose number is at most this."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return value if isinstance(value, dict | Condition) else {"any_of": value}


class Dataset(Section):
    path_keys = ("table", "root", "embeddings")

    table: str | None = None
    """A CSV, TSV or xlsx file, a gzipped CSV, or a folder with one subfolder per class, which
    reads as the columns `path` and `label`."""
    root: str | None = None
    """The folder that the table's paths are relative to. Inferred: the table's own."""
    sheet: Text | None = None
    """The sheet of a workbook, where several have the columns."""
    columns: Columns = Columns()
    """Which columns hold what."""
    label_is_index: bool = False
    """Whether labels are positions in `classes`, counted from 0, instead of names."""
    one_hot: dict[Text, Distinct[Text]] = {}
    """Columns to make from one 0/1 column per value, as in `{sex: [F, M]}`."""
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
    def _consistent(self) -> Self:
        if not self.table and not self.embeddings:
            raise ValueError("a dataset needs `table` or `embeddings`")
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
        """Just the keys that choose the samples, so that a new subgroup costs no model calls."""
        ids = self.columns.id if self.part else None
        columns = Columns(path=self.columns.path, text=self.columns.text, id=ids)
        return self.model_copy(update={"columns": columns, "bins": {}, "label_is_index": False})
