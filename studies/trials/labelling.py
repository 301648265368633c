"""What are 50 chosen labels worth in random ones, and do their intervals hold?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.design import DIMENSIONS, draw, sample_of
from faultline.stages.labelling.guessing import chances_right
from faultline.stages.labelling.measures import share
from faultline.stats.components import PrincipalComponents
from studies.trials.domains import Domain
from studies.trials.shifts import SHIFTS, Shifted
from studies.trials.verdicts import Row, measured

BUDGET, _DRAWS = Labelling().budget, 100


def drawn_weights(one: Shifted, rng: np.random.Generator) -> Iterator[Array]:
    """Of one draw after another, each with all its samples labelled."""
    (task, vectors), keys = one.new, np.arange(len(one.new[1]))
    chances, points = (
        chances_right(*one.old, *one.new, False),
        PrincipalComponents.of(vectors, DIMENSIONS)(vectors),
    )
    while True:
        own = draw(keys, task.predicted, chances, points, rng)
        labelled = np.isin(keys, own.keys[:BUDGET])
        yield sample_of(keys, [own], BUDGET, keys < 0, labelled, labelled).weights


def _by_ppi(right: Array, guesses: Array, rng: np.random.Generator) -> tuple[float, ...]:
    """Prediction-powered inference on random labels, with the model's confidence as its guess."""
    try:
        from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
    except ImportError:
        return (np.nan,) * 3
    known, rest = np.split(rng.permutation(len(right)), [BUDGET])
    given = right[known].astype(float), guesses[known], guesses[rest]
    return tuple(np.ravel([ppi_mean_pointestimate(*given), *ppi_mean_ci(*given, alpha=0.05)]))


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for one in SHIFTS[name](domain, rng):
        task, row = one.new[0], dict[str, object](case=one.name, kind=one.kind)
        if len(right := task.truth == task.predicted) < 2 * BUDGET:
            continue
        ours = [
            tuple(share("", right[own > 0], task.ids[own > 0], own[own > 0]).values())
            for _, own in zip(range(_DRAWS), drawn_weights(one, rng), strict=False)
        ]
        peer = [_by_ppi(right, task.confidence(), rng) for _ in range(_DRAWS)]
        for prefix, found in (("", ours), ("ppi_", peer)):
            value, low, high = (np.array(found) - right.mean()).T
            # So many random labels, drawn without replacement, have the same squared error.
            random = 1 / (np.mean(value**2) / right.var(ddof=1) + 1 / len(right))
            row[f"{prefix}error"], row[f"{prefix}worth"] = np.abs(value).mean(), random / BUDGET
            row[f"{prefix}covered"] = np.mean(
                np.where(np.isnan(low), np.nan, (low <= 0) & (high >= 0))
            )
            row[f"{prefix}width"] = np.mean(high - low)
        yield row


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    how = {name: "median" if "worth" in name else "mean" for name in runs.columns[4:]}
    return pd.concat(
        runs.groupby(by).agg(how) for by in ("domain", ["all"] * len(runs))
    ).reset_index(names="among")


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    every = summary(runs).iloc[-1].fillna(np.nan)
    told = f"{every['covered']:.1%}, and {every['ppi_covered']:.1%} by ppi-python"
    yield measured("Intervals from 50 labels that hold", every["covered"], 0.95, told)
    told = f"{every['worth']:.2f}, and {every['ppi_worth']:.2f} by ppi-python"
    yield measured("Random labels that one chosen label is worth", every["worth"], None, told)
