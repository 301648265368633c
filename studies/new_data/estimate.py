"""How far off is accuracy without labels, and do its interval and its floor hold?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from studies.common.domains import Domain
from studies.common.results import Row, Verdict
from studies.common.stages import estimate_without_labels
from studies.new_data.shifts import draw_shifts


def run_trials(domain: Domain, rng: np.random.Generator) -> Iterator[Row]:
    for shift in draw_shifts(domain, rng):
        estimate = estimate_without_labels(shift.reference, shift.candidate)
        yield {"case": shift.name, "kind": shift.kind, **estimate}


def _errors(runs: pd.DataFrame) -> pd.DataFrame:
    accuracy = runs["accuracy"]
    return pd.DataFrame(
        {
            "error": (runs["estimate"] - accuracy).abs(),
            "confidence_error": (runs["thresholded_confidence"] - accuracy).abs(),
            "covered": accuracy.between(runs["estimate_low"], runs["estimate_high"]),
            "width": runs["estimate_high"] - runs["estimate_low"],
            "floor_holds": runs["floor"] <= accuracy,
            "floor_gap": accuracy - runs["floor"],
        }
    )


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    errors = _errors(runs)
    tables = []
    for keys in (runs["domain"], runs["kind"], "by " + runs["method"], ["all"] * len(runs)):
        groups = errors.groupby(keys)
        tables.append(groups.mean().assign(shifts=groups.size()))
    return pd.concat(tables).reset_index(names="among")


def judge(runs: pd.DataFrame) -> Iterator[Verdict]:
    errors = _errors(runs)
    error = errors["error"].mean()
    baseline = errors["confidence_error"].mean()
    detail = f"{100 * error:.1f} points, and {100 * baseline:.1f} by thresholded confidence"
    yield Verdict("Mean error without labels", error, min(0.06, baseline / 2), detail)
    yield Verdict.of_share("Intervals without labels that hold", errors["covered"], 0.95)
    yield Verdict.of_share("Floors that hold", errors["floor_holds"], 0.95)
