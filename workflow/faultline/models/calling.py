"""A model as a function of samples in memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.models.decision import Decision
from faultline.models.extraction import embedded
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches

Predict = Callable[
    [Sequence[Any]], tuple[Array, Array]
]  # logits, as `Decision` has them, and embeddings


def predictor(spec: ModelSpec, decision: Decision, threads: int) -> Predict:
    network = Network(spec, [spec.embedding or spec.output])

    def run(batch: Sequence[Any]) -> tuple[Array, Array]:
        scores, inner = network.run(feed := spec.input.feed(batch))
        return decision.logits(scores, spec.scores), embedded(spec, batch, inner, feed)

    def predict(samples: Sequence[Any]) -> tuple[Array, Array]:
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(
                run, (samples[part] for part in batches(len(samples), min(spec.batch, 8)))
            )
            logits, embeddings = map(np.concatenate, zip(*parts, strict=True))
        return logits, embeddings

    return predict
