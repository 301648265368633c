"""A candidate's row of estimates.csv. Its interval covers the method's own error too."""

from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.predictions import Predictions, apply_by_row
from faultline.stages.estimate.confidence import log_odds, thresholded_confidence
from faultline.stages.estimate.floor import discrepancy
from faultline.stats.estimation.estimator import AccuracyEstimator, ModelOutputs
from faultline.stats.intervals import UNKNOWN, effective_n_groups
from faultline.stats.proportions import proportion_interval

_LEAST = 20  # labelled rows of the reference
# Set on the benchmark of shifts: the method's error at any shift, and for each point of the fall
# and of the discrepancy.
_ERROR = {"class_mix": 0.025, "shift": 0.07, "constant": 0.07}
_BY_FALL, _BY_DISCREPANCY = 0.35, 0.3


def estimate_row(
    old: Predictions,
    x: Array,
    new: Predictions,
    y: Array,
    *,
    standardise: bool = False,
    may_be_mix: bool = True,
) -> dict[str, Any]:
    """`x` and `y` are their embeddings."""
    known, seen = np.flatnonzero(old.truth >= 0), new.truth >= 0
    hits = (old.truth == old.predicted)[known]
    odds = apply_by_row(log_odds, old.logits, known), apply_by_row(log_odds, new.logits)
    by_confidence = thresholded_confidence(odds[0], hits, old.ids[known], odds[1], new.ids)
    row = {
        "mean_confidence": new.confidence().mean(),
        "accuracy": np.mean((new.truth == new.predicted)[seen]) if seen.any() else np.nan,
        "thresholded_confidence": by_confidence.value,
        "reference_accuracy": hits.mean() if len(hits) else np.nan,
        "fits_class_mix": None,
    }
    interval, floor, method = UNKNOWN[:], np.nan, ""
    if len(known) >= _LEAST:
        sides = (
            ModelOutputs.subsample(old.logits, x, old.ids, old.truth, known),
            ModelOutputs.subsample(new.logits, y, new.ids, new.truth, np.arange(len(seen))),
        )
        estimator, before = (
            AccuracyEstimator(sides[0], standardise),
            proportion_interval(hits, old.ids[known]),
        )
        guess = estimator.estimate(sides[1], may_be_mix=may_be_mix)
        if estimator.has_enough_labels:
            row["fits_class_mix"] = guess.method == "class_mix"
        method, value = (
            guess.method,
            float(np.clip(guess.accuracy + before.value - estimator.accuracy, 0, 1)),
        )
        apart, fall = discrepancy(*sides, guess.components), max(before.value - value, 0)
        chance = np.hypot(
            before.value - before.low,
            2 * np.sqrt(max(value * (1 - value), 0.02) / effective_n_groups(new.ids)),
        )
        up, down = (
            np.hypot(chance, _ERROR[method] + (method != "class_mix") * more)
            for more in (_BY_FALL * fall, _BY_DISCREPANCY * max(apart.value, fall))
        )
        interval = value, max(value - down, 0), min(value + up, 1)
        margin = np.hypot(before.value - before.low, apart.high - apart.value)
        floor = float(np.clip(before.value - max(apart.value, 0) - margin, 0, interval[1]))
    named = dict(zip(("estimate", "estimate_low", "estimate_high"), interval, strict=True))
    return row | named | {"floor": floor, "method": method}


def with_windows(row: dict[str, Any], windows: pd.DataFrame) -> dict[str, Any]:
    """Lowers a candidate's estimate to the mean of its windows' in monitor/windows.csv.

    A shift that lasts for part of the time is diluted in the whole, and plain in its own windows.
    """
    windows = windows.dropna(subset="estimate")
    if windows.empty or not (windows["state"] == "harmed").any():
        return row
    drop = row["estimate"] - np.average(windows["estimate"], weights=windows["n"])
    if not drop > 0:
        return row
    lowered = {
        key: max(row[key] - drop, 0) for key in ("estimate", "estimate_low", "estimate_high")
    }
    lowered["floor"] = min(row["floor"], lowered["estimate_low"])
    harmed_with_shift = windows["shifted"] & (windows["state"] == "harmed")
    if row["method"] == "class_mix" and harmed_with_shift.any():
        return row | lowered | {"method": "shift", "fits_class_mix": False}
    return row | lowered
