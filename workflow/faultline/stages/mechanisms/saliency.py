"""Saliency maps without gradients, and the deletion check.

Occlusion: Zeiler and Fergus (ECCV 2014). RISE and deletion: Petsiuk, Das and Saenko (BMVC 2018).
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from faultline.arrays import Array
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.models.graph import Graph
from faultline.models.image_input import ImageInput
from faultline.models.inference import check_outputs
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import batches
from faultline.stages.mechanisms.cam import Head, find_head

_CELLS, _RISE_MASKS, _STEPS = 7, 2000, 10
_FLAT = 0.01  # in logits, or for RISE in probability
MODEL_CALLS = {"cam": 1, "occlusion": (2 * _CELLS - 1) ** 2, "rise": _RISE_MASKS}
DELETION_CALLS = 2 * (_STEPS + 1)


def resized(plane: Array, size: tuple[int, ...]) -> Array:
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class Saliency:
    heat: Array  # (height, width): evidence for the predicted class, from 0 to 1
    flat: bool
    deletion: float  # the class's mean probability as the hottest pixels go; lower is better
    random_deletion: float


class Explainer:
    """`fill` is the colour that stands for a removed pixel."""

    def __init__(self, spec: ModelSpec, decision: Decision, method: str, fill: Array) -> None:
        assert isinstance(spec.input, ImageInput)  # the config allows no other for this stage
        self._spec, self._input, self._decision, self._fill = spec, spec.input, decision, fill
        graph = Graph(Path(spec.path))
        raw = graph.logits(spec.output)
        self._raw = bool(raw) or spec.scores == "logits"
        self._network = Network(spec, [raw or spec.output])
        head = find_head(graph, raw or spec.output) if method in ("auto", "cam") else None
        self._cam = self._checked(head, raw or spec.output) if head and self._raw else None
        if method == "cam" and not self._cam:
            raise FaultlineError(
                f"{spec.path} does not end in global pooling and one plain linear layer, as class "
                "activation maps need. Set `mechanisms.saliency` to auto."
            )
        self.method = "cam" if self._cam else "occlusion" if method == "auto" else method

    def _checked(self, head: Head, logits: str) -> tuple[Head, Network, int] | None:
        network = Network(self._spec, [logits, head.features])
        feed = self._input.feed([self._input.example(np.random.default_rng(0))])
        _, raw, features = network.run(feed)
        for axis in (0, 2) if features.ndim == 4 else ():
            maps = np.moveaxis(features[0], axis, 2)
            if maps[..., 0].size > 1 and head.explains(maps, raw.ravel()):
                return head, network, axis
        return None

    def _log_odds(self, image: Array, own: int, kept: Callable[[int], Array], count: int) -> Array:
        """The class against the rest, in `count` copies that keep `kept(i)` of each pixel."""
        found = []
        for part in batches(count, self._spec.batch):
            masks = np.array([kept(i) for i in range(part.start, part.stop)], dtype=np.float32)
            pixels = self._fill + (image - self._fill) * masks[..., None]
            outputs = self._network.run(self._input.feed_tensors(self._input.tensors(pixels)))
            check_outputs(self._spec, outputs, lambda _: "a partly hidden image")
            kind = "logits" if self._raw else self._spec.scores
            logits = self._decision.logits(outputs[1].reshape(len(masks), -1), kind)
            found.append(logits[:, own] - np.logaddexp.reduce(np.delete(logits, own, 1), axis=1))
        return np.concatenate(found)

    def _activation(self, image: Array, own: int) -> Array:
        assert self._cam
        head, network, axis = self._cam
        features = network.run(self._input.feed([image]))[2]
        maps = head.maps(np.moveaxis(features[0], axis, 2))
        logits = self._decision.logits(maps.reshape(-1, maps.shape[2]), "logits")
        logits -= self._decision.logits(np.zeros((1, maps.shape[2])), "logits")  # the threshold
        evidence = logits[:, own] - (logits[:, 1 - own] if logits.shape[1] == 2 else 0)
        return resized(evidence.reshape(maps.shape[:2]), image.shape)

    def _occlusion(self, image: Array, own: int) -> Array:
        """Each pixel gets the mean loss of the half-overlapping patches that hide it."""
        edges = [
            np.linspace(0, side, 2 * _CELLS + 1).round().astype(int) for side in image.shape[:2]
        ]
        spans = [list(dict.fromkeys(zip(e[:-2], e[2:], strict=True))) for e in edges]
        patches = [np.s_[a:b, c:d] for a, b in spans[0] for c, d in spans[1] if a < b and c < d]

        def kept(index: int) -> Array:
            mask = np.ones(image.shape[:2])
            if index:
                mask[patches[index - 1]] = 0
            return mask

        whole, *hidden = self._log_odds(image, own, kept, len(patches) + 1)
        total, count = np.zeros((2, *image.shape[:2]))
        for patch, left in zip(patches, hidden, strict=True):
            total[patch] += whole - left
            count[patch] += 1
        return total / count

    def _rise(self, image: Array, own: int, rng: np.random.Generator) -> Array:
        height, width = image.shape[:2]
        cell = -(-height // _CELLS), -(-width // _CELLS)
        grids = rng.random((_RISE_MASKS, _CELLS, _CELLS)) < 0.5
        shifts = rng.integers(cell, size=(_RISE_MASKS, 2))

        def kept(index: int) -> Array:
            large, (y, x) = (
                resized(grids[index], (height + cell[0], width + cell[1])),
                shifts[index],
            )
            return large[y : y + height, x : x + width]

        chances = _probability(self._log_odds(image, own, kept, _RISE_MASKS))
        # Centred, so that the masks' own unevenness cancels.
        weighted = sum(gain * kept(i) for i, gain in enumerate(chances - chances.mean()))
        return np.asarray(weighted) / (_RISE_MASKS * 0.25)

    def _deletion(self, image: Array, own: int, order: Array) -> float:
        ranks = np.argsort(np.argsort(-order, axis=None, kind="stable")).reshape(order.shape)
        odds = self._log_odds(image, own, lambda i: ranks >= i / _STEPS * order.size, _STEPS + 1)
        return float(np.trapezoid(_probability(odds), dx=1 / _STEPS))

    def explain(self, image: Array, own: int, seed: int) -> Saliency:
        """For pixels as the model's input loads them, and the position of the predicted class."""
        rng = np.random.default_rng(seed)
        if self.method == "rise":
            signed = self._rise(image, own, rng)
        else:
            signed = (self._activation if self._cam else self._occlusion)(image, own)
        flat = bool(min(signed.max(), np.ptp(signed)) < _FLAT)
        heat = np.maximum(signed - max(signed.min(), 0), 0)
        heat = np.zeros_like(heat) if flat else heat / heat.max()
        chance = resized(rng.random((_CELLS, _CELLS)), image.shape)  # as coarse as a real map
        return Saliency(heat, flat, *(self._deletion(image, own, m) for m in (signed, chance)))


def _probability(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))
