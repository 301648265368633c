"""A table's feature columns as a matrix, in the same dimensions for all of an audit's datasets."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.data.spelling import fold, number
from faultline.errors import FaultlineError

_CATEGORIES = 30  # that get a dimension each. The rarer ones share one
_MOSTLY = 0.9


@dataclass(frozen=True)
class Feature:
    values: list[str]
    codes: list[int]  # each row's position in `values`

    @staticmethod
    def of(cells: list[str]) -> "Feature":
        places: dict[str, int] = {}
        codes = [places.setdefault(cell, len(places)) for cell in cells]
        return Feature(list(places), codes)


FORMAT = TypeAdapter(dict[str, Feature])


def is_numeric(cell: str) -> bool:
    try:
        return not np.isinf(number(cell))
    except ValueError:
        return False


def holds_numbers(values: Iterable[str]) -> bool:
    """Judged by the distinct values, so that one stray word does not turn ages into categories."""
    return bool(np.mean(list(map(is_numeric, values))) >= _MOSTLY)


def commonest(counts: Mapping[str, int]) -> list[str]:
    """The categories that get a dimension each, folded."""
    folded = Counter[str]()
    for value, count in counts.items():
        folded[fold(value)] += count
    return sorted(folded, key=lambda value: (-folded[value], value))[:_CATEGORIES]


def number_dimensions(values: Array, centre: float) -> Array:
    """Less their centre, of which float32 keeps more. A blank takes that, and has an indicator."""
    return np.column_stack([np.nan_to_num(values - centre), np.isnan(values)])


def category_dimensions(values: Iterable[str], common: list[str]) -> Array:
    places = {value: index for index, value in enumerate(common)}
    return np.eye(len(common) + 1)[[places.get(fold(value), len(common)) for value in values]]


def encoded(
    own: Mapping[str, Feature], every: list[Mapping[str, Feature]], samples: Samples
) -> Array:
    """Numbers stay, and categories become indicators. `every` has all the datasets' features."""
    parts = []
    for name in sorted(own):
        counts = Counter[str]()
        for other in (features[name] for features in every):
            counts.update(dict(zip(other.values, np.bincount(other.codes).tolist(), strict=True)))
        if holds_numbers(counts):
            table = _numbers(name, own[name], counts, samples)
        else:
            table = category_dimensions(own[name].values, commonest(counts))
        parts.append(table.astype(np.float32)[own[name].codes])
    return np.hstack(parts)


def _numbers(name: str, feature: Feature, counts: Counter[str], samples: Samples) -> Array:
    for code, value in enumerate(feature.values):
        if not is_numeric(value):
            raise FaultlineError(
                f"{samples.place(feature.codes.index(code))}, column {name!r}: {value!r} is not a "
                "plain number, as the column's other values are. Correct the cell or leave it "
                "blank."
            )
    pooled, weights = np.array([(number(v), n) for v, n in counts.items() if is_numeric(v)]).T
    known = ~np.isnan(pooled)
    mean = np.average(pooled[known], weights=weights[known]) if known.any() else 0
    dimensions = number_dimensions(np.array(list(map(number, feature.values))), mean)
    return dimensions[:, :1] if known.all() else dimensions
