"""A table's feature columns as a matrix, in the same dimensions for all of an audit's datasets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.cells import fold, parse_number
from faultline.data.samples import Samples
from faultline.errors import FaultlineError

_MAX_CATEGORIES = 30  # each gets a dimension, and all rarer ones share another
_MIN_NUMERIC_SHARE = 0.9


@dataclass(frozen=True)
class Feature:
    """A column, as its distinct values and each row's index into them."""

    values: list[str]
    codes: list[int]

    @staticmethod
    def of(cells: list[str]) -> "Feature":
        code_by_value: dict[str, int] = {}
        codes = [code_by_value.setdefault(cell, len(code_by_value)) for cell in cells]
        return Feature(list(code_by_value), codes)

    def value_counts(self) -> dict[str, int]:
        return dict(zip(self.values, np.bincount(self.codes).tolist(), strict=True))


FEATURES_JSON = TypeAdapter(dict[str, Feature])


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
        if is_numeric_column(pooled_counts):
            _check_numeric(name, feature, samples)
            encoded_values = _encode_numeric_column(feature.values, pooled_counts)
        else:
            encoded_values = encode_categories(feature.values, top_categories(pooled_counts))
        blocks.append(encoded_values.astype(np.float32)[feature.codes])
    return np.hstack(blocks)


def _check_numeric(name: str, feature: Feature, samples: Samples) -> None:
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
