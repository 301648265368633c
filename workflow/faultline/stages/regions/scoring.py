"""Decision regions of an ONNX model on a dataset's images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.graph import Graph
from faultline.models.image_input import require_images
from faultline.models.inference import check_outputs
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.stages.regions.composition import Composition, composition, logits_at
from faultline.stages.regions.stage import Grid


class TripletScorer:
    """Runs a model on virtual images. A triplet is three indices in `samples`."""

    def __init__(self, spec: ModelSpec, decision: Decision, samples: Samples) -> None:
        decision.check(spec)
        self._input = require_images(spec.input)
        self._decision = decision
        self._samples = samples
        self._network = Network(_prefer_logits(spec))

    def pixels(self, triplet: Sequence[int]) -> Array:
        return np.array([self._input.load_sample(self._samples, index) for index in triplet])

    def logits(self, triplet: Sequence[int], weights: Array) -> Array:
        tensors = self._input.tensors(self.pixels(triplet))
        return logits_at(partial(self._predict, triplet), tensors, weights)

    def composition(self, triplet: Sequence[int], grid: Grid) -> Composition:
        predict = partial(self._predict, triplet)
        pixels = self.pixels(triplet)
        options = grid.model_dump()
        if grid.grid != "dragen":
            return composition(predict, self._input.tensors(pixels), **options)

        # DRAGen stretches each virtual image in [0, 1], before the model's own preprocessing.
        def predict_from_pixels(images: Array) -> Array:
            return predict(self._input.tensors(images * 255))

        try:
            return composition(predict_from_pixels, pixels / 255, **options)
        except FaultlineError as error:
            reason = str(error).rstrip(".")
            raise FaultlineError(f"{self._describe(triplet)}: {reason}.") from error

    def _predict(self, triplet: Sequence[int], tensors: Array) -> Array:
        spec = self._network.spec
        outputs = self._network.run(self._input.feed_tensors(tensors))
        check_outputs(spec, outputs, lambda _: f"a virtual image of {self._describe(triplet)}")
        return self._decision.logits(outputs[0], spec.scores)

    def _describe(self, triplet: Sequence[int]) -> str:
        rows = ", ".join(str(self._samples.rows[index]) for index in triplet)
        return f"{self._samples.table}, the triplet of rows {rows}"


def _prefer_logits(spec: ModelSpec) -> ModelSpec:
    """Saturated probabilities bend where the logits do not, and the grid would chase that."""
    if spec.scores != "probabilities":
        return spec
    logits_tensor = Graph(Path(spec.path)).logits(spec.output)
    return replace(spec, output=logits_tensor, scores="logits") if logits_tensor else spec
