"""Adaptive sampling: each set is run in rounds, only as far as its verdict needs.

A set gets more samples while a breaking point or a finding still depends on it. It is decided once
its remaining samples are unlikely to change its verdict, which is stochastic curtailment (Lan,
Simon and Halperin, 1982). Severities that are skipped are taken to do no less harm than milder
ones, and to be no harder to notice.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from faultline.arrays import Array
from faultline.parallel import batches, report_progress
from faultline.stages.robustness.outcomes import ALL, SKIPPED, BatchResult, Outcome
from faultline.stats.multiple_testing import alpha_share, sequential_sizes
from faultline.stats.sampling import derive_seed, split_clean_and_perturbed

_FIRST_ROUND_SIZE = 32
_BUDGET = 0.1  # of the calls of full sampling. Past it, only the findings get more
_Z = 2.0  # the standard errors in a margin

# The forecast's p-values at which a set is plainly shifted, probably noticed, and probably not.
_P_PLAINLY_SHIFTED = 0.005
_P_NOTICED = 0.02
_P_UNNOTICED = 0.15
_N_PERMUTATIONS = 499
_MAX_PER_SIDE = 1000


@dataclass(frozen=True)
class SamplingDesign:
    perturbations: list[str]
    severities: list[int]
    max_drop: float
    mild_severity: int
    seed: int

    @property
    def sets(self) -> list[tuple[str, int]]:
        return list(product(self.perturbations, self.severities))

    def expected_calls(self, n_samples: int) -> int:
        """The usual number of model calls, with one for each sample for the mean over all sets."""
        n_end_sets = len(self.perturbations) * min(2, len(self.severities))
        first_round = n_end_sets * sequential_sizes(_FIRST_ROUND_SIZE, n_samples)[0]
        full = n_samples * len(self.sets)
        budget = max(round(_BUDGET * full), first_round + n_samples)
        return n_samples + min(full, budget)


@dataclass(frozen=True)
class ShiftForecast:
    """Whether the shift tests will notice a set. It only steers the sampling, and is no verdict."""

    reference: Array  # the whole reference's embeddings
    groups: Array  # its ids
    positions: Array  # in it, of the selected samples
    seed: int

    def p_value(self, name: str, severity: int, indices: Array, embeddings: Array) -> float:
        """Of an energy test on one sample of each id. `indices` are among the selected samples."""
        rng = np.random.default_rng(derive_seed(self.seed, name, severity))
        positions = self.positions[indices]
        is_clean, is_perturbed = split_clean_and_perturbed(self.groups, positions, rng)
        clean = self.reference[_one_per_group(is_clean, self.groups, rng)]
        perturbed = embeddings[_one_per_group(is_perturbed, self.groups[positions], rng)]
        return _energy_test(clean, perturbed, rng) if len(clean) else 1.0


def _one_per_group(mask: Array, groups: Array, rng: np.random.Generator) -> Array:
    _, first_of_group = np.unique(groups[mask], return_index=True)
    indices = np.flatnonzero(mask)[first_of_group]
    return np.sort(rng.permutation(indices)[:_MAX_PER_SIDE])


def _energy_test(x: Array, y: Array, rng: np.random.Generator) -> float:
    """The permutation p-value of Székely and Rizzo's energy test, on standardised features."""
    points = np.vstack([x, y]).astype(np.float64)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
    products = points @ points.T
    norms = products.diagonal()
    distances = np.sqrt(np.maximum(norms + norms[:, None] - 2 * products, 0))

    observed_weights = np.repeat([len(y), -len(x)], [len(x), len(y)])
    weights = np.tile(observed_weights, (_N_PERMUTATIONS + 1, 1))
    weights[1:] = rng.permuted(weights[1:], axis=1)
    energies = -np.einsum("ij,ij->i", weights @ distances, weights)
    observed = energies[0]
    return float(np.mean(energies >= observed - 1e-9 * abs(observed)))


