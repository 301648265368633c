"""Sharp lines in the spectrum: a steady tone in a sound, or fine stripes over an image."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import opposite_change
from faultline.data.sounds import Sound
from faultline.stages.shortcuts.features import LEAST_SHOWING, Feature, best_cut, correlation

_SHARP = {"tone": 10.0, "stripes": 12.0}  # times the power beside the line
_LEAST_ASSOCIATION, _DONORS = 0.3, 20
_SECONDS, _HERTZ = 0.128, 40  # of a window, and on each side of a tone
_FINEST = 0.04  # cycles a pixel. Anything coarser is the subject's own shape


def _sound_lines(sound: Sound) -> Array:
    size = round(_SECONDS * sound.rate)
    waveform = np.pad(sound.waveform, (0, max(size - len(sound.waveform), 0)))
    power = scipy.signal.welch(waveform, nperseg=size)[1] + 1e-20
    return power / scipy.ndimage.median_filter(power, 13)


def _image_lines(image: Array) -> Array:
    grey = image.mean(axis=2)
    taper = np.outer(*(scipy.signal.windows.tukey(side, 0.3) for side in grey.shape))
    power = np.abs(scipy.fft.fft2((grey - grey.mean()) * taper)) ** 2 + grey.size
    ring = np.pad(np.zeros((3, 3)), 1, constant_values=1)
    beside = scipy.ndimage.maximum_filter(power, footprint=ring, mode="wrap")
    fine = np.hypot(*np.ix_(*map(np.fft.fftfreq, grey.shape))) >= max(_FINEST, 4 / min(grey.shape))
    return (fine * power / beside)[:, : grey.shape[1] // 2 + 1]


def _band(sound: Sound, hertz: float) -> Array:
    size = len(sound.waveform)
    near = np.abs(np.fft.rfftfreq(size, 1 / sound.rate) - hertz) <= _HERTZ
    return np.fft.irfft(np.fft.rfft(sound.waveform) * near, size)


def _mixed(sound: Sound, *changes: Array) -> Any:
    waves = ((sound.waveform + change).clip(-1, 1).astype(np.float32) for change in changes)
    return tuple(Sound(wave, sound.rate) for wave in waves)


def _tone(place: tuple[int, ...], donors: list[Sound]) -> tuple[str, Any, Any]:
    rate = donors[0].rate
    hertz = place[0] * rate / round(_SECONDS * rate)
    other = hertz * (1.5 if hertz < rate / 4 else 2 / 3)
    heights = [np.sqrt(2) * _band(one, hertz).std() for one in donors]

    def add(sound: Sound, rng: np.random.Generator) -> Any:
        angles, height = 2 * np.pi * np.arange(len(sound.waveform)) / rate, rng.choice(heights)
        return _mixed(sound, *(height * np.sin(angles * own) for own in (hertz, other)))

    def remove(sound: Sound, _: np.random.Generator) -> Any:
        return _mixed(sound, -_band(sound, hertz), -_band(sound, other))

    return f"a steady tone near {round(hertz, -1):,.0f} Hz", add, remove


def _stripes(place: tuple[int, ...], donors: list[Array]) -> tuple[str, Any, Any]:
    size, near = donors[0].shape[:2], np.zeros(donors[0].shape[:2], bool)
    for sign in (1, -1):
        near[
            np.ix_(*((sign * a + np.arange(-1, 2)) % n for a, n in zip(place, size, strict=True)))
        ] = True

    def band(image: Array) -> Array:
        return (
            np.fft.ifft2(np.fft.fft2(image.mean(axis=2)) * near).real[..., None].astype(np.float32)
        )

    def add(image: Array, rng: np.random.Generator) -> Any:
        stripes = band(donors[rng.integers(len(donors))])
        turned = np.resize(np.rot90(stripes), stripes.shape)
        return (image + stripes).clip(0, 255), (image + turned).clip(0, 255)

    def remove(image: Array, _: np.random.Generator) -> Any:
        return (changed := (image - band(image)).clip(0, 255)), opposite_change(image, changed)

    period = 1 / np.hypot(*(np.fft.fftfreq(n)[a] for a, n in zip(place, size, strict=True)))
    return f"stripes that repeat every {period:.1f} pixels", add, remove


def lines(samples: Sequence[Any], said: Array) -> Iterator[Feature]:
    """At most one for each class."""
    sounds = isinstance(samples[0], Sound)
    kind, build = ("tone", _tone) if sounds else ("stripes", _stripes)
    measure: Any = _sound_lines if sounds else _image_lines
    heights, taken = np.array([measure(one) for one in samples], np.float32), set()
    sharp = heights >= _SHARP[kind]
    for inside in (said == code for code in np.unique(said)):
        both = sharp[inside].sum(axis=0)
        found = correlation(both, sharp.sum(axis=0), inside.sum(), len(said)) * (
            both >= LEAST_SHOWING
        )
        place = tuple(map(int, np.unravel_index(found.argmax(), found.shape)))
        if found[place] >= _LEAST_ASSOCIATION and place not in taken:
            taken.add(place)
            own = np.moveaxis(heights, 0, -1)[place]
            bar = min(best_cut(own, inside)[0], _SHARP[kind])
            donors = [samples[i] for i in np.flatnonzero(inside & (own > bar))[:_DONORS]]
            name, add, remove = build(place, donors)
            yield Feature(name, kind, lambda one, p=place, b=bar: measure(one)[p] > b, add, remove)  # type: ignore[misc]
