"""Levels of a whole sample that go with a class: tint, brightness, sharpness, loudness, silence."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import (
    chroma,
    fit_palette,
    hue_name,
    opposite_change,
    recolour_with_sham,
)
from faultline.data.images import sharpness
from faultline.data.kinds import SampleT
from faultline.data.sounds import Sound, loudness
from faultline.stages.shortcuts.features import Feature, best_cut, class_masks

_MIN_ASSOCIATION = 0.5
_MIN_TINT = 2.0
_BLUR_SIGMAS = (0.4, 0.55, 0.7, 1, 1.4, 2, 3)
_SHARPENING_GAINS = (0.3, 0.6, 1, 2, 4)


@dataclass(frozen=True, kw_only=True)
class Level(ABC, Generic[SampleT]):
    """A number that can be measured on a sample, and shifted."""

    kind: str
    # For more of it (1) and for less (-1). Of two classes, one has more and the other less, and
    # then the first name is reported.
    names: dict[int, str]
    measure: Callable[[SampleT], float]
    shift: Callable[[SampleT, float], SampleT]  # changes the measure by a step
    min_step: float

    @abstractmethod
    def shift_with_sham(self, sample: SampleT, step: float) -> tuple[SampleT, SampleT]: ...

    def propose(self, samples: Sequence[SampleT], y_pred: Array) -> Iterator[Feature[SampleT]]:
        """At most one feature, for the class and direction that go together best."""
        values = np.array([self.measure(sample) for sample in samples])
        options = [
            (sign, best_cut(sign * values, in_class))
            for sign in self.names
            for in_class in class_masks(y_pred)
        ]
        sign, cut = max(options, key=lambda option: round(option[1].association, 6))
        if cut.association < _MIN_ASSOCIATION:
            return
        has_feature = sign * values > cut.threshold
        step = float(np.median(values[has_feature]) - np.median(values[~has_feature]))
        if abs(step) < self.min_step:
            return
        yield Feature(
            self.names[sign],
            self.kind,
            has=lambda sample: sign * self.measure(sample) > cut.threshold,
            add=lambda sample, _: self.shift_with_sham(sample, step),
            remove=lambda sample, _: self.shift_with_sham(sample, -step),
        )


class ImageLevel(Level[Array]):
    def shift_with_sham(self, sample: Array, step: float) -> tuple[Array, Array]:
        changed = self.shift(sample, step)
        return changed, opposite_change(sample, changed)


class SoundLevel(Level[Sound]):
    def shift_with_sham(self, sample: Sound, step: float) -> tuple[Sound, Sound]:
        return self.shift(sample, step), self.shift(sample, -step)


def _black_level(image: Array) -> float:
    return float(np.quantile(image.mean(axis=2), 0.05))


def _lift_blacks(image: Array, step: float) -> Array:
    return (image + step * (255 - image) / max(255 - _black_level(image), 32)).clip(0, 255)


def _brightness(image: Array) -> float:
    """On a flat background the mean would tell the subject's size, so its highlights count."""
    grey = image.mean(axis=2)
    has_flat_background = np.bincount(grey.astype(int).ravel()).max() > 0.15 * grey.size
    return float(np.quantile(grey, 0.995) if has_flat_background else grey.mean())


def _brighten(image: Array, step: float) -> Array:
    gain = max(1 + step / max(_brightness(image), 16), 0)
    return (image * gain).clip(0, 255)


def _log_sharpness(image: Array) -> float:
    return float(np.log(sharpness(image.mean(axis=2))))


def _sharpen(image: Array, step: float) -> Array:
    """Blurs if the step is negative."""
    blur = partial(scipy.ndimage.gaussian_filter, image, axes=(0, 1))
    if step < 0:
        options = [blur(sigma) for sigma in _BLUR_SIGMAS]
    else:
        detail = image - blur(1)
        options = [(image + gain * detail).clip(0, 255) for gain in _SHARPENING_GAINS]
    target = _log_sharpness(image) + step
    return min(options, key=lambda option: abs(_log_sharpness(option) - target))


