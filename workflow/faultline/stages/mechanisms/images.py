"""The images under study: how a goal chooses them, their keys, and their salient areas."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import scipy
from pydantic import TypeAdapter

from faultline.arrays import Array
from faultline.data.images import SALIENCY_THRESHOLD
from faultline.errors import FaultlineError
from faultline.models.image_input import require_images
from faultline.models.spec import ModelSpec
from faultline.stages.mechanisms.answers import Answer
from faultline.stages.mechanisms.config import MAX_CLASSES, SaliencySettings
from faultline.stats.sampling import derive_seed

Box = tuple[float, float, float, float]  # left, top, width and height, as shares of the image
_MAX_SALIENT_AREAS = 6


@dataclass(frozen=True)
class StudyImage:
    key: str  # by which answers name it
    name: str  # as in the table
    true_class: str  # blank if unlabelled
    predicted_class: str
    subgroup: str = ""
    row: int | None = None
    position: int | None = None  # among the pictures and maps, or None where there are none
    flat: bool = False  # whether its saliency map is


@dataclass(frozen=True)
class ImageSet:
    images: list[StudyImage]  # in the order in which to annotate them
    classes: list[str]  # those under study

    def save(self, path: Path) -> None:
        path.write_bytes(_IMAGE_SET_JSON.dump_json(self))


_IMAGE_SET_JSON = TypeAdapter(ImageSet)


def load_image_set(path: Path) -> ImageSet:
    return _IMAGE_SET_JSON.validate_json(path.read_bytes())


def image_set_from_answers(answers: list[Answer], settings: SaliencySettings) -> ImageSet:
    """Where there is no model, the images are those that imported answers describe."""
    labels = {answer.task.item[0]: answer.labels for answer in answers if answer.labels}
    images = [
        StudyImage(name, name, true_class, predicted_class)
        for name, (true_class, predicted_class) in labels.items()
    ]
    return ImageSet(images, settings.classes or sorted({image.true_class for image in images}))


def image_key(name: str, digest: str, spec: ModelSpec, method: str, predicted_class: str) -> str:
    """Identifies one saliency map. Users' stores hold these keys, so this must never change."""
    image_input = require_images(spec.input)
    numbers = (
        *image_input.size,
        image_input.crop or 0,
        image_input.divide_by,
        *image_input.mean,
        *image_input.std,
    )
    preprocessing = (image_input.channels, *(f"{number:g}" for number in numbers))
    fingerprint = derive_seed(0, digest, spec.digest, method, predicted_class, *preprocessing)
    return f"{name}#{fingerprint:016x}"


def select_images(
    y_true: list[str],
    y_pred: list[str],
    subgroups: list[str],
    ids: Array,
    settings: SaliencySettings,
    seed: int,
    annotated: Sequence[int] = (),
) -> tuple[list[int], list[str]]:
    """The indices of the images that get a saliency map, and the classes to study.

    The goal's strata take turns, so that any first part of the list is balanced. Each id gives
    one image, since the tests take images as independent. The `annotated` indices stay among
    the first, where a sorted or longer table would give another choice.
    """
    most_predicted = [name for name, _ in Counter(y_pred).most_common(MAX_CLASSES)]
    classes = settings.classes or sorted(most_predicted)

    def stratum_of(i: int) -> tuple[object, ...] | None:
        """None for an image that the goal has no use for."""
        if settings.goal == "errors":
            return (y_true[i], y_true[i] == y_pred[i]) if y_true[i] in classes else None
        if settings.goal == "confusion":
            return (y_true[i], y_pred[i]) if {y_true[i], y_pred[i]} <= set(classes) else None
        if settings.goal == "subgroups":
            return (y_pred[i], subgroups[i]) if y_pred[i] in classes else None
        return (y_pred[i],) if y_pred[i] in classes else ()  # the other classes form one stratum

    strata: dict[tuple[object, ...], list[int]] = {}
    for index in np.random.default_rng(seed).permutation(len(y_pred)).tolist():
        stratum = stratum_of(index)
        if stratum is not None:
            strata.setdefault(stratum, []).append(index)
    if not strata:
        raise FaultlineError("No reference image suits the goal. Correct `mechanisms.classes`.")

    turns = chain.from_iterable(zip_longest(*sorted(strata.values(), key=len)))
    order = [index for index in turns if index is not None]
    selected = _first_of_each_id(order, ids)[: settings.images]
    eligible = set(order)
    to_keep = [index for index in annotated if index in eligible]
    # With the same table they lead already, give or take a few that were passed over.
    if not set(to_keep) <= set(selected[: 2 * len(to_keep)]):
        selected = _first_of_each_id(to_keep + order, ids)[: settings.images]
    return selected, classes


def _first_of_each_id(indices: list[int], ids: Array) -> list[int]:
    firsts: dict[int, int] = {}
    for index in indices:
        firsts.setdefault(ids[index], index)
    return list(firsts.values())


def salient_areas(saliency_map: Array) -> Iterator[tuple[Array, Box]]:
    """The mask and box of each connected salient area, the most salient first."""
    height, width = saliency_map.shape
    labels, n_areas = scipy.ndimage.label(saliency_map >= SALIENCY_THRESHOLD)
    slices = scipy.ndimage.find_objects(labels)
    totals = np.bincount(labels.ravel(), saliency_map.ravel(), n_areas + 1)[1:]
    for index in np.argsort(-totals, kind="stable")[:_MAX_SALIENT_AREAS]:
        y, x = slices[index]
        size = (x.stop - x.start) / width, (y.stop - y.start) / height
        yield labels == index + 1, (x.start / width, y.start / height, *size)
