"""All of the stage's experiments. Features are proposed on some ids, and changed on others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.kinds import Sample, kind_of_sample
from faultline.models.inference import Predict
from faultline.stages.shortcuts.backgrounds import FindMasks, try_backgrounds
from faultline.stages.shortcuts.experiment import (
    CALLS_PER_ARM_SIZE,
    MAX_ARM_SIZE,
    Experimenter,
    Trial,
)
from faultline.stages.shortcuts.features import AnyFeature, association
from faultline.stages.shortcuts.proposals import SEARCHES, propose
from faultline.stats.sampling import group_folds, one_per_group, take_in_turns

_MIN_IDS = 20  # for each class
_MAX_CLASSES = 12
_MAX_INSPECTED = 800
_MIN_ASSOCIATION = 0.15
_MIN_ARM_SIZE = 40


@dataclass(frozen=True)
class Experiments:
    classes: list[int]  # those with enough ids
    trials: list[Trial]


@dataclass(frozen=True)
class _Hypothesis:
    """That the model uses a feature to predict a class."""

    feature: AnyFeature
    class_index: int
    has_feature: Array  # for each inspected sample
    association: float


def _form_hypotheses(
    features: list[AnyFeature], presence: Array, y_pred: Array, classes: list[int]
) -> list[_Hypothesis]:
    """The closest association first. `presence` has the shape (n_samples, n_features)."""
    hypotheses = []
    for feature, has_feature in zip(features, presence.T, strict=True):
        for label in classes:
            phi = association(has_feature, y_pred == label)
            if phi >= _MIN_ASSOCIATION:
                hypotheses.append(_Hypothesis(feature, label, has_feature, phi))
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.association)


def _run_trial(
    experimenter: Experimenter, hypothesis: _Hypothesis, inspected: Array, y_pred: Array, size: int
) -> Trial:
    """Remove the feature from samples of the class, and add it to samples of the others."""
    feature = hypothesis.feature
    label = hypothesis.class_index
    has_feature = hypothesis.has_feature
    in_class = y_pred[inspected] == label
    rng = experimenter.rng
    removed = experimenter.run_arm(
        inspected[has_feature & in_class][:size],
        lambda _, sample: feature.remove(sample, rng),
        is_flip=lambda predicted: predicted != label,
    )
    added = experimenter.run_arm(
        inspected[~has_feature & ~in_class][:size],
        lambda _, sample: feature.add(sample, rng),
        is_flip=lambda predicted: predicted == label,
    )
    return Trial(feature, label, inspected, has_feature, hypothesis.association, removed, added)


def _try_features(
    experimenter: Experimenter, indices: Array, y_pred: Array, classes: list[int], calls: int
) -> list[Trial]:
    load = experimenter.load
    rng = experimenter.rng
    labels = np.where(np.isin(y_pred, classes), y_pred, -1)  # the other classes count as one
    is_for_proposing = group_folds(indices, 5, rng, labels[indices]) % 2 == 1  # two folds of five
    first_sample = load(indices[0])
    max_proposing = SEARCHES[kind_of_sample(first_sample)].max_samples(first_sample)
    proposing = take_in_turns(indices[is_for_proposing], labels, max_proposing)
    inspected = take_in_turns(indices[~is_for_proposing], labels, _MAX_INSPECTED)
    features = list(propose([load(index) for index in proposing], labels[proposing], rng))
    if not features:
        return []

    presence = [[feature.has(sample) for feature in features] for sample in map(load, inspected)]
    hypotheses = _form_hypotheses(features, np.array(presence), y_pred[inspected], classes)
    hypotheses = hypotheses[: calls // (CALLS_PER_ARM_SIZE * _MIN_ARM_SIZE)]
    size = min(MAX_ARM_SIZE, calls // (CALLS_PER_ARM_SIZE * len(hypotheses) or 1))
    return [_run_trial(experimenter, each, inspected, y_pred, size) for each in hypotheses]


def run_experiments(
    load: Callable[[int], Sample],
    y_pred: Array,
    ids: Array,
    predict: Predict,
    calls: int,
    seed: int,
    find_masks: FindMasks | None = None,
) -> Experiments:
    """Each id gives one sample, and the model is called at most `calls` times.

    With `find_masks`, up to half of those go to the backgrounds.
    """
    rng = np.random.default_rng(seed)
    indices = one_per_group(ids, rng)
    class_sizes = pd.Series(y_pred[indices]).value_counts()
    classes = sorted(class_sizes.index[class_sizes >= _MIN_IDS][:_MAX_CLASSES])
    if not classes or len(indices) - class_sizes.iloc[0] < _MIN_IDS:
        return Experiments([], [])

    backgrounds = []
    if find_masks:
        by_class = [indices[y_pred[indices] == label] for label in classes]
        experimenter = Experimenter(load, predict, rng.spawn(1)[0])
        backgrounds = try_backgrounds(experimenter, by_class, y_pred, find_masks, calls // 2)
    calls_left = calls // 2 if backgrounds else calls
    features = _try_features(Experimenter(load, predict, rng), indices, y_pred, classes, calls_left)
    return Experiments(classes, backgrounds + features)