def _amplify(sound: Sound, decibels: float) -> Sound:
    gain = np.float32(10 ** (decibels / 20))
    return Sound((sound.waveform * gain).clip(-1, 1), sound.rate)


def _leading_silence(sound: Sound) -> float:
    """In seconds."""
    amplitudes = np.abs(sound.waveform)
    return float(np.argmax(amplitudes > 0.05 * amplitudes.max()) / sound.rate)


def _delay(sound: Sound, seconds: float) -> Sound:
    """A negative delay cuts off only silence."""
    n_frames = round(max(seconds, -_leading_silence(sound)) * sound.rate)
    trimmed = sound.waveform[max(-n_frames, 0) :]
    return Sound(np.pad(trimmed, (max(n_frames, 0), 0)), sound.rate)


BACKGROUND = ImageLevel(
    kind="background",
    names={1: "a lighter background", -1: "a darker background"},
    measure=_black_level,
    shift=_lift_blacks,
    min_step=6,
)
BRIGHTNESS = ImageLevel(
    kind="brightness",
    names={1: "greater brightness", -1: "lower brightness"},
    measure=_brightness,
    shift=_brighten,
    min_step=10,
)
SHARPNESS = ImageLevel(
    kind="sharpness",
    names={-1: "blur", 1: "sharpness or noise"},
    measure=_log_sharpness,
    shift=_sharpen,
    min_step=0.25,
)
SILENCE = SoundLevel(
    kind="silence",
    names={1: "silence at the start", -1: "an early start"},
    measure=_leading_silence,
    shift=_delay,
    min_step=0.03,
)
LOUDNESS = SoundLevel(
    kind="loudness",
    names={1: "greater loudness", -1: "lower loudness"},
    measure=loudness,
    shift=_amplify,
    min_step=3,
)


@dataclass(frozen=True)
class _Tint:
    """How a class's mean colour differs from the others'."""

    direction: Array
    threshold: float
    association: float
    saturation: float


def _mean_colour(image: Array) -> Array:
    return chroma(image).mean(axis=(0, 1))


def _class_tint(colours: Array, in_class: Array) -> _Tint:
    class_colour = colours[in_class].mean(axis=0)
    direction = class_colour - colours[~in_class].mean(axis=0)
    cut = best_cut(colours @ direction, in_class)
    saturation = float(np.linalg.norm(class_colour))
    return _Tint(direction, cut.threshold, round(cut.association, 6), saturation)


def propose_tint(images: Sequence[Array], y_pred: Array) -> Iterator[Feature[Array]]:
    """At most one feature, for the class whose mean colour sets it apart best."""
    if images[0].shape[2] == 1:
        return
    colours = np.array([_mean_colour(image) for image in images])
    tints = [_class_tint(colours, in_class) for in_class in class_masks(y_pred)]
    tint = max(tints, key=lambda tint: (tint.association, tint.saturation))
    if tint.association < _MIN_ASSOCIATION or np.linalg.norm(tint.direction) < _MIN_TINT:
        return
    has_tint = colours @ tint.direction > tint.threshold
    tinted = [images[i] for i in np.flatnonzero(has_tint).tolist()]
    untinted = [images[i] for i in np.flatnonzero(~has_tint).tolist()]
    palette_shift = fit_palette(tinted) - fit_palette(untinted)
    hue = hue_name(colours[has_tint].mean(axis=0))
    article = "an" if hue == "orange" else "a"
    yield Feature(
        f"{article} {hue} colour",
        "tint",
        has=lambda image: bool(_mean_colour(image) @ tint.direction > tint.threshold),
        add=lambda image, _: recolour_with_sham(image, palette_shift),
        remove=lambda image, _: recolour_with_sham(image, -palette_shift),
        terms=(hue, "colour", "color"),
    )
