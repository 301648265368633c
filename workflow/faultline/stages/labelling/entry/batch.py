"""The samples that the last run asked people to label, and how they are shown.

Nothing here knows the model's prediction.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from faultline.annotation.tasks import Media
from faultline.auditing.plan import Plan
from faultline.config.scope import Scope
from faultline.data.cells import fold
from faultline.data.features import FEATURES_JSON, Feature
from faultline.data.images import open_image
from faultline.data.kinds import (
    IMAGES,
    ROWS,
    SOUNDS,
    TEXTS,
    AnyKind,
    kind_of_dataset,
    kind_of_file,
)
from faultline.data.labels import LabelMatcher
from faultline.data.samples import Samples, load_samples
from faultline.data.sounds import read_sound
from faultline.errors import FaultlineError, suggestion
from faultline.stages.labelling.keys import find_keys
from faultline.stages.labelling.stage import REQUEST_FILE, Labelling
from faultline.stages.labelling.store import CANNOT_TELL, Request, RequestedSample, load_request

_MIN_SIDE = 320
_MAX_SIDE = 1600
UNSURE = "I cannot tell"
_WAYS_TO_BE_UNSURE = {
    fold(UNSURE),
    "cannot tell",
    "can't tell",
    "can\u2019t tell",
    "unknown",
    "unsure",
    "?",
}


@dataclass(frozen=True)
class Batch:
    store: Path
    request: Request
    samples: Mapping[str, Samples]  # by candidate
    # The cells of rows whose predictions are logged, by candidate and column.
    features: Mapping[str, Mapping[str, Feature]] = field(default_factory=dict)

    @cached_property
    def keys(self) -> dict[str, list[int]]:
        return {name: find_keys(self.store, data, name) for name, data in self.samples.items()}

    @cached_property
    def positions(self) -> dict[str, dict[int, int]]:
        """Each key's position in its candidate."""
        return {
            name: {key: index for index, key in enumerate(keys)} for name, keys in self.keys.items()
        }

    @cached_property
    def wanted(self) -> dict[int, RequestedSample]:
        """Found again by key, since a run that stopped early may have listed the samples anew."""
        return {
            sample.key: replace(sample, index=self.positions[sample.dataset][sample.key])
            for sample in self.request.wanted
            if sample.key in self.positions.get(sample.dataset, ())
        }

    @cached_property
    def _matchers(self) -> dict[str, LabelMatcher]:
        classes = self.request.classes
        return {
            name: LabelMatcher(replace(data, labels=None, label_is_index=False), classes)
            for name, data in self.samples.items()
        }

    def label(self, dataset: str, typed: str) -> str:
        """The class that a person means. A class may itself be called `unknown`."""
        classes = self.request.classes
        index = self._matchers[dataset].index(typed)
        if index is not None:
            return classes[index]
        if fold(typed) in _WAYS_TO_BE_UNSURE:
            return CANNOT_TELL
        raise FaultlineError(
            f"the label {typed!r:.80} is not a class. {suggestion(typed, classes)} Where nobody "
            "can tell, write `cannot tell`"
        )


def load_batch(plan: Plan, scope: Scope) -> Batch | None:
    """None before the first run."""
    request = Path(plan.layout.work(scope.name), REQUEST_FILE)
    files = {name: Path(plan.samples_file(name)) for name in scope.scored_candidates}
    if not all(file.is_file() for file in (request, *files.values())):
        return None
    features = {}
    if logged := scope.model.predictions:
        hidden = logged.columns
        for name in files:
            file = Path(plan.features_file(name))
            if scope.features and file.is_file():
                columns = FEATURES_JSON.validate_json(file.read_bytes())
                features[name] = {key: columns[key] for key in columns if key not in hidden}
    samples = {name: load_samples(file) for name, file in files.items()}
    return Batch(scope.settings(Labelling).store, load_request(request), samples, features)


class ShownSample(NamedTuple):
    kind: AnyKind
    content: Media | str | list[tuple[str, str]]  # a file, a text, or a row's named cells


def show_sample(batch: Batch, wanted: RequestedSample) -> ShownSample:
    """Raises FaultlineError if its file is no longer the one that the label would be kept for."""
    samples = batch.samples[wanted.dataset]
    index = wanted.index
    source = samples.sources[index]
    cells = [("id", samples.ids[index])] if samples.ids else []
    if samples.identifiers.key:
        cells.append((samples.identifiers.key, samples.identifiers.key_of(index)))

    kind = kind_of_dataset(samples)
    if kind is ROWS:
        return ShownSample(ROWS, [*cells, *samples.cells(index).items()])
    if kind is TEXTS:
        return ShownSample(TEXTS, source)
    if source and samples.contents:
        samples.check_unchanged(index)
        return _show_file(Path(source))
    if source:
        with suppress(FaultlineError):  # beside logged predictions, a path may only name the row
            return _show_file(Path(source))
        cells.append(("source", samples.name(index)))
    for name, feature in batch.features.get(wanted.dataset, {}).items():
        cells.append((name, feature.values[feature.codes[index]]))
    return ShownSample(ROWS, cells)


def _show_file(path: Path) -> ShownSample:
    try:
        if kind_of_file(path) is SOUNDS:
            return ShownSample(SOUNDS, _as_wav(path))
        return ShownSample(IMAGES, _as_jpeg(path))
    except FaultlineError as error:
        raise FaultlineError(f"{path}: {error}.") from error


def _as_jpeg(path: Path) -> Media:
    image = open_image(path)
    image = image.convert("L" if image.mode in ("F", "L") else "RGB")
    longer_side = max(image.size)
    scale = min(max(longer_side, _MIN_SIDE), _MAX_SIDE) / longer_side
    width, height = (max(1, round(length * scale)) for length in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=95, subsampling=0)
    return Media(file.getvalue(), "image/jpeg")


def _as_wav(path: Path) -> Media:
    """Browsers play few of the formats that a model may be given."""
    waveform, rate = read_sound(path)
    file = io.BytesIO()
    scipy.io.wavfile.write(file, rate, np.rint(waveform * 32767).astype(np.int16))
    return Media(file.getvalue(), "audio/wav")
