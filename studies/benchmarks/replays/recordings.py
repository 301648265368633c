"""A backbone's embeddings of real samples and of all their perturbed copies, worked out once.

An audit's model is a linear head on that backbone, so many audits can share the costly part.
"""

import pickle
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import pandas as pd

from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.models.building import resnet18
from faultline.models.describe import describe
from faultline.models.hub import RESNET_REPOSITORY, fetch, with_resnet_defaults
from faultline.models.spec import ModelSpec
from faultline.parallel import batches
from faultline.stages.regions.composition import virtual_images
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.perturbation import perturbation_of
from faultline.stages.robustness.subject import Subject

POOL = 560


def _xrays(data: Path) -> pd.DataFrame:
    folders = [data / "cxr_nih", data / "cxr_hannover"]
    table = pd.concat(
        pd.read_csv(one / "metadata.csv").assign(folder=one, site=one.name) for one in folders
    )
    table["source"] = table["folder"] / table["path"]
    table["id"] = table["site"] + table["patient_id"].astype(str)
    return table.assign(group=table["view"] + table["sex"])


def _photos(data: Path) -> pd.DataFrame:
    """ImageNet's classes come in runs: birds and reptiles, other animals, then things."""
    table = pd.read_csv(data / "photos/metadata.csv")
    table["group"] = np.digitize(table["label"], [151, 398, 650])
    table["animal"], table["kind"] = table["group"] < 2, table["group"].clip(0, 2)
    return table.assign(source=data / "photos" / table["path"], id=table.index)


def _sentences(data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "sentences/sentences.csv").rename(columns={"source": "site"})
    return table.assign(source=table["text"], id=table.index, sentiment=table["label"])


# With the columns that a head can predict.
DOMAINS = {
    "xrays": (_xrays, ("view", "sex")),
    "photos": (_photos, ("animal", "kind")),
    "sentences": (_sentences, ("sentiment", "site")),
}


class Recording:
    """The first `POOL` rows are audited. Heads are fitted on the others, which have other ids."""

    def __init__(self, domain: str, data: Path, cache: Path, pixels: int = 64) -> None:
        (read, self.tasks), self._size = DOMAINS[domain], (pixels, pixels)
        table, self._cache = read(data), cache / domain
        self._cache.mkdir(parents=True, exist_ok=True)
        codes = pd.factorize(table["id"])[0]
        table["id"] = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
        table = table.sort_values("id", kind="stable").reset_index(drop=True)
        kept = (table.index < POOL) | (table["id"] != table["id"][POOL - 1])
        self.table = table[kept].head(3 * POOL).reset_index(drop=True)
        self.kind = "text" if domain == "sentences" else "image"
        self.perturbations = Robustness().chosen(self.kind)

    @cached_property
    def spec(self) -> ModelSpec:
        if self.kind == "text":
            path, tokens = (
                fetch(f"Xenova/all-MiniLM-L6-v2/{f}") for f in ("onnx/model.onnx", "tokenizer.json")
            )
            wiring = Wiring.model_validate({"text": {"tokenizer": str(tokens), "max_tokens": 48}})
        else:
            onnx.save(resnet18(RESNET_REPOSITORY), path := self._cache / "resnet.onnx")
            wiring = Wiring(preprocess=with_resnet_defaults(Preprocessing(size=self._size)))
        return describe(Path(path), wiring, backbone=True)

    @cached_property
    def _subject(self) -> Subject:
        return Subject(self.spec)

    @cached_property
    def samples(self) -> list:
        if self.kind == "text":
            return list(self.table["source"])
        images = [self.spec.input.load(str(one)) for one in self.table["source"]]
        grey = all((one == one[..., :1]).all() for one in images)
        return [(one[..., 0] if grey else one).round().astype(np.uint8) for one in images]

    def embed(self, samples: list) -> np.ndarray:
        # Texts of like length need less padding.
        order, found = np.argsort(list(map(len, samples)), kind="stable"), {}
        for part in batches(len(samples), 32):
            batch = [samples[index] for index in order[part]]
            vectors = self._subject.respond(batch, [""] * len(batch)).embeddings
            found.update(zip(order[part], vectors, strict=True))
        return np.array([found[index] for index in range(len(samples))], np.float16)

    def _kept(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        if not (path := self._cache / f"{name}.npy").is_file():
            np.save(path, make())
        return np.load(path).astype(np.float32)

    @cached_property
    def clean(self) -> np.ndarray:
        return self._kept("clean", lambda: self.embed(self.samples))

    @cached_property
    def perturbed(self) -> dict[tuple[str, int], np.ndarray]:
        def make(name: str, severity: int) -> np.ndarray:
            chain = perturbation_of(name, self.kind)
            return self.embed([chain(self.samples[row], severity, row) for row in range(POOL)])

        sets = [(name, severity) for name in self.perturbations for severity in range(1, 6)]
        return {one: self._kept("{}-{}".format(*one), lambda one=one: make(*one)) for one in sets}

    def mixed(self, triplet: list[int], weights: np.ndarray) -> np.ndarray:
        """The embeddings of a triplet's virtual images, each worked out on its first use."""
        path = self._cache / "{}-{}-{}.pickle".format(*triplet)
        known = pickle.loads(path.read_bytes()) if path.is_file() else {}
        points = list(map(tuple, weights.tolist()))
        if new := [point for point in points if point not in known]:
            corners = np.array([self.samples[row] for row in triplet], np.float32) / 255
            images = virtual_images(corners, np.array(new))
            known.update(zip(new, self.embed(list(images)), strict=True))
            path.write_bytes(pickle.dumps(known))
        return np.array([known[point] for point in points], np.float32)
