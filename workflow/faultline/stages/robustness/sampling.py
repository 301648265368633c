"""Adaptive sampling: the sets are run a look at a time, as far as their verdicts need."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches
from faultline.progress import report_progress
from faultline.stages.robustness.allocation import Allocation, Trial
from faultline.stages.robustness.outcomes import ALL, SKIPPED, Outcome, Tally
from faultline.stages.robustness.screen import Screen
from faultline.stats.multiple_testing import alpha_share, sequential_sizes
from faultline.stats.sampling import derive_seed

_FIRST_LOOK = 32
_BUDGET = 0.1  # of the calls of full sampling. Past it, only the findings get more


class Request(NamedTuple):
    name: str
    severity: int
    rows: Array


class Answer(NamedTuple):
    predicted: Array
    embeddings: Array
    tally: Tally


@dataclass(frozen=True)
class Design:
    names: list[str]
    severities: list[int]
    max_drop: float
    mild: int
    seed: int

    @property
    def sets(self) -> list[tuple[str, int]]:
        return list(product(self.names, self.severities))

    def usual_calls(self, samples: int) -> int:
        ends = (
            len(self.names)
            * min(2, len(self.severities))
            * sequential_sizes(_FIRST_LOOK, samples)[0]
        )
        full = samples * len(self.sets)
        return samples + min(full, max(round(_BUDGET * full), ends + samples))


def spread_order(count: int, rng: np.random.Generator) -> Array:
    """A random order of positions in which every beginning is spread evenly over them all.

    It is van der Corput's sequence, scrambled: each half of a range takes its turns in a random
    order, so every position is equally likely to come early.
    """

    def order(positions: Array) -> Array:
        if len(positions) < 3:
            return rng.permutation(positions)
        first, second = np.array_split(positions[:: rng.choice([1, -1])], 2)
        merged = np.empty_like(positions)
        merged[::2], merged[1::2] = order(first), order(second)
        return merged

    return np.roll(np.arange(count), rng.integers(count))[order(np.arange(count))]


def _by_likeness(truth: Array, right: Array, logits: Array) -> Array:
    """Samples that are likely to fail together, side by side. A look takes evenly from them all."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    few = len(np.unique(truth)) <= _FIRST_LOOK // 8
    return np.lexsort([first - second, truth * few, right])


def sample_sets(
    respond: Callable[[Sequence[Request]], Iterable[Answer]], design: Design, truth: Array,
    clean: Array, logits: Array, screen: Screen | None, embeddings: Array, batch: int,
) -> list[Outcome]:  # fmt: skip
    """An outcome for each set, then one for them all, in which each sample had one at random.

    `clean` and `logits` are the model's answers on the unchanged samples. `embeddings` (samples,
    sets, dimensions) is filled in. With no `screen`, every set that may do harm is run in full.
    """
    total, rng = len(truth), np.random.default_rng(derive_seed(design.seed, "sampling"))
    right, sizes = clean == truth, sequential_sizes(_FIRST_LOOK, total)
    alike = _by_likeness(truth, right, logits)
    order, usual, spent = spread_order(total, rng), design.usual_calls(total), 0
    trials = [Trial(*one) for one in design.sets]
    outcomes = {one: Outcome(one.name, one.severity, [SKIPPED] * total) for one in trials}
    places, forecasts = {one: place for place, one in enumerate(trials)}, dict[Trial, float]()

    def ask(wanted: dict[Trial, Array]) -> Iterable[tuple[Trial, Array, Answer]]:
        nonlocal spent
        parts = [(t, rows[p]) for t, rows in wanted.items() for p in batches(len(rows), batch)]
        answers = respond([Request(one.name, one.severity, rows) for one, rows in parts])
        for (one, rows), answer in zip(parts, answers, strict=True):
            spent += len(rows)
            report_progress(min(spent, usual - 1), usual, len(rows))
            yield one, rows, answer

    def next_rows(one: Trial) -> Array:
        return alike[order[one.count : next(size for size in sizes if size > one.count)]]

    def forecast(one: Trial) -> float:
        if screen and one not in forecasts:
            rows = outcomes[one].rows
            own = embeddings[rows, places[one]]
            forecasts[one] = screen.p_value(one.name, one.severity, rows, own)
        return forecasts.get(one, np.nan)

    def affordable(wanted: list[Trial]) -> list[Trial]:
        wanted = [one for one in wanted if one.count == wanted[0].count]
        return (
            wanted[: max(0, usual - total - spent) // len(next_rows(wanted[0]))] if wanted else []
        )

    allocation = Allocation(trials, design.max_drop, design.mild, forecast)
    while chosen := allocation.needed() or affordable(allocation.useful()):
        for one, rows, answer in ask({one: next_rows(one) for one in chosen}):
            outcomes[one].record(rows, answer.predicted, answer.tally)
            embeddings[rows, places[one]] = answer.embeddings
        for one in chosen:
            said = np.array(outcomes[one].predicted)
            one.update((1 * right - (said == truth))[alike][said[alike] != SKIPPED], total)
            forecasts.pop(one, None)

    for one, outcome in outcomes.items():
        if not one.count:
            outcome.status = "not_run"
            continue
        outcome.error_share = alpha_share(sizes.index(one.count), len(sizes))
        if not one.complete:
            outcome.status = "open" if allocation.is_open(one) else "decided"

    # The sets that were run are no fair sample of all sets, so their mean needs draws of its own.
    drawn = np.resize(rng.permutation(len(trials)), total)[rng.permutation(total)]
    known = np.array([outcomes[trials[own]].predicted[row] for row, own in enumerate(drawn)])
    together = Outcome(ALL, 0, known.tolist())
    missing = {one: np.flatnonzero((drawn == places[one]) & (known == SKIPPED)) for one in trials}
    for _, rows, answer in ask(missing):
        together.record(rows, answer.predicted, answer.tally)
    return [*outcomes.values(), together]
