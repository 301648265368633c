"""Which samples to label, and what each label weighs.

The samples are laid on a line, so that neighbours are likely to be right or wrong together. Each
takes a length that grows with the doubt about it, and the draws step along by the golden ratio. So
any first part of them is spread over the line like a stratified sample, whatever the budget.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.models.predictions import Predictions
from faultline.parallel import batches
from faultline.stages.labelling.store import Draw
from faultline.stats.estimation.estimator import MAX_SAMPLES, AccuracyEstimator, ModelOutputs
from faultline.stats.estimation.probabilities import TemperatureScaling, match_priors

N_COMPONENTS = 16  # of the embeddings
_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2
_N_STRATA = 256
_MIN_VARIANCE = 0.04  # of being right, so that the surest samples are drawn too
_GUESS_WEIGHT = 2.0  # of the chance of being right, against the embedding
_EVEN_SHARE = 0.15  # of the draws, which all predicted classes get alike
_MAX_EVEN_CLASSES = 10
_MIN_REFERENCE_LABELS = 20
_MAX_GUESSED = 100_000
_RARE = 0.1  # the share under which one of two classes is sought out
_MIN_RARE_LABELS = 5  # in the reference
_RARE_DRAWS = 0.6  # the share of the draws that then follow the chance of that class


def guess_p_correct(
    reference: Predictions,
    reference_embeddings: Array,
    candidate: Predictions,
    candidate_embeddings: Array,
    standardise: bool,
) -> Array:
    """Each sample's chance of being right. A poor guess costs precision, and biases nothing."""
    labelled = np.flatnonzero(reference.truth >= 0)
    n_samples = len(candidate.truth)
    if len(labelled) < _MIN_REFERENCE_LABELS or not candidate.scored or n_samples > _MAX_GUESSED:
        return np.nan_to_num(candidate.confidence(), nan=0.5)
    source = ModelOutputs.subsample(
        reference.logits, reference_embeddings, reference.ids, reference.truth, labelled
    )
    estimator = AccuracyEstimator(source, standardise)
    p_correct = np.empty(n_samples)
    n_parts = len(batches(n_samples, MAX_SAMPLES))
    for start in range(n_parts):
        rows = np.arange(start, n_samples, n_parts)
        target = ModelOutputs.subsample(
            candidate.logits, candidate_embeddings, candidate.ids, candidate.truth, rows
        )
        p_correct[rows] = estimator.estimate(target).p_correct
    return p_correct


def guess_p_rare(reference: Predictions, candidate: Predictions) -> Array | None:
    """Each sample's chance of being of the rare one of two classes. None if there is none.

    It takes the reference's prevalence, so it holds where the scores have moved.
    """
    labelled = np.flatnonzero(reference.truth >= 0)
    counts = np.bincount(reference.truth[labelled], minlength=2)
    is_rare = _MIN_RARE_LABELS <= counts.min() < _RARE * len(labelled)
    if not (reference.is_binary and is_rare):
        return None
    calibrate = TemperatureScaling.fit(reference.logits[labelled], reference.truth[labelled])
    y_proba = match_priors(calibrate(candidate.logits[:]), counts / len(labelled))
    return y_proba[:, counts.argmin()]


def draw(
    keys: Array,
    y_pred: Array,
    p_correct: Array,
    points: Array,
    rng: np.random.Generator,
    p_rare: Array | None = None,
) -> Draw:
    """`points` are the embeddings' principal components."""
    by_key = np.argsort(keys)  # the table's order must not matter
    codes = np.unique(y_pred[by_key], return_inverse=True)[1]
    masses = _masses(codes, p_correct[by_key])
    guesses = p_correct[by_key]
    if p_rare is not None:
        guesses = p_rare[by_key]
        masses = (1 - _RARE_DRAWS) * masses / masses.mean() + _RARE_DRAWS * guesses / guesses.mean()
    line = _lay_on_line(codes, guesses, points[by_key])

    steps = (rng.random() + _GOLDEN_RATIO * np.arange(4 * len(keys))) % 1
    ends = np.cumsum(masses[line]) / masses.sum()
    stepped_on = line[np.searchsorted(ends, steps).clip(max=len(line) - 1)]
    sequence = np.append(stepped_on, rng.permutation(len(keys)))  # those never stepped on follow
    first_visits = np.unique(sequence, return_index=True)[1]
    order = sequence[np.sort(first_visits)]
    return Draw(keys[by_key][order], (masses[order] / masses.mean()).astype(np.float32))


def _masses(codes: Array, p_correct: Array) -> Array:
    """Each sample's length on the line. Those of a rare predicted class are raised."""
    masses = np.sqrt(p_correct * (1 - p_correct) + _MIN_VARIANCE)
    masses /= masses.mean()
    n_classes = codes.max() + 1
    if n_classes <= _MAX_EVEN_CLASSES:
        least_mass = _EVEN_SHARE * len(codes) / n_classes
        increase = np.maximum(least_mass / np.bincount(codes, masses) - 1, 0)
        masses += increase[codes] * masses
    return masses


