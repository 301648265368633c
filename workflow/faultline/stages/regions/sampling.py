"""Adaptive sampling: triplets are scored in rounds, until the preferred class is settled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.findings import Effect, Severity
from faultline.parallel import report_progress
from faultline.stages.regions.composition import Composition
from faultline.stages.regions.stage import grade_preference
from faultline.stages.regions.summary import preference
from faultline.stages.regions.triplet_sets import Compositions, DrawnTriplets, ScoredTriplets
from faultline.stats.sampling import derive_seed

_Z_LIKELY = 2.0  # the standard errors by which a share may still move
_Z_FEW_TRIPLETS = 2.6  # more than 1.96, as an interval on few triplets is wider than a normal one


def sample_triplets(
    score: Callable[[Sequence[list[int]]], Iterable[Composition]], drawn: DrawnTriplets, seed: int
) -> Compositions:
    """Score as many as are needed. `score` maps triplets' indices to their compositions."""
    n_triplets = len(drawn)
    order = _stratified_order(drawn, seed)
    shares = np.full((n_triplets, len(drawn.classes)), np.nan)
    model_calls = np.zeros(n_triplets, dtype=int)
    n_scored = 0
    for size in drawn.interim_sizes():
        batch = order[n_scored:size]
        compositions = score([drawn.indices[triplet] for triplet in batch])
        for triplet, composition in zip(batch, compositions, strict=True):
            shares[triplet] = composition.shares
            model_calls[triplet] = composition.model_calls
            n_scored += 1
            report_progress(n_scored, n_triplets)
        if size < n_triplets and is_settled(drawn.scored(shares, adaptive=True), n_triplets):
            break
    return Compositions(shares, model_calls)


def _stratified_order(drawn: DrawnTriplets, seed: int) -> Array:
    """Every prefix has each class, and the groups in the proportions of the whole."""
    rng = np.random.default_rng(derive_seed(seed, "regions", "order"))
    groups = pd.Series(drawn.group_indices).iloc[rng.permutation(len(drawn))]
    offsets = rng.random(len(drawn.groups))[groups]
    # Each group's triplets are spread evenly over [0, 1), and each class's first goes before all.
    by_group = groups.groupby(groups)
    places = (by_group.cumcount() + offsets) / by_group.transform("size")
    first_of_each_class = places.groupby(drawn.table()["true_class"]).idxmin()
    places[first_of_each_class] = -1
    return np.argsort(places.sort_index().to_numpy(), kind="stable")


def is_settled(scored: ScoredTriplets, n_total: int) -> bool:
    """Whether the grade is already the gravest that all `n_total` triplets are likely to give."""
    table = preference(scored).set_index("class")
    n_scored = len(scored.shares)
    variance = _variance_of_one_triplet(scored)[table.index]
    remaining_error = np.sqrt(variance * (1 / n_scored - 1 / n_total))

    # More triplets bring no more ids, so the ids' part of the interval will stay.
    unadjusted = preference(replace(scored, alpha_share=1.0)).set_index("class")
    half_width = unadjusted["share"] - unadjusted["low"]
    squared_id_part = half_width**2 - (_Z_FEW_TRIPLETS * remaining_error) ** 2
    final_half_width = np.sqrt(np.maximum(squared_id_part, 1.96**2 * variance / n_total))
    highest_final_low = table["share"] + (_Z_LIKELY * remaining_error - final_half_width)

    grades = _grade_classes(table["low"], table["even_share"])
    gravest_grades = _grade_classes(highest_final_low, table["even_share"])
    if not table["preferred"].any():
        return not gravest_grades
    preferred = table["preferred"].idxmax()
    if grades[preferred] != gravest_grades.get(preferred, grades[preferred]):
        return False
    highest_shares = table["share"] + 2 * _Z_LIKELY * np.sqrt(variance / n_scored)
    return bool((highest_shares.drop(preferred) < table["share"][preferred]).all())


def _variance_of_one_triplet(scored: ScoredTriplets) -> pd.Series:
    """By class: the variance of its mean share, times the number of triplets."""
    n_scored = len(scored.shares)
    shares = pd.DataFrame(scored.shares, columns=list(scored.classes))
    strata = shares.groupby(scored.true_classes)
    # A class with one triplet shows no spread. One triplet more is allowed to go to any class.
    variance_of_means = strata.var().fillna(shares.var()).div(strata.size(), axis=0)
    return n_scored * variance_of_means.mean() / len(variance_of_means) + 1 / n_scored


def _grade_classes(low: pd.Series, even_share: pd.Series) -> dict[str, Severity]:
    """Grade each class whose lower bound is above an even share."""
    excesses = (low - even_share)[low > even_share]
    return {
        name: grade_preference(Effect("", value=excess, low=excess, high=excess))
        for name, excess in excesses.items()
    }
