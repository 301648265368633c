"""One experiment: a feature is removed from some samples and added to others, beside a sham."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from faultline.arrays import Array
from faultline.auditing.cases import SampleFile
from faultline.auditing.interventions.flips import FlipRates, InterventionResult
from faultline.data.kinds import Sample
from faultline.models.inference import Predict
from faultline.parallel import batches
from faultline.stages.shortcuts.features import Named

MAX_ARM_SIZE = 100
CALLS_PER_ARM_SIZE = 4  # a trial has two arms, and each change has a sham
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
    failures: list[SampleFile] = field(default_factory=list)  # the changed samples that flipped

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
class Trial:
    """Of whether the model uses a feature to predict a class."""

    feature: Named
    class_index: int
    inspected: Array  # the indices of the samples in which the feature was looked for
    has_feature: Array  # for each of those
    association: float
    removed: Arm
    added: Arm

    @property
    def arms(self) -> dict[str, Arm]:
        return {"removed": self.removed, "added": self.added}

    @cached_property
    def outcome(self) -> InterventionResult:
        return InterventionResult(self.removed.rates, self.added.rates)


@dataclass(frozen=True)
class Experimenter:
    load: Callable[[int], Sample]
    predict: Predict
    rng: np.random.Generator

    def run_arm(
        self,
        indices: Array,
        intervene: Callable[[int, Sample], tuple[Sample, Sample]],
        is_flip: Callable[[Array], Array],
    ) -> Arm:
        """`intervene` takes an index and its sample, and `is_flip` the predicted classes."""
        if not len(indices):
            return Arm.empty()
        logits = []
        embeddings = []
        sham_predictions = []
        examples: list[ChangedSample] = []
        failures: list[SampleFile] = []
        for batch in batches(len(indices), _BATCH_SIZE):
            originals = [self.load(index) for index in indices[batch]]
            changed, shams = zip(*map(intervene, indices[batch], originals), strict=True)
            batch_logits, batch_embeddings = self.predict(changed)
            sham_logits, _ = self.predict(shams)
            logits.append(batch_logits)
            embeddings.append(batch_embeddings)
            sham_predictions.append(sham_logits.argmax(axis=1))
            has_flipped = is_flip(batch_logits.argmax(axis=1))
            failures += map(SampleFile.of, compress(changed, has_flipped))
            # The best examples are those that the change flips and the sham does not.
            is_clear = has_flipped & ~is_flip(sham_predictions[-1])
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
            failures=failures,
        )
