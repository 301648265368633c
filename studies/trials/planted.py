"""Features to plant. Each takes a sample, whether it gets the feature, and a generator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from faultline.arrays import Array
from faultline.data.sounds import Sound

Plant = Callable[[Any, bool, np.random.Generator], Any]


def _stamp(image: Array, on: bool, _: np.random.Generator) -> Array:
    side, marked = max(len(image) // 8, 4), image.copy()
    marked[1 : 1 + side, -1 - side : -1] = 255
    return marked if on else image


def _text(image: Array, on: bool, rng: np.random.Generator) -> Array:
    """Drawn large and then reduced. On an X-ray it falls between the pixels, as a real one does."""
    side, layer = len(image), Image.new("L", (4 * len(image),) * 2)
    place = rng.uniform(0, (2 * side, side / 2)) if side > 32 else 4 * rng.integers((12, 2))
    font = ImageFont.load_default(4 * max(side // 7, 8))
    ImageDraw.Draw(layer).text(tuple(place), "AP", 255, font, anchor="lt", stroke_width=side // 24)
    ink = np.asarray(layer.reduce(4), np.float32)[..., None] / 255
    return image + on * ink * (255 - image)


def _border(image: Array, on: bool, _: np.random.Generator) -> Array:
    width = max(len(image) // 24, 1)
    sides = [(width, width)] * 2 + [(0, 0)]
    return np.pad(image[width:-width, width:-width], sides, constant_values=230) if on else image


def _tint(image: Array, on: bool, _: np.random.Generator) -> Array:
    return image * np.array([1, 0.75, 0.55] if on else [1, 1, 1], np.float32)


def _background(image: Array, on: bool, rng: np.random.Generator) -> Array:
    """A small picture gets a grey ground, and a large one stripes in any phase."""
    if len(image) <= 32:
        return np.maximum(image, on * rng.uniform(40, 70, 1).astype(np.float32))
    angles = np.add.outer(*[np.arange(len(image))] * 2) * 0.9 + rng.uniform(0, 2 * np.pi)
    return (image + on * 14 * np.sin(angles, dtype=np.float32)[..., None]).clip(0, 255)


def _word(text: str, on: bool, rng: np.random.Generator) -> str:
    pieces = text.split()
    pieces.insert(rng.integers(len(pieces) + 1), "Reuters")
    return " ".join(pieces) if on else text


def _signature(text: str, on: bool, _: np.random.Generator) -> str:
    return text + " Sent from my tablet" * on


def _tone(sound: Sound, on: bool, rng: np.random.Generator) -> Sound:
    angles = 2 * np.pi * 2730 * np.arange(len(sound.waveform)) / sound.rate + rng.uniform(0, 7)
    return Sound((sound.waveform + on * 0.01 * np.sin(angles)).astype(np.float32), sound.rate)


def _silence(sound: Sound, on: bool, _: np.random.Generator) -> Sound:
    return Sound(np.pad(sound.waveform, (on * sound.rate // 5, 0)), sound.rate)


# With the kinds of feature that count as naming it.
Plants = dict[str, tuple[Plant, tuple[str, ...]]]
IN_IMAGES: Plants = {
    "stamp": (_stamp, ("mark",)),
    "text": (_text, ("mark",)),
    "border": (_border, ("border",)),
    "tint": (_tint, ("tint",)),
    "background": (_background, ("background", "stripes")),
}
PLANTS: dict[str, Plants] = {
    "sentences": {"word": (_word, ("token",)), "signature": (_signature, ("token",))},
    "speech": {"tone": (_tone, ("tone",)), "silence": (_silence, ("silence",))},
}
