"""Which feature columns differ between the reference and a candidate."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.tables import frame_of
from faultline.data.cells import fold
from faultline.data.features import Feature, holds_numbers, is_numeric, top_categories
from faultline.data.numbers import parse_number
from faultline.stats.multiple_testing import discoveries

_MAX_DISTINCT_NUMBERS = 25  # up to which each number is a category
_N_BINS = 10
_MIN_EXPECTED = 5  # rows in a cell of Pearson's test
_BLANK = "blank"
_OTHER = "any other value"


@dataclass(frozen=True)
class ColumnShift:
    column: str
    distance: float  # total variation
    p_value: float
    value: str  # the bin that gained most
    reference_share: float
    candidate_share: float


def moved_columns(
    reference: Mapping[str, Feature],
    candidate: Mapping[str, Feature],
    ids: tuple[Array, Array],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Furthest first. The tests take one row of each id, so that their rows are independent."""
    reference_ids, candidate_ids = ids
    groups = np.concatenate([reference_ids, candidate_ids + reference_ids.max() + 1])
    sides = np.repeat([0, 1], [len(reference_ids), len(candidate_ids)])
    order = rng.permutation(len(groups))
    independent = order[np.unique(groups[order], return_index=True)[1]]
    shifts = [
        _compare_column(name, [reference[name], candidate[name]], sides, independent)
        for name in reference
        if name in candidate
    ]
    table = frame_of(shifts, [field.name for field in fields(ColumnShift)])
    table = table.sort_values("distance", ascending=False, kind="stable")
    return table.assign(moved=discoveries(table["p_value"].to_numpy(), grading.LEVEL))


def _compare_column(
    name: str, features: list[Feature], sides: Array, independent: Array
) -> ColumnShift:
    cells = np.concatenate([np.array(side.values, object)[side.codes] for side in features])
    codes, bins = pd.factorize(_bin_names(cells, are_numbers=holds_numbers(features)))
    table_cells = sides * len(bins) + codes

    def contingency_table(rows: Array | slice) -> Array:
        return np.bincount(table_cells[rows], minlength=2 * len(bins)).reshape(2, -1)

    counts = contingency_table(slice(None))
    reference_shares, candidate_shares = counts / counts.sum(axis=1, keepdims=True)
    gains = candidate_shares - reference_shares
    top = gains.argmax()
    return ColumnShift(
        column=name,
        distance=np.abs(gains).sum() / 2,
        p_value=_pearson_p_value(contingency_table(independent)),
        value=bins[top],
        reference_share=reference_shares[top],
        candidate_share=candidate_shares[top],
    )


def _bin_names(cells: Array, *, are_numbers: bool) -> Array:
    """Each cell's category, or its decile among the numbers."""
    codes, values = pd.factorize(cells)
    name_bins = _numeric_bins if are_numbers else _category_bins
    return name_bins(values, codes)[codes]


def _numeric_bins(values: Array, codes: Array) -> Array:
    numbers = np.array([parse_number(value) if is_numeric(value) else np.nan for value in values])
    names = [f"{number:g}" for number in numbers]
    if len(set(names)) > _MAX_DISTINCT_NUMBERS:
        levels = np.linspace(0, 1, _N_BINS + 1)[1:-1]
        cuts = np.unique(np.nanquantile(numbers[codes], levels, method="nearest"))
        edges = [f"{cut:.4g}" for cut in cuts]
        inner = [f"over {low} and up to {high}" for low, high in pairwise(edges)]
        spans = [f"up to {edges[0]}", *inner, f"over {edges[-1]}"]
        names = [spans[index] for index in np.searchsorted(cuts, numbers)]
    return np.where(np.isnan(numbers), _BLANK, names)


def _category_bins(values: Array, codes: Array) -> Array:
    common = top_categories(dict(zip(values, np.bincount(codes).tolist(), strict=True)))
    # In reverse, so that a category's first spelling names it.
    names = {fold(value): f"“{value}”" for value in values[::-1] if fold(value) in common}
    return np.array([names.get(fold(value), _OTHER) if value else _BLANK for value in values])


def _pearson_p_value(counts: Array) -> float:
    """Of a (2, n_bins) table, with the bins that are too thin for the test pooled."""

    def is_thin(bins: Array) -> Array:
        return bins.sum(axis=0) * counts.sum(axis=1).min() / counts.sum() < _MIN_EXPECTED

    thin = is_thin(counts)
    pooled = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    if is_thin(pooled[:, -1]):
        if pooled.shape[1] < 3:
            return 1.0
        smallest = pooled[:, :-1].sum(axis=0).argmin()
        pooled[:, smallest] += pooled[:, -1]
        pooled = pooled[:, :-1]
    return float(scipy.stats.chi2_contingency(pooled).pvalue)
