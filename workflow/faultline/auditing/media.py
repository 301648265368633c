"""Which samples the report shows, in forms of bounded size that a browser shows or plays."""

import base64
import io
from collections.abc import Iterable
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.auditing.blocks import Media
from faultline.auditing.explorer import Explorer
from faultline.auditing.population import Population
from faultline.data.images import render_image
from faultline.data.kinds import ROWS, SOUNDS, TEXTS, Sample, kind_of_sample, load_saved
from faultline.models.audio_input import AudioInput
from faultline.models.image_input import ImageInput

_THUMBNAIL_SIDE = 128
_MAX_SOUND_BYTES = 8_000_000  # of all previews together


def as_media(sample: Sample, label: str) -> Media:
    kind = kind_of_sample(sample)
    return Media(kind.medium, kind.preview(sample), label)


def captioned(sample: Sample, title: str, predicted_class: str) -> Media:
    """A sample as the model reads it, with what the model says of it."""
    if isinstance(sample, np.ndarray):
        pixels = sample.round().astype(np.uint8)
        sample = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return as_media(sample, f"{title}: “{predicted_class}”")


def load_media(path: Path, label: str, beside: Path | None = None) -> Media:
    """A saved sample. Of a table's row, only the cells that differ from the one `beside` it."""
    sample = load_saved(path)
    if beside:
        sample = kind_of_sample(sample).changes(sample, load_saved(beside))
    return as_media(sample, label)


def thumbnail_url(pixels: Array, saliency: Array | None = None) -> str:
    """A data URL. A small image with no saliency map keeps its own pixels."""
    side = _THUMBNAIL_SIDE
    if saliency is None:
        side = min(side, max(pixels.shape[:2]))
    image = render_image(pixels.round().astype(np.uint8), saliency, side)
    image_format = "png" if side < 64 else "jpeg"
    file = io.BytesIO()
    image.save(file, image_format, quality=80)
    return f"data:image/{image_format};base64,{base64.b64encode(file.getvalue()).decode()}"


def choose_samples(
    population: Population, evidence: Iterable[list[int]], max_samples: int
) -> list[int]:
    """The indices to show: up to two thirds from the lists of evidence, then from each stratum."""
    interleaved = chain.from_iterable(zip_longest(*evidence))
    from_evidence = list(dict.fromkeys(index for index in interleaved if index is not None))
    from_strata = _sample_strata(population, max_samples)
    indices = from_evidence[: max_samples * 2 // 3] + from_strata
    return list(dict.fromkeys(indices))[:max_samples]


def _sample_strata(population: Population, n_samples: int) -> list[int]:
    """Draw in turn from each combination of subgroups, dataset, label and prediction."""
    dataset_sizes = np.diff(population.starts())
    keys = [codes for _, codes in population.subgroups().values()]
    keys.append(np.repeat(range(len(dataset_sizes)), dataset_sizes))
    keys += [population.truth, population.predicted]
    order = np.random.default_rng(0).permutation(len(population.truth))
    strata = pd.DataFrame(dict(enumerate(keys))).iloc[order]
    rank_in_stratum = strata.groupby(list(strata.columns)).cumcount()
    return rank_in_stratum.nsmallest(n_samples).index.tolist()


def preview_samples(explorer: Explorer, indices: Iterable[int]) -> dict[int, str]:
    """By index, a text, or the data URL of a picture or sound."""
    model_input = explorer.population.form
    previews = {}
    sound_bytes = 0
    for index in indices:
        samples, position = explorer.place(index)
        if samples.features:
            previews[index] = ROWS.preview(samples.cells(position))
        elif samples.text:
            previews[index] = TEXTS.preview(samples.sources[position])
        elif not samples.sources[position]:
            continue
        elif isinstance(model_input, ImageInput):
            previews[index] = thumbnail_url(model_input.load_sample(samples, position))
        elif isinstance(model_input, AudioInput) and sound_bytes < _MAX_SOUND_BYTES:
            sound = model_input.load_sample(samples, position)
            previews[index] = "data:audio/wav;base64," + SOUNDS.preview(sound)
            sound_bytes += len(previews[index])
    return previews
