"""Adaptive sampling: triplets are scored a look at a time, until the preferred class is settled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.auditing.findings import Effect
from faultline.progress import report_progress
from faultline.stages.regions.composition import Composition
from faultline.stages.regions.stored import Drawn, Scored
from faultline.stages.regions.summary import preference
from faultline.stats.sampling import derive_seed

_SURE = 2.0  # standard errors
_SHRINKING = 2.6  # more than 1.96, since an interval on few triplets is wider than a normal one


def sample_triplets(
    score: Callable[[Sequence[list[int]]], Iterable[Composition]], drawn: Drawn, seed: int
) -> Array:
    """A row a triplet: its shares, which are NaN if it was not needed, then its model calls."""
    total, order = len(drawn.indices), _order(drawn, seed)
    rows, done = np.tile([*[np.nan] * len(drawn.classes), 0], (total, 1)), 0
    for size in drawn.looks():
        own = order[done:size]
        for triplet, found in zip(own, score([drawn.indices[one] for one in own]), strict=True):
            rows[triplet], done = [*found.shares, found.model_calls], done + 1
            report_progress(done, total)
        if size < total and is_settled(drawn.scored(rows[:, :-1], adaptive=True), total):
            break
    return rows


def _order(drawn: Drawn, seed: int) -> Array:
    """Every beginning has each class, and the groups in the proportions of the whole."""
    rng, table = np.random.default_rng(derive_seed(seed, "regions", "order")), drawn.table()
    groups = pd.Series(drawn.group_of).iloc[rng.permutation(len(table))]
    starts = rng.random(len(drawn.groups))[groups]
    turns = (groups.groupby(groups).cumcount() + starts) / groups.groupby(groups).transform("size")
    turns[turns.groupby(table["true_class"]).idxmin()] = -1
    return np.argsort(turns.sort_index().to_numpy(), kind="stable")


def is_settled(scored: Scored, total: int) -> bool:
    """Whether the verdict is already the gravest that all `total` triplets are likely to give."""
    table, count = preference(scored).set_index("class"), len(scored.shares)
    shares = pd.DataFrame(scored.shares, columns=list(scored.classes))[table.index]
    by_class = shares.groupby(scored.true_classes)
    # A class with one triplet shows no spread. One triplet more is allowed to go to any class.
    within = by_class.var().fillna(shares.var()).div(by_class.size(), axis=0)
    variance = count * within.mean() / len(within) + 1 / count
    to_come = np.sqrt(variance * (1 / count - 1 / total))
    # More triplets bring no more ids, so the ids' part of the interval will stay.
    plain = preference(replace(scored, error_share=1.0)).set_index("class")
    staying = (plain["share"] - plain["low"]) ** 2 - (_SHRINKING * to_come) ** 2
    reach = _SURE * to_come - np.sqrt(np.maximum(staying, 1.96**2 * variance / total))

    def verdicts(low: pd.Series) -> dict[str, str]:
        excess = (low - table["even_share"])[low > table["even_share"]]
        return {name: grading.preferred_class(Effect("", x, x, x)) for name, x in excess.items()}

    now, then = verdicts(table["low"]), verdicts(table["share"] + reach)
    if not table["preferred"].any():
        return not then
    top = table["preferred"].idxmax()
    rivals = (table["share"] + 2 * _SURE * np.sqrt(variance / count)).drop(top)
    return bool(now[top] == then.get(top, now[top]) and (rivals < table["share"][top]).all())
