"""Which of the reference's samples are perturbed, and by which perturbations.

A config's perturbations are built in, chained, or the user's own functions.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import Sample
from faultline.data.samples import Samples
from faultline.data.sounds import Sound, read_sound, sound_files
from faultline.errors import FaultlineError
from faultline.models.audio_input import AudioInput
from faultline.models.decision import Decision
from faultline.models.row_input import RowInput
from faultline.models.spec import Input
from faultline.stages.robustness.config import Custom
from faultline.stages.robustness.outcomes import CLEAN, sample_seed
from faultline.stages.robustness.perturbation import NO_PERTURBATION, Perturbation, Step
from faultline.stages.robustness.perturbators import PERTURBATORS
from faultline.stats.sampling import derive_seed
from faultline.user_code import load_function, short_name, source_file

_RECORDING_SECONDS = 60  # of each file, since all are held in memory


@dataclass(frozen=True)
class Selection:
    """The samples that are perturbed."""

    positions: Array  # in the whole dataset
    samples: Samples
    y_true: Array
    groups: Array
    seeds: list[int]

    def perturb(self, index: int, original: Sample, chain: Perturbation, severity: int) -> Sample:
        """With the sample's own seed. An error names its row."""
        try:
            return chain(original, severity, self.seeds[index])
        except FaultlineError as error:
            raise FaultlineError(f"{self.samples.place(index)}: {error}") from error


@dataclass(frozen=True)
class SampleSelector:
    """Each job makes the same selection from this."""

    decision: Decision
    max_samples: int
    seed: int

    def select(self, reference: Samples) -> Selection:
        """Labelled samples, at random and in the table's order."""
        y_true = self.decision.truth(reference)
        labelled = np.flatnonzero(y_true >= 0)
        if not len(labelled):
            raise FaultlineError(
                f"{reference.table}: no row has a label. Robustness tests need some."
            )
        rng = np.random.default_rng(derive_seed(self.seed, "robustness"))
        positions = np.sort(rng.permutation(labelled)[: self.max_samples])
        return Selection(
            positions=positions,
            samples=reference.take(positions.tolist()),
            y_true=y_true[positions],
            groups=reference.id_codes()[positions],
            seeds=[sample_seed(self.seed, position) for position in positions.tolist()],
        )


@dataclass(frozen=True)
class PerturbationSpecs:
    """Perturbations by name, with the parts of the config that define them."""

    names: list[str]
    custom: dict[str, Custom]
    recordings: dict[str, str]  # a folder, by the name of the perturbator that uses it

    @property
    def functions(self) -> list[str]:
        """The user's own, as `FILE.py:NAME` or `MODULE:NAME`."""
        return [custom.function for custom in self.custom.values() if custom.function]

    def files(self) -> list[Path]:
        """The user's code and recordings."""
        files = [source_file(function) for function in self.functions]
        for folder in self.recordings.values():
            files += sound_files(Path(folder))
        return files

    def build(self, model_input: Input) -> dict[str, Perturbation]:
        return {
            name: build_perturbation(name, model_input, self.custom, self.recordings)
            for name in self.names
        }


def build_perturbation(
    name: str, model_input: Input, custom: Mapping[str, Custom], recordings: Mapping[str, str]
) -> Perturbation:
    if name == CLEAN:
        return NO_PERTURBATION
    if name not in custom:
        return Perturbation((_built_in_step(name, model_input, recordings),))

    definition = custom[name]
    if definition.function:
        step = Step(short_name(definition.function), load_function(definition.function))
        return Perturbation((step,), definition.probability)

    steps = []
    for link in definition.chain:
        if link in custom:
            steps.append(Step(link, build_perturbation(link, model_input, custom, recordings)))
        else:  # a built-in step stands in the chain itself, so `perturb` replays it from a list
            steps.append(_built_in_step(link, model_input, recordings))
    return Perturbation(tuple(steps), definition.probability)


def _built_in_step(name: str, model_input: Input, recordings: Mapping[str, str]) -> Step:
    perturbator: Callable[..., object] = PERTURBATORS[model_input.input_kind.name][name]
    if isinstance(model_input, RowInput):
        perturbator = partial(perturbator, columns=model_input.columns)
    elif isinstance(model_input, AudioInput) and name in recordings:
        sounds = _load_recordings(Path(recordings[name]), model_input.rate)
        perturbator = partial(perturbator, recordings=sounds)
    return Step(name, perturbator)


def _load_recordings(folder: Path, rate: int) -> list[Sound]:
    sounds = []
    for path in sound_files(folder):
        try:
            sound = read_sound(path, rate, _RECORDING_SECONDS)
            if not sound.waveform.any():
                raise FaultlineError("it is silent")
        except FaultlineError as error:
            raise FaultlineError(f"{path}: {error}. Remove it from the recordings.") from error
        sounds.append(sound)
    return sounds
