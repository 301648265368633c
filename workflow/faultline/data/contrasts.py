"""What sets some samples apart from others, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import scipy

from faultline.data.properties import COMPARATIVES, words
from faultline.errors import joined

# Each strength is a difference in shares, or its equal for ranks. It must also beat chance.
_CLEAR, _STANDARD_ERRORS, _LEAST = 0.4, 4, 5
_MOST_TEXTS = 5000


def _ranked(name: str, own: pd.Series, others: pd.Series) -> tuple[float, str]:
    higher = (
        scipy.stats.mannwhitneyu(own, others, method="asymptotic").statistic
        / len(own)
        / len(others)
    )
    if name in COMPARATIVES:
        return abs(2 * higher - 1), COMPARATIVES[name][int(higher > 0.5)]
    way = "higher" if higher > 0.5 else "lower"
    return abs(
        2 * higher - 1
    ), f"{way} in {name} (median {own.median():.4g} against {others.median():.4g})"


def _traits(inside: pd.DataFrame, outside: pd.DataFrame) -> Iterator[tuple[float, str]]:
    for name in inside.columns.intersection(outside.columns):
        own, others = inside[name].dropna(), outside[name].dropna()
        if min(len(own), len(others)) < _LEAST or own.dtype.kind != others.dtype.kind:
            continue
        found = [_ranked(name, own, others)] if own.dtype.kind == "f" else []
        if own.dtype.kind != "f" or (name not in COMPARATIVES and own.nunique() <= 30):
            shares, rest = (
                side.astype(object).value_counts(normalize=True) for side in (own, others)
            )
            value = (excess := shares.sub(rest, fill_value=0)).idxmax()
            told = f"“{value}”" if isinstance(value, str) else f"{value:g}"
            against = f"{shares.get(value, 0):.0%} against {rest.get(value, 0):.0%}"
            found.append((excess[value], f"more often of {name} {told} ({against})"))
        strength, phrase = max(found)
        if strength >= max(
            _CLEAR, _STANDARD_ERRORS * np.sqrt((1 / len(own) + 1 / len(others)) / 4)
        ):
            yield strength, phrase


def _vocabulary(own: Sequence[str], others: Sequence[str]) -> Iterator[str]:
    sides = [side[:_MOST_TEXTS] for side in (own, others)]
    here, there = (
        Counter(w for text in side for w in dict.fromkeys(words(text))) for side in sides
    )
    size, rest = map(len, sides)
    chances = {
        word: scipy.stats.hypergeom.sf(count - 1, size + rest, count + there[word], size)
        for word, count in here.most_common(300)
        if count >= max(3, 0.04 * size) and count / size >= 3 * there[word] / rest
    }
    if typical := [
        f"“{word}”" for word in sorted(chances, key=lambda w: chances[w]) if chances[word] < 1e-3
    ]:
        yield f"richer in words such as {joined(typical[:4], 4)}"


def contrasts(
    inside: pd.DataFrame,
    outside: pd.DataFrame,
    texts: tuple[Sequence[str], Sequence[str]] | None = None,
) -> list[str]:
    """From two tables of traits. Each phrase can follow "They are", and the clearest is first."""
    found = [phrase for _, phrase in sorted(_traits(inside, outside), reverse=True)]
    return [*(_vocabulary(*texts) if texts else ()), *found][:3]
