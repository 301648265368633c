"""Levels of a whole sample that go with a class: tint, brightness, sharpness, loudness, silence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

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
from faultline.data.sounds import Sound, loudness
from faultline.stages.shortcuts.features import Feature, best_cut

_LEAST_ASSOCIATION, _LEAST_TINT = 0.5, 2.0
_BLURS = (0.4, 0.55, 0.7, 1, 1.4, 2, 3)


@dataclass(frozen=True)
class Level:
    """`move` changes the measure by a step. `names` are for more and for less of it. Of two
    classes, one has more and the other less, and the first name is the one that is told."""

    kind: str
    names: dict[int, str]
    measure: Callable[[Any], float]
    move: Callable[[Any, float], Any]
    least_step: float


def _black_level(image: Array) -> float:
    return float(np.quantile(image.mean(axis=2), 0.05))


def _lifted(image: Array, step: float) -> Array:
    return (image + step * (255 - image) / max(255 - _black_level(image), 32)).clip(0, 255)


def _brightness(image: Array) -> float:
    """On a flat ground the mean would tell the subject's size, so there its highlights count."""
    grey = image.mean(axis=2)
    flat = np.bincount(grey.astype(int).ravel()).max() > 0.15 * grey.size
    return float(np.quantile(grey, 0.995) if flat else grey.mean())


def _brightened(image: Array, step: float) -> Array:
    return (image * max(1 + step / max(_brightness(image), 16), 0)).clip(0, 255)


def _detail(image: Array) -> float:
    return float(np.log(sharpness(image.mean(axis=2))))


def _sharpened(image: Array, step: float) -> Array:
    blur = partial(scipy.ndimage.gaussian_filter, image, axes=(0, 1))
    if step < 0:
        options = [blur(width) for width in _BLURS]
    else:
        options = [(image + gain * (image - blur(1))).clip(0, 255) for gain in (0.3, 0.6, 1, 2, 4)]
    wanted = _detail(image) + step
    return min(options, key=lambda option: abs(_detail(option) - wanted))


def _louder(sound: Sound, step: float) -> Sound:
    return Sound((sound.waveform * np.float32(10 ** (step / 20))).clip(-1, 1), sound.rate)


def _silence(sound: Sound) -> float:
    """In seconds, at the start."""
    heights = np.abs(sound.waveform)
    return float(np.argmax(heights > 0.05 * heights.max()) / sound.rate)


def _delayed(sound: Sound, step: float) -> Sound:
    count = round(max(step, -_silence(sound)) * sound.rate)
    return Sound(np.pad(sound.waveform[max(-count, 0) :], (max(count, 0), 0)), sound.rate)


IMAGE_LEVELS = (
    Level(
        "background",
        {1: "a lighter background", -1: "a darker background"},
        _black_level,
        _lifted,
        6,
    ),
    Level(
        "brightness",
        {1: "greater brightness", -1: "lower brightness"},
        _brightness,
        _brightened,
        10,
    ),
    Level("sharpness", {-1: "blur", 1: "sharpness or noise"}, _detail, _sharpened, 0.25),
)
SOUND_LEVELS = (
    Level("silence", {1: "silence at the start", -1: "an early start"}, _silence, _delayed, 0.03),
    Level("loudness", {1: "greater loudness", -1: "lower loudness"}, loudness, _louder, 3),
)


def levels(level: Level, samples: Sequence[Any], said: Array) -> Iterator[Feature]:
    """The one class and direction that go together best."""
    values = np.array([level.measure(one) for one in samples])
    options = [
        (*best_cut(sign * values, said == code), sign)
        for sign in level.names
        for code in np.unique(said)
    ]
    bar, strength, sign = max(options, key=lambda option: round(option[1], 6))
    if strength < _LEAST_ASSOCIATION:
        return
    has = sign * values > bar
    if abs(step := float(np.median(values[has]) - np.median(values[~has]))) < level.least_step:
        return

    def moved(by: float, sample: Any, _: np.random.Generator) -> tuple[Any, Any]:
        changed = level.move(sample, by)
        return changed, level.move(sample, -by) if isinstance(sample, Sound) else opposite_change(
            sample, changed
        )

    yield Feature(
        level.names[sign],
        level.kind,
        lambda one: sign * level.measure(one) > bar,
        partial(moved, step),
        partial(moved, -step),
    )


def tints(images: Sequence[Array], said: Array) -> Iterator[Feature]:
    """Of the class whose mean colour sets it apart best."""
    if images[0].shape[2] == 1:
        return
    colours, options = np.array([chroma(image).mean(axis=(0, 1)) for image in images]), []
    for inside in (said == code for code in np.unique(said)):
        way = colours[inside].mean(axis=0) - colours[~inside].mean(axis=0)
        bar, strength = best_cut(colours @ way, inside)
        options.append(
            (round(strength, 6), float(np.linalg.norm(colours[inside].mean(axis=0))), bar, way)
        )
    strength, _, bar, way = max(options, key=lambda option: option[:2])
    if strength < _LEAST_ASSOCIATION or np.linalg.norm(way) < _LEAST_TINT:
        return
    own, others = (
        [images[i] for i in np.flatnonzero((colours @ way > bar) == side).tolist()]
        for side in (True, False)
    )
    step, name = (
        fit_palette(own) - fit_palette(others),
        hue_name(colours[colours @ way > bar].mean(axis=0)),
    )
    yield Feature(
        f"{'an' if name == 'orange' else 'a'} {name} colour",
        "tint",
        lambda image: chroma(image).mean(axis=(0, 1)) @ way > bar,
        lambda image, _: recolour_with_sham(image, step),
        lambda image, _: recolour_with_sham(image, -step),
        (name, "colour", "color"),
    )
