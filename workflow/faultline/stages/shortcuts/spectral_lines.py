"""Sharp lines in the spectrum: a steady tone in a sound, or fine stripes over an image.

A frequency's prominence is its power over that of the frequencies beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import opposite_change
from faultline.data.kinds import SampleT
from faultline.data.sounds import Sound
from faultline.stages.shortcuts.features import (
    MIN_SUPPORT,
    Feature,
    best_cut,
    class_masks,
    phi_coefficient,
)

_MIN_TONE_PROMINENCE = 10.0
_MIN_STRIPES_PROMINENCE = 12.0
_MIN_ASSOCIATION = 0.3
_MAX_DONORS = 20
_WINDOW_SECONDS = 0.128
_HALF_BANDWIDTH = 40  # in hertz, on each side of a tone
_MIN_STRIPES_FREQUENCY = 0.04  # in cycles a pixel. Anything coarser is the subject's own shape


@dataclass(frozen=True)
class _Line(Generic[SampleT]):
    frequency_bin: tuple[int, ...]
    threshold: float  # the prominence above which a sample has it
    donors: list[SampleT]  # samples that have it, from which it is copied to others


def _find_lines(
    samples: Sequence[SampleT],
    y_pred: Array,
    prominence: Callable[[SampleT], Array],
    min_prominence: float,
) -> Iterator[_Line[SampleT]]:
    """At most one for each class."""
    prominences = np.array([prominence(sample) for sample in samples], np.float32)
    is_sharp = prominences >= min_prominence
    taken_bins = set()
    for in_class in class_masks(y_pred):
        n_both = is_sharp[in_class].sum(axis=0)
        phi = phi_coefficient(n_both, is_sharp.sum(axis=0), in_class.sum(), len(y_pred))
        phi *= n_both >= MIN_SUPPORT
        best_bin = tuple(map(int, np.unravel_index(phi.argmax(), phi.shape)))
        if phi[best_bin] < _MIN_ASSOCIATION or best_bin in taken_bins:
            continue
        taken_bins.add(best_bin)
        at_line = np.moveaxis(prominences, 0, -1)[best_bin]
        threshold = min(best_cut(at_line, in_class).threshold, min_prominence)
        donors = np.flatnonzero(in_class & (at_line > threshold))[:_MAX_DONORS]
        yield _Line(best_bin, threshold, [samples[i] for i in donors])


def _sound_prominence(sound: Sound) -> Array:
    window = round(_WINDOW_SECONDS * sound.rate)
    waveform = np.pad(sound.waveform, (0, max(window - len(sound.waveform), 0)))
    power = scipy.signal.welch(waveform, nperseg=window)[1] + 1e-20
    return power / scipy.ndimage.median_filter(power, 13)


def _band_pass(sound: Sound, hertz: float) -> Array:
    n_frames = len(sound.waveform)
    in_band = np.abs(np.fft.rfftfreq(n_frames, 1 / sound.rate) - hertz) <= _HALF_BANDWIDTH
    return np.fft.irfft(np.fft.rfft(sound.waveform) * in_band, n_frames)


def _mix(sound: Sound, waveform: Array) -> Sound:
    return Sound((sound.waveform + waveform).clip(-1, 1).astype(np.float32), sound.rate)


def _tone_feature(line: _Line[Sound]) -> Feature[Sound]:
    """The sham does the same at another pitch."""
    rate = line.donors[0].rate
    hertz = line.frequency_bin[0] * rate / round(_WINDOW_SECONDS * rate)
    sham_hertz = hertz * (1.5 if hertz < rate / 4 else 2 / 3)
    amplitudes = [np.sqrt(2) * _band_pass(donor, hertz).std() for donor in line.donors]

    def has(sound: Sound) -> bool:
        return _sound_prominence(sound)[line.frequency_bin] > line.threshold

    def add(sound: Sound, rng: np.random.Generator) -> tuple[Sound, Sound]:
        angles = 2 * np.pi * np.arange(len(sound.waveform)) / rate
        amplitude = rng.choice(amplitudes)
        tone = amplitude * np.sin(angles * hertz)
        sham_tone = amplitude * np.sin(angles * sham_hertz)
        return _mix(sound, tone), _mix(sound, sham_tone)

    def remove(sound: Sound, _: np.random.Generator) -> tuple[Sound, Sound]:
        return _mix(sound, -_band_pass(sound, hertz)), _mix(sound, -_band_pass(sound, sham_hertz))

    return Feature(f"a steady tone near {round(hertz, -1):,.0f} Hz", "tone", has, add, remove)


def propose_tones(sounds: Sequence[Sound], y_pred: Array) -> Iterator[Feature[Sound]]:
    for line in _find_lines(sounds, y_pred, _sound_prominence, _MIN_TONE_PROMINENCE):
        yield _tone_feature(line)


def _image_prominence(image: Array) -> Array:
    """For one half of the spectrum, which the other mirrors."""
    grey = image.mean(axis=2)
    height, width = grey.shape
    taper = np.outer(
        scipy.signal.windows.tukey(height, 0.3), scipy.signal.windows.tukey(width, 0.3)
    )
    power = np.abs(scipy.fft.fft2((grey - grey.mean()) * taper)) ** 2 + grey.size
    ring = np.pad(np.zeros((3, 3)), 1, constant_values=1)
    power_beside = scipy.ndimage.maximum_filter(power, footprint=ring, mode="wrap")
    frequencies = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
    is_fine = frequencies >= max(_MIN_STRIPES_FREQUENCY, 4 / min(height, width))
    return (is_fine * power / power_beside)[:, : width // 2 + 1]


def _stripes_feature(line: _Line[Array]) -> Feature[Array]:
    height, width = line.donors[0].shape[:2]
    row, column = line.frequency_bin
    in_band = np.zeros((height, width), bool)
    around = np.arange(-1, 2)
    for sign in (1, -1):
        in_band[np.ix_((sign * row + around) % height, (sign * column + around) % width)] = True

    def stripes_of(image: Array) -> Array:
        spectrum = np.fft.fft2(image.mean(axis=2))
        return np.fft.ifft2(spectrum * in_band).real[..., None].astype(np.float32)

    def has(image: Array) -> bool:
        return _image_prominence(image)[line.frequency_bin] > line.threshold

    def add(image: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        stripes = stripes_of(line.donors[rng.integers(len(line.donors))])
        rotated = np.resize(np.rot90(stripes), stripes.shape)
        return (image + stripes).clip(0, 255), (image + rotated).clip(0, 255)

    def remove(image: Array, _: np.random.Generator) -> tuple[Array, Array]:
        changed = (image - stripes_of(image)).clip(0, 255)
        return changed, opposite_change(image, changed)

    period = 1 / np.hypot(np.fft.fftfreq(height)[row], np.fft.fftfreq(width)[column])
    return Feature(f"stripes that repeat every {period:.1f} pixels", "stripes", has, add, remove)


def propose_stripes(images: Sequence[Array], y_pred: Array) -> Iterator[Feature[Array]]:
    for line in _find_lines(images, y_pred, _image_prominence, _MIN_STRIPES_PROMINENCE):
        yield _stripes_feature(line)
