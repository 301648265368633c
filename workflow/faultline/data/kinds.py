"""The four kinds of input: images, sounds, texts and a table's rows.

A kind answers all that needs no model. What does need one is in `models.model_input`.
"""

import base64
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
import scipy
from PIL import Image

from faultline.arrays import Array
from faultline.config.inputs import Kind
from faultline.config.models import WiringKeys
from faultline.data.images import open_image, sharpness
from faultline.data.samples import Samples
from faultline.data.sounds import Sound, is_sound, loudness, read_sound
from faultline.data.texts import shorten_texts, split_words

Cell: TypeAlias = float | str | None  # None is a blank
Row: TypeAlias = dict[str, Cell]
Sample: TypeAlias = Array | Sound | str | Row
SampleT = TypeVar("SampleT", bound=Sample)

_PREVIEW_PIXELS = 224
_PREVIEW_SECONDS = 5
_PREVIEW_CHARACTERS = 600


class InputKind(ABC, Generic[SampleT]):
    """Each kind has one instance, so compare kinds with `is` and use them as keys."""

    name: Kind  # as stored files spell it
    noun: str  # for messages
    in_files: bool  # whether a table names a file for each sample, or holds the sample itself
    medium: Literal["image", "sound", "text"]  # how a browser presents a preview
    saved_suffixes: tuple[str, ...]

    def __repr__(self) -> str:
        return type(self).__name__.upper()

    def __reduce__(self) -> str:
        """Copying or pickling a kind gives the same instance."""
        return repr(self)

    @abstractmethod
    def save(self, sample: SampleT, folder: Path, stem: str) -> Path:
        """Write the sample without loss."""

    @abstractmethod
    def load(self, path: Path) -> SampleT:
        """Read what `save` wrote."""

    @abstractmethod
    def preview(self, sample: SampleT) -> str:
        """A PNG or WAV file in base64, or plain text, as `medium` says. Its size is bounded."""

    @abstractmethod
    def measure(self, sample: SampleT) -> dict[str, float]:
        """Simple properties that a person can picture, such as brightness or length."""

    @abstractmethod
    def is_empty(self, sample: SampleT) -> bool: ...

    def changes(self, sample: SampleT, original: SampleT) -> Sample:
        """What to show of a sample that stands beside the original it was made from."""
        return sample


class FileKind(InputKind[SampleT]):
    """A kind whose samples are files, which a table names."""

    in_files = True

    @abstractmethod
    def check_file(self, path: Path) -> None:
        """Decode a user's file, and raise a FaultlineError if that fails."""


class Images(FileKind[Array]):
    name = "image"
    noun = "image"
    medium = "image"
    saved_suffixes = (".png", ".tiff")

    def check_file(self, path: Path) -> None:
        open_image(path)

    def save(self, sample: Array, folder: Path, stem: str) -> Path:
        """An image of 8 bits becomes a PNG file, and a deeper one a TIFF file of floats."""
        suffix = ".png" if sample.dtype == np.uint8 else ".tiff"
        path = folder / f"{stem}{suffix}"
        Image.fromarray(sample).save(path)
        return path

    def load(self, path: Path) -> Array:
        with Image.open(path) as image:
            return np.asarray(image)

    def preview(self, sample: Array) -> str:
        """`sample` holds uint8, or floats from 0 to 1."""
        if sample.dtype != np.uint8:
            sample = np.rint(sample * 255).astype(np.uint8)
        image = Image.fromarray(sample)
        image.thumbnail((_PREVIEW_PIXELS, _PREVIEW_PIXELS))
        file = io.BytesIO()
        image.save(file, "PNG")
        return base64.b64encode(file.getvalue()).decode()

    def measure(self, sample: Array) -> dict[str, float]:
        """`sample` is pixels (height, width, 1 or 3) from 0 to 255."""
        grey = sample.mean(axis=2)
        measures = {
            "brightness": grey.mean(),
            "contrast": grey.std(),
            "sharpness": sharpness(grey),
            "horizontal balance": _centre_of_mass(grey.sum(axis=0)),
            "vertical balance": _centre_of_mass(grey.sum(axis=1)),
        }
        if sample.shape[2] == 3:
            measures["colourfulness"] = np.abs(sample - grey[..., None]).mean()
            measures["warmth"] = np.mean(sample[..., 0] - sample[..., 2])
        return {name: float(value) for name, value in measures.items()}

    def is_empty(self, sample: Array) -> bool:
        return not sample.size


def _centre_of_mass(profile: Array) -> float:
    """From −1 at the profile's start to 1 at its end."""
    positions = np.linspace(-1, 1, len(profile))
    return float(profile @ positions / (profile.sum() + 1e-9))


