"""Failures and examples, replayed from their seeds with no model call, and saved as files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import Sample, save_sample
from faultline.data.sounds import Sound
from faultline.models.spec import Input
from faultline.stages.robustness.instrumented import load_original
from faultline.stages.robustness.outcomes import SKIPPED, Outcome
from faultline.stages.robustness.perturbation import Perturbation
from faultline.stages.robustness.selection import Selection
from faultline.stats.sampling import derive_seed

_N_EXAMPLE_CANDIDATES = 20
_EXAMPLE_CHARACTERS = 100


@dataclass(frozen=True)
class ReplayedRow:
    perturbation: str
    severity: int
    row: int
    source: str
    true_class: str
    predicted_class: str  # blank where the sample was not run
    seed: int
    before: str  # the files, which are blank where they were not saved
    after: str


class Replayer:
    def __init__(
        self,
        model_input: Input,
        selection: Selection,
        perturbations: dict[str, Perturbation],
        classes: Sequence[str],
        folder: Path,
    ) -> None:
        self._model_input = model_input
        self._selection = selection
        self._perturbations = perturbations
        self._classes = classes
        self._folder = folder
        self._saved_original = lru_cache(maxsize=256)(self._save_original)

    def failures(
        self, outcome: Outcome, was_correct: Array, max_saved: int, seed: int
    ) -> Iterator[ReplayedRow]:
        """All samples that turned from right to wrong. Some, drawn at random, are saved."""
        turned_wrong = np.flatnonzero(was_correct & (outcome.y_pred != self._selection.y_true))
        failed = np.intersect1d(outcome.indices, turned_wrong)
        rng = np.random.default_rng(derive_seed(seed, outcome.perturbation, outcome.severity))
        to_save = set(rng.permutation(failed)[:max_saved].tolist())
        for index in failed.tolist():
            yield self._row(outcome, index, save=index in to_save)

    def examples(self, outcomes: Sequence[Outcome], was_correct: Array) -> list[ReplayedRow]:
        """One sample in every set."""
        # Every set that was run has the samples of the smallest.
        run = [outcome.indices for outcome in outcomes if outcome.status != "not_run"]
        candidates = min(run, key=len)
        if was_correct[candidates].any():
            candidates = candidates[was_correct[candidates]]
        example = min(
            candidates[:_N_EXAMPLE_CANDIDATES].tolist(),
            key=lambda index: _distance_from_ideal_length(self._load(index)),
        )
        return [self._row(outcome, example, save=True) for outcome in outcomes]

    def _load(self, index: int) -> Sample:
        return load_original(self._model_input, self._selection.samples, index)

    def _save(self, sample: Sample, stem: str) -> str:
        return f"samples/{save_sample(sample, self._folder, stem)}"

    def _save_original(self, index: int) -> tuple[Sample, str]:
        original = self._load(index)
        return original, self._save(original, f"row{self._selection.samples.rows[index]}")

    def _row(self, outcome: Outcome, index: int, *, save: bool) -> ReplayedRow:
        selection = self._selection
        row = selection.samples.rows[index]
        before = after = ""
        if save:
            original, before = self._saved_original(index)
            chain = self._perturbations[outcome.perturbation]
            perturbed = selection.perturb(index, original, chain, outcome.severity)
            after = self._save(perturbed, f"row{row}-{outcome.perturbation}-{outcome.severity}")
        prediction = outcome.y_pred[index]
        return ReplayedRow(
            perturbation=outcome.perturbation,
            severity=outcome.severity,
            row=row,
            source=selection.samples.sources[index],
            true_class=self._classes[selection.y_true[index]],
            predicted_class="" if prediction == SKIPPED else self._classes[prediction],
            seed=selection.seeds[index],
            before=before,
            after=after,
        )


def _distance_from_ideal_length(sample: Sample) -> int:
    """A text or sound must be long enough to show a change. Of a sound, one second is."""
    if isinstance(sample, str):
        return abs(len(sample) - _EXAMPLE_CHARACTERS)
    if isinstance(sample, Sound):
        return abs(len(sample.waveform) - sample.rate)
    return 0
