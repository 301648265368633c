"""A search for the mildest chain of perturbations that flips a sample's prediction.

A chain's cost is the sum of its severities. Every guide tries only chains that are cheaper than
its best so far, and starts from the same random ones. They differ in what they try next.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.stages.robustness.coverage import Calculator, Neurons
from faultline.stages.robustness.in_memory import Predict, call_predict
from faultline.stages.robustness.perturbation import (
    MAX_SEVERITY,
    Perturbation,
    as_perturbation,
    perturbator_kind,
)
from faultline.stages.robustness.perturbators import Perturbator
from faultline.stats.sampling import derive_seed

Guide = Literal["margin", "coverage", "random"]

_BATCH_SIZE = 4  # chains in each call of `predict`
_N_PARENTS = 3  # the fittest chains, which are mutated first
_ATTEMPTS = 40  # at mutating, for each chain wanted; then as many again at random
_RANDOM_START = 0.15  # the share of the budget that every guide spends at random


class _Link(NamedTuple):
    step: int  # its index among the perturbations
    severity: int


_Chain = tuple[_Link, ...]  # in the order of the perturbations
_Severities = dict[int, int]  # by step: a chain that is being edited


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
    sample: object,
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
        perturbations = as_perturbation(perturbations, perturbator_kind(sample))
    steps = perturbations.steps
    if guide not in get_args(Guide) or min(budget, length, len(steps)) < 1:
        raise FaultlineError(
            "Give a guide of margin, coverage or random, a budget and length of at least 1, and "
            "some perturbations."
        )

    y_score, activations = call_predict(predict, [sample])
    original_class = int(y_score.argmax())
    covered: list[Calculator] = []
    if guide == "coverage":
        if not (calculators and activations):
            raise FaultlineError("Guiding by coverage needs calculators, and neurons from predict.")
        covered = [calculator.copy().update(activations) for calculator in calculators.values()]

    def apply(chain: _Chain) -> object:
        perturbation = Perturbation(tuple(steps[link.step] for link in chain))
        return perturbation.apply(sample, [link.severity for link in chain], seed)

    population = _Population(len(steps), length, np.random.default_rng(derive_seed(seed, "search")))
    best_chain: _Chain = ()
    best_class = original_class
    n_calls = 1
    while n_calls < budget:
        at_random = guide == "random" or n_calls <= _RANDOM_START * budget
        chains = population.propose(min(_BATCH_SIZE, budget - n_calls), at_random)
        if not chains:
            break
        y_score, activations = call_predict(predict, [apply(chain) for chain in chains])
        n_calls += len(chains)
        for row, chain in enumerate(chains):
            if covered and activations:
                fitness = _add_coverage(covered, activations.take(slice(row, row + 1)))
            else:
                fitness = _margin(y_score[row], original_class)
            population.fitness[chain] = fitness

            predicted = int(y_score[row].argmax())
            if predicted != original_class and _cost(chain) <= population.max_cost:
                best_chain = chain
                best_class = predicted
                population.max_cost = _cost(chain) - 1

    named_chain = tuple((steps[link.step].name, link.severity) for link in best_chain)
    return Flip(named_chain, best_class, n_calls)


def _cost(chain: _Chain) -> int:
    return sum(link.severity for link in chain)


def _margin(scores: Array, original_class: int) -> float:
    """How far the best other class is ahead of the original one."""
    return np.delete(scores, original_class).max() - scores[original_class]


def _add_coverage(calculators: list[Calculator], activations: Neurons) -> float:
    """Update the calculators, and return how much more they now cover."""
    gain = 0
    for calculator in calculators:
        before = calculator.get_coverage().covered
        gain += calculator.update(activations).get_coverage().covered - before
    return gain


class _Population:
    """The chains tried so far, from which it proposes new ones that cost up to `max_cost`."""

    def __init__(self, n_steps: int, max_length: int, rng: np.random.Generator) -> None:
        self._n_steps = n_steps
        self._max_length = min(max_length, n_steps)
        self._rng = rng
        self.max_cost = MAX_SEVERITY * self._max_length
        self.fitness: dict[_Chain, float] = {}

    def propose(self, n_chains: int, at_random: bool) -> list[_Chain]:
        """Untried chains. There are fewer, or none, once they are hard to find."""
        ranked = sorted(self.fitness, key=self.fitness.__getitem__, reverse=True)
        proposals: list[_Chain] = []
        for attempt in range(2 * _ATTEMPTS * n_chains):
            if len(proposals) == n_chains or not self.max_cost:
                break
            if at_random or not ranked or attempt >= _ATTEMPTS * n_chains:
                severities = self._draw()
            else:
                # Look further down the ranking as the neighbours of the best run out.
                n_parents = min(_N_PARENTS + attempt // 8, len(ranked))
                severities = self._mutate(ranked[self._rng.integers(n_parents)])
            chain = self._trim(severities)
            if chain and chain not in self.fitness and chain not in proposals:
                proposals.append(chain)
        return proposals

    def _draw_severity(self) -> int:
        return int(self._rng.integers(1, MAX_SEVERITY + 1))

    def _draw(self) -> _Severities:
        length = self._rng.integers(1, self._max_length + 1)
        steps = self._rng.choice(self._n_steps, length, replace=False)
        return {int(step): self._draw_severity() for step in steps}

    def _mutate(self, parent: _Chain) -> _Severities:
        severities = {link.step: link.severity for link in parent}
        step = int(self._rng.choice(list(severities)))
        new_step = int(self._rng.integers(self._n_steps))
        mutation = self._rng.integers(3)
        if mutation == 0:  # stronger, at the other steps' expense if need be
            increase = int(self._rng.integers(1, 4))
            severities[step] = min(MAX_SEVERITY, severities[step] + increase)
        elif mutation == 1:  # one step fewer, and its severity passed on
            freed = severities.pop(step)
            heir = int(self._rng.choice(list(severities))) if severities else new_step
            severities[heir] = min(MAX_SEVERITY, severities.get(heir, 0) + freed)
        else:  # a new step, in place of an old one if the chain is full
            if len(severities) == self._max_length:
                del severities[step]
            severities[new_step] = self._draw_severity()
        return severities

    def _trim(self, severities: _Severities) -> _Chain:
        """Weaken steps at random until the chain is cheap enough."""
        while sum(severities.values()) > self.max_cost:
            active_steps = [step for step, severity in severities.items() if severity]
            severities[int(self._rng.choice(active_steps))] -= 1
        links = [_Link(step, severity) for step, severity in severities.items() if severity]
        return tuple(sorted(links))