class Sounds(FileKind[Sound]):
    name = "audio"
    noun = "sound"
    medium = "sound"
    saved_suffixes = (".wav",)

    def check_file(self, path: Path) -> None:
        read_sound(path)

    def save(self, sample: Sound, folder: Path, stem: str) -> Path:
        path = folder / f"{stem}.wav"
        scipy.io.wavfile.write(path, sample.rate, sample.waveform)
        return path

    def load(self, path: Path) -> Sound:
        rate, waveform = scipy.io.wavfile.read(path)
        return Sound(waveform, rate)

    def preview(self, sample: Sound) -> str:
        waveform = sample.waveform[: _PREVIEW_SECONDS * sample.rate]
        file = io.BytesIO()
        scipy.io.wavfile.write(file, sample.rate, np.rint(waveform * 32767).astype(np.int16))
        return base64.b64encode(file.getvalue()).decode()

    def measure(self, sample: Sound) -> dict[str, float]:
        seconds = len(sample.waveform) / sample.rate
        return {"loudness in dB": loudness(sample), "length in seconds": seconds}

    def is_empty(self, sample: Sound) -> bool:
        return not sample.waveform.size


class Texts(InputKind[str]):
    name = "text"
    noun = "text"
    in_files = False
    medium = "text"
    saved_suffixes = (".txt",)

    def save(self, sample: str, folder: Path, stem: str) -> Path:
        path = folder / f"{stem}.txt"
        path.write_bytes(sample.encode())
        return path

    def load(self, path: Path) -> str:
        return path.read_bytes().decode()

    def preview(self, sample: str) -> str:
        return shorten_texts(sample, _PREVIEW_CHARACTERS)

    def measure(self, sample: str) -> dict[str, float]:
        return {"length in words": len(split_words(sample))}

    def is_empty(self, sample: str) -> bool:
        return not sample


class Rows(InputKind[Row]):
    name = "row"
    noun = "row"
    in_files = False
    medium = "text"
    saved_suffixes = (".json",)

    def save(self, sample: Row, folder: Path, stem: str) -> Path:
        path = folder / f"{stem}.json"
        path.write_text(json.dumps(sample))
        return path

    def load(self, path: Path) -> Row:
        return json.loads(path.read_bytes())

    def preview(self, sample: Mapping[str, Cell]) -> str:
        cells = [f"{name}: {_format_cell(cell)}" for name, cell in sample.items()]
        return TEXTS.preview("; ".join(cells))

    def measure(self, sample: Row) -> dict[str, float]:
        """Nothing, since a row's features already describe it."""
        return {}

    def is_empty(self, sample: Row) -> bool:
        return not sample

    def changes(self, sample: Row, original: Row) -> Sample:
        changed = {name: cell for name, cell in sample.items() if cell != original[name]}
        return changed or "No change."


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.6g}"
    return cell or "(blank)"


IMAGES = Images()
SOUNDS = Sounds()
TEXTS = Texts()
ROWS = Rows()

AnyKind: TypeAlias = InputKind[Any]
KINDS: dict[str, AnyKind] = {kind.name: kind for kind in (IMAGES, SOUNDS, TEXTS, ROWS)}


def kind_of_model(model: WiringKeys) -> AnyKind:
    """What a model of the config reads."""
    return KINDS[model.kind]


def kind_of_dataset(samples: Samples) -> AnyKind | None:
    """None if the table has no samples, as beside stored embeddings or logged predictions."""
    if samples.features:
        return ROWS
    if samples.text:
        return TEXTS
    first_file = next(filter(None, samples.sources), None)
    return kind_of_file(first_file) if first_file else None


def kind_of_file(path: str | Path) -> Images | Sounds:
    """Only sounds are told by their suffix, since DICOM files often have none."""
    return SOUNDS if is_sound(path) else IMAGES


def kind_of_sample(sample: Sample) -> AnyKind:
    if isinstance(sample, Sound):
        return SOUNDS
    if isinstance(sample, str):
        return TEXTS
    if isinstance(sample, dict):
        return ROWS
    return IMAGES


def measure_sample(sample: Sample) -> dict[str, float]:
    return kind_of_sample(sample).measure(sample)


def save_sample(sample: Sample, folder: Path, stem: str) -> str:
    """Write the sample without loss, and return the file's name."""
    return kind_of_sample(sample).save(sample, folder, stem).name


def load_saved(path: Path) -> Sample:
    """Read what `save_sample` wrote."""
    kind = next(kind for kind in KINDS.values() if path.suffix in kind.saved_suffixes)
    return kind.load(path)
