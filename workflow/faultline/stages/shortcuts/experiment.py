"""Propose features on some ids, and change them on others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.interventions.flips import FlipRates, InterventionResult
from faultline.data.sounds import Sound
from faultline.models.inference import Predict
from faultline.parallel import batches
from faultline.stages.shortcuts.features import Feature, association
from faultline.stages.shortcuts.levels import IMAGE_LEVELS, SOUND_LEVELS, levels, tints
from faultline.stages.shortcuts.lines import lines
from faultline.stages.shortcuts.marks import marks
from faultline.stages.shortcuts.tokens import tokens
from faultline.stats.sampling import group_folds

LEAST_IDS, MOST_CLASSES = 20, 12  # the first is for each class
_PROPOSING, _INSPECTED, _PIXELS = 400, 800, 60_000_000
_LEAST_ARM, _MOST_ARM = 40, 100
_ASSOCIATED = 0.15
Proposer = Callable[[Sequence[Any], Array], Iterator[Feature]]


@dataclass(frozen=True)
class Arm:
    """One change, on the samples at `rows`. The arrays are about the changed samples."""

    rows: Array
    flipped: Array
    sham_flipped: Array
    sham_said: Array
    logits: Array
    embeddings: Array
    examples: list[tuple[int, Any, Any, Any]]  # a position in `rows`: before, changed, and sham


@dataclass(frozen=True)
class Trial:
    feature: Feature
    code: int
    has: Array  # for each inspected row
    association: float
    removed: Arm
    added: Arm

    @property
    def arms(self) -> dict[str, Arm]:
        return {"removed": self.removed, "added": self.added}

    @cached_property
    def outcome(self) -> InterventionResult:
        return InterventionResult(
            *(FlipRates.of(a.flipped, a.sham_flipped) for a in self.arms.values())
        )


@dataclass(frozen=True)
class Experiments:
    classes: list[int]  # those with enough samples
    inspected: Array  # rows that the proposals did not see
    trials: list[Trial]


def _proposers(sample: Any) -> list[Proposer]:
    """The most particular first."""
    if isinstance(sample, str):
        return [tokens]
    if isinstance(sample, Sound):
        return [lines, *(partial(levels, level) for level in SOUND_LEVELS)]
    return [marks, lines, tints, *(partial(levels, level) for level in IMAGE_LEVELS)]


def propose(samples: list[Any], said: Array, rng: np.random.Generator) -> Iterator[Feature]:
    """Each is taken out before the next search, so that a border is not also found as
    brightness."""
    for proposer in _proposers(samples[0]):
        for feature in list(proposer(samples, said)):
            yield feature
            samples = [feature.remove(one, rng)[0] if feature.has(one) else one for one in samples]


def _evenly(rows: Array, said: Array, count: int) -> Array:
    """The classes take turns."""
    turns = pd.Series(said[rows]).groupby(said[rows]).cumcount().to_numpy()
    return rows[np.argsort(turns, kind="stable")[:count]]


def _arm(
    rows: Array,
    change: Callable[[int], tuple[Any, ...]],
    predict: Predict,
    flips: Callable[[Array], Array],
) -> Arm:
    parts, examples = [], list[tuple[int, Any, Any, Any]]()
    for part in batches(len(rows), 25):
        before, changed, shams = zip(*map(change, rows[part]), strict=True)
        logits, embeddings = predict(changed)
        other = predict(shams)[0].argmax(axis=1)
        real, sham = flips(logits.argmax(axis=1)), flips(other)
        parts.append((real, sham, other, logits, embeddings))
        telling = np.argsort(~(real & ~sham), kind="stable")[:3]
        examples += [(part.start + i, before[i], changed[i], shams[i]) for i in telling]
    if not parts:
        return Arm(rows, rows > 0, rows > 0, rows, rows, rows, [])
    real, sham, other, logits, embeddings = map(np.concatenate, zip(*parts, strict=True))
    examples.sort(key=lambda one: not real[one[0]] or sham[one[0]])
    return Arm(rows, real, sham, other, logits, embeddings, examples[:3])


def run_experiments(
    load: Callable[[int], Any], said: Array, ids: Array, predict: Predict, calls: int, seed: int
) -> Experiments:
    """`said` is the class predicted for each sample. Each id gives one sample."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(said))
    rows = order[np.sort(np.unique(ids[order], return_index=True)[1])]
    counts = pd.Series(said[rows]).value_counts()
    classes = sorted(counts.index[counts >= LEAST_IDS][:MOST_CLASSES])
    if not classes or len(rows) - counts.iloc[0] < LEAST_IDS:
        return Experiments([], rows[:0], [])
    group = np.where(np.isin(said, classes), said, -1)
    first, proposing = load(rows[0]), group_folds(rows, 5, rng, group[rows]) % 2 == 1
    most = (
        min(_PROPOSING, _PIXELS // first.size) if isinstance(first, np.ndarray) else 2 * _PROPOSING
    )
    shown, inspected = (
        _evenly(rows[proposing], group, most),
        _evenly(rows[~proposing], group, _INSPECTED),
    )
    features = list(propose([load(row) for row in shown], group[shown], rng))
    if not features:
        return Experiments(classes, inspected, [])
    having = np.array([[one.has(sample) for one in features] for sample in map(load, inspected)]).T
    pairs = [
        (feature, code, has, strength)
        for feature, has in zip(features, having, strict=True)
        for code in classes
        if (strength := association(has, said[inspected] == code)) >= _ASSOCIATED
    ]
    pairs = sorted(pairs, key=lambda pair: -pair[3])[: calls // (4 * _LEAST_ARM)]
    size = min(_MOST_ARM, calls // (4 * len(pairs) or 1))

    def trial(feature: Feature, code: int, has: Array, strength: float) -> Trial:
        inside = said[inspected] == code
        arms = (
            _arm(
                inspected[among][:size],
                lambda row, how=how: (sample := load(row), *how(sample, rng)),  # type: ignore[misc]
                predict,
                partial(flips, code),
            )
            for among, how, flips in (
                (has & inside, feature.remove, np.not_equal),
                (~has & ~inside, feature.add, np.equal),
            )
        )
        return Trial(feature, code, has, strength, *arms)

    return Experiments(classes, inspected, [trial(*pair) for pair in pairs])
