"""How a table's row becomes the input of a tabular model."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar, cast

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Wiring
from faultline.data.cells import MISSING_VALUES, fold
from faultline.data.features import encode_categories, encode_numbers, is_numeric, top_categories
from faultline.data.kinds import ROWS, Cell, Row, Sample
from faultline.data.label_formats import FLAG_MEANINGS
from faultline.data.numbers import parse_number
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, listing
from faultline.models.model_input import ModelInput
from faultline.models.port import Port

_N_QUANTILES = 200
_MAX_ROWS_PROFILED = 20_000
# pandas, which the model was probably fitted with, reads these as missing.
_MISSING_CATEGORIES = MISSING_VALUES - {"unknown", "?", "-"}

_Value = TypeVar("_Value", float, str)


@dataclass(frozen=True)
class Column:
    """One feature, and how the graph takes it."""

    name: str
    port: str  # the input that it goes to
    dtype: str  # as the graph takes it; `object` is text
    known: list[str]  # the categories that the graph or `category_codes` names
    values: list[float] | list[str]  # evenly spaced quantiles of the reference's filled cells
    common: list[str]  # the reference's most frequent categories
    takes_blanks: bool = False
    is_code: bool = False  # the graph takes a number, which the dataset says is a category

    @property
    def is_text(self) -> bool:
        """Whether its cells are read as categories."""
        return self.dtype == "object" or bool(self.known)

    @cached_property
    def codes(self) -> dict[Cell, int]:
        """Empty unless the graph takes a number for each category."""
        if self.dtype == "object":
            return {}
        return {name: code for code, name in enumerate(self.known)}

    @cached_property
    def blank(self) -> float | str:
        """What a blank is fed as. An encoder fitted on missing values has a category for them."""
        if not self.is_text:
            return math.nan
        return next((name for name in ("", "nan", "None") if name in self.known), "")

    @cached_property
    def _categories_by_spelling(self) -> dict[str, str]:
        return {fold(name): name for name in self.known} | {name: name for name in self.known}

    @cached_property
    def _categories_by_number(self) -> dict[float, str]:
        return {parse_number(name): name for name in self.known if is_numeric(name)}

    def read(self, cell: str) -> Cell:
        """A table's cell as a category or a number."""
        return self._read_category(cell) if self.is_text else self._read_number(cell)

    def _read_category(self, cell: str) -> str | None:
        spellings = self._categories_by_spelling
        category = spellings.get(cell) or spellings.get(fold(cell))
        if self.codes and not category and is_numeric(cell):  # such as 1,50 for 1.5
            category = self._categories_by_number.get(parse_number(cell))
        if category:
            return category
        return None if fold(cell) in _MISSING_CATEGORIES else cell

    def _read_number(self, cell: str) -> float | None:
        try:
            value = parse_number(cell)
        except ValueError as error:
            flag = FLAG_MEANINGS.get(fold(cell))
            if not flag:
                raise FaultlineError(
                    f"the model takes a number in the column {self.name!r}, and {error} If it is a "
                    "category, list its values in the model's `category_codes`, or export the "
                    "model with its encoder."
                ) from error
            value = float(flag == "positive")
        if math.isinf(value) or (value % 1 > 0 and "float" not in self.dtype):
            raise FaultlineError(
                f"the model takes {self.dtype} in the column {self.name!r}, not {cell}. Correct it."
            )
        return None if math.isnan(value) else value

    def encode(self, cell: Cell) -> float | str:
        """The value that the graph takes for a cell that `read` returned."""
        if self.codes:
            # To LightGBM, a category that it was not fitted on is a missing value.
            return self.codes.get(cell, math.nan)
        return self.blank if cell is None else cell


