"""The one streaming pass over a dataset that gives its scores and embeddings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.loading import load_sample
from faultline.models.network import Network
from faultline.models.row_input import RowInput
from faultline.models.spec import ModelSpec
from faultline.models.text_input import MASK
from faultline.parallel import batches, ordered_map


def token_mean(tensor: Array, feed: dict[str, Array]) -> Array | None:
    """The mean over real tokens, or None where the tensor is no padded sequence."""
    if tensor.ndim != 3 or MASK not in feed or tensor.shape[:2] != feed[MASK].shape:
        return None
    mask = feed[MASK][:, None, :].astype(np.float32)
    return (mask @ tensor)[:, 0] / np.maximum(mask.sum(axis=2), 1)


def pooled(tensor: Array, feed: dict[str, Array]) -> Array:
    """One vector a sample: token sequences and channels-first feature maps are averaged."""
    if (mean := token_mean(tensor, feed)) is not None:
        return mean
    if tensor.ndim == 3 and tensor.shape[2] > 1:
        return tensor.mean(axis=1)
    if tensor.ndim > 3 and tensor.shape[1:3] != (1, 1):
        return tensor.mean(axis=tuple(range(2, tensor.ndim)))
    return tensor.reshape(len(tensor), -1)


def embedded(spec: ModelSpec, batch: Sequence[Any], inner: Array, feed: dict[str, Array]) -> Array:
    """`inner` is the tensor `spec.embedding`, if there is one."""
    if isinstance(spec.input, RowInput) and not spec.embedding:
        return spec.input.embed(batch)
    return pooled(inner, feed)


def check_outputs(spec: ModelSpec, outputs: list[Array], place: Callable[[int], str]) -> None:
    """Stop at a value that would make every later number meaningless. Scores come first."""
    for values in outputs:
        broken = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        if broken.any():
            raise FaultlineError(
                f"{spec.path} gave NaN or infinity for {place(int(broken.argmax()))}. Check "
                "`preprocess`; a float16 model may need exporting as float32."
            )
    outside = ((outputs[0] < -1e-3) | (outputs[0] > 1.01)).any(axis=1)
    if spec.scores == "probabilities" and outside.any():
        raise FaultlineError(
            f"{spec.path} gave a probability outside 0 to 1 for {place(int(outside.argmax()))}. "
            "Set `scores: logits`."
        )


def extract(
    spec: ModelSpec, samples: Samples, threads: int, parts: list[slice] | None = None
) -> Iterator[tuple[Array, Array]]:
    """Scores and embeddings, a batch at a time and in the table's order. `parts` picks them."""
    network = Network(spec, [spec.embedding or spec.output])

    def run(part: slice) -> tuple[Array, Array]:
        indices = range(part.start, part.stop)
        batch = [load_sample(spec.input, samples, index) for index in indices]
        try:
            scores, inner = network.run(feed := spec.input.feed(batch))
        except FaultlineError as error:
            if not samples.features:
                raise
            if len(batch) == 1:
                raise FaultlineError(f"{samples.place(part.start)}: {error}") from error
            for index in indices:  # one row is to blame, such as one with an unknown category
                run(slice(index, index + 1))
            raise
        embeddings = embedded(spec, batch, inner, feed)
        check_outputs(spec, [scores, embeddings], lambda i: samples.place(indices[i]))
        return scores, embeddings

    return ordered_map(run, batches(len(samples), spec.batch) if parts is None else parts, threads)
