"""A search for the mildest chain of perturbations that flips a sample.

A chain's cost is the sum of its severities. Every guide tries only chains that are cheaper than
its best so far, and starts from the same random ones. They differ in what they try next.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from faultline.errors import FaultlineError
from faultline.stages.robustness.calculators import Calculator
from faultline.stages.robustness.forms import kind_of
from faultline.stages.robustness.perturbation import Perturbation, perturbation_of
from faultline.stages.robustness.perturbators import Perturbator
from faultline.stages.robustness.runner import Predict, scores_and_neurons
from faultline.stats.sampling import derive_seed

Guide = Literal["margin", "coverage", "random"]
Chain = tuple[tuple[int, int], ...]  # (perturbator, severity), in the order of the perturbators

_AT_ONCE, _PARENTS, _TRIES, _RANDOM_START = 4, 3, 40, 0.15


@dataclass(frozen=True)
class Flip:
    """`chain` is empty, and `predicted` the original class, where none was found."""

    chain: tuple[tuple[str, int], ...]
    predicted: int
    model_calls: int

    @property
    def cost(self) -> float:
        return sum(severity for _, severity in self.chain) or np.inf


def mildest_flip(
    predict: Predict,
    sample: Any,
    perturbations: Sequence[str | Perturbator] | Perturbation,
    *,
    guide: Guide = "margin",
    budget: int = 100,
    length: int = 3,
    calculators: Mapping[str, Calculator] | None = None,
    seed: int = 0,
) -> Flip:
    """The cheapest chain found, in `budget` model calls, that changes the prediction.

    `predict` is as for `robustness_test`. `margin` varies the chains that came nearest to a flip,
    and `coverage` those that hit most that was new to `calculators`. `perturb` replays the chain
    with the same seed.

    >>> def is_dark(images): return [[0.25, image.mean()] for image in images]
    >>> mildest_flip(is_dark, np.zeros((4, 4)), ["contrast", "brightness"]).chain
    (('brightness', 3),)
    """
    if not isinstance(perturbations, Perturbation):
        perturbations = perturbation_of(perturbations, kind_of(sample))
    steps = perturbations.steps
    if guide not in ("margin", "coverage", "random") or min(budget, length, len(steps)) < 1:
        raise FaultlineError(
            "Give a guide of margin, coverage or random, a budget and length of at least 1, and "
            "some perturbations."
        )
    scores, active = scores_and_neurons(predict, [sample])
    if guide == "coverage" and not (calculators and active):
        raise FaultlineError("Guiding by coverage needs calculators, and neurons from predict.")
    own, seen = int(scores.argmax()), []
    if guide == "coverage" and calculators and active:
        seen = [one.copy().update(active) for one in calculators.values()]
    chains = _Chains(len(steps), length, np.random.default_rng(derive_seed(seed, "search")))
    found = Flip((), own, 1)

    while (calls := 1 + len(chains.promise)) < budget:
        blind = guide == "random" or calls <= _RANDOM_START * budget
        if not (batch := chains.propose(min(_AT_ONCE, budget - calls), blind)):
            break
        changed = [
            Perturbation(tuple(steps[i] for i, _ in c)).apply(sample, [s for _, s in c], seed)
            for c in batch
        ]
        scores, active = scores_and_neurons(predict, changed)
        for row, chain in enumerate(batch):
            if seen and active:
                before = sum(one.get_coverage().covered for one in seen)
                one_row = active.take(slice(row, row + 1))
                promise = float(
                    sum(c.update(one_row).get_coverage().covered for c in seen) - before
                )
            else:
                promise = np.delete(scores[row], own).max() - scores[row, own]
            chains.promise[chain] = promise
            if (said := int(scores[row].argmax())) != own and _cost(chain) < found.cost:
                found = Flip(tuple((steps[i][0], s) for i, s in chain), said, 0)
                chains.most = _cost(chain) - 1
    return Flip(found.chain, found.predicted, 1 + len(chains.promise))


def _cost(chain: Chain) -> int:
    return sum(severity for _, severity in chain)


class _Chains:
    """The chains tried so far, and new ones of cost up to `most`."""

    def __init__(self, count: int, length: int, rng: np.random.Generator) -> None:
        self._count, self._length, self._rng = count, min(length, count), rng
        self.most = 5 * self._length
        self.promise: dict[Chain, float] = {}

    def propose(self, count: int, blind: bool) -> list[Chain]:
        ranked = sorted(self.promise, key=self.promise.__getitem__, reverse=True)
        batch: dict[Chain, None] = {}
        for attempt in range(2 * _TRIES * count):
            if len(batch) == count or not self.most:
                break
            if blind or not ranked or attempt >= _TRIES * count:
                steps = self._drawn()
            else:  # look further down as the neighbours of the best run out
                reach = min(_PARENTS + attempt // 8, len(ranked))
                steps = self._varied(dict(ranked[self._rng.integers(reach)]))
            chain = self._trimmed(steps)
            if chain and chain not in self.promise:
                batch[chain] = None
        return list(batch)

    def _drawn(self) -> dict[int, int]:
        size = self._rng.integers(1, self._length + 1)
        chosen = self._rng.choice(self._count, size, replace=False)
        return {int(step): int(self._rng.integers(1, 6)) for step in chosen}

    def _varied(self, steps: dict[int, int]) -> dict[int, int]:
        own, other = int(self._rng.choice(list(steps))), int(self._rng.integers(self._count))
        move = self._rng.integers(3)
        if move == 0:  # stronger, at the others' expense if need be
            steps[own] = min(5, steps[own] + int(self._rng.integers(1, 4)))
        elif move == 1:  # one step fewer, and its severity passed on
            freed = steps.pop(own)
            heir = int(self._rng.choice(list(steps))) if steps else other
            steps[heir] = min(5, steps.get(heir, 0) + freed)
        else:
            if len(steps) == self._length:
                del steps[own]
            steps[other] = int(self._rng.integers(1, 6))
        return steps

    def _trimmed(self, steps: dict[int, int]) -> Chain:
        while sum(steps.values()) > self.most:
            steps[int(self._rng.choice([step for step in steps if steps[step]]))] -= 1
        return tuple(sorted((step, severity) for step, severity in steps.items() if severity))
