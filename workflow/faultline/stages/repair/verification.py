"""Each repair is judged on ids that it was not fitted on, and the simplest good one is kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing import grading
from faultline.stages.repair.changes import Change, Judged
from faultline.stages.repair.corrections import Correction, Method, fit
from faultline.stages.repair.material import CHANGED, Material
from faultline.stages.repair.self_training import self_trained
from faultline.stages.repair.targets import Target
from faultline.stats.sampling import group_folds, subsample

_PLENTY, _FOLDS, _FITTED_CELLS, _MOST_FITTED = 200, 5, 4_000_000, 20_000
_WORTH_MORE = 0.02  # the further gain for which a less simple repair is kept
_ALONE = 3  # targets to try singly, where none of the repairs for all together is verified


@dataclass(frozen=True)
class Split:
    """A third of a large dataset's ids are held out. A small one is cross-validated."""

    fitted: Array
    parts: Array  # for cross-validation, or −1

    @staticmethod
    def of(data: Material, rng: np.random.Generator) -> "Split":
        sizes = {name: len(np.unique(data.ids[data.datasets == name])) for name in data.names}
        small = np.isin(
            data.datasets, [n for n, size in sizes.items() if size < _PLENTY and n != CHANGED]
        )
        small = np.isin(data.ids, data.ids[small])
        strata = pd.factorize(data.datasets)[0] * data.logits.shape[1] + data.truth
        parts = group_folds(data.ids, 3 * _FOLDS, rng, strata)
        most, spent = (
            min(_MOST_FITTED, _FITTED_CELLS // data.logits.shape[1]),
            ~small & (parts % 3 > 0),
        )
        ids, rows = np.unique(data.ids[spent]), int(spent.sum())
        kept = np.isin(data.ids, subsample(ids, len(ids) * most // max(rows, 1), rng))
        return Split(small | kept, np.where(small, parts % _FOLDS, -1))


@dataclass(frozen=True, eq=False)
class Attempt:
    data: Material
    split: Split
    targets: list[Target]
    method: Method
    margin: float
    pools: dict[str, Material]  # unlabelled rows, by dataset

    def _fit(self, fitted: Array) -> Correction:
        if self.method == "self-trained refit":
            return self_trained(self.data, self.targets, fitted, self.pools)
        return fit(self.data, self.targets, fitted, self.method)

    @cached_property
    def correction(self) -> Correction:
        return self._fit(self.split.fitted)

    @cached_property
    def judged(self) -> Judged:
        data, parts = self.data, self.split.parts
        found = self.correction(data)
        for own in (parts == part for part in np.unique(parts[parts >= 0])):
            found[own] = self._fit(self.split.fitted & ~own)(data.take(own))
        return Judged(data, found, ~self.split.fitted | (parts >= 0))

    def fitted(self) -> dict[str, Array]:
        """The positions in each dataset whose labels it used."""
        data = self.data
        names = np.where(data.datasets == CHANGED, data.names[0], data.datasets)
        return {
            name: np.unique(data.positions[self.split.fitted & (names == name)])
            for name in pd.unique(names)
        }

    @property
    def changed_predictions(self) -> int:
        """How many of the labelled samples get another class."""
        data = self.data
        changed = data.said(self.correction(data)) != data.said(data.logits)
        return int(changed[data.datasets != CHANGED].sum())

    @cached_property
    def _gains(self) -> list[Change]:
        return [self.judged.change(one.among, one.metric) for one in self.targets]

    @property
    def gain(self) -> float:
        return float(np.mean(np.nan_to_num([one.difference.value for one in self._gains])))

    @cached_property
    def p_value(self) -> float:
        """That any target is better, allowing for their number."""
        least = min(self.judged.evidence(one.among, one.metric).p_value for one in self.targets)
        return min(least * len(self.targets), 1)

    @property
    def is_clear(self) -> bool:
        return self.p_value <= grading.LEVEL / 2 and self.gain > 0

    def _misses_more(self, name: str) -> bool:
        """A threshold was set to find the positives, so they are not traded for the rest."""
        if not self.data.cut or any(one.trades for one in self.targets):
            return False
        positives = (self.data.datasets == name) & (self.data.truth == 1)
        return self.judged.change(positives, "recall").verdict(self.margin) == "worse"

    @cached_property
    def _overall(self) -> dict[str, Change]:
        own = self.data.datasets
        return {
            name: self.judged.change(own == name, "balanced_accuracy") for name in self.data.names
        }

    @cached_property
    def harmed(self) -> list[str]:
        """The datasets on which it costs too much. A shortcut flatters the old model wherever it
        is present, so there the new one may fall as far as what it does without the feature, and by
        half of what it gains."""
        margin, unaided, found = self.margin, self._overall.get(CHANGED), []
        for name, own in self._overall.items():
            cost, excused = -own.difference.value, False
            if unaided and unaided.verdict(margin) == "better":
                excused = (
                    own.after >= unaided.after - 2 * margin and cost <= unaided.difference.value / 2
                )
            found += [name] * (not excused and (cost > margin or self._misses_more(name)))
        return found

    @property
    def worth(self) -> float:
        """Its gain, less its largest cost."""
        return self.gain + min(
            0, *np.nan_to_num([one.difference.value for one in self._overall.values()])
        )

    @property
    def is_verified(self) -> bool:
        return self.is_clear and not self.harmed


def _suited(data: Material, targets: list[Target], pools: dict[str, Material]) -> Iterator[Method]:
    """The simplest first."""
    if any(one.metric == "brier_score" for one in targets):
        yield "temperature"
    if any(one.metric != "brier_score" for one in targets):
        yield "prior"
        yield from () if data.vectors is None else ("gentle refit", "refit")
    if pools and data.vectors is not None:
        yield "self-trained refit"


def search(
    data: Material, targets: list[Target], pools: dict[str, Material], margin: float, seed: int
) -> tuple[list[Attempt], Attempt | None]:
    """All that were tried, and the one to keep. The targets come worst first."""
    split, tried = Split.of(data, np.random.default_rng(seed)), list[Attempt]()
    for own in [targets, *([one] for one in targets[:_ALONE] if len(targets) > 1)]:
        spare = {
            t.dataset: pools[t.dataset] for t in own if t.is_of_decisions and t.dataset in pools
        }
        tried += [
            Attempt(data, split, own, method, margin, spare) for method in _suited(data, own, spare)
        ]
        if verified := [one for one in tried if one.is_verified]:
            best = max(one.worth for one in verified)
            return tried, next(one for one in verified if one.worth >= best - _WORTH_MORE)
    return tried, None
