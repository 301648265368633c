"""A backbone's embeddings of real samples and of all their perturbed copies, worked out once.

An audit's model is a linear head on that backbone, so many audits can share the costly part.
"""

import pickle
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.models.spec import ModelSpec
from faultline.parallel import batches
from faultline.stages.regions.composition import virtual_images
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.instrumented import InstrumentedModel
from faultline.stages.robustness.perturbation import as_perturbation
from studies.common.datasets import Folders, read_metadata, read_xrays
from studies.common.models import Sample, image_input, resnet_backbone, sentence_backbone

N_AUDITED = 560


def _xrays(folders: Folders) -> pd.DataFrame:
    table = read_xrays(folders)
    return table.assign(source=table["path"], group=table["view"] + table["sex"])


def _photos(folders: Folders) -> pd.DataFrame:
    """ImageNet's classes come in runs: birds and reptiles, other animals, then things."""
    table = pd.read_csv(folders["photos"] / "metadata.csv")
    group = np.digitize(table["label"], [151, 398, 650])
    source = folders["photos"] / table["path"]
    return table.assign(
        group=group, animal=group < 2, kind=group.clip(0, 2), source=source, id=table.index
    )


def _sentences(folders: Folders) -> pd.DataFrame:
    table = read_metadata(folders, "sentences").rename(columns={"source": "site"})
    return table.assign(source=table["text"], id=table.index, sentiment=table["label"])


_READERS = {"xrays": _xrays, "photos": _photos, "sentences": _sentences}
# The columns that a head can predict.
_TASKS = {
    "xrays": ("view", "sex"),
    "photos": ("animal", "kind"),
    "sentences": ("sentiment", "site"),
}


def _shuffle_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The rows in a random order of their ids, with no id both in and after the audited rows."""
    codes = pd.factorize(table["id"])[0]
    table = table.assign(id=np.random.default_rng(0).permutation(codes.max() + 1)[codes])
    table = table.sort_values("id", kind="stable").reset_index(drop=True)
    straddles = (table.index >= N_AUDITED) & (table["id"] == table["id"][N_AUDITED - 1])
    return table[~straddles].head(3 * N_AUDITED).reset_index(drop=True)


class Recording:
    """The first `N_AUDITED` rows are audited. Heads are fitted on the others."""

    def __init__(self, domain: str, folders: Folders, cache: Path, pixels: int = 64) -> None:
        self.table = _shuffle_ids(_READERS[domain](folders))
        self.tasks = _TASKS[domain]
        self.kind: Literal["text", "image"] = "text" if domain == "sentences" else "image"
        self.perturbations = Robustness().perturbation_names(self.kind)
        self._pixels = pixels
        self._cache = cache / domain
        self._cache.mkdir(parents=True, exist_ok=True)

    @cached_property
    def spec(self) -> ModelSpec:
        if self.kind == "text":
            return sentence_backbone()
        return resnet_backbone(self._cache / "resnet.onnx", self._pixels)

    @cached_property
    def _backbone(self) -> InstrumentedModel:
        return InstrumentedModel(self.spec)

    @cached_property
    def samples(self) -> list[Sample]:
        if self.kind == "text":
            return list(self.table["source"])
        images = [image_input(self.spec).load(str(path)) for path in self.table["source"]]
        if all((image == image[..., :1]).all() for image in images):  # all are grey
            images = [image[..., 0] for image in images]
        return [image.round().astype(np.uint8) for image in images]

    def embed(self, samples: Sequence[Sample]) -> Array:
        # Texts of like length need less padding.
        order = np.argsort([len(sample) for sample in samples], kind="stable")
        parts = []
        for part in batches(len(samples), 32):
            batch = [samples[index] for index in order[part]]
            parts.append(self._backbone.run(batch, [""] * len(batch)).embeddings)
        return np.vstack(parts)[np.argsort(order)].astype(np.float16)

    def _load_or_compute(self, name: str, compute: Callable[[], Array]) -> Array:
        path = self._cache / f"{name}.npy"
        if not path.is_file():
            np.save(path, compute())
        return np.load(path).astype(np.float32)

    @cached_property
    def clean(self) -> Array:
        return self._load_or_compute("clean", lambda: self.embed(self.samples))

    def _embed_perturbed(self, name: str, severity: int) -> Array:
        perturb = as_perturbation(name, self.kind)
        return self.embed([perturb(self.samples[row], severity, row) for row in range(N_AUDITED)])

    @cached_property
    def perturbed(self) -> dict[tuple[str, int], Array]:
        """The audited rows' embeddings, by perturbation and severity."""
        return {
            (name, severity): self._load_or_compute(
                f"{name}-{severity}", partial(self._embed_perturbed, name, severity)
            )
            for name in self.perturbations
            for severity in range(1, 6)
        }

    def mixtures(self, triplet: list[int], weights: Array) -> Array:
        """The embeddings of a triplet's virtual images, each worked out on its first use."""
        path = self._cache / "{}-{}-{}.pickle".format(*triplet)
        recorded = pickle.loads(path.read_bytes()) if path.is_file() else {}
        points = [tuple(point) for point in weights.tolist()]
        missing = [point for point in points if point not in recorded]
        if missing:
            corners = np.array([self.samples[row] for row in triplet], np.float32) / 255
            images = virtual_images(corners, np.array(missing))
            recorded.update(zip(missing, self.embed(list(images)), strict=True))
            path.write_bytes(pickle.dumps(recorded))
        return np.array([recorded[point] for point in points], np.float32)