@dataclass(frozen=True)
class RowInput(ModelInput[Row]):
    ports: list[Port]
    columns: list[Column]
    kind: Literal["row"] = "row"

    input_kind = ROWS
    settings_to_check = "categories against the table's"

    def describe(self) -> dict[str, object]:
        return {
            "features": [column.name for column in self.columns],
            "blanks": [column.name for column in self.columns if column.takes_blanks],
            "kind": self.kind,
        }

    def load_sample(self, samples: Samples, index: int) -> Row:
        try:
            return self.load(samples.cells(index))
        except FaultlineError as error:
            raise FaultlineError(f"{samples.place(index)}: {error}") from error

    def load(self, cells: Mapping[str, str]) -> Row:
        row = {column.name: column.read(cells[column.name]) for column in self.columns}
        strict_columns = [column for column in self.columns if not column.takes_blanks]
        for column in strict_columns:
            if row[column.name] is None:
                raise FaultlineError(
                    f"the column {column.name!r} is blank, and the model has no way to take a "
                    "missing value there. Fill it in as in training, export the model with its "
                    "imputer, or drop such rows with "
                    f'`where: {{{column.name}: {{none_of: "(missing)"}}}}`.'
                )
        for column in strict_columns:
            if column.codes and row[column.name] not in column.codes:
                raise FaultlineError(
                    f"the column {column.name!r} holds {row[column.name]!r}, which the model's "
                    "`category_codes` does not list. Correct the cell or that list."
                )
        return row

    def unknown_categories(self, row: Row) -> dict[str, Cell]:
        """The row's values that the graph's encoders do not list, by column."""
        encoded = [column for column in self.columns if column.known and not column.codes]
        return {
            column.name: row[column.name]
            for column in encoded
            if column.encode(row[column.name]) not in column.known
        }

    def example(self, rng: np.random.Generator) -> Row:
        return {
            column.name: column.values[rng.integers(len(column.values))] for column in self.columns
        }

    def _feed(self, samples: Sequence[Row]) -> dict[str, Array]:
        feed = {}
        for port in self.ports:
            columns = [column for column in self.columns if column.port == port.name]
            cells = [[column.encode(row[column.name]) for column in columns] for row in samples]
            values = np.array(cells, dtype=port.dtype)
            is_vector = port.shape is not None and len(port.shape) == 1
            feed[port.name] = values[:, 0] if is_vector else values
        return feed

    def embed(self, samples: Sequence[Sample]) -> Array:
        """The features themselves, since trees have no layer to read."""
        rows = cast(Sequence[Row], samples)
        blocks = []
        for column in self.columns:
            cells = [row[column.name] for row in rows]
            if column.is_code:
                blocks.append(encode_categories(map(str, cells), column.common))
            elif column.is_text:
                categories = (str(cell or "") for cell in cells)
                blocks.append(encode_categories(categories, column.common))
            else:
                median = float(column.values[len(column.values) // 2])
                blocks.append(encode_numbers(np.array(cells, dtype=float), median))
        return np.hstack(blocks).astype(np.float32)

    def remarks(self, samples: Samples) -> Iterator[str]:
        """Remarks on unknown categories and on missing values."""
        cell_counts = Counter[tuple[str, str]]()
        for index in range(len(samples)):
            cell_counts.update(samples.cells(index).items())
        columns = {column.name: column for column in self.columns}
        blanks = Counter[str]()
        unknown: dict[str, Counter[str]] = defaultdict(Counter)
        for (name, cell), count in cell_counts.items():
            if name not in columns:
                continue
            try:
                value = columns[name].read(cell)
            except FaultlineError:
                continue  # the row is refused where it is loaded
            if value is None:
                blanks[name] += count
            elif columns[name].known and value not in columns[name].known:
                unknown[name][cell] += count
        for name, categories in unknown.items():
            yield (
                f"In {categories.total():,} row(s), {name!r} has a category that the model does "
                f"not know: {listing(categories, 4)}."
            )
        if blanks:
            yield f"{blanks.total():,} cell(s) of {listing(blanks)} are missing values."


def port_width(port: Port) -> int | None:
    """How many features an input takes, or None if the graph leaves that open."""
    if port.shape is None:
        return None
    return 1 if len(port.shape) == 1 else port.shape[1]


def takes_rows(ports: Sequence[Port]) -> bool:
    return all(len(port.shape or ()) <= 2 for port in ports)


def match_columns(ports: Sequence[Port], names: Sequence[str]) -> list[str | None]:
    """For each input, the column of its name. Exporters turn other signs into underscores."""
    columns = {_letters_and_digits(name): name for name in names} | {name: name for name in names}
    return [columns.get(port.name) or columns.get(_letters_and_digits(port.name)) for port in ports]


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def order_question(features: Sequence[str], key: str) -> str:
    """Ask for the features' order. `key` is how to state it, with {} for the list."""
    return (
        "takes its features by position, and its graph does not name them. In another order than "
        "in training, its predictions would be wrong. Put these in the order that it was fitted "
        f"on, and give them as {key.format(json.dumps(list(features), ensure_ascii=False))}"
    )


def infer_row_input(
    ports: Sequence[Port],
    wiring: Wiring,
    graph_categories: Mapping[str, list[str]],
    reference: Samples,
) -> RowInput:
    """`graph_categories` has the categories that the graph names for each input."""
    assignments = _assign_features(ports, wiring)
    numeric = [name for port, name in assignments if port.dtype != "object"]
    if unmatched := [name for name in wiring.category_codes if name not in numeric]:
        raise FaultlineError(
            f"`category_codes` names {listing(unmatched)}, and the features that it takes as "
            f"numbers are {listing(numeric) or 'none'}. Correct that key"
        )
    step = len(reference) // _MAX_ROWS_PROFILED + 1
    rows = [reference.cells(index) for index in range(0, len(reference), step)]
    columns = []
    for port, name in assignments:
        codes = wiring.category_codes.get(name)
        categories = codes if isinstance(codes, list) else graph_categories[port.name]
        column = Column(name, port.name, port.dtype, categories, values=[], common=[])
        column = replace(column, is_code=name in wiring.categories and not column.is_text)
        columns.append(_with_profile(column, [row[name] for row in rows], reference))
    return RowInput(list(ports), columns)


def _assign_features(ports: Sequence[Port], wiring: Wiring) -> list[tuple[Port, str]]:
    """Each feature with the input that it goes to: by name if each has its own, else in order."""
    features = wiring.features
    if not takes_rows(ports):
        raise FaultlineError("it takes no rows of a table. Remove `features`")
    if len(ports) > 1 and all(port_width(port) == 1 for port in ports):
        matches = dict(zip(ports, match_columns(ports, features), strict=True))
        if unmatched := [port.name for port, name in matches.items() if not name]:
            raise FaultlineError(
                f"no feature has the name of its input(s) {listing(unmatched)}. Add such columns "
                "to `columns.features`"
            )
        return [(port, str(name)) for port, name in matches.items()]
    slots = [port for port in ports for _ in range(port_width(port) or len(features))]
    if len(slots) != len(features):
        raise FaultlineError(
            f"it takes {len(slots)} features, and the config lists {len(features)}. List them all "
            "as the model's `features`, in the order that it was fitted on"
        )
    if wiring.features_inferred and len(features) > 1:
        raise FaultlineError("it " + order_question(features, "the model's key `features: {}`"))
    return list(zip(slots, features, strict=True))


def _with_profile(column: Column, cells: list[str], reference: Samples) -> Column:
    """The column with the quantiles and commonest categories of some of the reference's cells."""
    values = _read_cells(column, cells, reference)
    if not column.is_text:
        numbers = [float(value) for value in values if value is not None]
        common = top_categories(Counter(map(str, values))) if column.is_code else []
        return replace(column, values=_quantiles(numbers or [0.0]), common=common)
    categories = [str(value) for value in values if value is not None]
    if column.codes and categories:
        categories = [category for category in categories if category in column.codes]
        if not categories:
            raise FaultlineError(
                f"no value of the column {column.name!r} in {reference.table} is among its "
                "`category_codes`. List the categories as the table spells them"
            )
    return replace(
        column,
        values=_quantiles(categories or column.known[:1] or [""]),
        common=top_categories(Counter(str(value or "") for value in values)),
    )


def _read_cells(column: Column, cells: list[str], reference: Samples) -> list[Cell]:
    """Each distinct cell is read once, so equal cells come out side by side."""
    values: list[Cell] = []
    for cell, count in Counter(cells).items():
        try:
            values += [column.read(cell)] * count
        except FaultlineError as error:
            indices = range(len(reference))
            first = next(index for index in indices if reference.cells(index)[column.name] == cell)
            raise FaultlineError(f"{reference.place(first)}: {error}") from error
    return values


def _quantiles(values: list[_Value]) -> list[_Value]:
    """The middle value of each of `_N_QUANTILES` equal parts."""
    ordered = sorted(values)
    return [ordered[(2 * k + 1) * len(ordered) // (2 * _N_QUANTILES)] for k in range(_N_QUANTILES)]
