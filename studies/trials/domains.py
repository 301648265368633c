"""The kinds of real data that the benchmarks draw on, and a quick way to fit a model to each."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd

from faultline.arrays import Array
from faultline.config.inputs import LogMel, Preprocessing
from faultline.config.models import Wiring
from faultline.data.images import read_image
from faultline.data.public.catalogue import MAIN_FILES
from faultline.data.samples import Samples
from faultline.data.sounds import read_sound
from faultline.models import training
from faultline.models.audio_input import AudioInput
from faultline.models.building import resnet18
from faultline.models.describe import describe
from faultline.models.hub import RESNET_REPOSITORY, fetch, with_resnet_defaults
from faultline.models.inference import pool_embeddings
from faultline.models.network import Network
from faultline.models.predictions import Predictions
from faultline.models.spec import ModelSpec
from faultline.parallel import batches
from studies.experiments.pictures import load_pictures

XRAY_SIDE, RATE, MOST_FITTED = 96, 8000, 3000
Encoder = Callable[[Sequence[Any]], Array]


@dataclass(frozen=True)
class Fitted:
    """An embedding under a linear head with a column for each class."""

    embed: Encoder
    weights: Array
    bias: Array

    def __call__(self, samples: Sequence[Any]) -> tuple[Array, Array]:
        """Logits and embeddings."""
        embeddings = self.embed(samples)
        return embeddings @ self.weights + self.bias, embeddings

    def evaluate(
        self, samples: Sequence[Any], truth: Array, ids: Array | None = None
    ) -> tuple[Predictions, Array]:
        logits, embeddings = self(samples)
        return predictions_of(truth, logits, ids), embeddings


def predictions_of(truth: Array, logits: Array, ids: Array | None = None) -> Predictions:
    rows, classes = np.arange(len(truth)), list(map(str, range(logits.shape[1])))
    listed = Samples("", rows.tolist(), [""] * len(rows))
    return Predictions(listed, truth, logits, rows if ids is None else ids, classes)


@dataclass(frozen=True)
class Domain:
    """`about` has a row for each sample, with its `id`, its `kind` and its `label` of two."""

    samples: list[Any]
    about: pd.DataFrame
    fit: Callable[[Sequence[Any], Array, int], Fitted]

    def take(self, rows: Array) -> list[Any]:
        return [self.samples[row] for row in rows]

    def column(self, name: str) -> Array:
        return self.about[name].to_numpy()

    def split(
        self, rng: np.random.Generator, share: float, audited: int, within: Array | None = None
    ) -> tuple[Array, Array]:
        """Rows to fit on, which are about this share, and rows of other ids to audit."""
        ids, order = self.column("id"), rng.permutation(len(self.samples))
        order = order if within is None else order[within[order]]
        fitted = (rng.random(ids.max() + 1) < share)[ids[order]]
        return order[fitted][:MOST_FITTED], order[~fitted][:audited]

    @property
    def finest(self) -> Array:
        """Labels of ten classes where there are any."""
        numbered = self.about["kind"].dtype.kind == "i"
        return self.column("digit" if "digit" in self.about else "kind" if numbered else "label")


def _by_class(weights: Array, bias: Array) -> tuple[Array, Array]:
    if len(bias) > 1:
        return weights, bias
    return np.hstack([-weights, weights]) / 2, np.append(-bias, bias) / 2


def fit_network(encode: Encoder, samples: Sequence[Any], labels: Array, seed: int) -> Fitted:
    options: dict[str, Any] = {"hidden": [64], "epochs": 30, "l2": 1, "standardise": True}
    network = training.fit_network(encode(samples), labels, seed=seed, **options)
    (first, last), (start, end) = network.coefs_, network.intercepts_
    return Fitted(lambda batch: np.maximum(encode(batch) @ first + start, 0), *_by_class(last, end))


def fit_head(embed: Encoder, samples: Sequence[Any], labels: Array, _: int) -> Fitted:
    return Fitted(embed, *_by_class(*training.fit_head(embed(samples), labels, l2=30)))


def _backbone(spec: ModelSpec, prepared: Callable[[Any], Any]) -> Encoder:
    """It remembers what it has seen, since many models share their samples."""
    network, known = Network(spec, [spec.embedding]), dict[bytes, Array]()

    def embed(samples: Sequence[Any]) -> Array:
        keys = [hashlib.sha1(np.asarray(one).tobytes()).digest() for one in samples]
        new = [pair for pair in zip(keys, samples, strict=True) if pair[0] not in known]
        for part in (new[part] for part in batches(len(new), 16)):
            feed = spec.input.feed([prepared(one) for _, one in part])
            known.update(
                zip(
                    (key for key, _ in part),
                    pool_embeddings(network.run(feed)[1], feed),
                    strict=True,
                )
            )
        return np.array([known[key] for key in keys])

    return embed


def _pixels(batch: Sequence[Array]) -> Array:
    return np.asarray(batch, np.float32).reshape(len(batch), -1) / 255


def _pictures(
    name: str, split: str, first: Sequence[int], folders: dict[str, Path], _: Path
) -> Domain:
    pixels, kinds = (own[:10_000] for own in load_pictures(folders, name, split))
    about = {"id": range(len(kinds)), "kind": kinds, "label": 1 - np.isin(kinds, first)}
    samples = list(pixels[..., None].astype(np.float32))
    return Domain(samples, pd.DataFrame(about), partial(fit_network, _pixels))


def _table(folders: dict[str, Path], name: str) -> pd.DataFrame:
    table = pd.read_csv(folders[name] / MAIN_FILES[name])
    return (
        table.assign(path=[folders[name] / one for one in table["path"]])
        if "path" in table
        else table
    )


def _xrays(folders: dict[str, Path], scratch: Path) -> Domain:
    """The kind is the site, and the label the view."""
    sites = [_table(folders, f"cxr_{one}").assign(kind=one) for one in ("nih", "hannover")]
    table = pd.concat(sites, ignore_index=True)
    table["id"] = pd.factorize(table["kind"] + table["patient_id"].astype(str))[0]
    table["label"], table["male"] = (table["view"] == "PA") * 1, (table["sex"] == "M") * 1
    onnx.save(resnet18(RESNET_REPOSITORY), path := scratch / "resnet.onnx")
    preprocess = with_resnet_defaults(Preprocessing(size=(XRAY_SIDE, XRAY_SIDE)))
    spec = describe(path, Wiring(preprocess=preprocess), backbone=True)
    embed = _backbone(spec, lambda one: np.broadcast_to(one, (XRAY_SIDE, XRAY_SIDE, 3)))
    samples = [read_image(path, (XRAY_SIDE, XRAY_SIDE), grey=True) for path in table["path"]]
    return Domain(samples, table, partial(fit_head, embed))


def _sentences(folders: dict[str, Path], _: Path) -> Domain:
    table = _table(folders, "sentences").rename(columns={"source": "kind"})
    path, tokens = (
        fetch(f"Xenova/all-MiniLM-L6-v2/{f}") for f in ("onnx/model.onnx", "tokenizer.json")
    )
    wiring = Wiring.model_validate({"text": {"tokenizer": str(tokens), "max_tokens": 48}})
    embed = _backbone(describe(Path(str(path)), wiring, backbone=True), str)
    return Domain(list(table["text"]), table.assign(id=table.index), partial(fit_head, embed))


def _speech(folders: dict[str, Path], _: Path) -> Domain:
    """The kind is the speaker, and the label the parity of the `digit`."""
    table = _table(folders, "spoken_digits").rename(columns={"speaker": "kind", "label": "digit"})
    mel = LogMel(mels=24, window=256, hop=256)
    form = AudioInput("input", "float32", (-1,), RATE, RATE, mel, False, 0, 1)
    samples = [read_sound(path, RATE, 1) for path in table["path"]]
    about = table.assign(id=table.index, label=table["digit"] % 2)
    return Domain(samples, about, partial(fit_network, lambda batch: form.feed(batch)["input"]))


def _census(folders: dict[str, Path], _: Path) -> Domain:
    """The kind is the year, or group quarters. The model is a network on the coded columns."""
    table = pd.read_csv(folders["census_employment"] / "predictions.csv.gz")
    coded = pd.get_dummies(table.loc[:, "SCHL":"RAC1P"].astype("category")).assign(
        age=table["AGEP"] / 25
    )
    about = table.assign(
        id=table.index,
        label=table["employed"],
        kind=table["year"].astype(str).mask(table["RELP"] >= 16, "group quarters"),
    )
    return Domain(list(coded.to_numpy(np.float32)), about, partial(fit_network, np.asarray))


# Each takes the public sets' folders, and a scratch folder.
DOMAINS: dict[str, Callable[[dict[str, Path], Path], Domain]] = {
    "digits": partial(_pictures, "mnist", "train", (0, 2, 4, 6, 8)),
    "clothes": partial(_pictures, "fashion_mnist", "test", (0, 2, 3, 4, 6)),
    "xrays": _xrays,
    "sentences": _sentences,
    "speech": _speech,
    "census": _census,
}
