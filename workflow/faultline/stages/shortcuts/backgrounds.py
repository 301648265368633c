"""The experiment on backgrounds: the object stays, and another image's scene goes behind it.

A scene from another class is the change, and one from the image's own class is its sham. Those
are the sets Mixed-Rand and Mixed-Same of Xiao et al. (ICLR 2021).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from faultline.arrays import Array
from faultline.auditing.interventions.pixels import inpaint
from faultline.data.kinds import Sample
from faultline.parallel import batches
from faultline.stages.shortcuts.experiment import (
    CALLS_PER_ARM_SIZE,
    MAX_ARM_SIZE,
    Experimenter,
    Trial,
)
from faultline.stages.shortcuts.features import SCENE, Named, association

# From the indices and the pixels of one class's images, to each one's mask, if it has any.
FindMasks = Callable[[Array, list[Array]], list[Array | None]]

THE_BACKGROUND = Named("the background", SCENE, terms=("background",))
_MAX_IMAGES = 400
_MIN_IMAGES = 15  # of a class
_OBJECT_AREA = (0.03, 0.7)  # as a share of the image
_MARGIN = 0.03  # of the image's side, so that no rim of an object stays in its scene
_PLAIN_SHARE = 0.8  # of a background's pixels that have one grey level
_BATCH_SIZE = 25


@dataclass(frozen=True)
class _Layers:
    mask: Array  # (height, width), true on the object
    hole: Array  # the same, with a margin
    image: Array
    is_plain: bool


def _separate(image: Array, mask: Array | None) -> _Layers | None:
    """None where there is too little of the object, or of anything else."""
    if mask is None or not _OBJECT_AREA[0] <= mask.mean() <= _OBJECT_AREA[1]:
        return None
    margin = max(1, round(_MARGIN * max(mask.shape)))
    hole = scipy.ndimage.maximum_filter(mask, 2 * margin + 1)
    grey_levels = np.bincount(image[~mask].mean(axis=1).astype(int))
    is_plain = grey_levels.max() >= _PLAIN_SHARE * grey_levels.sum()
    return _Layers(mask, hole, image, is_plain)


def _layers_by_index(
    experimenter: Experimenter, by_class: list[Array], find_masks: FindMasks
) -> dict[int, _Layers]:
    """For the classes with enough images that can be separated."""
    separated: dict[int, _Layers] = {}
    for indices in by_class:
        images = [np.asarray(experimenter.load(index)) for index in indices]
        layers = map(_separate, images, find_masks(indices, images))
        usable = {index: each for index, each in zip(indices, layers, strict=True) if each}
        if len(usable) >= _MIN_IMAGES:
            separated |= usable
    return separated


def try_backgrounds(
    experimenter: Experimenter,
    by_class: list[Array],
    y_pred: Array,
    find_masks: FindMasks,
    calls: int,
) -> list[Trial]:
    """`by_class` has the indices that are predicted as each class, with one for each id."""
    n_each = min(MAX_ARM_SIZE, min(_MAX_IMAGES, calls // 3) // len(by_class))
    layers = _layers_by_index(experimenter, [indices[:n_each] for indices in by_class], find_masks)
    indices = experimenter.rng.permutation(np.array(list(layers), int))
    classes = np.unique(y_pred[indices])
    # A mark on a plain background is no scene, and has an experiment of its own.
    if len(classes) < 2 or np.mean([each.is_plain for each in layers.values()]) > _PLAIN_SHARE:
        return []

    scenes = [inpaint(layers[index].image, layers[index].hole) for index in indices]
    logits = [experimenter.predict(scenes[batch])[0] for batch in batches(len(scenes), _BATCH_SIZE)]
    scene_classes = np.concatenate(logits).argmax(axis=1)
    arm_size = min(MAX_ARM_SIZE, (calls - len(indices)) // (CALLS_PER_ARM_SIZE * len(classes)))

    def swap_with(donors: Array) -> Callable[[int, Sample], tuple[Sample, Sample]]:
        def swap(index: int, image: Sample) -> tuple[Sample, Sample]:
            own_class = indices[(y_pred[indices] == y_pred[index]) & (indices != index)]
            is_object = layers[index].mask[..., None]
            lenders = [layers[experimenter.rng.choice(pool)] for pool in (donors, own_class)]
            # Both scenes get the same hole, or its outline would tell the class that it came from.
            hole = lenders[0].hole | lenders[1].hole
            changed, sham = (
                np.where(is_object, np.asarray(image), inpaint(lender.image, hole))
                for lender in lenders
            )
            return changed, sham

        return swap

    def run_trial(label: int) -> Trial:
        in_class = y_pred[indices] == label
        members = indices[in_class]
        others = indices[~in_class]
        has_feature = scene_classes == label
        return Trial(
            feature=THE_BACKGROUND,
            class_index=label,
            inspected=indices,
            has_feature=has_feature,
            association=association(has_feature, in_class),
            removed=experimenter.run_arm(
                members[:arm_size], swap_with(others), lambda y: y != label
            ),
            added=experimenter.run_arm(others[:arm_size], swap_with(members), lambda y: y == label),
        )

    return [run_trial(label) for label in classes]
