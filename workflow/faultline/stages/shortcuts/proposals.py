"""Which features are looked for in each kind of input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import IMAGES, SOUNDS, TEXTS, AnyKind, Sample, SampleT, kind_of_sample
from faultline.stages.shortcuts.features import AnyFeature, Feature
from faultline.stages.shortcuts.levels import (
    BACKGROUND,
    BRIGHTNESS,
    LOUDNESS,
    SHARPNESS,
    SILENCE,
    propose_tint,
)
from faultline.stages.shortcuts.marks import propose_marks
from faultline.stages.shortcuts.spectral_lines import propose_stripes, propose_tones
from faultline.stages.shortcuts.tokens import propose_tokens

_MAX_PIXELS = 60_000_000  # of all the images that features are proposed on


@dataclass(frozen=True, kw_only=True)
class Search(Generic[SampleT]):
    # Each takes samples and their predicted classes. The most specific comes first.
    proposers: Sequence[Callable[[Sequence[SampleT], Array], Iterator[Feature[SampleT]]]]
    looks_for: str  # as the report puts it
    max_samples: Callable[[SampleT], int] = lambda _: 800  # of the size of this one
    figure_caption: str = ""


SEARCHES: dict[AnyKind, Search[Any]] = {
    IMAGES: Search[Array](
        proposers=[
            propose_marks,
            propose_stripes,
            propose_tint,
            BACKGROUND.propose,
            BRIGHTNESS.propose,
            SHARPNESS.propose,
        ],
        looks_for="stamp, burnt-in text, border, background, stripes, tint, brightness or blur",
        max_samples=lambda image: min(400, _MAX_PIXELS // image.size),
    ),
    SOUNDS: Search(
        proposers=[propose_tones, SILENCE.propose, LOUDNESS.propose],
        looks_for="steady tone, loudness or silence",
        figure_caption="A sound is shown as its spectrogram.",
    ),
    TEXTS: Search(proposers=[propose_tokens], looks_for="word or phrase"),
}


def propose(samples: list[Sample], y_pred: Array, rng: np.random.Generator) -> Iterator[AnyFeature]:
    """Each feature is removed before the next search, lest a border also count as brightness."""
    for proposer in SEARCHES[kind_of_sample(samples[0])].proposers:
        for feature in list(proposer(samples, y_pred)):
            yield feature
            samples = [
                feature.remove(sample, rng)[0] if feature.has(sample) else sample
                for sample in samples
            ]
