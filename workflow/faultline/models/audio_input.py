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
from faultline.data.sounds import Sound, log_mel, mel_filters, pad_or_trim, read_sound
from faultline.errors import FaultlineError, listing
from faultline.models.model_input import FileInput, describe_shape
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
        seconds = self.length / self.rate if self.length else None
        return read_sound(Path(source), self.rate, seconds)

    def example(self, rng: np.random.Generator) -> Sound:
        noise = rng.uniform(-1, 1, self.length or self.rate) * rng.uniform(0.1, 1)
        return Sound(noise.astype(np.float32), self.rate)

    def _feed(self, samples: Sequence[Sound]) -> dict[str, Array]:
        length = self.length or max(len(sound.waveform) for sound in samples)
        waveforms = [sound.waveform[:length] for sound in samples]
        if self.standardise:
            waveforms = [_standardise(waveform) for waveform in waveforms]
        batch = np.array([pad_or_trim(waveform, length) for waveform in waveforms])
        if mel := self.log_mel:
            filters = mel_filters(self.rate, mel.window, mel.mels, mel.scale)
            batch = log_mel(batch, filters, mel.window, mel.hop, mel.floor)
            if self.time_first:
                batch = batch.transpose(0, 2, 1)
        batch = (batch - self.mean) / self.std
        return {self.name: batch.reshape(len(batch), *self.shape).astype(self.dtype)}


def _standardise(waveform: Array) -> Array:
    return (waveform - waveform.mean()) / np.sqrt(waveform.var() + 1e-7)


def infer_audio_input(ports: Sequence[Port], audio: Audio) -> AudioInput:
    """Complete `audio` from the graph's inputs, or say which key must be set."""
    port = _sound_port(ports)
    mel = audio.log_mel
    usual_axes = (mel.mels, None) if mel else (None,)
    axes = usual_axes if port.shape is None else port.shape[1:]
    data_axes = [axis for axis in axes if axis != 1]
    if len(data_axes) != len(usual_axes):
        expected = "a spectrogram. Remove" if mel else "a waveform. Set"
        raise FaultlineError(
            f"{describe_shape(port)}, which does not fit {expected} `audio.log_mel`"
        )

    time_first = _is_time_first(data_axes, mel, port) if mel else False
    time_axis = data_axes[0 if time_first else -1]
    length = _infer_length(audio, time_axis)
    n_steps = _count_steps(length, mel)
    if time_axis not in (None, n_steps):
        raise FaultlineError(
            f"{describe_shape(port)}, but `audio.seconds` gives {n_steps} steps of time. "
            "Correct or remove it"
        )

    data_shape = [mel.mels, n_steps] if mel else [n_steps]
    sizes = reversed(data_shape) if time_first else iter(data_shape)
    shape = tuple(1 if axis == 1 else next(sizes) for axis in axes)
    if not math.prod(shape):
        raise FaultlineError("`audio.seconds` is shorter than one sample. Raise it")
    return AudioInput(
        name=port.name,
        dtype=port.dtype,
        shape=shape,
        rate=audio.rate,
        length=length,
        log_mel=mel,
        time_first=time_first,
        mean=audio.mean,
        std=audio.std,
        standardise=audio.standardise,
    )


def _sound_port(ports: Sequence[Port]) -> Port:
    if len(ports) != 1 or not ports[0].dtype.startswith("float"):
        inputs = listing(f"{port.name} ({port.dtype})" for port in ports)
        raise FaultlineError(
            f"it has the inputs {inputs}. Export it with one input of floats, for the sound"
        )
    return ports[0]


def _is_time_first(axes: list[int | None], mel: LogMel, port: Port) -> bool:
    """The mels lie on the axis of their size, or else on a free one."""
    mel_axis = {False: axes[0], True: axes[1]}  # by whether time comes first
    options = [time_first for time_first, size in mel_axis.items() if size == mel.mels]
    if not options:
        options = [time_first for time_first, size in mel_axis.items() if size is None]
    options = [time_first for time_first in options if mel.time_first in (None, time_first)]
    if not options:
        raise FaultlineError(
            f"{describe_shape(port)}, with no place for {mel.mels} mels. Correct `audio.log_mel`"
        )
    if len(options) > 1:
        raise FaultlineError(
            f"{describe_shape(port)}, so either axis can be time. Set `audio.log_mel.time_first`"
        )
    return options[0]


def _infer_length(audio: Audio, time_axis: int | None) -> int | None:
    """The waveform's length in samples, or None if it is free."""
    if audio.seconds:
        return round(audio.seconds * audio.rate)
    if not time_axis:
        return None
    return (time_axis - 1) * audio.log_mel.hop if audio.log_mel else time_axis


def _count_steps(length: int | None, mel: LogMel | None) -> int:
    """The size of the input's time axis, or −1 if it is free."""
    if length is None:
        return -1
    return length // mel.hop + 1 if mel else length
