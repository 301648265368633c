"""Which feature columns differ between the reference and a candidate."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.data.cells import fold, parse_number
from faultline.data.features import Feature, is_numeric, is_numeric_column, top_categories
from faultline.stats.multiple_testing import discoveries

_AS_CATEGORIES, _BINS, _EXPECTED = 25, 10, 5
_BLANK, _OTHER = "blank", "any other value"


def _named_bins(cells: Array) -> Array:
    """Each cell's category, or its tenth of the numbers."""
    codes, values = pd.factorize(cells)
    if is_numeric_column(values):
        numbers = np.array([parse_number(v) if is_numeric(v) else np.nan for v in values])
        names = [f"{value:g}" for value in numbers]
        if len(set(names)) > _AS_CATEGORIES:
            levels = np.linspace(0, 1, _BINS + 1)[1:-1]
            cuts = np.unique(np.nanquantile(numbers[codes], levels, method="nearest"))
            edges = [f"{cut:.4g}" for cut in cuts]
            spans = [f"over {low} and up to {high}" for low, high in pairwise(edges)]
            spans = [f"up to {edges[0]}", *spans, f"over {edges[-1]}"]
            names = [spans[place] for place in np.searchsorted(cuts, numbers)]
        return np.where(np.isnan(numbers), _BLANK, names)[codes]
    common = top_categories(dict(zip(values, np.bincount(codes).tolist(), strict=True)))
    spelled = {fold(value): f"“{value}”" for value in values[::-1] if fold(value) in common}
    return np.array([spelled.get(fold(v), _OTHER) if v else _BLANK for v in values])[codes]


def _p_value(counts: Array) -> float:
    """Pearson's test, with the bins that are too thin for it pooled."""
    thin = counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum() < _EXPECTED
    pooled = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    if pooled[:, -1].sum() * counts.sum(axis=1).min() / counts.sum() < _EXPECTED:
        if pooled.shape[1] < 3:
            return 1.0
        pooled[:, pooled[:, :-1].sum(axis=0).argmin()] += pooled[:, -1]
        pooled = pooled[:, :-1]
    return float(chi2_contingency(pooled).pvalue)


def moved_columns(
    old: Mapping[str, Feature],
    new: Mapping[str, Feature],
    ids: tuple[Array, Array],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Furthest first. The tests take one row of each id, so that their rows are independent."""
    every = np.concatenate([ids[0], ids[1] + ids[0].max() + 1])
    order, sides = rng.permutation(len(every)), np.repeat([0, 1], list(map(len, ids)))
    single = order[np.unique(every[order], return_index=True)[1]]
    rows = []
    for name in (name for name in old if name in new):
        cells = [np.array(side[name].values, object)[side[name].codes] for side in (old, new)]
        codes, bins = pd.factorize(_named_bins(np.concatenate(cells)))
        whole, tested = (
            np.bincount(sides[own] * len(bins) + codes[own], minlength=2 * len(bins)).reshape(2, -1)
            for own in (slice(None), single)
        )
        before, after = whole / whole.sum(axis=1, keepdims=True)
        top = (after - before).argmax()
        distance = np.abs(after - before).sum() / 2
        rows.append((name, distance, _p_value(tested), bins[top], before[top], after[top]))
    names = ["column", "distance", "p_value", "value", "reference_share", "candidate_share"]
    table = pd.DataFrame(rows, columns=names).sort_values(
        "distance", ascending=False, kind="stable"
    )
    return table.assign(moved=discoveries(table["p_value"].to_numpy(), grading.LEVEL))
