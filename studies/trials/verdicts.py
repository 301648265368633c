"""A benchmark's result in one line."""

from typing import Any

import pandas as pd

Row = dict[str, Any]


def measured(measure: str, value: float, aim: float | None = None, detail: str = "") -> Row:
    return {
        "measure": measure,
        "value": float(value),
        "aim": aim,
        "sentence": f"{measure}: {detail or f'{value:.1%}'}.",
    }


def counted_share(measure: str, flags: pd.Series, aim: float | None = None) -> Row:
    share = flags.astype(float).mean()
    return measured(
        measure,
        share,
        aim,
        f"{int(flags.sum())} of {len(flags)}" + f" ({share:.0%})" * bool(len(flags)),
    )
