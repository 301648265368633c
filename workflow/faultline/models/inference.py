"""Run a model on a dataset, or on samples in memory, for its scores and embeddings."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, cast

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import Row, Sample
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.network import Feed, Network
from faultline.models.row_input import RowInput
from faultline.models.spec import ModelSpec
from faultline.models.text_input import MASK
from faultline.parallel import batches, ordered_map

# From samples to their logits, as `Decision.logits` gives them, and their embeddings.
Predict = Callable[[Sequence[Sample]], tuple[Array, Array]]

_MAX_PREDICTOR_BATCH = 8
_MAX_LABELS_COMPARED = 500


def is_token_sequence(tensor: Array, feed: Feed) -> bool:
    """Whether it has the shape (n_samples, n_tokens, n_features), and the feed has a mask."""
    return tensor.ndim == 3 and MASK in feed and tensor.shape[:2] == feed[MASK].shape


def token_mean(tensor: Array, feed: Feed) -> Array | None:
    """Average over the tokens that are not padding. Return None for any other kind of tensor."""
    if not is_token_sequence(tensor, feed):
        return None
    mask = feed[MASK][:, None, :].astype(np.float32)
    return (mask @ tensor)[:, 0] / np.maximum(mask.sum(axis=2), 1)


def pool_embeddings(tensor: Array, feed: Feed) -> Array:
    """Reduce to one vector a sample. Sequences and channels-first feature maps are averaged."""
    masked_mean = token_mean(tensor, feed)
    if masked_mean is not None:
        return masked_mean
    if tensor.ndim == 3 and tensor.shape[2] > 1:
        return tensor.mean(axis=1)
    if tensor.ndim > 3 and tensor.shape[1:3] != (1, 1):
        return tensor.mean(axis=tuple(range(2, tensor.ndim)))
    return tensor.reshape(len(tensor), -1)


def embed_batch(spec: ModelSpec, batch: Sequence[Sample], inner: Array, feed: Feed) -> Array:
    """Return (n_samples, n_features). `inner` is the tensor `spec.embedding`, if there is one."""
    if isinstance(spec.input, RowInput) and not spec.embedding:
        return spec.input.embed(batch)
    return pool_embeddings(inner, feed)


def check_outputs(spec: ModelSpec, outputs: list[Array], place: Callable[[int], str]) -> None:
    """Stop at a value that would make every later number meaningless.

    The first of `outputs` is the scores. `place` names a sample of the batch for the message.
    """
    for values in outputs:
        not_finite = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        if not_finite.any():
            raise FaultlineError(
                f"{spec.path} gave NaN or infinity for {place(int(not_finite.argmax()))}. Check "
                "`preprocess`; a float16 model may need exporting as float32."
            )
    scores = outputs[0]
    outside = ((scores < -1e-3) | (scores > 1.01)).any(axis=1)
    if spec.scores == "probabilities" and outside.any():
        raise FaultlineError(
            f"{spec.path} gave a probability outside 0 to 1 for {place(int(outside.argmax()))}. "
            "Set `scores: logits`."
        )


def extract(
    spec: ModelSpec, samples: Samples, threads: int, parts: list[slice] | None = None
) -> Iterator[tuple[Array, Array]]:
    """Yield scores and embeddings, a batch at a time and in order. `parts` sets the batches."""
    network = Network(spec, [spec.embedding or spec.output])

    def run_batch(part: slice) -> tuple[Array, Array]:
        indices = range(part.start, part.stop)
        batch = [spec.input.load_sample(samples, index) for index in indices]
        try:
            feed = spec.input.feed(batch)
            scores, inner = network.run(feed)
        except FaultlineError as error:
            if not isinstance(spec.input, RowInput):
                raise
            if len(batch) == 1:
                cause = _explain_unknown_category(spec.input, cast(Row, batch[0])) or error
                raise FaultlineError(f"{samples.place(part.start)}: {cause}") from error
            for index in indices:  # find the row to blame, such as one with an unknown category
                run_batch(slice(index, index + 1))
            raise
        embeddings = embed_batch(spec, batch, inner, feed)
        check_outputs(spec, [scores, embeddings], lambda i: samples.place(indices[i]))
        return scores, embeddings

    if parts is None:
        parts = batches(len(samples), spec.batch)
    return ordered_map(run_batch, parts, threads)


def _explain_unknown_category(row_input: RowInput, row: Row) -> str:
    for column, value in row_input.unknown_categories(row).items():
        return (
            f"the column {column!r} holds {value!r}, and the model fails on a category that it was "
            "not fitted on. Export it with `handle_unknown='ignore'`, or drop such rows with "
            f"`where: {json.dumps({column: {'none_of': value}}, ensure_ascii=False)}`."
        )
    return ""


def make_predictor(spec: ModelSpec, decision: Decision, threads: int) -> Predict:
    """Wrap a model as a function of samples in memory."""
    network = Network(spec, [spec.embedding or spec.output])
    batch_size = min(spec.batch, _MAX_PREDICTOR_BATCH)

    def run_batch(batch: Sequence[Sample]) -> tuple[Array, Array]:
        feed = spec.input.feed(batch)
        scores, inner = network.run(feed)
        return decision.logits(scores, spec.scores), embed_batch(spec, batch, inner, feed)

    def predict(samples: Sequence[Sample]) -> tuple[Array, Array]:
        with ThreadPoolExecutor(threads) as pool:
            sample_batches = (samples[part] for part in batches(len(samples), batch_size))
            logits, embeddings = zip(*pool.map(run_batch, sample_batches), strict=True)
        return np.concatenate(logits), np.concatenate(embeddings)

    return predict


class LabelDisagreements(NamedTuple):
    n_different: int
    n_compared: int


def label_indices(spec: ModelSpec, labels: Array) -> Array:
    """Turn the labels that a graph outputs into indices of its classes, or −1 for no class."""
    indices = {str(index): index for index in range(max(spec.width, 2))}
    indices |= {name: index for index, name in enumerate(spec.names)}
    return np.array([indices.get(str(label), -1) for label in labels.tolist()])


def count_label_disagreements(
    spec: ModelSpec, decision: Decision, samples: Samples
) -> LabelDisagreements:
    """Count how often the label that the graph outputs is not the class with the highest score."""
    if not spec.label or decision.multi_label or decision.threshold != 0.5:
        return LabelDisagreements(0, 0)
    network = Network(spec, [spec.label])
    rows = range(0, len(samples), len(samples) // _MAX_LABELS_COMPARED + 1)
    # Where the graph has the config's names in another order, it is the names that must agree.
    if sorted(spec.names) == sorted(decision.outputs):
        column_of_label = np.argsort([spec.names.index(name) for name in decision.outputs])
    else:
        column_of_label = np.arange(len(decision.outputs))

    n_different = 0
    for part in batches(len(rows), spec.batch):
        batch = [spec.input.load_sample(samples, row) for row in rows[part]]
        scores, labels = network.run(spec.input.feed(batch))
        y_label = label_indices(spec, labels)
        if (y_label < 0).any():  # this output does not hold classes after all
            return LabelDisagreements(0, 0)
        logits = Decision(decision.outputs).logits(scores, spec.scores)
        label_logits = logits[np.arange(len(y_label)), column_of_label[y_label]]
        is_beaten = label_logits < logits.max(axis=1) - 1e-5  # a tie may go either way
        n_different += int(is_beaten.sum())
    return LabelDisagreements(n_different, len(rows))
