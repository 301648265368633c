"""Whether a candidate is shifted: the one decision that everything else shows."""

import pandas as pd

from faultline.stats.multiple_testing import discoveries

SIZE = ["effect_size", "effect_low", "effect_high"]


def decide(tests: pd.DataFrame, level: float, distances: int) -> pd.DataFrame:
    """A row a candidate, at `level` however many distances and candidates were tried.

    Its verdict is `shifted`, `not_found`, `undecided`, or `weak` where chance could explain it.
    """
    flagged = tests["shifted"].isin([True])
    own = tests.assign(flagged=flagged, alarm=tests["p_value"].where(flagged)).groupby(
        "candidate", sort=False
    )
    rows, alarmed = own[SIZE].first(), own["flagged"].any()
    rows.insert(0, "p_value", (own["p_value"].min() * distances).clip(upper=1))
    clear = discoveries(own["alarm"].min() * distances, level)
    clear |= own["calibration"].first() == "published"  # its p-values mean nothing
    cases = [
        (own["shifted"].count() == 0, "undecided"),
        (alarmed & clear, "shifted"),
        (alarmed, "weak"),
    ]
    rows.insert(0, "verdict", pd.Series("not_found", rows.index).case_when(cases))
    return rows.reset_index()
