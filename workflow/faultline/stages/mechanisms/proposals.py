"""Concepts proposed with no people: groups of salient patches, by non-negative factorisation.

After Collins, Achanta and Süsstrunk (ECCV 2018). A graph with no feature maps has its saliency
maps factorised instead, which groups images by where the model looks.
"""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from faultline.arrays import Array
from faultline.data.images import SALIENCY_THRESHOLD
from faultline.models.graph import Graph, channel_axis
from faultline.models.image_input import require_images
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.parallel import ordered_map
from faultline.stages.mechanisms.saliency import resize_map

_MAP_OPS = {"Relu", "LeakyRelu", "Clip", "HardSwish", "Mul", "Concat", "Add", "Conv", "MaxPool"}
_MAX_TENSORS_TRIED = 12
_PATCHES_PER_IMAGE = 12
_EXAMPLES_PER_PROPOSAL = 6
_MAP_SIDE = 14  # of a saliency map that is factorised


class Patches(NamedTuple):
    """Places in images, each with a vector to factorise."""

    image_indices: Array  # (n_patches,)
    centres: Array | None  # (n_patches, 2): y and x as shares, or None if each is a whole map
    vectors: Array  # (n_patches, n_features)


class ExamplePatch(NamedTuple):
    proposal: int
    image_index: int
    y: float
    x: float


def salient_patches(spec: ModelSpec, pictures: Array, maps: Array, threads: int) -> Patches:
    """The model's feature vectors at the most salient places of each picture."""
    feature_layer = _last_feature_layer(spec, pictures[0])
    if not feature_layer:
        shape = (_MAP_SIDE, _MAP_SIDE)
        vectors = np.array([resize_map(saliency, shape).ravel() ** 2 for saliency in maps])
        return Patches(np.arange(len(maps)), None, vectors)
    network, axis = feature_layer
    image_input = require_images(spec.input)

    def patches_of(index: int) -> Patches:
        tensor = network.run(image_input.feed([pictures[index]]))[1]
        features = np.moveaxis(tensor, axis, 3)[0]
        saliency = resize_map(maps[index], features.shape)
        cells = np.argsort(-saliency, axis=None, kind="stable")[:_PATCHES_PER_IMAGE]
        cells = cells[saliency.flat[cells] > SALIENCY_THRESHOLD * saliency.max()]
        y, x = np.unravel_index(cells, saliency.shape)
        centres = (np.column_stack([y, x]) + 0.5) / saliency.shape
        return Patches(np.full(len(cells), index), centres, np.maximum(features[y, x], 0))

    by_image = ordered_map(patches_of, range(len(maps)), threads)
    return Patches(*map(np.concatenate, zip(*by_image, strict=True)))


def _last_feature_layer(spec: ModelSpec, example: Array) -> tuple[Network, int] | None:
    """A network that also returns the last feature maps, and their channel axis."""
    graph = Graph(Path(spec.path))
    nodes = [node for node in graph.ancestors(spec.output) if node.output[0] in graph.varying]
    convolutions = [index for index, node in enumerate(nodes) if "Conv" in node.op_type]
    if not convolutions:
        return None
    names = [node.output[0] for node in nodes[: convolutions[-1] + 1] if node.op_type in _MAP_OPS]
    names = names[:_MAX_TENSORS_TRIED]
    if not names:
        return None
    tensors = Network(spec, names).run(require_images(spec.input).feed([example]))[1:]
    for name, tensor in zip(names, tensors, strict=True):
        axis = channel_axis(graph, name)
        if tensor.ndim != 4:
            continue
        n_channels = tensor.shape[axis]
        # Where the last maps are the classes' own, they would only restate the prediction.
        if tensor.size > n_channels and n_channels != spec.width:
            return Network(spec, [name]), axis
    return None


def factorise_patches(
    patches: Patches, n_images: int, n_proposals: int
) -> tuple[Array, list[ExamplePatch]]:
    """Which images show each proposal, (n_images, n_proposals), and its clearest patches."""
    n_proposals = min(n_proposals, *patches.vectors.shape) if patches.vectors.any() else 0
    presence = np.zeros((n_images, n_proposals), dtype=bool)
    if not n_proposals:
        return presence, []
    nmf = NMF(n_proposals, init="nndsvda", max_iter=300, tol=1e-3, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = nmf.fit_transform(patches.vectors)
    weights *= np.linalg.norm(nmf.components_, axis=1)
    strongest = weights.argmax(axis=1)

    examples = []
    for proposal in range(n_proposals):
        members = np.flatnonzero((strongest == proposal) & (weights[:, proposal] > 0))
        presence[patches.image_indices[members], proposal] = True
        members = members[np.argsort(-weights[members, proposal], kind="stable")]
        _, first_of_each_image = np.unique(patches.image_indices[members], return_index=True)
        for patch in members[np.sort(first_of_each_image)][:_EXAMPLES_PER_PROPOSAL]:
            if patches.centres is None:
                peak_cell = divmod(nmf.components_[proposal].argmax(), _MAP_SIDE)
                y, x = (np.array(peak_cell) + 0.5) / _MAP_SIDE
            else:
                y, x = patches.centres[patch]
            image_index = int(patches.image_indices[patch])
            examples.append(ExamplePatch(proposal, image_index, float(y), float(x)))
    return presence, examples
