"""Groups of samples with many errors, and a beam search for those that conditions describe.

After d'Eon et al. (Spotlight, 2022) and Eyuboglu et al. (Domino, 2022). Groups are ranked by
Kulldorff's scan statistic (1997). Conditions are on the samples' traits: their attributes,
features and measured properties.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.stats.sampling import subsample

MIN_MEMBERS = 5  # in each half of the ids
_MAX_CATEGORIES = 30
_TAIL_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5)  # where a numeric trait is cut, from either end
_BEAM_WIDTH = 4
_MAX_CONDITIONS = 3
_MAX_SEARCHED = 20_000
_CONDITION_PENALTY = 2.0  # in log-likelihood, for each condition after the first


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


@dataclass(frozen=True)
class Condition:
    trait: str
    relation: Literal["is", "is at most", "is at least"]
    value: str | float

    def __str__(self) -> str:
        value = f"“{self.value}”" if isinstance(self.value, str) else f"{self.value:.10g}"
        return f"{self.trait} {self.relation} {value}"

    def without_value(self) -> str:
        phrases = {"is": "has a certain value", "is at most": "is low", "is at least": "is high"}
        return f"{self.trait} {phrases[self.relation]}"

    def applies_to(self, traits: pd.DataFrame) -> bool:
        """Another dataset may lack the trait, or have it with another type."""
        if self.trait not in traits:
            return False
        return _is_numeric(traits[self.trait]) != isinstance(self.value, str)

    def holds(self, traits: pd.DataFrame) -> Array:
        """False where the trait is unknown."""
        column = traits[self.trait]
        if self.relation == "is":
            return (column == self.value).to_numpy()
        if self.relation == "is at most":
            return column.le(self.value).to_numpy()
        return column.ge(self.value).to_numpy()


def meets_all(conditions: Iterable[Condition], traits: pd.DataFrame) -> Array:
    return np.all([condition.holds(traits) for condition in conditions], axis=0)


def _rounded_quantiles(column: pd.Series, shares: Sequence[float]) -> list[float]:
    decimals = 2 - int(np.floor(np.log10(column.std())))
    return sorted(set(column.quantile(shares, "nearest").round(decimals)))


def _candidate_conditions(traits: pd.DataFrame) -> Iterator[Condition]:
    for name, column in traits.items():
        n_values = column.nunique()
        if n_values < 2:
            continue
        if not _is_numeric(column) or n_values <= _MAX_CATEGORIES:  # numbers may be codes
            for value in column.value_counts().index[:_MAX_CATEGORIES]:
                yield Condition(name, "is", value)
        if _is_numeric(column) and n_values > 2:
            for value in _rounded_quantiles(column, _TAIL_SHARES):
                yield Condition(name, "is at most", value)
            for value in _rounded_quantiles(column, [1 - share for share in _TAIL_SHARES]):
                yield Condition(name, "is at least", value)


@dataclass(frozen=True)
class Stratum:
    """The labelled samples that a slice is compared with. `positions` count within it."""

    task: Predictions
    class_index: int | None  # their true class, or None for all classes
    indices: Array  # in the dataset

    @property
    def y_true(self) -> Array:
        return self.task.truth[self.indices]

    @property
    def is_error(self) -> Array:
        return self.y_true != self.task.predicted[self.indices]

    def scan_counts(self, positions: Array) -> Array:
        """What to sum over a group, shape (n_positions, 3).

        The columns are 1, whether the sample is an error, and its class's rate of errors.
        """
        y_true = self.y_true[positions]
        is_error = self.is_error[positions]
        n_classes = len(self.task.classes)
        sizes = np.bincount(y_true, minlength=n_classes)
        error_rates = np.bincount(y_true, is_error, n_classes) / np.maximum(sizes, 1)
        return np.column_stack([np.ones(len(positions)), is_error, error_rates[y_true]])


def _log_likelihood_ratio(counts: Array) -> Array:
    """Of the observed rate of errors against the expected one."""

    def term(observed: Array, expected: Array) -> Array:
        return rel_entr(np.maximum(observed, 0), np.maximum(expected, 1e-6))

    size, errors, expected_errors = counts.T
    return term(errors, expected_errors) + term(size - errors, size - expected_errors)


def _scan_statistic(inside: Array, total: Array) -> Array:
    """From sums of `scan_counts`. It is 0 for a group with no excess of errors."""
    statistic = _log_likelihood_ratio(inside) + _log_likelihood_ratio(total - inside)
    size, errors, expected_errors = inside.T
    is_large_enough = (size >= MIN_MEMBERS) & (total[0] - size >= MIN_MEMBERS)
    return np.where((errors > expected_errors) & is_large_enough, statistic, 0)


@dataclass(frozen=True, eq=False)
class Group:
    """A candidate for a slice."""

    stratum: Stratum
    is_member: Array  # for each sample of the stratum
    conditions: tuple[Condition, ...] = ()  # none for a cluster of embeddings

    @property
    def indices(self) -> Array:
        return self.stratum.indices[self.is_member]

    @property
    def error_indices(self) -> Array:
        return self.stratum.indices[self.is_member & self.stratum.is_error]

    def score(self, positions: Array) -> float:
        """The penalised scan statistic, on these samples of the stratum."""
        counts = self.stratum.scan_counts(positions)
        inside = counts[self.is_member[positions]].sum(axis=0)
        penalty = _CONDITION_PENALTY * max(len(self.conditions) - 1, 0)
        return float(_scan_statistic(inside, counts.sum(axis=0))) - penalty


def beam_search(
    stratum: Stratum, traits: pd.DataFrame, positions: Array, rng: np.random.Generator
) -> Iterator[Group]:
    """The best conjunctions of up to three conditions. It sees only the errors at `positions`."""
    stratum_traits = traits.iloc[stratum.indices]
    positions = subsample(positions, _MAX_SEARCHED, rng)
    searched_traits = stratum_traits.iloc[positions]
    candidates = list(_candidate_conditions(searched_traits))
    if not candidates:
        return
    holds = np.array([condition.holds(searched_traits) for condition in candidates], np.float32)
    counts = stratum.scan_counts(positions).astype(np.float32)
    beam: list[frozenset[int]] = [frozenset()]
    for _ in range(_MAX_CONDITIONS):
        extensions: dict[frozenset[int], float] = {}
        for chosen in beam:
            is_member = holds[sorted(chosen)].prod(axis=0)
            scores = _scan_statistic(holds @ (counts * is_member[:, None]), counts.sum(axis=0))
            scores[sorted(chosen)] = 0
            best = np.argsort(-scores, kind="stable")[:_BEAM_WIDTH]
            extensions |= {chosen | {int(i)}: scores[i] for i in best if scores[i] > 0}
        beam = sorted(extensions, key=lambda chosen: -extensions[chosen])[:_BEAM_WIDTH]
        for chosen in beam:
            conditions = tuple(candidates[i] for i in sorted(chosen))
            yield Group(stratum, meets_all(conditions, stratum_traits), conditions)
