"""Samples' traits, and which of them set some samples apart from others.

A trait is an attribute, a feature, or a measured property such as brightness.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from PIL import Image

from faultline.data.features import FEATURES_JSON, Feature, holds_numbers, is_numeric
from faultline.data.kinds import ROWS, TEXTS, kind_of_dataset, measure_sample
from faultline.data.numbers import parse_number
from faultline.data.samples import Samples
from faultline.data.texts import split_words
from faultline.errors import joined
from faultline.models.spec import Input
from faultline.parallel import ordered_map
from faultline.stats.sampling import subsample

# What samples are called that have less of each measured property, and more.
COMPARATIVES = {
    "brightness": ("darker", "brighter"),
    "contrast": ("lower in contrast", "higher in contrast"),
    "sharpness": ("more blurred", "sharper or noisier"),
    "colourfulness": ("less colourful", "more colourful"),
    "warmth": ("bluer", "redder"),
    "horizontal balance": ("brighter on the left", "brighter on the right"),
    "vertical balance": ("brighter at the top", "brighter at the bottom"),
    "size in pixels": ("smaller", "larger"),
    "loudness in dB": ("quieter", "louder"),
    "length in seconds": ("shorter", "longer"),
    "length in words": ("shorter", "longer"),
}

_MAX_FILES_MEASURED = 5000  # of a dataset
_MAX_TEXTS_COUNTED = 5000
_MAX_DISCRETE_VALUES = 30  # with no more than these, numbers are also compared as categories
_MAX_PHRASES = 3

# A difference is reported if it is large, and also beats chance.
_MIN_EFFECT_SIZE = 0.4
_MIN_STANDARD_ERRORS = 4
_MIN_SAMPLES = 5


def sample_traits(
    samples: Samples, model_input: Input | None, logged_features: Path | None, threads: int
) -> pd.DataFrame:
    """A row for each sample, and a column of floats or categories for each trait.

    `logged_features` is the file of features that stand beside logged predictions.
    """
    columns = dict(_measure_samples(samples, model_input, threads).items())
    for name, cells in samples.subgroups.items():
        columns[name] = pd.Series(cells, dtype="category")
    for name, feature in _load_features(samples, logged_features).items():
        columns[name] = _feature_column(feature)
    return pd.DataFrame(columns, index=range(len(samples)))


def _measure_samples(samples: Samples, model_input: Input | None, threads: int) -> pd.DataFrame:
    kind = kind_of_dataset(samples)
    if kind is TEXTS:
        return pd.DataFrame(map(TEXTS.measure, samples.sources), dtype=float)
    if kind is ROWS or not model_input:
        return pd.DataFrame()

    def measure_file(index: int) -> dict[str, float]:
        measures = measure_sample(model_input.load_sample(samples, index))
        with (
            suppress(OSError, Image.DecompressionBombError),
            Image.open(samples.sources[index]) as file,
        ):
            measures["size in pixels"] = np.sqrt(file.width * file.height)
        return measures

    rng = np.random.default_rng(0)
    indices = subsample(np.arange(len(samples)), _MAX_FILES_MEASURED, rng).tolist()
    return pd.DataFrame(ordered_map(measure_file, indices, threads), index=indices, dtype=float)


def _load_features(samples: Samples, logged_features: Path | None) -> Mapping[str, Feature]:
    if logged_features:
        return FEATURES_JSON.validate_json(logged_features.read_bytes())
    if not samples.features:
        return {}
    # Row by row, since all cells at once would take many times the memory of their codes.
    codebooks: list[dict[str, int]] = [{} for _ in samples.features]
    code_columns: list[list[int]] = [[] for _ in samples.features]
    for cells in map(json.loads, samples.sources):
        for codebook, codes, cell in zip(codebooks, code_columns, cells, strict=True):
            codes.append(codebook.setdefault(cell, len(codebook)))
    return {
        name: Feature(list(codebook), codes)
        for name, codebook, codes in zip(samples.features, codebooks, code_columns, strict=True)
    }


def _feature_column(feature: Feature) -> pd.Series:
    if not holds_numbers([feature]):
        return pd.Series(pd.Categorical.from_codes(feature.codes, feature.values))
    numbers = np.array(
        [parse_number(cell) if is_numeric(cell) else np.nan for cell in feature.values]
    )
    return pd.Series(numbers[feature.codes])


class _Difference(NamedTuple):
    effect_size: float  # a difference in shares, or the rank-biserial correlation
    phrase: str
    gist: str  # the trait and its side or value, with nothing that was measured


def describe_differences(
    inside: pd.DataFrame,
    outside: pd.DataFrame,
    texts: tuple[Sequence[str], Sequence[str]] | None = None,
) -> list[str]:
    """How the samples `inside` a group differ from those `outside`, given their traits and texts.

    Each phrase can follow "They are", and the clearest is first.
    """
    phrases = []
    if texts and (words := _typical_words(*texts)):
        quoted = [f"“{word}”" for word in words[:4]]
        phrases.append(f"richer in words such as {joined(quoted, 4)}")
    differences = sorted(_clear_differences(inside, outside), reverse=True)
    phrases += [difference.phrase for difference in differences]
    return phrases[:_MAX_PHRASES]


def leading_difference(
    inside: pd.DataFrame,
    outside: pd.DataFrame,
    texts: tuple[Sequence[str], Sequence[str]] | None = None,
) -> str:
    """The gist of the clearest difference, such as “low brightness”, or "" if there is none."""
    if texts and (words := _typical_words(*texts)):
        return f"the word “{words[0]}”"
    differences = list(_clear_differences(inside, outside))
    return max(differences).gist if differences else ""


def _clear_differences(inside: pd.DataFrame, outside: pd.DataFrame) -> Iterator[_Difference]:
    for name in inside.columns.intersection(outside.columns):
        group = inside[name].dropna()
        rest = outside[name].dropna()
        if min(len(group), len(rest)) < _MIN_SAMPLES or group.dtype.kind != rest.dtype.kind:
            continue
        difference = _compare_trait(name, group, rest)
        standard_error = np.sqrt((1 / len(group) + 1 / len(rest)) / 4)
        if difference.effect_size >= max(_MIN_EFFECT_SIZE, _MIN_STANDARD_ERRORS * standard_error):
            yield difference


def _compare_trait(name: str, group: pd.Series, rest: pd.Series) -> _Difference:
    if group.dtype.kind != "f":
        return _compare_shares(name, group, rest)
    by_rank = _compare_ranks(name, group, rest)
    if name in COMPARATIVES or group.nunique() > _MAX_DISCRETE_VALUES:
        return by_rank
    return max(by_rank, _compare_shares(name, group, rest))


def _compare_ranks(name: str, group: pd.Series, rest: pd.Series) -> _Difference:
    u_statistic = scipy.stats.mannwhitneyu(group, rest, method="asymptotic").statistic
    share_higher = u_statistic / len(group) / len(rest)
    effect_size = abs(2 * share_higher - 1)
    is_higher = share_higher > 0.5
    gist = f"{'high' if is_higher else 'low'} {name}"
    if name in COMPARATIVES:
        less, more = COMPARATIVES[name]
        return _Difference(effect_size, more if is_higher else less, gist)
    direction = "higher" if is_higher else "lower"
    medians = f"median {group.median():.4g} against {rest.median():.4g}"
    return _Difference(effect_size, f"{direction} in {name} ({medians})", gist)


def _compare_shares(name: str, group: pd.Series, rest: pd.Series) -> _Difference:
    """The difference in the value that the group has most in excess."""
    group_shares = group.astype(object).value_counts(normalize=True)
    rest_shares = rest.astype(object).value_counts(normalize=True)
    excess = group_shares.sub(rest_shares, fill_value=0)
    value = excess.idxmax()
    label = f"“{value}”" if isinstance(value, str) else f"{value:g}"
    shares = f"{group_shares.get(value, 0):.0%} against {rest_shares.get(value, 0):.0%}"
    return _Difference(excess[value], f"more often of {name} {label} ({shares})", f"{name} {label}")


def _typical_words(group: Sequence[str], rest: Sequence[str]) -> list[str]:
    """Words that far more of the group's texts contain, by Fisher's exact test, clearest first."""
    group = group[:_MAX_TEXTS_COUNTED]
    rest = rest[:_MAX_TEXTS_COUNTED]
    rest_counts = _document_frequencies(rest)
    p_values = {}
    for word, count in _document_frequencies(group).most_common(300):
        is_frequent = count >= max(3, 0.04 * len(group))
        if is_frequent and count / len(group) >= 3 * rest_counts[word] / len(rest):
            p_values[word] = scipy.stats.hypergeom.sf(
                count - 1, len(group) + len(rest), count + rest_counts[word], len(group)
            )
    ranked = sorted(p_values, key=lambda word: p_values[word])
    return [word for word in ranked if p_values[word] < 1e-3]


def _document_frequencies(texts: Sequence[str]) -> Counter[str]:
    # A set would order the words, and so break ties, differently in each process.
    return Counter(word for text in texts for word in dict.fromkeys(split_words(text)))
