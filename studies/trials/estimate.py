"""How far off is accuracy without labels, and do its interval and its floor hold?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.stages.estimate.rows import estimate_row
from studies.trials.domains import Domain
from studies.trials.shifts import SHIFTS
from studies.trials.verdicts import Row, counted_share, measured


def trials(name: str, domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for one in SHIFTS[name](domain, rng):
        yield {"case": one.name, "kind": one.kind} | estimate_row(*one.old, *one.new)


def _scored(runs: pd.DataFrame) -> pd.DataFrame:
    truth = runs["accuracy"]
    return pd.DataFrame(
        {
            "error": (runs["estimate"] - truth).abs(),
            "confidence_error": (runs["thresholded_confidence"] - truth).abs(),
            "covered": truth.between(runs["estimate_low"], runs["estimate_high"]),
            "width": runs["estimate_high"] - runs["estimate_low"],
            "floor_holds": runs["floor"] <= truth,
            "floor_gap": truth - runs["floor"],
        }
    )


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    groups = [
        _scored(runs).groupby(by)
        for by in (runs["domain"], runs["kind"], "by " + runs["method"], ["all"] * len(runs))
    ]
    return pd.concat(own.mean().assign(shifts=own.size()) for own in groups).reset_index(
        names="among"
    )


def verdicts(runs: pd.DataFrame) -> Iterator[Row]:
    scored = _scored(runs)
    ours, theirs = scored["error"].mean(), scored["confidence_error"].mean()
    told = f"{100 * ours:.1f} points, and {100 * theirs:.1f} by thresholded confidence"
    yield measured("Mean error without labels", ours, min(0.06, theirs / 2), told)
    yield counted_share("Intervals without labels that hold", scored["covered"], 0.95)
    yield counted_share("Floors that hold", scored["floor_holds"], 0.95)
