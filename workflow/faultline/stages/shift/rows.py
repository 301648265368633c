"""A test's result as rows of the three shift tables."""

from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.stages.shift.result import ShiftResult

Rows = list[dict[str, Any]]


def _range(name: str, values: Array) -> dict[str, float]:
    found = np.percentile(values, [5, 50, 95]).tolist() if len(values) else [np.nan] * 3
    return dict(zip((f"{name}_low", f"{name}_median", f"{name}_high"), found, strict=True))


def result_rows(result: ShiftResult, *, published: bool = False) -> dict[str, Rows]:
    """The paper's ranges are of each repeat's median, and ours of all distances."""
    d_xx, d_xy = (
        np.median(own.reshape(result.yes + result.no, -1), axis=1)
        if published and len(own)
        else own
        for own in (result.d_xx, result.d_xy)
    )
    verdict = {
        "shifted": result.shifted,
        "p_value": result.p_value,
        "fit_score": result.fit_score,
        "yes": result.yes,
        "no": result.no,
        **dict(zip(("effect_size", "effect_low", "effect_high"), result.effect_size, strict=True)),
        "subsample": result.subsample,
        **_range("d_xx", d_xx),
        **_range("d_xy", d_xy),
        **_range("p", result.p_values),
        "boundary": result.boundary,
        "note": result.note,
    }
    distances = [
        {"pair": pair, "value": value}
        for pair, values in (("xx", result.d_xx), ("xy", result.d_xy))
        for value in values.tolist()
    ]
    noise = [
        {
            "noise": float(result.noise[level]),
            "draw": draw,
            "criterion_value": float(result.noise_criterion[level, draw]),
            "threshold": result.threshold,
            "value": float(value),
        }
        for (level, draw), value in np.ndenumerate(result.noise_distance)
    ]
    return {"tests": [verdict], "distances": distances, "noise": noise}
