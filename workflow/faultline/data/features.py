"""A table's feature columns as a matrix, in the same dimensions for all of an audit's datasets."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.config.datasets import Dataset
from faultline.data.cells import fold
from faultline.data.numbers import looks_like_number, parse_number, parse_numbers
from faultline.data.samples import Samples
from faultline.data.tables import Table
from faultline.errors import FaultlineError

_MAX_CATEGORIES = 30  # each gets a dimension, and all rarer ones share another
_MIN_NUMERIC_SHARE = 0.9


@dataclass(frozen=True)
class Feature:
    """A column, as its distinct values and each row's index into them."""

    values: list[str]
    codes: list[int]
    is_categorical: bool = False  # by the config, whatever its cells look like

    @staticmethod
    def of(cells: list[str], is_categorical: bool = False) -> "Feature":
        code_by_value: dict[str, int] = {}
        codes = [code_by_value.setdefault(cell, len(code_by_value)) for cell in cells]
        return Feature(list(code_by_value), codes, is_categorical)

    def value_counts(self) -> dict[str, int]:
        return dict(zip(self.values, np.bincount(self.codes).tolist(), strict=True))


FEATURES_JSON = TypeAdapter(dict[str, Feature])


def read_numeric_feature(table: Table, dataset: Dataset, name: str) -> Array | None:
    """The column's numbers, or None if it holds categories. A word among numbers is refused."""
    if name in dataset.columns.categories:
        return None
    cells = table.columns[name]
    try:
        return parse_numbers(cells, dataset.decimal, table.place(name))
    except FaultlineError as error:
        if not is_mostly_numbers(cells):
            return None
        remedy = "If its values are categories, list it under `columns.categories`."
        raise FaultlineError(f"{error} {remedy}") from error


def is_mostly_numbers(cells: Iterable[str]) -> bool:
    """In any format. Judged by the distinct values, as `is_numeric_column` is."""
    return bool(np.mean(list(map(looks_like_number, set(cells)))) >= _MIN_NUMERIC_SHARE)


def read_feature(table: Table, dataset: Dataset, name: str) -> Feature:
    """Numbers are spelled as Python does, and infinity counts as missing."""
    numbers = read_numeric_feature(table, dataset, name)
    if numbers is None:
        return Feature.of(table.columns[name], name in dataset.columns.categories)
    distinct, codes = np.unique(np.where(np.isinf(numbers), np.nan, numbers), return_inverse=True)
    values = ["" if math.isnan(x) else repr(x).removesuffix(".0") for x in distinct.tolist()]
    return Feature(values, codes.tolist())


def feature_remarks(table: Table, dataset: Dataset) -> Iterator[str]:
    """Raises if a feature cannot be read."""
    for name in dataset.columns.features:
        numbers = read_numeric_feature(table, dataset, name) if name in table.columns else None
        if numbers is not None and (n_infinite := np.isinf(numbers).sum()):
            yield f"{n_infinite:,} cell(s) of {name!r} are infinite, and count as missing."


def holds_numbers(features: Sequence[Feature]) -> bool:
    """Whether a column, as several datasets have it, is one of amounts."""
    if any(feature.is_categorical for feature in features):
        return False
    return is_numeric_column({value for feature in features for value in feature.values})


def is_numeric(cell: str) -> bool:
    """Whether the cell holds a finite number or a missing value."""
    try:
        return not np.isinf(parse_number(cell))
    except ValueError:
        return False


def is_numeric_column(values: Iterable[str]) -> bool:
    """Judged by the distinct values, so that one stray word does not turn ages into categories."""
    return bool(np.mean(list(map(is_numeric, values))) >= _MIN_NUMERIC_SHARE)


def top_categories(counts: Mapping[str, int]) -> list[str]:
    """The most frequent values, folded, which get a dimension each."""
    folded = Counter[str]()
    for value, count in counts.items():
        folded[fold(value)] += count
    return sorted(folded, key=lambda value: (-folded[value], value))[:_MAX_CATEGORIES]


# scikit-learn's encoders would slow every job down: studies/own_code/encoding.py.
def encode_numbers(values: Array, centre: float) -> Array:
    """Shape (n_values, 2): the centred value, or 0 if it is missing, and a missing indicator.

    Centring keeps more digits in float32.
    """
    return np.column_stack([np.nan_to_num(values - centre), np.isnan(values)])


def encode_categories(values: Iterable[str], categories: list[str]) -> Array:
    """One-hot, of shape (n_values, n_categories + 1). The last column is for any other value."""
    index_of = {category: index for index, category in enumerate(categories)}
    other = len(categories)
    indices = [index_of.get(fold(value), other) for value in values]
    return np.eye(len(categories) + 1)[indices]


def feature_matrix(
    features: Mapping[str, Feature], all_datasets: Sequence[Mapping[str, Feature]], samples: Samples
) -> Array:
    """One dataset's features, of shape (n_samples, n_dimensions).

    Each column's type, mean and categories are taken from `all_datasets` together.
    """
    blocks = []
    for name, feature in sorted(features.items()):
        pooled_counts = Counter[str]()
        for dataset in all_datasets:
            pooled_counts.update(dataset[name].value_counts())
        if holds_numbers([dataset[name] for dataset in all_datasets]):
            check_numeric(name, feature, samples)
            encoded_values = _encode_numeric_column(feature.values, pooled_counts)
        else:
            encoded_values = encode_categories(feature.values, top_categories(pooled_counts))
        blocks.append(encoded_values.astype(np.float32)[feature.codes])
    return np.hstack(blocks)


def check_numeric(name: str, feature: Feature, samples: Samples) -> None:
    for code, value in enumerate(feature.values):
        if not is_numeric(value):
            raise FaultlineError(
                f"{samples.place(feature.codes.index(code))}, column {name!r}: {value!r} is not a "
                "plain number, as the column's other values are. Correct the cell or leave it "
                "blank."
            )


def _encode_numeric_column(values: list[str], pooled_counts: Counter[str]) -> Array:
    """Centres on the pooled mean. The missing indicator is kept only if some dataset needs it."""
    numeric = list(filter(is_numeric, pooled_counts))
    pooled = np.array([parse_number(value) for value in numeric])
    weights = np.array([pooled_counts[value] for value in numeric], dtype=float)
    is_present = ~np.isnan(pooled)
    mean = np.average(pooled[is_present], weights=weights[is_present]) if is_present.any() else 0
    encoded = encode_numbers(np.array([parse_number(value) for value in values]), mean)
    return encoded[:, :1] if is_present.all() else encoded
