"""How a table's row becomes the input of a tabular model."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from faultline.arrays import Array
from faultline.config.models import Wiring
from faultline.data.features import category_dimensions, commonest, is_numeric, number_dimensions
from faultline.data.flags import FLAGS
from faultline.data.kinds import ROWS, Cell, Row, Sample
from faultline.data.samples import Samples
from faultline.data.spelling import NO_VALUE, fold, number
from faultline.errors import FaultlineError, listing
from faultline.models.model_input import ModelInput
from faultline.models.port import Port

_KEPT, _PROFILED = 200, 20_000


@dataclass(frozen=True)
class Column:
    name: str
    port: str  # the input that it goes to
    dtype: str  # as the graph takes it; `object` is text
    known: list[str]  # the categories that the graph or `category_codes` names
    values: list[float] | list[str]  # evenly spaced quantiles of the reference's filled cells
    common: list[str]
    takes_blanks: bool = False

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
    def by_number(self) -> dict[float, str]:
        return {number(name): name for name in self.known if is_numeric(name)}

    def fed(self, cell: Cell) -> float | str:
        """To LightGBM, a category that it was not fitted on is a missing value."""
        if self.codes:
            return self.codes.get(cell, math.nan)
        return self.blank if cell is None else cell

    @cached_property
    def spellings(self) -> dict[str, str]:
        return {fold(name): name for name in self.known} | {name: name for name in self.known}

    @cached_property
    def blank(self) -> float | str:
        """An encoder that was fitted on missing values has a category for them."""
        named = (name for name in ("", "nan", "None") if name in self.known)
        return next(named, "") if self.is_text else math.nan

    def read(self, cell: str) -> Cell:
        if self.is_text:
            known = self.spellings.get(cell) or self.spellings.get(fold(cell))
            if self.codes and not known and is_numeric(cell):  # such as 1,50 for 1.5
                known = self.by_number.get(number(cell))
            # pandas, which the model was probably fitted with, reads these as missing.
            return known or (None if fold(cell) in NO_VALUE - {"unknown", "?", "-"} else cell)
        try:
            value = number(cell)
        except ValueError as error:
            if not (flag := FLAGS.get(fold(cell))):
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
        for column in (c for c in self.columns if row[c.name] is None and not c.takes_blanks):
            raise FaultlineError(
                f"the column {column.name!r} is blank, and the model has no way to take a missing "
                "value there. Fill it in as in training, export the model with its imputer, or "
                f'drop such rows with `where: {{{column.name}: {{none_of: "(missing)"}}}}`.'
            )
        for column in self.columns:
            if column.codes and not column.takes_blanks and row[column.name] not in column.codes:
                raise FaultlineError(
                    f"the column {column.name!r} holds {row[column.name]!r}, which the model's "
                    "`category_codes` does not list. Correct the cell or that list."
                )
        return row

    def example(self, rng: np.random.Generator) -> Row:
        return {c.name: c.values[rng.integers(len(c.values))] for c in self.columns}

    def _feed(self, samples: Sequence[Row]) -> dict[str, Array]:
        feed = {}
        for port in self.ports:
            own = [column for column in self.columns if column.port == port.name]
            cells = [[column.fed(row[column.name]) for column in own] for row in samples]
            values = np.array(cells, dtype=port.dtype)
            feed[port.name] = values[:, 0] if len(port.shape or "--") == 1 else values
        return feed

    def embed(self, samples: Sequence[Sample]) -> Array:
        """The features themselves, since trees have no layer to read."""
        rows = cast(Sequence[Row], samples)
        parts = []
        for column in self.columns:
            cells: list[Any] = [row[column.name] for row in rows]
            if column.is_text:
                parts.append(category_dimensions((cell or "" for cell in cells), column.common))
            else:
                median = float(column.values[len(column.values) // 2])
                parts.append(number_dimensions(np.array(cells, dtype=float), median))
        return np.hstack(parts).astype(np.float32)

    def remarks(self, samples: Samples) -> Iterator[str]:
        counts = Counter(pair for i in range(len(samples)) for pair in samples.cells(i).items())
        columns, blanks = {column.name: column for column in self.columns}, Counter[str]()
        strange: dict[str, Counter[str]] = {}
        for (name, cell), count in counts.items():
            with suppress(KeyError, FaultlineError):  # not read, or refused where it is read
                if (value := columns[name].read(cell)) is None:
                    blanks[name] += count
                elif columns[name].known and value not in columns[name].known:
                    strange.setdefault(name, Counter())[cell] += count
        for name, own in strange.items():
            yield (
                f"In {own.total():,} row(s), {name!r} has a category that the model does not know: "
                f"{listing(own, 4)}."
            )
        if blanks:
            yield f"{blanks.total():,} cell(s) of {listing(blanks)} are missing values."


def width(port: Port) -> int | None:
    return None if port.shape is None else 1 if len(port.shape) == 1 else port.shape[1]


def takes_rows(ports: Sequence[Port]) -> bool:
    return all(len(port.shape or ()) <= 2 for port in ports)


def columns_named(ports: Sequence[Port], names: Sequence[str]) -> list[str | None]:
    """For each input, the column of its name. Exporters turn other signs into underscores."""
    plain = {re.sub(r"[\W_]", "", name.lower()): name for name in names} | {n: n for n in names}
    return [plain.get(p.name) or plain.get(re.sub(r"[\W_]", "", p.name.lower())) for p in ports]


def order_question(features: Sequence[str], key: str) -> str:
    """`key` is how to state the order, with {} for the list."""
    return (
        "takes its features by position, and its graph does not name them. In another order than "
        "in training, its predictions would be wrong. Put these in the order that it was fitted "
        f"on, and give them as {key.format(json.dumps(list(features), ensure_ascii=False))}"
    )


def _assigned(ports: Sequence[Port], wiring: Wiring) -> list[tuple[Port, str]]:
    features = wiring.features
    if not takes_rows(ports):
        raise FaultlineError("it takes no rows of a table. Remove `features`")
    if len(ports) > 1 and all(width(port) == 1 for port in ports):
        found = dict(zip(ports, columns_named(ports, features), strict=True))
        if lacking := [port.name for port, name in found.items() if not name]:
            raise FaultlineError(
                f"no feature has the name of its input(s) {listing(lacking)}. Add such columns to "
                "`columns.features`"
            )
        return [(port, str(name)) for port, name in found.items()]
    places = [port for port in ports for _ in range(width(port) or len(features))]
    if len(places) != len(features):
        raise FaultlineError(
            f"it takes {len(places)} features, and the config lists {len(features)}. List them all "
            "as the model's `features`, in the order that it was fitted on"
        )
    if wiring.features_inferred and len(features) > 1:
        raise FaultlineError("it " + order_question(features, "the model's key `features: {}`"))
    return list(zip(places, features, strict=True))


def infer_row_input(
    ports: Sequence[Port], wiring: Wiring, known: Mapping[str, list[str]], rows: Samples
) -> RowInput:
    """`known` has each input's categories, and `rows` are the reference's."""
    cells = [rows.cells(index) for index in range(0, len(rows), len(rows) // _PROFILED + 1)]
    columns = []
    assigned = _assigned(ports, wiring)
    numeric = [name for port, name in assigned if port.dtype != "object"]
    if strays := [name for name in wiring.category_codes if name not in numeric]:
        raise FaultlineError(
            f"`category_codes` names {listing(strays)}, and the features that it takes as numbers "
            f"are {listing(numeric) or 'none'}. Correct that key"
        )
    for port, name in assigned:
        codes = wiring.category_codes.get(name)
        categories = codes if isinstance(codes, list) else known[port.name]
        column = Column(name, port.name, port.dtype, categories, [], [])
        read: list[Any] = []
        for cell, count in Counter(row[name] for row in cells).items():
            try:
                read += [column.read(cell)] * count
            except FaultlineError as error:
                first = next(i for i in range(len(rows)) if rows.cells(i)[name] == cell)
                raise FaultlineError(f"{rows.place(first)}: {error}") from error
        filled = sorted(cell for cell in read if cell is not None)
        if column.codes and filled and not (filled := [c for c in filled if c in column.codes]):
            raise FaultlineError(
                f"no value of the column {name!r} in {rows.table} is among its `category_codes`. "
                "List the categories as the table spells them"
            )
        filled = filled or column.known[:1] or ["" if column.is_text else 0.0]
        spread = [filled[(2 * k + 1) * len(filled) // (2 * _KEPT)] for k in range(_KEPT)]
        common = commonest(Counter(cell or "" for cell in read)) if column.is_text else []
        columns.append(replace(column, values=spread, common=common))
    return RowInput(list(ports), columns)
