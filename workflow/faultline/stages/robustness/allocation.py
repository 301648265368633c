"""Which sets get more samples: those on which a breaking point or a finding still depends.

A set is decided once its remaining samples are unlikely to change its verdict, which is stochastic
curtailment (Lan, Simon and Halperin, 1982). Severities that are skipped are taken to do no less
harm than milder ones, and to be no harder to notice.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from faultline.arrays import Array

_SURE = 2.0  # standard errors
_TIE = 0.02  # a fall within this of the worst one would make the same finding
# The forecast's p-values: a set is plainly shifted, probably noticed, or probably not.
_PLAIN, _NOTICED, _UNNOTICED = 0.005, 0.02, 0.15


@dataclass(eq=False)
class Trial:
    """A set so far. `reach` is how far the drop on all its samples may lie from `drop`."""

    name: str
    severity: int
    count: int = 0
    complete: bool = False
    drop: float = 0.0
    reach: float = 1.0
    chance: float = 0.0  # the drop that chance could explain on all its samples

    def update(self, lost: Array, total: int) -> None:
        """`lost` is 1, 0 or −1 for each sample run, with like samples next to each other."""
        count = self.count = len(lost)
        self.complete, self.drop = count == total, float(lost.mean())
        # Neighbours' differences leave out the spread between strata. It allows for 2 more flips.
        within = (np.sum(np.diff(lost) ** 2) / 2 + 2) / count
        self.reach = _SURE * float(np.sqrt(within * (1 / count - 1 / total)))
        self.chance = _SURE * float(np.sqrt(lost.var() / total))


class Allocation:
    def __init__(
        self, trials: list[Trial], max_drop: float, mild: int, forecast: Callable[[Trial], float]
    ) -> None:
        """`trials` are by perturbation, then severity. `forecast` is NaN where it cannot tell."""
        self._ladders = {name: list(own) for name, own in groupby(trials, lambda one: one.name)}
        self._bar, self._mild, self._forecast = max_drop + 1e-6, mild, forecast

    def needed(self) -> list[Trial]:
        """What must be run next, whatever it costs."""
        return list(self._bisections()) or self._unnoticed() or self._soonest()

    def useful(self) -> list[Trial]:
        """The open sets that could move a breaking point, those with the fewest samples first."""
        found = []
        for ladder in self._ladders.values():
            run = [one for one in ladder if one.count]
            point = next((place for place, one in enumerate(run) if one.drop > self._bar), len(run))
            # The first with harm, and the harshest before it that is not known to be harmless.
            found += [one for one in run[:point] if self.is_open(one)][-1:]
            found += [one for one in run[point : point + 1] if self.is_open(one)]
        return sorted(found, key=lambda one: one.count)

    def is_open(self, one: Trial) -> bool:
        highest = one.drop + one.reach if one.drop > self._bar else self._ceiling(one)
        return one.drop - one.reach < self._bar < highest

    def _bisections(self) -> Iterator[Trial]:
        """Both ends, then the middle of the gap below the first severity with harm."""
        for ladder in self._ladders.values():
            if ends := [one for one in dict.fromkeys([ladder[0], ladder[-1]]) if not one.count]:
                yield from ends
                continue
            gap: list[Trial] = []
            for one in ladder:
                if one.count and one.drop > self._bar:
                    yield from gap[len(gap) // 2 :][:1]
                    break
                gap = [] if one.count else [*gap, one]

    def _unnoticed(self) -> list[Trial]:
        """Towards the worst harm that the shift tests miss."""
        hidden = []
        for ladder in self._ladders.values():
            for one in ladder:
                if one.count and self._forecast(one) <= _PLAIN:
                    break
                hidden.append(one)
        missed = [one for one in hidden if self._stands(one) and self._forecast(one) >= _UNNOTICED]
        return self._contender(hidden, missed)

    def _soonest(self) -> list[Trial]:
        """Towards the worst noticed harm at the mildest severity that has any."""
        for rung in zip(*self._ladders.values(), strict=True):
            if rung[0].severity > self._mild:
                break
            seen = [one for one in rung if self._stands(one) and self._forecast(one) <= _NOTICED]
            if (contender := self._contender(rung, seen)) or seen:
                return contender
        return []

    def _stands(self, one: Trial) -> bool:
        return one.complete and one.drop > max(self._bar, 1.25 * one.chance)

    def _contender(self, trials: Iterable[Trial], leaders: list[Trial]) -> list[Trial]:
        """The unfinished set that is likeliest to be worse than the leaders, if any could be."""
        bar = max([self._bar, *(one.drop + _TIE for one in leaders)])
        guides = {one: self._from(one)[0] for one in trials if not one.complete}
        able = [one for one, by in guides.items() if self._ceiling(one) > max(bar, by.chance)]
        return sorted(able, key=lambda one: (guides[one].drop, one.severity))[-1:]

    def _from(self, one: Trial) -> list[Trial]:
        """The sets that were run at this severity and above."""
        return [
            own for own in self._ladders[one.name] if own.count and own.severity >= one.severity
        ]

    def _ceiling(self, one: Trial) -> float:
        """The most its drop can be. A harsher set that did better than this one is no bound."""
        highs = [own.drop + own.reach for own in self._from(one)]
        return min(high for high in highs if high >= one.drop or not one.count)
