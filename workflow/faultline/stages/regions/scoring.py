"""Decision regions of an ONNX model on a dataset's images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faultline.arrays import Array
from faultline.data.samples import Samples
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.graph import Graph
from faultline.models.image_input import ImageInput
from faultline.models.inference import check_outputs
from faultline.models.model_input import load_sample
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.stages.regions.composition import Composition, Predict, composition, logits_at
from faultline.stages.regions.config import Grid


class TripletScorer:
    """A triplet is three positions in `samples`."""

    def __init__(self, spec: ModelSpec, decision: Decision, samples: Samples) -> None:
        decision.check(spec)
        assert isinstance(spec.input, ImageInput)  # the config allows no other for this stage
        self._input, self._decision, self._samples = spec.input, decision, samples
        # Saturated probabilities bend where the logits do not, and the grid would chase that.
        raw = Graph(Path(spec.path)).logits(spec.output) if spec.scores == "probabilities" else None
        self._network = Network(replace(spec, output=raw, scores="logits") if raw else spec)

    def pixels(self, triplet: Sequence[int]) -> Array:
        return np.array([load_sample(self._input, self._samples, index) for index in triplet])

    def logits(self, triplet: Sequence[int], weights: Array) -> Array:
        return logits_at(self._predict(triplet), self._input.tensors(self.pixels(triplet)), weights)

    def composition(self, triplet: Sequence[int], grid: Grid) -> Composition:
        predict, pixels = self._predict(triplet), self.pixels(triplet)
        if grid.grid != "dragen":
            return composition(predict, self._input.tensors(pixels), **grid.model_dump())
        try:
            return composition(
                lambda batch: predict(self._input.tensors(batch * 255)),
                pixels / 255,
                **grid.model_dump(),
            )
        except FaultlineError as error:
            raise FaultlineError(f"{self._place(triplet)}: {str(error).rstrip('.')}.") from error

    def _place(self, triplet: Sequence[int]) -> str:
        rows = ", ".join(str(self._samples.rows[index]) for index in triplet)
        return f"{self._samples.table}, the triplet of rows {rows}"

    def _predict(self, triplet: Sequence[int]) -> Predict:
        spec = self._network.spec

        def predict(tensors: Array) -> Array:
            outputs = self._network.run(self._input.feed_tensors(tensors))
            check_outputs(spec, outputs, lambda _: f"a virtual image of {self._place(triplet)}")
            return self._decision.logits(outputs[0], spec.scores)

        return predict
