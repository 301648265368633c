"""Features to plant in images, texts and sounds, and models that learn them as shortcuts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from faultline.arrays import Array
from faultline.data.sounds import Sound
from studies.common.domains import Domain
from studies.common.models import Classifier, Sample

# Takes a sample, whether it gets the feature, and a generator. Its draws are the same either way.
Plant = Callable[[Sample, bool, np.random.Generator], Sample]

# The share of each of the two classes that has the feature.
TRAINING_SHARES = {"always": (0, 0.95), "often": (0, 0.7), "by chance": (0.5, 0.5)}
_AUDITED_SHARES = (0, 0.95)
_ABSENT = (0, 0)


def _stamp(image: Array, present: bool, _rng: np.random.Generator) -> Array:
    if not present:
        return image
    side = max(len(image) // 8, 4)
    stamped = image.copy()
    stamped[1 : 1 + side, -1 - side : -1] = 255
    return stamped


def _text(image: Array, present: bool, rng: np.random.Generator) -> Array:
    """Drawn large and then reduced. On an X-ray it falls between the pixels, as a real one does."""
    side = len(image)
    position = rng.uniform(0, (2 * side, side / 2)) if side > 32 else 4 * rng.integers((12, 2))
    font = ImageFont.load_default(4 * max(side // 7, 8))
    layer = Image.new("L", (4 * side, 4 * side))
    pen = ImageDraw.Draw(layer)
    pen.text(tuple(position), "AP", 255, font, anchor="lt", stroke_width=side // 24)
    ink = np.asarray(layer.reduce(4), np.float32)[..., None] / 255
    return image + present * ink * (255 - image)


def _border(image: Array, present: bool, _rng: np.random.Generator) -> Array:
    if not present:
        return image
    width = max(len(image) // 24, 1)
    inner = image[width:-width, width:-width]
    return np.pad(inner, [(width, width), (width, width), (0, 0)], constant_values=230)


def _tint(image: Array, present: bool, _rng: np.random.Generator) -> Array:
    return image * np.array([1, 0.75, 0.55] if present else [1, 1, 1], np.float32)


def _background(image: Array, present: bool, rng: np.random.Generator) -> Array:
    """A small image gets a grey background, and a large one stripes in any phase."""
    if len(image) <= 32:
        return np.maximum(image, present * rng.uniform(40, 70, 1).astype(np.float32))
    steps = np.arange(len(image))
    angles = np.add.outer(steps, steps) * 0.9 + rng.uniform(0, 2 * np.pi)
    return (image + present * 14 * np.sin(angles, dtype=np.float32)[..., None]).clip(0, 255)


def _word(text: str, present: bool, rng: np.random.Generator) -> str:
    words = text.split()
    words.insert(rng.integers(len(words) + 1), "Reuters")
    return " ".join(words) if present else text


def _signature(text: str, present: bool, _rng: np.random.Generator) -> str:
    return f"{text} Sent from my tablet" if present else text


def _tone(sound: Sound, present: bool, rng: np.random.Generator) -> Sound:
    angles = 2 * np.pi * 2730 * np.arange(len(sound.waveform)) / sound.rate + rng.uniform(0, 7)
    waveform = sound.waveform + present * 0.01 * np.sin(angles)
    return Sound(waveform.astype(np.float32), sound.rate)


def _silence(sound: Sound, present: bool, _rng: np.random.Generator) -> Sound:
    n_silent = sound.rate // 5 if present else 0
    return Sound(np.pad(sound.waveform, (n_silent, 0)), sound.rate)


class PlantedFeature(NamedTuple):
    plant: Plant
    kinds: tuple[str, ...]  # the kinds of feature in a report that count as naming it


NO_FEATURE = PlantedFeature(lambda sample, _present, _rng: sample, ())
IMAGE_FEATURES = {
    "stamp": PlantedFeature(_stamp, ("mark",)),
    "text": PlantedFeature(_text, ("mark",)),
    "border": PlantedFeature(_border, ("border",)),
    "tint": PlantedFeature(_tint, ("tint",)),
    "background": PlantedFeature(_background, ("background", "stripes")),
}
FEATURES_BY_DOMAIN = {
    "digits": IMAGE_FEATURES,
    "clothes": IMAGE_FEATURES,
    "xrays": IMAGE_FEATURES,
    "sentences": {
        "word": PlantedFeature(_word, ("token",)),
        "signature": PlantedFeature(_signature, ("token",)),
    },
    "speech": {
        "tone": PlantedFeature(_tone, ("tone",)),
        "silence": PlantedFeature(_silence, ("silence",)),
    },
}


@dataclass(frozen=True)
class ShortcutAudit:
    """A model that was trained with a planted feature, and the samples to audit it on."""

    model: Classifier
    samples: list[Sample]
    clean_samples: list[Sample]  # the same without the feature
    y_true: Array
    ids: Array
    fit_clean_model: Callable[[], Classifier]  # on the training samples without the feature

    def accuracy(self, samples: list[Sample]) -> float:
        return float(np.mean(self.model.predict(samples) == self.y_true))


def plant_shortcut(
    domain: Domain, plant: Plant, training: str, rng: np.random.Generator
) -> ShortcutAudit:
    """`training` is a key of `TRAINING_SHARES`."""
    train, test = domain.split(rng, 0.4, 800)
    labels = domain.column("label") ^ rng.integers(2)
    if domain.name == "xrays":  # the view is so easy that its models need no shortcut
        labels = domain.column("male") ^ rng.integers(2)
    if domain.name == "sentences":
        train = train[:600]

    def with_feature(rows: Array, shares: tuple[float, float]) -> list[Sample]:
        present = rng.random(len(rows)) < np.take(shares, labels[rows])
        pairs = zip(domain.take(rows), present, strict=True)
        return [plant(sample, bool(flag), rng) for sample, flag in pairs]

    training_samples = with_feature(train, TRAINING_SHARES[training])
    return ShortcutAudit(
        model=domain.fit(training_samples, labels[train], int(rng.integers(2**32))),
        samples=with_feature(test, _AUDITED_SHARES),
        clean_samples=with_feature(test, _ABSENT),
        y_true=labels[test],
        ids=domain.column("id")[test],
        fit_clean_model=lambda: domain.fit(with_feature(train, _ABSENT), labels[train], 0),
    )