def _lay_on_line(codes: Array, guesses: Array, points: Array) -> Array:
    """The samples' order. Of two predicted classes, each gets a stretch of its own."""
    ranks = scipy.stats.rankdata(guesses) / len(codes)
    scaled = points / (np.sqrt(points.var(axis=0).sum()) or 1)
    # Uniform ranks have a variance of 1/12.
    positions = np.column_stack([_GUESS_WEIGHT * ranks * np.sqrt(12), scaled]).astype(np.float64)
    stretches = [np.arange(len(codes))]
    if codes.max() == 1:
        stretches = [np.flatnonzero(codes == 0), np.flatnonzero(codes == 1)]
    leaf_size = max(len(codes) / _N_STRATA, 2)
    leaves = [leaf for rows in stretches for leaf in _bisect(positions, rows, leaf_size)]
    return np.concatenate(leaves)


def _bisect(points: Array, rows: Array, leaf_size: float) -> Iterator[Array]:
    """Halves the rows along their first principal axis, again and again."""
    centred = points[rows] - points[rows].mean(axis=0)
    # PrincipalComponents subsamples and rounds to float32, which would reorder the samples.
    scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    direction = np.sign(scores @ centred[:, 0]) or 1
    rows = rows[np.argsort(scores * direction, kind="stable")]
    if len(rows) <= leaf_size:
        yield rows
        return
    for half in np.array_split(rows, 2):
        yield from _bisect(points, half, leaf_size)


def inclusion_probabilities(masses: Array, count: int) -> Array:
    """Of being among the first `count`: in proportion to the mass, and at most 1."""
    if count >= len(masses):
        return np.ones(len(masses))
    descending = np.sort(masses.astype(np.float64))[::-1]
    remaining_mass = np.cumsum(descending[::-1])[::-1][:count]
    rates = (count - np.arange(count)) / remaining_mass  # once so many of the heaviest are certain
    n_certain = np.argmax(rates * descending[:count] <= 1)
    return np.minimum(masses * rates[n_certain], 1)


@dataclass(frozen=True)
class Selection:
    wanted: Array  # positions in the dataset, in the order to ask for them
    weights: Array  # for each row, how many it stands for. It is 0 where there is no label
    places: Array  # for each row that was drawn, its place on the line. Otherwise NaN
    covers: bool  # whether every large stratum has labels


@dataclass(frozen=True)
class _Stratum:
    rows: Array  # in the order of their draw
    masses: Array
    steps: Array  # their positions in that draw

    @property
    def places(self) -> Array:
        """From 0 to 1, but for a rotation.

        A step that met a sample twice is not recorded. Later places are then wrong, which pairs
        unlike samples and so widens an interval.
        """
        return _GOLDEN_RATIO * self.steps % 1

    @property
    def turns(self) -> Array:
        """From 0 to 1, so that strata share any budget in proportion to their sizes."""
        return (np.arange(len(self.rows)) + 0.5) / len(self.rows)


def select_samples(
    keys: Array, draws: list[Draw], budget: int, in_table: Array, answered: Array, labelled: Array
) -> Selection:
    """The masks mark a label in the table, a person's answer, and a usable label from either."""
    strata = _strata(keys, draws, ~in_table)
    all_turns = np.concatenate([[], *(stratum.turns for stratum in strata)])
    last_turn = np.sort(all_turns)[:budget].max(initial=0)
    weights = labelled.astype(float)
    places = np.full(len(keys), np.nan)
    queue: list[tuple[float, int]] = []
    n_uncovered = 0
    for number, stratum in enumerate(strata):
        rows = stratum.rows
        n_drawn = int(np.sum(stratum.turns <= last_turn))
        queue.extend(zip(stratum.turns[:n_drawn], rows[:n_drawn], strict=True))
        # Answers may go on beyond the budget, if it was once larger.
        n_drawn += int(np.argmin(np.append(answered[rows[n_drawn:]], False)))
        has_label = labelled[rows[:n_drawn]]
        if not has_label.any():
            n_uncovered += len(rows)
            continue
        probabilities = inclusion_probabilities(stratum.masses, np.flatnonzero(has_label)[-1] + 1)
        inverse = has_label / probabilities[:n_drawn]
        n_represented = len(rows) - labelled[rows[n_drawn:]].sum()
        weights[rows[:n_drawn]] = inverse * n_represented / inverse.sum()
        places[rows[:n_drawn]] = number + stratum.places[:n_drawn]
    wanted = np.array([row for _, row in sorted(queue)], int)
    return Selection(wanted, weights, places, covers=n_uncovered <= 0.05 * len(keys))


def _strata(keys: Array, draws: list[Draw], unlabelled: Array) -> list[_Stratum]:
    """Each draw is a stratum, and a row belongs to the first draw that has it."""
    by_key = np.argsort(keys)
    is_free = unlabelled.copy()
    strata = []
    for drawn in draws:
        rows = by_key[np.searchsorted(keys[by_key], drawn.keys).clip(max=len(keys) - 1)]
        is_member = (keys[rows] == drawn.keys) & is_free[rows]
        if is_member.any():
            strata.append(
                _Stratum(rows[is_member], drawn.masses[is_member], np.flatnonzero(is_member))
            )
            is_free[rows[is_member]] = False
    return strata
