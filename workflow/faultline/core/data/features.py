"""A table's feature columns as a matrix, in the same dimensions for all of an audit's datasets."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from faultline.core.arrays import Array
from faultline.core.data.samples import Samples
from faultline.core.data.spelling import fold, number
from faultline.core.errors import FaultlineError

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


def _numeric(cell: str) -> bool:
    try:
        return not np.isinf(number(cell))
    except ValueError:
        return False


def encoded(
    own: Mapping[str, Feature], every: list[Mapping[str, Feature]], samples: Samples
) -> Array:
    """Numbers stay, and categories become indicators. `every` has all the datasets' features."""
    parts = []
    for name in sorted(own):
        counts = Counter[str]()
        for other in (features[name] for features in every):
            counts.update(dict(zip(other.values, np.bincount(other.codes).tolist(), strict=True)))
        # Judged by the values, so that one stray word does not turn ages into categories.
        if np.mean([_numeric(value) for value in counts]) >= _MOSTLY:
            table = _numbers(name, own[name], counts, samples)
        else:
            table = _indicators(own[name], counts)
        parts.append(table.astype(np.float32)[own[name].codes])
    return np.hstack(parts)


def _numbers(name: str, feature: Feature, counts: Counter[str], samples: Samples) -> Array:
    """A blank takes the mean, and an indicator beside it."""
    for code, value in enumerate(feature.values):
        if not _numeric(value):
            raise FaultlineError(
                f"{samples.place(feature.codes.index(code))}, column {name!r}: {value!r} is not a "
                "plain number, as the column's other values are. Correct the cell or leave it "
                "blank."
            )
    pooled, weights = np.array(
        [(number(value), n) for value, n in counts.items() if _numeric(value)]
    ).T
    known = ~np.isnan(pooled)
    mean = np.average(pooled[known], weights=weights[known]) if known.any() else 0
    values = (
        np.array([number(value) for value in feature.values]) - mean
    )  # float32 keeps more of them
    return (
        values[:, None]
        if known.all()
        else np.column_stack([np.nan_to_num(values), np.isnan(values)])
    )


def _indicators(feature: Feature, counts: Counter[str]) -> Array:
    folded = Counter[str]()
    for value, count in counts.items():
        folded[fold(value)] += count
    common = sorted(folded, key=lambda value: (-folded[value], value))[:_CATEGORIES]
    places = {value: index for index, value in enumerate(common)}
    own = [places.get(fold(value), len(common)) for value in feature.values]
    return np.eye(min(len(folded), _CATEGORIES + 1))[own]
