"""How a sound file becomes a model's input: a waveform or a log-mel spectrogram."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from faultline.arrays import Array
from faultline.config.inputs import Audio, LogMel
from faultline.data.kinds import SOUNDS
from faultline.data.sounds import Sound, fitted, read_sound
from faultline.errors import FaultlineError, listing
from faultline.models.log_mel import log_mel, mel_filters
from faultline.models.model_input import FileInput
from faultline.models.port import Port


@dataclass(frozen=True)
class AudioInput(FileInput[Sound]):
    name: str
    dtype: str
    shape: tuple[int, ...]  # of one sample, with −1 where the length is free
    rate: int
    length: int | None  # in samples
    log_mel: LogMel | None
    time_first: bool
    mean: float
    std: float
    standardise: bool = False
    kind: Literal["audio"] = "audio"

    input_kind = SOUNDS
    settings_to_check = "`audio` and `batch`"

    @property
    def one_at_a_time(self) -> bool:
        """Filling sounds to a common length would change what the model says."""
        return self.length is None

    def load(self, source: str) -> Sound:
        return read_sound(Path(source), self.rate, self.length and self.length / self.rate)

    def example(self, rng: np.random.Generator) -> Sound:
        noise = rng.uniform(-1, 1, self.length or self.rate) * rng.uniform(0.1, 1)
        return Sound(noise.astype(np.float32), self.rate)

    def _feed(self, samples: Sequence[Sound]) -> dict[str, Array]:
        length = self.length or max(len(sound.waveform) for sound in samples)
        waves = [sound.waveform[:length] for sound in samples]
        if self.standardise:
            waves = [(wave - wave.mean()) / np.sqrt(wave.var() + 1e-7) for wave in waves]
        batch = np.array([fitted(wave, length) for wave in waves])
        if mel := self.log_mel:
            filters = mel_filters(self.rate, mel.window, mel.mels, mel.scale)
            batch = log_mel(batch, filters, mel.window, mel.hop, mel.floor)
            batch = batch.transpose(0, 2, 1) if self.time_first else batch
        batch = (batch - self.mean) / self.std
        return {self.name: batch.reshape(len(batch), *self.shape).astype(self.dtype)}


def infer_audio_input(ports: Sequence[Port], given: Audio) -> AudioInput:
    if len(ports) != 1 or not ports[0].dtype.startswith("float"):
        raise FaultlineError(
            f"it has the inputs {listing(f'{port.name} ({port.dtype})' for port in ports)}. "
            "Export it with one input of floats, for the sound"
        )
    port, mel = ports[0], given.log_mel
    plain = (mel.mels, None) if mel else (None,)
    axes = plain if port.shape is None else port.shape[1:]
    said = f"its input {port.name!r} has the shape {[axis or 'free' for axis in port.shape or ()]}"
    length = round(given.seconds * given.rate) if given.seconds else None
    long = [axis for axis in axes if axis != 1]
    if len(long) != len(plain):
        raise FaultlineError(
            f"{said}, which does not fit {'a spectrogram' if mel else 'a waveform'}. "
            f"{'Remove' if mel else 'Set'} `audio.log_mel`"
        )
    time_first = bool(mel and _time_first(long, mel, said))
    time = 0 if time_first else -1
    if length is None and (steps := long[time]):
        length = (steps - 1) * mel.hop if mel else steps
    steps = -1 if length is None else length // mel.hop + 1 if mel else length
    if long[time] not in (None, steps):
        raise FaultlineError(
            f"{said}, but `audio.seconds` gives {steps} steps of time. Correct or remove it"
        )
    sizes = iter(([steps, mel.mels] if time_first else [mel.mels, steps]) if mel else [steps])
    shape = tuple(1 if axis == 1 else next(sizes) for axis in axes)
    if not math.prod(shape):
        raise FaultlineError("`audio.seconds` is shorter than one sample. Raise it")
    scaling = given.mean, given.std, given.standardise
    return AudioInput(port.name, port.dtype, shape, given.rate, length, mel, time_first, *scaling)


def _time_first(axes: list[int | None], mel: LogMel, said: str) -> bool:
    fitting = [first for first in (False, True) if axes[first] == mel.mels]
    fitting = fitting or [first for first in (False, True) if axes[first] is None]
    fitting = [first for first in fitting if mel.time_first in (None, first)]
    if not fitting:
        raise FaultlineError(f"{said}, with no place for {mel.mels} mels. Correct `audio.log_mel`")
    if len(fitting) > 1:
        raise FaultlineError(f"{said}, so either axis can be time. Set `audio.log_mel.time_first`")
    return fitting[0]
