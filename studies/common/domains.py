"""The kinds of real data that the trials draw on, each with a quick way to fit a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.config.inputs import LogMel
from faultline.data.images import read_image
from faultline.data.sounds import read_sound
from faultline.models.audio_input import AudioInput
from studies.common.datasets import (
    CENSUS,
    Folders,
    load_images,
    read_census,
    read_metadata,
    read_xrays,
)
from studies.common.models import (
    Classifier,
    Outputs,
    Sample,
    cached_encoder,
    fit_head,
    fit_network,
    flatten_images,
    resnet_backbone,
    sentence_backbone,
)
from studies.common.scenes import SCENE_SIDE, load_backdrops

_XRAY_SIDE = 96
_SAMPLE_RATE = 8000
_MAX_IMAGES = 10_000
_MAX_TRAINING_ROWS = 3000


@dataclass(frozen=True)
class Domain:
    """`metadata` has a row for each sample, with its `id`, its `kind` and a binary `label`."""

    name: str
    samples: list[Sample]
    metadata: pd.DataFrame
    fit: Callable[[Sequence[Sample], Array, int], Classifier]  # takes samples, labels and a seed

    def take(self, rows: Array) -> list[Sample]:
        return [self.samples[row] for row in rows]

    def column(self, name: str) -> Array:
        return self.metadata[name].to_numpy()

    @property
    def fine_labels(self) -> Array:
        """Labels of ten classes where the domain has any, or else the binary ones."""
        if self.name == "speech":
            return self.column("digit")
        return self.column("kind" if self.name in ("digits", "clothes") else "label")

    @property
    def labels_across_kinds(self) -> Array:
        """Labels whose every class is still there when one kind is left out of training."""
        return self.column("digit" if self.name == "speech" else "label")

    def split(
        self, rng: np.random.Generator, train_share: float, n_test: int, mask: Array | None = None
    ) -> tuple[Array, Array]:
        """Rows to train on, and rows of other ids to audit. Both lie within `mask`."""
        ids = self.column("id")
        order = rng.permutation(len(self.samples))
        if mask is not None:
            order = order[mask[order]]
        in_training = (rng.random(ids.max() + 1) < train_share)[ids[order]]
        return order[in_training][:_MAX_TRAINING_ROWS], order[~in_training][:n_test]

    def fit_rows(self, rows: Array, labels: Array, rng: np.random.Generator) -> Classifier:
        """`labels` are those of the whole domain."""
        return self.fit(self.take(rows), labels[rows], int(rng.integers(2**32)))

    def evaluate_rows(self, model: Classifier, rows: Array, labels: Array) -> Outputs:
        return model.evaluate(self.take(rows), labels[rows], self.column("id")[rows])


def _small_images(name: str, pixels: Array, kinds: Array, class_0: Sequence[int]) -> Domain:
    pixels = pixels[:_MAX_IMAGES, ..., None].astype(np.float32)
    kinds = kinds[:_MAX_IMAGES]
    metadata = pd.DataFrame(
        {"id": range(len(kinds)), "kind": kinds, "label": 1 - np.isin(kinds, class_0)}
    )
    return Domain(name, list(pixels), metadata, partial(fit_network, flatten_images))


def _digits(folders: Folders, _scratch: Path) -> Domain:
    """The kind is the digit, and the label its parity."""
    return _small_images("digits", *load_images(folders, "mnist", "train"), (0, 2, 4, 6, 8))


def _clothes(folders: Folders, _scratch: Path) -> Domain:
    """The kind is the garment, and the label tells tops from the rest."""
    return _small_images("clothes", *load_images(folders, "fashion_mnist", "test"), (0, 2, 3, 4, 6))


def _xrays(folders: Folders, scratch: Path) -> Domain:
    """The kind is the site, and the label the view."""
    metadata = read_xrays(folders)
    metadata["kind"] = metadata["site"]
    metadata["label"] = (metadata["view"] == "PA").astype(int)
    metadata["male"] = (metadata["sex"] == "M").astype(int)
    size = (_XRAY_SIDE, _XRAY_SIDE)
    backbone = resnet_backbone(scratch / "resnet.onnx", _XRAY_SIDE)
    embed = cached_encoder(backbone, lambda image: np.broadcast_to(image, (*size, 3)))
    samples = [read_image(path, size, grey=True) for path in metadata["path"]]
    return Domain("xrays", samples, metadata, partial(fit_head, embed))


def _sentences(folders: Folders, _scratch: Path) -> Domain:
    """The kind is the website, and the label the sentiment."""
    metadata = read_metadata(folders, "sentences").rename(columns={"source": "kind"})
    metadata["id"] = metadata.index
    embed = cached_encoder(sentence_backbone(), str)
    return Domain("sentences", list(metadata["text"]), metadata, partial(fit_head, embed))


def _speech(folders: Folders, _scratch: Path) -> Domain:
    """The kind is the speaker, and the label the parity of the `digit`."""
    metadata = read_metadata(folders, "spoken_digits")
    metadata = metadata.rename(columns={"speaker": "kind", "label": "digit"})
    metadata = metadata.assign(id=metadata.index, label=metadata["digit"] % 2)
    log_mel = LogMel(mels=24, window=256, hop=256)
    audio = AudioInput("input", "float32", (-1,), _SAMPLE_RATE, _SAMPLE_RATE, log_mel, False, 0, 1)
    samples = [read_sound(path, _SAMPLE_RATE, 1) for path in metadata["path"]]
    fit = partial(fit_network, lambda sounds: audio.feed(sounds)["input"])
    return Domain("speech", samples, metadata, fit)


def _census(folders: Folders, _scratch: Path) -> Domain:
    """The kind is the year, or group quarters. The model is a network on one-hot columns."""
    table = read_census(folders[CENSUS])
    features = pd.get_dummies(table.loc[:, "SCHL":"RAC1P"].astype("category"))
    features["age"] = table["AGEP"] / 25
    kinds = table["year"].astype(str).mask(table["group_quarters"], "group quarters")
    metadata = table.assign(id=table.index, label=table["employed"], kind=kinds)
    samples = list(features.to_numpy(np.float32))
    return Domain("census", samples, metadata, partial(fit_network, np.asarray))


def _scenes(folders: Folders, scratch: Path) -> Domain:
    """The parts of scenes. The kind is a garment or a digit, from 0 to 19, or -1 for a backdrop."""
    garments, garment_kinds = load_images(folders, "fashion_mnist", "test")
    digits, digit_kinds = load_images(folders, "mnist", "test")
    backdrops = load_backdrops(folders)
    kinds = np.concatenate([garment_kinds, digit_kinds + 10, np.full(len(backdrops), -1)])
    metadata = pd.DataFrame({"id": range(len(kinds)), "kind": kinds, "label": kinds % 2})
    embed = cached_encoder(resnet_backbone(scratch / "resnet.onnx", SCENE_SIDE), np.asarray)
    return Domain("scenes", [*garments, *digits, *backdrops], metadata, partial(fit_head, embed))


# Each takes the folders of its public sets, and a scratch folder.
DOMAINS: dict[str, Callable[[Folders, Path], Domain]] = {
    "digits": _digits,
    "clothes": _clothes,
    "xrays": _xrays,
    "sentences": _sentences,
    "speech": _speech,
    "census": _census,
    "scenes": _scenes,
}
