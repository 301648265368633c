"""A sample as the person who labels it sees it. Nothing here knows the model's prediction."""

import io
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from faultline.annotation.tasks import Media
from faultline.data.images import open_image
from faultline.data.sounds import is_sound, read_sound
from faultline.errors import FaultlineError
from faultline.stages.labelling.entry.batch import Batch
from faultline.stages.labelling.request import Wanted

_LEAST_SIDE, _MOST_SIDE = 320, 1600


class Shown(NamedTuple):
    """One of these."""

    image: Media | None = None
    sound: Media | None = None
    text: str | None = None
    row: list[tuple[str, str]] | None = None

    @property
    def kind(self) -> str:
        return next(name for name, part in self._asdict().items() if part is not None)


def _image(path: Path) -> Media:
    image, file = open_image(path), io.BytesIO()
    image = image.convert("L" if image.mode in ("F", "L") else "RGB")
    side = max(image.size)
    scale = min(max(side, _LEAST_SIDE), _MOST_SIDE) / side
    width, height = (max(1, round(length * scale)) for length in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    image.save(file, "JPEG", quality=95, subsampling=0)
    return Media(file.getvalue(), "image/jpeg")


def _sound(path: Path) -> Media:
    """Browsers play few of the formats that a model may be given."""
    (waveform, rate), file = read_sound(path), io.BytesIO()
    scipy.io.wavfile.write(file, rate, np.rint(waveform * 32767).astype(np.int16))
    return Media(file.getvalue(), "audio/wav")


def _file(path: Path) -> Shown:
    try:
        return Shown(sound=_sound(path)) if is_sound(path) else Shown(image=_image(path))
    except FaultlineError as error:
        raise FaultlineError(f"{path}: {error}.") from error


def shown(batch: Batch, wanted: Wanted) -> Shown:
    """Raises FaultlineError if its file is no longer the one that the label would be kept for."""
    samples, index = batch.samples[wanted.dataset], wanted.index
    source, named = samples.sources[index], [("id", samples.ids[index])] if samples.ids else []
    if samples.identifiers.key:
        named.append((samples.identifiers.key, samples.identifiers.key_of(index)))
    if samples.features:
        return Shown(row=[*named, *samples.cells(index).items()])
    if samples.text:
        return Shown(text=source)
    if source and samples.contents:
        samples.check_unchanged(index)
        return _file(Path(source))
    if source:
        with suppress(FaultlineError):  # beside logged predictions, a path may only name the row
            return _file(Path(source))
        named.append(("source", samples.name(index)))
    features = batch.features.get(wanted.dataset, {})
    return Shown(row=named + [(name, f.values[f.codes[index]]) for name, f in features.items()])
