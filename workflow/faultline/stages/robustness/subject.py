"""An ONNX model as the runner sees it: samples in; scores, embeddings and neurons out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.graph import Graph, channel_axis
from faultline.models.image_input import ImageInput
from faultline.models.inference import check_outputs, embed_batch, token_mean
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.stages.robustness.activations import Neurons, Unit, channel_means, neurons


@dataclass(frozen=True)
class Response:
    scores: Array
    embeddings: Array
    neurons: Neurons | None


class Subject:
    def __init__(self, spec: ModelSpec, layers: Sequence[str] = (), unit: Unit = "channel") -> None:
        self.spec, self._unit = spec, unit
        graph = Graph(Path(spec.path))
        self._axes = [channel_axis(graph, name) for name in layers]
        self._network = Network(spec, [spec.embedding or spec.output, *layers])

    def respond(self, samples: Sequence[Any], places: Sequence[str]) -> Response:
        """One model call, for at most a batch. `places` name the samples in errors."""
        feed = self._feed(samples)
        scores, inner, *tensors = self._network.run(feed)
        embeddings = embed_batch(self.spec, samples, inner, feed)
        if self._unit == "channel":
            means = (token_mean(tensor, feed) for tensor in tensors)
            tensors = [
                channel_means(tensor, axis) if mean is None else mean
                for tensor, mean, axis in zip(tensors, means, self._axes, strict=True)
            ]
        check_outputs(self.spec, [scores, embeddings, *tensors], places.__getitem__)
        layers = [tensor.reshape(len(scores), -1) for tensor in tensors]
        return Response(scores, embeddings, neurons(layers, unit=self._unit) if layers else None)

    def _feed(self, samples: Sequence[Any]) -> dict[str, Array]:
        form = self.spec.input
        if isinstance(form, ImageInput):
            pixels = np.empty((len(samples), *form.size, 1 if form.channels == "grey" else 3), "f")
            for slot, image in zip(pixels, samples, strict=True):
                slot[:] = np.atleast_3d(image if image.dtype == np.uint8 else image * 255)
            return form.feed_tensors(form.tensors(pixels))
        return form.feed(samples)

    def check_undisturbed(self, samples: Sequence[Any], places: Sequence[str]) -> None:
        """Exposing a layer can undo the runtime's fusions, which must not change the scores."""
        plain = Network(self.spec).run(self._feed(samples))[0]
        change = np.abs(self.respond(samples, places).scores - plain).max()
        if change > 0.02 * max(np.abs(plain).max(), 1):
            raise FaultlineError(
                f"{self.spec.path}: reading its layers changes its scores, by up to {change:.2g}. "
                "Name other layers in `robustness.coverage.layers`."
            )