@dataclass(eq=False)
class _Trial:
    """What is known of one set so far."""

    outcome: Outcome
    index: int  # among the design's sets
    n_run: int = 0
    is_complete: bool = False
    drop: float = 0.0  # in accuracy, on the samples run
    margin: float = 1.0  # how far from that the drop on all samples may lie
    chance_drop: float = 0.0  # the drop that chance could explain on all samples
    p_value: float | None = None  # the forecast, once it has been asked for

    @property
    def severity(self) -> int:
        return self.outcome.severity

    def update(self, losses: Array, n_samples: int) -> None:
        """`losses` is 1, 0 or −1 for each sample run, with similar samples next to each other."""
        self.n_run = len(losses)
        self.is_complete = self.n_run == n_samples
        self.drop = float(losses.mean())
        # Neighbours' differences leave out the spread between strata. It allows for 2 more flips.
        variance = (np.sum(np.diff(losses) ** 2) / 2 + 2) / self.n_run
        self.margin = _Z * float(np.sqrt(variance * (1 / self.n_run - 1 / n_samples)))
        self.chance_drop = _Z * float(np.sqrt(losses.var() / n_samples))
        self.p_value = None


class _Allocation:
    """Chooses the sets for the next round. A ladder is one perturbation's sets, mildest first."""

    def __init__(
        self, trials: list[_Trial], design: SamplingDesign, forecast: Callable[[_Trial], float]
    ) -> None:
        """`forecast` gives a p-value, or NaN where it cannot tell."""
        self._ladders: dict[str, list[_Trial]] = {}
        for trial in trials:
            self._ladders.setdefault(trial.outcome.perturbation, []).append(trial)
        self._max_drop = design.max_drop + 1e-6
        self._mild_severity = design.mild_severity
        self._forecast = forecast

    def required(self) -> list[_Trial]:
        """What must be run next, whatever it costs."""
        return list(self._bisect()) or self._seek_unnoticed_harm() or self._seek_mildest_harm()

    def optional(self) -> list[_Trial]:
        """The open sets that could move a breaking point, those with the fewest samples first."""
        trials = []
        for ladder in self._ladders.values():
            # The harshest open set below the first that does harm, and that one if it is open.
            open_below: list[_Trial] = []
            open_harmful = []
            for trial in ladder:
                if not trial.n_run:
                    continue
                if trial.drop > self._max_drop:
                    open_harmful = [trial] if self.is_open(trial) else []
                    break
                if self.is_open(trial):
                    open_below = [trial]
            trials += open_below + open_harmful
        return sorted(trials, key=lambda trial: trial.n_run)

    def is_open(self, trial: _Trial) -> bool:
        """Whether its drop on all samples could lie on either side of `max_drop`."""
        if trial.drop > self._max_drop:
            highest = trial.drop + trial.margin
        else:
            highest = self._highest_drop(trial)
        return trial.drop - trial.margin < self._max_drop < highest

    def _bisect(self) -> Iterator[_Trial]:
        """Both ends of each ladder, then the middle of the gap below the first harmful severity."""
        for ladder in self._ladders.values():
            ends = dict.fromkeys([ladder[0], ladder[-1]])
            if new_ends := [trial for trial in ends if not trial.n_run]:
                yield from new_ends
                continue
            gap: list[_Trial] = []
            for trial in ladder:
                if not trial.n_run:
                    gap.append(trial)
                elif trial.drop > self._max_drop:
                    if gap:
                        yield gap[len(gap) // 2]
                    break
                else:
                    gap = []

    def _seek_unnoticed_harm(self) -> list[_Trial]:
        """Towards the worst harm that the shift tests miss."""
        candidates = []
        for ladder in self._ladders.values():
            for trial in ladder:
                if trial.n_run and self._forecast(trial) <= _P_PLAINLY_SHIFTED:
                    break
                candidates.append(trial)
        unnoticed = [
            trial
            for trial in candidates
            if self._is_proven_harm(trial) and self._forecast(trial) >= _P_UNNOTICED
        ]
        return self._challenger(candidates, unnoticed)

    def _seek_mildest_harm(self) -> list[_Trial]:
        """Towards the worst noticed harm at the mildest severity that has any."""
        for same_severity in zip(*self._ladders.values(), strict=True):
            if same_severity[0].severity > self._mild_severity:
                break
            noticed = [
                trial
                for trial in same_severity
                if self._is_proven_harm(trial) and self._forecast(trial) <= _P_NOTICED
            ]
            challenger = self._challenger(same_severity, noticed)
            if challenger or noticed:
                return challenger
        return []

    def _is_proven_harm(self, trial: _Trial) -> bool:
        return trial.is_complete and trial.drop > max(self._max_drop, 1.25 * trial.chance_drop)

    def _challenger(self, trials: Iterable[_Trial], leaders: list[_Trial]) -> list[_Trial]:
        """The unfinished set that is likeliest to be worse than the leaders, if any could be."""
        drop_to_beat = max([self._max_drop, *(leader.drop for leader in leaders)])
        expected_drops = {}
        for trial in trials:
            if trial.is_complete:
                continue
            nearest = self._run_at_or_above(trial)[0]
            if self._highest_drop(trial) > max(drop_to_beat, nearest.chance_drop):
                expected_drops[trial] = nearest.drop
        ranked = sorted(expected_drops, key=lambda trial: (expected_drops[trial], trial.severity))
        return ranked[-1:]

    def _run_at_or_above(self, trial: _Trial) -> list[_Trial]:
        ladder = self._ladders[trial.outcome.perturbation]
        return [other for other in ladder if other.n_run and other.severity >= trial.severity]

    def _highest_drop(self, trial: _Trial) -> float:
        """The most that its drop can be. A harsher set that did better than it is no bound."""
        bounds = [other.drop + other.margin for other in self._run_at_or_above(trial)]
        return min(bound for bound in bounds if bound >= trial.drop or not trial.n_run)


def spread_order(n_samples: int, rng: np.random.Generator) -> Array:
    """A random order of positions in which every beginning is spread evenly over them all.

    It is van der Corput's sequence, scrambled: each half of a range takes its turns in a random
    order, so every position is equally likely to come early.
    """

    def interleave(positions: Array) -> Array:
        if len(positions) < 3:
            return rng.permutation(positions)
        direction = rng.choice([1, -1])
        first, second = np.array_split(positions[::direction], 2)
        merged = np.empty_like(positions)
        merged[::2] = interleave(first)
        merged[1::2] = interleave(second)
        return merged

    rotated = np.roll(np.arange(n_samples), rng.integers(n_samples))
    return rotated[interleave(np.arange(n_samples))]


def _similarity_order(y_true: Array, is_correct: Array, logits: Array) -> Array:
    """Put samples that are likely to fail together side by side. A round takes evenly from all."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    has_few_classes = len(np.unique(y_true)) <= _FIRST_ROUND_SIZE // 8
    strata = y_true if has_few_classes else np.zeros_like(y_true)
    return np.lexsort([first - second, strata, is_correct])


class BatchRequest(NamedTuple):
    perturbation: str
    severity: int
    indices: Array


RunBatches = Callable[[Sequence[BatchRequest]], Iterable[BatchResult]]


def sample_sets(
    run_batches: RunBatches,
    design: SamplingDesign,
    y_true: Array,
    clean_pred: Array,
    clean_logits: Array,
    forecast: ShiftForecast | None,
    embeddings: Array,
    batch_size: int,
) -> list[Outcome]:
    """An outcome for each set, then one for them all, in which each sample had one at random.

    `embeddings` (n_samples, n_sets, n_features) is filled in. With no `forecast`, every set that
    may do harm is run in full.
    """
    n_samples = len(y_true)
    rng = np.random.default_rng(derive_seed(design.seed, "sampling"))
    is_correct = clean_pred == y_true
    by_similarity = _similarity_order(y_true, is_correct, clean_logits)
    sample_order = by_similarity[spread_order(n_samples, rng)]
    round_sizes = sequential_sizes(_FIRST_ROUND_SIZE, n_samples)
    runner = _Runner(run_batches, batch_size, design.expected_calls(n_samples))
    trials = [
        _Trial(Outcome(name, severity, [SKIPPED] * n_samples), index)
        for index, (name, severity) in enumerate(design.sets)
    ]

    def next_indices(trial: _Trial) -> Array:
        next_size = next(size for size in round_sizes if size > trial.n_run)
        return sample_order[trial.n_run : next_size]

    def p_value(trial: _Trial) -> float:
        if forecast is None:
            return np.nan
        if trial.p_value is None:
            indices = trial.outcome.indices
            trial.p_value = forecast.p_value(
                trial.outcome.perturbation,
                trial.severity,
                indices,
                embeddings[indices, trial.index],
            )
        return trial.p_value

    def affordable(wanted: list[_Trial]) -> list[_Trial]:
        """Of those with the fewest samples, as many as the remaining calls pay for."""
        if not wanted:
            return []
        least_run = [trial for trial in wanted if trial.n_run == wanted[0].n_run]
        remaining_calls = max(0, runner.expected_calls - n_samples - runner.n_calls)
        return least_run[: remaining_calls // len(next_indices(wanted[0]))]

    allocation = _Allocation(trials, design, p_value)
    while chosen := allocation.required() or affordable(allocation.optional()):
        for trial, indices, result in runner.run({trial: next_indices(trial) for trial in chosen}):
            trial.outcome.record(indices, result)
            embeddings[indices, trial.index] = result.embeddings
        for trial in chosen:
            y_pred = np.array(trial.outcome.y_pred)
            losses = is_correct.astype(int) - (y_pred == y_true)
            indices_run = by_similarity[y_pred[by_similarity] != SKIPPED]
            trial.update(losses[indices_run], n_samples)

    for trial in trials:
        if not trial.n_run:
            trial.outcome.status = "not_run"
            continue
        trial.outcome.alpha_share = alpha_share(round_sizes.index(trial.n_run), len(round_sizes))
        if not trial.is_complete:
            trial.outcome.status = "open" if allocation.is_open(trial) else "decided"

    pooled = _sample_all_sets(trials, n_samples, runner, rng)
    return [*(trial.outcome for trial in trials), pooled]


@dataclass
class _Runner:
    """Runs samples in batches, and counts and reports the model calls."""

    run_batches: RunBatches
    batch_size: int
    expected_calls: int
    n_calls: int = 0

    def run(self, wanted: dict[_Trial, Array]) -> Iterator[tuple[_Trial, Array, BatchResult]]:
        trials = []
        requests = []
        for trial, indices in wanted.items():
            name = trial.outcome.perturbation
            for part in batches(len(indices), self.batch_size):
                trials.append(trial)
                requests.append(BatchRequest(name, trial.severity, indices[part]))
        results = self.run_batches(requests)
        for trial, request, result in zip(trials, requests, results, strict=True):
            self.n_calls += len(request.indices)
            n_done = min(self.n_calls, self.expected_calls - 1)
            report_progress(n_done, self.expected_calls, len(request.indices))
            yield trial, request.indices, result


def _sample_all_sets(
    trials: list[_Trial], n_samples: int, runner: _Runner, rng: np.random.Generator
) -> Outcome:
    """The sets that were run are no fair sample of all, so their mean needs draws of its own."""
    balanced = np.resize(rng.permutation(len(trials)), n_samples)
    set_of_sample = balanced[rng.permutation(n_samples)]
    y_pred = [
        trials[set_index].outcome.y_pred[sample] for sample, set_index in enumerate(set_of_sample)
    ]
    is_missing = np.array(y_pred) == SKIPPED
    missing = {
        trial: np.flatnonzero((set_of_sample == trial.index) & is_missing) for trial in trials
    }
    pooled = Outcome(ALL, 0, y_pred)
    for _, indices, result in runner.run(missing):
        pooled.record(indices, result)
    return pooled
