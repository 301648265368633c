"""The experiments: features are proposed on some ids, and removed and added on others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.interventions.flips import FlipRates, InterventionResult
from faultline.data.kinds import Sample, kind_of_sample
from faultline.models.inference import Predict
from faultline.parallel import batches
from faultline.stages.shortcuts.features import AnyFeature, Intervention, association
from faultline.stages.shortcuts.proposals import SEARCHES, propose
from faultline.stats.sampling import group_folds

_MIN_IDS = 20  # for each class
_MAX_CLASSES = 12
_MAX_INSPECTED = 800
_MIN_ASSOCIATION = 0.15
_MIN_ARM_SIZE = 40
_MAX_ARM_SIZE = 100
_CALLS_PER_ARM_SIZE = 4  # a trial has two arms, and each change has a sham
_BATCH_SIZE = 25
_MAX_EXAMPLES = 3


@dataclass(frozen=True)
class ChangedSample:
    position: int  # in its arm
    original: Sample
    changed: Sample
    sham: Sample


@dataclass(frozen=True, kw_only=True)
class Arm:
    """The results of removing a feature, or of adding it. Each array has an entry a sample."""

    indices: Array
    flipped: Array
    sham_flipped: Array
    sham_predicted: Array
    logits: Array  # of the changed samples
    embeddings: Array
    examples: list[ChangedSample]

    @staticmethod
    def empty() -> "Arm":
        nothing = np.empty(0, int)
        return Arm(
            indices=nothing,
            flipped=nothing.astype(bool),
            sham_flipped=nothing.astype(bool),
            sham_predicted=nothing,
            logits=nothing,
            embeddings=nothing,
            examples=[],
        )

    @property
    def rates(self) -> FlipRates:
        return FlipRates.of(self.flipped, self.sham_flipped)


@dataclass(frozen=True)
class Hypothesis:
    """That the model uses a feature to predict a class."""

    feature: AnyFeature
    class_index: int
    has_feature: Array  # for each inspected sample
    association: float


@dataclass(frozen=True)
class Trial(Hypothesis):
    removed: Arm
    added: Arm

    @property
    def arms(self) -> dict[str, Arm]:
        return {"removed": self.removed, "added": self.added}

    @cached_property
    def outcome(self) -> InterventionResult:
        return InterventionResult(self.removed.rates, self.added.rates)


@dataclass(frozen=True)
class Experiments:
    classes: list[int]  # those with enough ids
    inspected: Array  # the indices of samples that the proposals did not see
    trials: list[Trial]


@dataclass(frozen=True)
class _Experimenter:
    load: Callable[[int], Sample]
    predict: Predict
    rng: np.random.Generator

    def run_arm(
        self, indices: Array, intervene: Intervention[Sample], is_flip: Callable[[Array], Array]
    ) -> Arm:
        """`is_flip` says which predicted classes count as a flip."""
        if not len(indices):
            return Arm.empty()
        logits = []
        embeddings = []
        sham_predictions = []
        examples: list[ChangedSample] = []
        for batch in batches(len(indices), _BATCH_SIZE):
            originals = [self.load(index) for index in indices[batch]]
            changed, shams = zip(*(intervene(x, self.rng) for x in originals), strict=True)
            batch_logits, batch_embeddings = self.predict(changed)
            sham_logits, _ = self.predict(shams)
            logits.append(batch_logits)
            embeddings.append(batch_embeddings)
            sham_predictions.append(sham_logits.argmax(axis=1))
            # The best examples are those that the change flips and the sham does not.
            is_clear = is_flip(batch_logits.argmax(axis=1)) & ~is_flip(sham_predictions[-1])
            for i in np.argsort(~is_clear, kind="stable")[:_MAX_EXAMPLES]:
                examples.append(ChangedSample(batch.start + i, originals[i], changed[i], shams[i]))

        all_logits = np.concatenate(logits)
        sham_predicted = np.concatenate(sham_predictions)
        flipped = is_flip(all_logits.argmax(axis=1))
        sham_flipped = is_flip(sham_predicted)
        is_clear = flipped & ~sham_flipped
        examples.sort(key=lambda example: not is_clear[example.position])
        return Arm(
            indices=indices,
            flipped=flipped,
            sham_flipped=sham_flipped,
            sham_predicted=sham_predicted,
            logits=all_logits,
            embeddings=np.concatenate(embeddings),
            examples=examples[:_MAX_EXAMPLES],
        )

    def run_trial(
        self, hypothesis: Hypothesis, inspected: Array, y_pred: Array, arm_size: int
    ) -> Trial:
        """Remove the feature from samples of the class, and add it to samples of the others."""
        feature = hypothesis.feature
        label = hypothesis.class_index
        has_feature = hypothesis.has_feature
        in_class = y_pred[inspected] == label
        with_both = inspected[has_feature & in_class][:arm_size]
        with_neither = inspected[~has_feature & ~in_class][:arm_size]
        removed = self.run_arm(with_both, feature.remove, lambda predicted: predicted != label)
        added = self.run_arm(with_neither, feature.add, lambda predicted: predicted == label)
        return Trial(feature, label, has_feature, hypothesis.association, removed, added)


def _sample_one_per_id(ids: Array, rng: np.random.Generator) -> Array:
    """Indices, in random order."""
    order = rng.permutation(len(ids))
    _, first_of_each_id = np.unique(ids[order], return_index=True)
    return order[np.sort(first_of_each_id)]


def _take_balanced(indices: Array, labels: Array, n_samples: int) -> Array:
    """The classes take turns."""
    turns = pd.Series(labels[indices]).groupby(labels[indices]).cumcount().to_numpy()
    return indices[np.argsort(turns, kind="stable")[:n_samples]]


def _form_hypotheses(
    features: list[AnyFeature], presence: Array, y_pred: Array, classes: list[int]
) -> list[Hypothesis]:
    """The closest association first. `presence` has the shape (n_samples, n_features)."""
    hypotheses = []
    for feature, has_feature in zip(features, presence.T, strict=True):
        for label in classes:
            phi = association(has_feature, y_pred == label)
            if phi >= _MIN_ASSOCIATION:
                hypotheses.append(Hypothesis(feature, label, has_feature, phi))
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.association)


def run_experiments(
    load: Callable[[int], Sample],
    y_pred: Array,
    ids: Array,
    predict: Predict,
    calls: int,
    seed: int,
) -> Experiments:
    """Each id gives one sample, and the model is called at most `calls` times."""
    rng = np.random.default_rng(seed)
    indices = _sample_one_per_id(ids, rng)
    class_sizes = pd.Series(y_pred[indices]).value_counts()
    classes = sorted(class_sizes.index[class_sizes >= _MIN_IDS][:_MAX_CLASSES])
    if not classes or len(indices) - class_sizes.iloc[0] < _MIN_IDS:
        return Experiments([], indices[:0], [])

    labels = np.where(np.isin(y_pred, classes), y_pred, -1)  # the other classes count as one
    is_for_proposing = group_folds(indices, 5, rng, labels[indices]) % 2 == 1  # two folds of five
    first_sample = load(indices[0])
    max_proposing = SEARCHES[kind_of_sample(first_sample)].max_samples(first_sample)
    proposing = _take_balanced(indices[is_for_proposing], labels, max_proposing)
    inspected = _take_balanced(indices[~is_for_proposing], labels, _MAX_INSPECTED)
    features = list(propose([load(index) for index in proposing], labels[proposing], rng))
    if not features:
        return Experiments(classes, inspected, [])

    presence = [[feature.has(sample) for feature in features] for sample in map(load, inspected)]
    hypotheses = _form_hypotheses(features, np.array(presence), y_pred[inspected], classes)
    hypotheses = hypotheses[: calls // (_CALLS_PER_ARM_SIZE * _MIN_ARM_SIZE)]
    arm_size = min(_MAX_ARM_SIZE, calls // (_CALLS_PER_ARM_SIZE * len(hypotheses) or 1))
    experimenter = _Experimenter(load, predict, rng)
    trials = [
        experimenter.run_trial(hypothesis, inspected, y_pred, arm_size) for hypothesis in hypotheses
    ]
    return Experiments(classes, inspected, trials)
