"""Looks at a growing sample, with intervals that hold wherever the sampling stops.

These are repeated confidence intervals (Jennison and Turnbull, 1989). The error is divided among
the looks, and the last keeps most of it, as in Haybittle's and Peto's rule.
"""

_EARLY_SHARE = 0.2


def looks(first: int, total: int) -> list[int]:
    """Sizes that double up to `total`. A look just short of it would save nothing."""
    sizes = []
    while first <= 0.75 * total:
        sizes.append(first)
        first *= 2
    return [*sizes, total]


def error_share(look: int, count: int) -> float:
    """The share of an interval's error that this look of `count` may use. The shares sum to 1."""
    if count == 1:
        return 1.0
    return 1 - _EARLY_SHARE if look == count - 1 else _EARLY_SHARE / (count - 1)
