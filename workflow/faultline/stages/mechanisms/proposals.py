"""Concepts proposed with no people: groups of hot patches, by non-negative factorisation.

After Collins, Achanta and Süsstrunk (ECCV 2018). A graph with no feature maps has its saliency
maps factorised instead, which groups images by where the model looks.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from faultline.arrays import Array
from faultline.data.images import SALIENCY_THRESHOLD
from faultline.models.graph import Graph, channel_axis
from faultline.models.image_input import ImageInput
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import ordered_map
from faultline.stages.mechanisms.saliency import resized

_SPATIAL = {"Relu", "LeakyRelu", "Clip", "HardSwish", "Mul", "Concat", "Add", "Conv", "MaxPool"}
_SPOTS, _PATCHES, _GRID = 12, 6, 14


@dataclass(frozen=True)
class Spots:
    """Places in images, each with a vector to factorise."""

    image: Array
    centres: Array | None  # (spots, 2): y and x as shares; None where a spot is a whole map
    vectors: Array


def _last_feature_maps(spec: ModelSpec, example: Array) -> tuple[Network, int] | None:
    assert isinstance(spec.input, ImageInput)
    graph = Graph(Path(spec.path))
    nodes = [node for node in graph.ancestors(spec.output) if node.output[0] in graph.varying]
    convolutions = [i for i, node in enumerate(nodes) if "Conv" in node.op_type]
    names = [node.output[0] for node in nodes[: convolutions[-1] + 1]] if convolutions else []
    names = [name for name in names if graph.producers[name].op_type in _SPATIAL][:12]
    # Where the last maps are the classes' own, they would only restate the prediction.
    tensors = Network(spec, names).run(spec.input.feed([example]))[1:] if names else []
    for name, tensor in zip(names, tensors, strict=True):
        axis = channel_axis(graph, name)
        if tensor.ndim == 4 and tensor.size > tensor.shape[axis] != spec.width:
            return Network(spec, [name]), axis
    return None


def hot_spots(spec: ModelSpec, pictures: Array, maps: Array, threads: int) -> Spots:
    assert isinstance(spec.input, ImageInput)
    form, found = spec.input, _last_feature_maps(spec, pictures[0])
    if not found:
        vectors = np.array([resized(heat, (_GRID, _GRID)).ravel() ** 2 for heat in maps])
        return Spots(np.arange(len(maps)), None, vectors)
    network, axis = found

    def spots(index: int) -> tuple[Array, Array, Array]:
        features = np.moveaxis(network.run(form.feed([pictures[index]]))[1], axis, 3)[0]
        heat = resized(maps[index], features.shape)
        best = np.argsort(-heat, axis=None, kind="stable")[:_SPOTS]
        best = best[heat.flat[best] > SALIENCY_THRESHOLD * heat.max()]
        y, x = np.unravel_index(best, heat.shape)
        centres = (np.column_stack([y, x]) + 0.5) / heat.shape
        return np.full(len(best), index), centres, np.maximum(features[y, x], 0)

    each = ordered_map(spots, range(len(maps)), threads)
    return Spots(*map(np.concatenate, zip(*each, strict=True)))


def propose(
    spots: Spots, images: int, count: int
) -> tuple[Array, list[tuple[int, int, float, float]]]:
    """Which images show each proposal, and its clearest patches as (proposal, image, y, x)."""
    count = min(count, *spots.vectors.shape) if spots.vectors.any() else 0
    present = np.zeros((images, count), dtype=bool)
    if not count:
        return present, []
    factoriser = NMF(count, init="nndsvda", max_iter=300, tol=1e-3, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = factoriser.fit_transform(spots.vectors)
    weights *= np.linalg.norm(factoriser.components_, axis=1)
    patches = []
    for proposal in range(count):
        own = np.flatnonzero((weights.argmax(axis=1) == proposal) & (weights[:, proposal] > 0))
        present[spots.image[own], proposal] = True
        own = own[np.argsort(-weights[own, proposal], kind="stable")]
        peak = (np.array(divmod(factoriser.components_[proposal].argmax(), _GRID)) + 0.5) / _GRID
        for spot in own[np.sort(np.unique(spots.image[own], return_index=True)[1])][:_PATCHES]:
            y, x = peak if spots.centres is None else spots.centres[spot]
            patches.append((proposal, int(spots.image[spot]), float(y), float(x)))
    return present, patches
