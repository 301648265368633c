"""Small models that are fitted and called in memory, and the pretrained backbones under them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

from faultline.arrays import Array
from faultline.config.inputs import Preprocessing
from faultline.config.models import Wiring
from faultline.data.samples import Samples
from faultline.models import training
from faultline.models.building import resnet18
from faultline.models.describe import describe
from faultline.models.hub import RESNET_REPOSITORY, fetch, with_resnet_defaults
from faultline.models.image_input import ImageInput
from faultline.models.inference import pool_embeddings
from faultline.models.network import Network
from faultline.models.predictions import Predictions
from faultline.models.spec import ModelSpec
from faultline.parallel import batches

# An image, a text, a sound or a row of features, depending on the domain.
Sample = Any
Encoder = Callable[[Sequence[Sample]], Array]

_SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"


class Outputs(NamedTuple):
    """What a model makes of a labelled dataset."""

    predictions: Predictions
    embeddings: Array

    def take(self, indices: Array) -> "Outputs":
        whole = self.predictions
        part = make_predictions(whole.truth[indices], whole.logits[indices], whole.ids[indices])
        return Outputs(part, self.embeddings[indices])


def make_predictions(y_true: Array, logits: Array, ids: Array | None = None) -> Predictions:
    """Without `ids`, each sample is an id of its own."""
    rows = np.arange(len(y_true))
    classes = [str(index) for index in range(logits.shape[1])]
    samples = Samples("", rows.tolist(), [""] * len(rows))
    return Predictions(samples, y_true, logits, rows if ids is None else ids, classes)


@dataclass(frozen=True)
class Classifier:
    """An encoder under a linear head that has a column for each class."""

    embed: Encoder
    weights: Array
    bias: Array

    def __call__(self, samples: Sequence[Sample]) -> tuple[Array, Array]:
        """Logits and embeddings."""
        embeddings = self.embed(samples)
        return embeddings @ self.weights + self.bias, embeddings

    def predict(self, samples: Sequence[Sample]) -> Array:
        logits, _ = self(samples)
        return logits.argmax(axis=1)

    def evaluate(
        self, samples: Sequence[Sample], y_true: Array, ids: Array | None = None
    ) -> Outputs:
        logits, embeddings = self(samples)
        return Outputs(make_predictions(y_true, logits, ids), embeddings)


def _classifier(embed: Encoder, weights: Array, bias: Array) -> Classifier:
    if len(bias) == 1:  # a binary head has one column
        weights = np.hstack([-weights, weights]) / 2
        bias = np.append(-bias, bias) / 2
    return Classifier(embed, weights, bias)


def fit_network(encode: Encoder, samples: Sequence[Sample], labels: Array, seed: int) -> Classifier:
    """A network with one hidden layer, which is its embedding."""
    network = training.fit_network(
        encode(samples), labels, hidden=[64], epochs=30, l2=1, seed=seed, standardise=True
    )

    def embed(batch: Sequence[Sample]) -> Array:
        return np.maximum(encode(batch) @ network.coefs_[0] + network.intercepts_[0], 0)

    return _classifier(embed, network.coefs_[1], network.intercepts_[1])


def fit_head(embed: Encoder, samples: Sequence[Sample], labels: Array, _seed: int) -> Classifier:
    """A logistic regression on a frozen encoder."""
    weights, bias = training.fit_head(embed(samples), labels, l2=30)
    return _classifier(embed, weights, bias)


def flatten_images(images: Sequence[Array]) -> Array:
    return np.asarray(images, np.float32).reshape(len(images), -1) / 255


def resnet_wiring(side: int) -> Wiring:
    return Wiring(preprocess=with_resnet_defaults(Preprocessing(size=(side, side))))


def save_resnet(path: Path) -> Path:
    onnx.save(resnet18(RESNET_REPOSITORY), path)
    return path


def resnet_backbone(path: Path, side: int) -> ModelSpec:
    """ImageNet's ResNet-18, saved at `path`, for square images."""
    return describe(save_resnet(path), resnet_wiring(side), backbone=True)


def image_input(spec: ModelSpec) -> ImageInput:
    assert isinstance(spec.input, ImageInput)
    return spec.input


def sentence_backbone() -> ModelSpec:
    path = fetch(f"{_SENTENCE_MODEL}/onnx/model.onnx")
    tokenizer = fetch(f"{_SENTENCE_MODEL}/tokenizer.json")
    wiring = Wiring.model_validate({"text": {"tokenizer": str(tokenizer), "max_tokens": 48}})
    return describe(Path(str(path)), wiring, backbone=True)


def cached_encoder(backbone: ModelSpec, prepare: Callable[[Sample], Sample]) -> Encoder:
    """An encoder that remembers its embeddings, since many models share their samples."""
    network = Network(backbone, [backbone.embedding])
    cache: dict[bytes, Array] = {}

    def embed(samples: Sequence[Sample]) -> Array:
        keys = [hashlib.sha1(np.asarray(sample).tobytes()).digest() for sample in samples]
        missing = [index for index, key in enumerate(keys) if key not in cache]
        for batch in batches(len(missing), 16):
            feed = backbone.input.feed([prepare(samples[index]) for index in missing[batch]])
            embeddings = pool_embeddings(network.run(feed)[1], feed)
            for index, embedding in zip(missing[batch], embeddings, strict=True):
                cache[keys[index]] = embedding
        return np.array([cache[key] for key in keys])

    return embed


def save_network(
    path: Path,
    inputs: Array,
    labels: Array,
    shape: tuple[int, ...],
    *,
    width: int,
    epochs: int,
    seed: int = 0,
) -> None:
    """Fit a network with one hidden layer, and save it as ONNX for inputs of this shape."""
    network = training.fit_network(inputs, labels, hidden=[width], epochs=epochs, l2=1, seed=seed)
    onnx.save(training.export_network(network, shape), path)


def bare_session(path: str | Path, threads: int) -> onnxruntime.InferenceSession:
    """onnxruntime with nothing around it, which is what the benchmarks compare Faultline with."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads would otherwise spin during Faultline's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options)
